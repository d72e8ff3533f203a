"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SKETCHES_OF_CODE = {"workflow.md"}  # its blocks are parts of a rules file and of a study


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    if page.name not in SKETCHES_OF_CODE:
        code = "\n".join(re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL))
        exec(compile(code, page.name, "exec"), {})
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_is_current():
    built = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["page"]()
    written = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert written == built, "a docstring has changed: run `./run python docs/build_api.py`"
