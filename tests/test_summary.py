"""The end of a report: what was not checked, what a killed process held, and which findings come last."""

import json

import pytest
from harness import cuvet, remarks, run_script

PARTLY_CHECKED = """
block, flag, waiting = alloc(), alloc(), stream()
for _ in range(3):
    launch("write", block)
cu.StreamWaitValue32(waiting, flag, 0, 0)
for _ in range(2):
    launch("read", block, on=waiting)
cu.CtxSynchronize()
"""


@pytest.fixture(scope="module")
def partly_checked(tmp_path_factory):
    return run_script(tmp_path_factory.mktemp("partly"), PARTLY_CHECKED, "--leaks", "none")


def test_each_launch_is_checked_or_counted(partly_checked):
    coverage = partly_checked.summary["coverage"]
    assert (coverage["launches"], coverage["checked"]) == (5, 3)
    (gap,) = coverage["unchecked"]
    assert (gap["kernel"], gap["count"]) == ("read", 2)
    assert "waits for something that the trace does not show" in gap["reason"]


def test_the_text_says_how_many_and_what_to_do(partly_checked):
    *_, advice, last = cuvet("check", partly_checked.trace, "--leaks", "none").stdout.splitlines()
    assert last.endswith("trace complete. 5 launches, 2 not checked.")
    assert advice.startswith("not checked: 2 launches of `read`, since") and "to check more, let the host" in advice


@pytest.mark.parametrize("command", ["check --format sarif", "check --format junit", "report"])
def test_every_format_shows_the_coverage(partly_checked, tmp_path, command):
    done = cuvet(*command.split(), partly_checked.trace, "-o", tmp_path / "out")
    for text in ("5 launches, 2 not checked", "not checked: 2 launches of `read`"):
        assert text in (tmp_path / "out").read_text()
    assert "5 launches, 2 not checked" in done.stderr.splitlines()[-1]


def test_the_kernels_of_a_graph_count_at_each_launch(tmp_path):
    body = """
on, block = stream(), alloc()
cu.StreamBeginCapture(on, 0)
launch("write", block, on=on), launch("read", block, on=on)
graph = end_capture(on)
for _ in range(3):
    cu.GraphLaunch(graph, on)
"""
    assert run_script(tmp_path, body).summary["coverage"] == {"launches": 6, "checked": 6, "unchecked": []}


@pytest.mark.parametrize("ending", ["os.abort()", "os.kill(os.getpid(), 9)"])
def test_a_process_that_dies_shows_what_it_held(tmp_path, ending):
    body = f"""
import os
def weights():
    return alloc(8 * MIB)
def requests():
    return [alloc(MIB) for _ in range(3)]
cu.MemFree(alloc(64 * MIB))
requests(), weights()
{ending}
"""
    result = run_script(tmp_path, body)
    held = result.summary["processes"][0]["held"]
    assert (held["bytes"], held["blocks"]) == (11 << 20, 4)
    assert [(each["bytes"] >> 20, each["blocks"]) for each in held["holders"]] == [(8, 1), (3, 3)]
    assert "held 11 MiB in 4 blocks when it ended:\n  8 MiB in 1 block of device memory, from " in result.stderr
    assert "in weights()" in result.stderr


def test_single_leaks_come_last_and_short(tmp_path):
    body = """
kept = stream()
for _ in range(3):
    event()
attempt.MemFree(64)
cu.ModuleUnload(current_module[0])
"""
    result = run_script(tmp_path, body)
    assert (result.status, result.summary["errors"]) == (1, 3)
    assert "held" not in result.summary["processes"][0]
    events, free, single = cuvet("check", result.trace).stdout.split("error[")[1:]
    assert (events[:15], free[:12], single[:15]) == ("leak]: 3 events", "invalid-free", "leak]: 1 stream")
    assert len(single.split("\n\n")[0].splitlines()) == 3
    assert "--leaks repeated" in remarks(result.report)
    repeated = json.loads(cuvet("check", result.trace, "--leaks", "repeated", "--format", "json").stdout)
    assert (repeated["summary"]["errors"], repeated["summary"]["remarks"]) == (2, [])
