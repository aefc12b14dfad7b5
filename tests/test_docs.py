"""Checks the manual: its links resolve, the pages that source files name exist, and the tutorial is true."""

import re
import sys

import pytest
from harness import ROOT, cuvet

PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = [
    "analyzer",
    "bench",
    "cmake",
    "docs",
    "interposer",
    "python",
    "samples",
    "simulator",
    "tests",
    "trace",
    "ui",
]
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


def test_the_tutorial_shows_what_cuvet_prints(tmp_path):
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    script, finding, summary_after_fix = re.findall(r"```(?:python|text)\n(.*?)```", tutorial, flags=re.DOTALL)
    *start, free, clear = script.splitlines(keepends=True)
    for lines, status, shown in [([*start, free, clear], 1, finding), ([*start, clear, free], 0, summary_after_fix)]:
        (tmp_path / "clear.py").write_text("".join(lines))
        trace = tmp_path / f"trace-{status}"
        done = cuvet("run", "--simulate", "1", "--trace", trace, "--", sys.executable, "clear.py", cwd=tmp_path)
        assert (done.returncode, done.stderr) == (status, shown)
