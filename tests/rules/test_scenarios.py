"""Runs each scenario of this folder. They are read, not imported: importing one would load a driver."""

import ast
import sys
from pathlib import Path

import pytest
from harness import BUILD, expected_findings, outline, run
from scenario import FINISHED

FOLDER = Path(__file__).resolve().parent


def constants(tree):
    """The module's constants that can name cases. Of a dictionary, only the keys."""
    found = {}
    for node in tree.body:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict):
            found[node.targets[0].id] = [key.value for key in node.value.keys]
    return found


def scenarios():
    for source in sorted(FOLDER.glob("*.py")):
        tree = ast.parse(source.read_text())
        for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            for mark in (each for each in function.decorator_list if ast.unparse(each).startswith("scenario(")):
                settings = eval(ast.unparse(mark), {"scenario": dict, **constants(tree)})
                for case in settings.get("cases") or [None]:
                    name = "-".join(filter(None, [source.stem, function.name, case]))
                    yield pytest.param(source, function, case, settings, id=name)


def entry_lines(source, function, case):
    """The lines of the case's entry in the dictionary that the function takes its cases from."""
    for node in ast.parse(source.read_text()).body:
        is_table = isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict)
        if is_table and node.targets[0].id in ast.unparse(function.decorator_list[0]):
            entry = node.value.values[[key.value for key in node.value.keys].index(case)]
            return range(entry.lineno, entry.end_lineno + 1)
    return range(0)


def expected_of(source, function, entry):
    lines = {*range(function.lineno, function.end_lineno + 1), *entry}
    return [mark for mark in expected_findings(source) if mark[1] in lines]


def as_one_line(entry, findings):
    """The formatter moves the mark of a long entry to its last line."""
    return [(file, entry.start if line in entry else line, *rest) for file, line, *rest in findings]


@pytest.mark.parametrize(("source", "function", "case", "settings"), list(scenarios()))
def test_scenario(source, function, case, settings, tmp_path):
    leaks = settings.get("leaks", "none")
    # Most scenarios do not bother to fill the memory that their kernels read.
    ignored = [] if source.stem == "uninitialized_read" else ["--disable", "uninitialized-read"]
    result = run(
        tmp_path,
        *[sys.executable, "-S", FOLDER / "scenario.py", source.stem, function.name, *filter(None, [case])],
        devices=settings.get("devices", 1),
        options=["--leaks", leaks, *ignored, *settings.get("options", ())],
        env={
            "SCENARIO_LEAKS": leaks,
            "SCENARIO_STAND_IN": str(BUILD / "tests/stand_in/libcuda.so.1"),
            "SCENARIO_LIBRARIES": str(BUILD / "tests/libraries"),
        },
        timeout=60,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert FINISHED in result.stdout or settings.get("dies"), result.stderr
    entry = entry_lines(source, function, case)
    expected = expected_of(source, function, entry)
    assert as_one_line(entry, outline(result.findings)) == as_one_line(entry, expected), result.stderr
    for text in settings.get("says", ()):
        assert text in result.stderr
    if gap := settings.get("gap"):
        assert gap in result.stderr
        assert not result.report["summary"]["complete"]
    else:
        assert "gap: " not in result.stderr
    if "notes" in settings:
        notes = [f for f in result.report["findings"] if f["severity"] == "note" and "primary" not in f["message"]]
        assert [note["rule"] for note in notes] == settings["notes"]
