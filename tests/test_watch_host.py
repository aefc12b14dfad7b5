"""--watch-host leaves a program's behaviour as it is."""

import pytest
from harness import PROGRAMS, expected_findings, outline, remarks, run_script, run_unchanged

HAZARDS = [
    "crash",
    "own_handler",
    "stack_overflow",
    "masked",
    "system_calls",
    "blocked_read",
    "threads",
    "forks",
    "sent_signal",
]
HAZARDS += ["suspended", "neighbour_in_own_handler"]
DOWNLOAD = "s, host = stream(), pinned()\ncu.MemcpyDtoHAsync(host, alloc(), 64, s)  # expect: error host-race\n"


@pytest.mark.parametrize("hazard", HAZARDS)
def test_the_program_is_unchanged_and_silent(hazard, tmp_path):
    assert run_unchanged(tmp_path, PROGRAMS / "watched", hazard, options=["--watch-host"]).findings == []


@pytest.mark.parametrize("when", ["before", "after"])
def test_pythons_fault_handler_gets_only_the_real_fault(when, tmp_path):
    enable = "import faulthandler\nfaulthandler.enable()\n"
    start = enable + DOWNLOAD if when == "before" else DOWNLOAD + enable
    body = "ctypes.string_at(host, 4)  # the read\nprint('went on', flush=True)\nctypes.string_at(8, 1)\n"
    result = run_script(tmp_path, start + body, "--watch-host")
    source = tmp_path / "program.py"
    assert (result.status, result.stdout, result.stderr.count("Fatal Python error")) == (139, "went on\n", 1)
    assert outline(result.findings) == expected_findings(source), result.stderr
    read = result.findings[0]["related"][0]["location"]["line"]
    assert "# the read" in source.read_text().splitlines()[read - 1]


def test_managed_memory_is_watched_or_the_summary_says_why_not(tmp_path):
    body = """
result = cu.MemAllocManaged(OUT, 4096, 1)
launch("write", result)  # expect: error host-race
ctypes.string_at(result, 4)
cu.MemFree(result)
"""
    result = run_script(tmp_path, body, "--watch-host", "--leaks", "none")
    has_keys = "needs protection keys" not in remarks(result.report)
    assert outline(result.findings) == (expected_findings(tmp_path / "program.py") if has_keys else []), result.stderr


def test_the_summary_names_memory_that_cannot_be_protected(tmp_path):
    body = "cu.MemcpyHtoDAsync(alloc(), registered(64), 64, stream())\ncu.CtxSynchronize()"
    result = run_script(tmp_path, body, "--watch-host", "--leaks", "none")
    assert result.status == 0 and "does not fill a page of its own" in remarks(result.report)
