"""One name ties a rule's source file, page, sample and tests."""

import re

from harness import ROOT, cuvet, expected_findings

CODE = (".cpp", ".h", ".js")


def listed_rules():
    rules = [line.split()[0] for line in cuvet("explain").stdout.splitlines()]
    assert "leak" in rules
    return rules


def test_every_rule_has_its_four_parts():
    samples = [path for path in (ROOT / "samples").rglob("*") if path.suffix in (".cpp", ".cu", ".py", ".sh")]
    sampled = {rule for sample in samples for _, _, _, rule, _ in expected_findings(sample)}
    missing = []
    for rule in listed_rules():
        stem = rule.replace("-", "_")
        parts = {
            "source file": (ROOT / f"analyzer/rules/{stem}.cpp").exists(),
            "page": (ROOT / f"docs/rules/{rule}.md").exists(),
            "sample": rule in sampled,
            "tests": any([*(ROOT / "tests/rules").glob(f"{stem}.*"), *(ROOT / "tests/rules").glob(f"test_{stem}.*")]),
        }
        missing += [f"{rule} has no {part}" for part, exists in parts.items() if not exists]
    assert missing == []


def test_no_code_outside_the_rules_names_one():
    quoted = re.compile("|".join(f'"{rule}"' for rule in listed_rules()))
    sources = [path for top in ("analyzer", "ui") for path in (ROOT / top).rglob("*") if path.suffix in CODE]
    naming = {path.parent for path in sources if quoted.search(path.read_text())}
    assert naming == {ROOT / "analyzer/rules"}


def test_explain_prints_each_page():
    rules = listed_rules()
    for page in (ROOT / "docs/rules").glob("*.md"):
        assert page.stem in rules
        assert cuvet("explain", page.stem).stdout == page.read_text()


def test_pages_name_files_that_exist():
    for page in (ROOT / "docs/rules").glob("*.md"):
        for path in re.findall(r"`((?:samples|docs)/[\w./-]+\.\w+)`", page.read_text()):
            assert (ROOT / path).exists(), f"{page.name} names {path}"
