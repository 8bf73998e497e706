"""Every Python example in the manual runs, and every link between its pages leads somewhere."""

import re
import sys
import textwrap
import types
from pathlib import Path

import pytest

from tools import api_page

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LOCAL_LINK = re.compile(r"\]\(([\w./-]+)(?:#[\w-]*)?\)")


def examples(page):
    """The page's blocks, compiled so that a traceback gives the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        compile(
            "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2]), page, "exec"
        )
        for block in BLOCK.finditer(text)
    ]


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for example in examples(page):
        exec(example, vars(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    assert [link for link in LOCAL_LINK.findall(prose) if not (page.parent / link).exists()] == []


def test_the_api_reference_is_current():
    assert api_page.PAGE.read_text(encoding="utf-8") == api_page.page()
