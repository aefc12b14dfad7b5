"""What is folded under a finding comes to light when that finding is disabled, suppressed or accepted."""

import json

import pytest
from harness import check, cuvet, remarks, run_script
from old_code import named

FAULT = """
def stale():
    block = alloc(4 * MIB)
    cu.MemFree(block)
    launch("write", block)
stale()
attempt.CtxSynchronize()
"""
WRONG_FREE = """
def make():
    return pinned()
def release(block):
    attempt.MemFree(block)
release(make())
cu.ModuleUnload(current_module[0])
"""
RACES = """
first, second, block = stream(), stream(), alloc()
def early(offset):
    cu.MemsetD8Async(block + offset, 0, 16, first)
def accepted():
    cu.MemsetD8Async(block, 0, 16, second)
def again():
    cu.MemsetD8Async(block + 8, 0, 8, second)
def unrelated():
    cu.MemsetD8Async(block + 1024, 0, 16, second)
early(0), early(1024)
accepted(), again(), unrelated()
"""
NO_LEAKS = ("--leaks", "none")


def saved(folder, text, name="input"):
    (folder / name).write_text(text)
    return folder / name


def without(report, *keys):
    return json.dumps({"findings": [{k: v for k, v in f.items() if k not in keys} for f in report["findings"]]})


def test_a_hidden_cause_does_not_hide_the_fault(tmp_path):
    result = run_script(tmp_path, FAULT, *NO_LEAKS)
    (cause,) = result.findings
    assert (cause["rule"], [each["rule"] for each in cause["consequences"]]) == ("use-after-free", ["device-fault"])
    assert "the device then faulted with CUDA_ERROR_ILLEGAL_ADDRESS" in cause["details"]
    hidden_by = [
        ("--disable", "use-after-free"),
        ("--suppressions", saved(tmp_path, "use-after-free:*", "cuvet.supp")),
        ("--baseline", saved(tmp_path, without(result.report, "consequences"))),
    ]
    for options in hidden_by:
        assert named(check(result.trace, *NO_LEAKS, *options)) == [("device-fault", "stale")]


def test_a_hidden_wrong_free_does_not_hide_the_leak(tmp_path):
    result = run_script(tmp_path, WRONG_FREE)
    assert named(result.report) == [("mismatched-free", "release")]
    assert "as a result, 1 object was never released" in result.findings[0]["details"]
    assert named(check(result.trace, "--disable", "mismatched-free")) == [("leak", "make")]


def test_what_the_first_release_generated_still_hides_a_whole_finding(tmp_path):
    heading = "# For cuvet --suppressions. With @, a pattern matches only the frame that a finding points at.\n"
    entries = saved(tmp_path, heading + "\nuse-after-free:@^stale$\n")
    assert run_script(tmp_path, FAULT, *NO_LEAKS, "--suppressions", entries).findings == []


def test_a_leak_does_not_hide_the_growth_of_another_caller(tmp_path):
    body = """
def wrapper():
    return alloc()
wrapper()
history = [(wrapper(), cu.CtxSynchronize())[0] for _ in range(100)]
for block in history:
    cu.MemFree(block)
"""
    assert named(run_script(tmp_path, body, "--enable", "leak,growth").report).count(("growth", "wrapper")) == 1


def test_a_baseline_fails_a_new_partner_in_a_race(tmp_path):
    body = """
import os
first, second, block = stream(), stream(), alloc()
def old():
    cu.MemsetD8Async(block, 0, 16, first)
def new():
    cu.MemsetD8Async(block, 0, 16, first)
for produce in [old, new][: 1 + ("NEW" in os.environ)]:
    produce(), cu.MemsetD8Async(block, 1, 16, second), cu.CtxSynchronize()
"""
    run_script(tmp_path, body, *NO_LEAKS)
    (later := tmp_path / "later").mkdir()
    (race,) = run_script(later, body, *NO_LEAKS, "--baseline", tmp_path / "report.json", env={"NEW": "1"}).findings
    assert race["related"][0]["location"]["function"] == "new"


def test_a_suppressed_race_hides_no_other(tmp_path):
    result = run_script(tmp_path, RACES, *NO_LEAKS)
    assert named(result.report) == [("stream-race", "accepted"), ("stream-race", "unrelated")]
    entry = saved(tmp_path, "stream-race:@^accepted$")
    assert named(check(result.trace, *NO_LEAKS, "--suppressions", entry)) == [
        ("stream-race", "again"),
        ("stream-race", "unrelated"),
    ]


@pytest.mark.parametrize("body", [FAULT, WRONG_FREE, RACES], ids=["fault", "wrong free", "races"])
def test_a_run_passes_with_what_was_made_from_it(tmp_path, body):
    result = run_script(tmp_path, body)
    cuvet("check", result.trace, "--gen-suppressions", tmp_path / "new.supp")
    of_first_release = saved(tmp_path, without(result.report, "consequences", "callers"))
    for option, path in [
        ("--suppressions", tmp_path / "new.supp"),
        ("--baseline", tmp_path / "report.json"),
        ("--baseline", of_first_release),
    ]:
        report = check(result.trace, option, path)
        assert named(report) == []
        assert "unused" not in remarks(report) and "did not occur" not in remarks(report)
