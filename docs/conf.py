"""Sphinx settings. The source directory is the repository root, so Markdown links resolve unchanged."""

project = "tctoolkit"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "tctoolkit/data/README.md"]
exclude_patterns = [".*", "site"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = project
html_show_copyright = False
myst_heading_anchors = 4

default_role = "literal"
autodoc_default_options = {"members": True, "imported-members": True, "undoc-members": True}
autodoc_member_order = "groupwise"
napoleon_use_ivar = True
# A type such as "ndarray of shape (n,)" makes Sphinx search for an object named "shape".
suppress_warnings = ["ref.python"]
