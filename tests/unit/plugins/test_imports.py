"""Bundled plugins use only the API that third-party plugins have."""

import ast
from importlib import import_module
from pathlib import Path

import tctoolkit_plugins

API_PACKAGES = ("runtime", "files", "geo", "tracks", "scene", "wind", "reading", "interfaces")
API_MODULES = {"tctoolkit", "tctoolkit.registry"} | {f"tctoolkit.{package}" for package in API_PACKAGES}


def iterate_core_imports():
    """Yield (file, module, name) for each import from the core. `import module` has the name None."""
    for path in Path(tctoolkit_plugins.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imports = [(node.module, alias.name) for alias in node.names]
            elif isinstance(node, ast.Import):
                imports = [(alias.name, None) for alias in node.names]
            else:
                continue
            yield from (
                (path, module, name) for module, name in imports if module.split(".")[0] == "tctoolkit"
            )


def is_exported(module, name):
    if module not in API_MODULES:
        return False
    return name is None or f"{module}.{name}" in API_MODULES or name in import_module(module).__all__


def test_bundled_plugins_import_only_exported_names():
    imports = list(iterate_core_imports())
    assert imports
    assert [
        f"{path}: {module}.{name}" for path, module, name in imports if not is_exported(module, name)
    ] == []
