"""Traces of programs that spin, outgrow their limit or hang."""

import re
import struct
import subprocess

import pytest
from harness import (
    CUVET,
    IS_SANITIZED,
    PROGRAM_SOURCES,
    PROGRAMS,
    check,
    cuvet,
    expected_findings,
    line_of,
    outline,
    remarks,
    run,
    run_unchanged,
    shown,
    size_of,
    untraced,
    wait_until,
)


def test_a_spin_takes_constant_space_and_keeps_its_count(tmp_path):
    sizes = []
    for turns in (100, 300_000):
        (folder := tmp_path / str(turns)).mkdir()
        result = run(folder, PROGRAMS / "spins", turns)
        for function in ("cuStreamQuery", "cuCtxGetDevice"):
            assert sum(call["count"] for call in result.calls("--function", function)) == turns
        sizes.append(size_of(result.trace))
    assert sizes[0] == sizes[1]


def test_max_trace_size(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "errno_kept", options=["--max-trace-size", "64KiB"])
    assert size_of(result.trace) <= 64 << 10
    assert result.stderr.count("the program goes on unrecorded") == 1
    assert "--max-trace-size" in remarks(result.report)
    assert result.summary["calls"] > 100 and result.summary["errors"] == 0 and not result.summary["complete"]


def test_check_shows_where_each_thread_of_a_hung_program_is(tmp_path):
    command = [CUVET, "record", "--simulate", "1", "--trace", tmp_path, "--", PROGRAMS / "hangs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        waits = {
            ("cuStreamSynchronize", line_of("hangs.c", "main waits")),
            ("cuEventSynchronize", line_of("hangs.c", "worker waits")),
        }

        def report_once_hung():
            report = check(tmp_path)
            places = report["summary"]["processes"][0]["unfinished"]
            return {
                (place["call"]["function"], (place["location"] or {}).get("line")) for place in places
            } == waits and report

        report = wait_until(report_once_hung)
        assert shown(report) == [] and not report["summary"]["complete"]
        assert "still running" in remarks(report)
        assert "is inside cuEventSynchronize at" in cuvet("check", tmp_path).stdout
    assert outline(shown(check(tmp_path))) == expected_findings(PROGRAM_SOURCES / "hangs.c")


def test_check_shows_where_a_running_program_spins(tmp_path):
    command = [CUVET, "record", "--simulate", "1", "--trace", tmp_path, "--", PROGRAMS / "spins", str(1 << 60)]
    with subprocess.Popen(command) as process:
        try:
            where = f"is polling with cuStreamQuery at .*spins.c:{line_of('spins.c', 'the poll')}"
            wait_until(lambda: re.search(where, cuvet("check", tmp_path).stdout))
            (place,) = wait_until(lambda: check(tmp_path)["summary"]["processes"][0]["polling"])
            assert place["call"]["result"] == "CUDA_ERROR_NOT_READY"
        finally:
            process.terminate()
    assert check(tmp_path)["summary"]["processes"][0]["polling"] == []


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers take memory of their own")
def test_many_threads_add_little_memory(tmp_path):
    traced = run(tmp_path, PROGRAMS / "many_threads", devices=None)
    assert traced.summary["calls"] == 256 * 30_000 and traced.summary["complete"]
    plain = untraced(PROGRAMS / "many_threads", devices=None)
    assert int(traced.stdout) - int(plain.stdout) < 64 << 10


def test_check_while_threads_are_writing(tmp_path):
    (counts := tmp_path / "counts").write_bytes(bytes(64))
    trace = tmp_path / "trace"
    options = ["--simulate", "1", "--trace", trace, "--max-trace-size", "16MiB"]
    with subprocess.Popen([CUVET, "record", *options, "--", PROGRAMS / "busy", counts]) as process:
        try:
            wait_until(lambda: any(returned for _, returned in struct.iter_unpack("2i", counts.read_bytes())))
            for _ in range(3):
                report = check(trace)
                assert report["summary"]["errors"] == 0 and report["summary"]["calls"] > 0
                assert "damaged" not in remarks(report) and "cut off" not in remarks(report)
        finally:
            process.terminate()
