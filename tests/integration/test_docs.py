"""The manual's ```bash and ```python blocks run in order, a page at a time, in an empty directory.

The README's commands are fenced as console, and run in integration/test_installed_wheel.py.
"""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=get_page_id)
@pytest.mark.usefixtures("registry")
def test_manual_examples_run(page, tct, monkeypatch):
    Path("examples").symlink_to(ROOT / "examples")
    # As in a real session, pickle can find the classes that the examples define.
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    names = vars(sys.modules["__main__"])
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "tct", f"fence other commands as console: {line}"
                result = tct(*words[1:])
                assert result.status == 0, f"{line}\n{result.err}"


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_manual_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in headings]
