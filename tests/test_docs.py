"""Checks that the manual's links lead somewhere, and that the pages which the source files name exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = ["analyzer", "bench", "cmake", "docs", "interposer", "samples", "simulator", "tests", "trace", "ui"]
SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".js", ".md", ".py", ".txt"}


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """GitHub makes an anchor from a heading by dropping its punctuation and joining its words with hyphens."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `run` command\n[a](#the-run-command) [b](page.md#gone) [c](gone.md) [d](https://a.b)\n")
    assert broken_links(page) == ["page.md#gone", "gone.md"]


def test_pages_named_in_source_files_exist():
    files = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*") if path.suffix in SOURCE_SUFFIXES]
    named = {name for path in files for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(errors="replace"))}
    assert "docs/ci.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []
