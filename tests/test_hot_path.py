"""The recorder's fast paths for repeated calls lose no call, even when something interrupts one."""

from collections import Counter

import pytest
from harness import (
    INTERPOSER,
    PROGRAM_SOURCES,
    PROGRAMS,
    dump,
    expected_findings,
    marks,
    outline,
    remarks,
    run,
    run_unchanged,
    size_of,
    untraced,
)


def counts(calls):
    total = Counter()
    for call in calls:
        total[call["function"]] += call["count"]
    return total


@pytest.mark.parametrize("when", ["always", "once"])
def test_a_signal_handler_calls_cuda_at_every_instruction(when, tmp_path):
    result = run(tmp_path, PROGRAMS / "interrupted", when, devices=None, options=["--fail-on", "never"])
    assert result.status == 0, result.stderr
    made = [sum(map(int, column)) for column in zip(*map(str.split, result.stdout.splitlines()), strict=True)]
    assert min(made) > 100
    assert counts(result.calls()) == dict(
        zip(["cuCtxGetDevice", "cuMemsetD8Async", "cuStreamQuery"], made, strict=True)
    )
    assert result.summary["complete"], remarks(result.report)


@pytest.mark.parametrize("how", ["linked", "dlsym", "global", "misaligned", "other-stack", "inner-stack"])
def test_a_getter_that_changes_its_answer_or_fails(how, tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "getters", how, devices=None)
    recorded = [
        f"{call['args']['dev']} {call['args']['pi'] if call['result'] == 'CUDA_SUCCESS' else 'failed'}"
        for call in result.calls()
        for _ in range(call["count"])
    ]
    assert recorded == result.stdout.splitlines()


def test_getters_that_meet_in_a_slot_get_apart(tmp_path):
    result = run(tmp_path, PROGRAMS / "getters", "in-turns", devices=None)
    assert result.summary["calls"] == 2_400_000
    assert size_of(result.trace) < 1.3 * 2_400_000


def test_getters_with_five_arguments_or_a_stream(tmp_path):
    result = run(tmp_path, PROGRAMS / "asks_often")
    answers = result.stdout.split()
    occupancy = [call["args"] for call in result.calls() if call["function"].startswith("cuOccupancy")]
    assert [(str(each["numBlocks"]), each["blockSize"], each["flags"]) for each in occupancy] == [
        (answers[turn], 128 << turn // 6, turn // 3 % 2) for turn in range(12)
    ]
    capturing = result.calls("--function", "cuStreamIsCapturing")
    assert ["ACTIVE" in call["args"]["captureStatus"] for call in capturing[:6]] == [False] * 3 + [True] * 3
    assert outline(result.findings) == expected_findings(PROGRAM_SOURCES / "asks_often.c")


@pytest.mark.parametrize(
    "shape",
    [(12, 4, 30, 2), (12, 1, 20, 40), (12, 40, 8, 1), (1300, 1, 3, 1)],
    ids=["layers", "many changes", "more bytes than are kept", "more kernels than slots"],
)
def test_parameters_read_back_as_they_were_passed(shape, tmp_path):
    result = run(tmp_path, PROGRAMS / "parameters", *map(str, shape), options=["--leaks", "none"])
    assert result.status == 0, result.stderr
    assert [call["parameter_bytes"] for call in result.calls("--function", "cuLaunchKernel")] == result.stdout.split()


def test_getters_take_no_lock_once_the_trace_is_full(tmp_path):
    result = run(tmp_path, PROGRAMS / "outgrows", devices=None, options=["--max-trace-size", "64KiB"])
    assert "--max-trace-size" in remarks(result.report)
    assert result.stdout == "0\n"


@pytest.mark.parametrize(
    "order",
    [[INTERPOSER], [PROGRAMS / "libshim.so", INTERPOSER], [INTERPOSER, PROGRAMS / "libshim.so"]],
    ids=["alone", "shim in front", "shim behind"],
)
def test_the_driver_comes_back_at_another_address(order, tmp_path):
    environment = {"LD_PRELOAD": ":".join(map(str, order)), "CUVET_TRACE": str(tmp_path)}
    done = untraced(PROGRAMS / "moves_driver", PROGRAMS / "quiet/libcuda.so.1", devices=None, env=environment)
    assert done.returncode == 0, done.stderr
    assert marks(tmp_path) == [1, 2, 3]
    assert counts(dump(tmp_path))["cuCtxGetDevice"] == 9
