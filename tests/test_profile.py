"""`cuvet stats`, `cuvet export` and `cuvet report`."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, ROOT, cuvet, execute, run

PROGRAM = ROOT / "tests/programs/profiled.py"
TIMED_TORCH = ROOT / "tests/fixtures/traces/torch_gpu_timing.cuvet.zst"
NVTX_RANGES = BUILD / "tests/timing/nvtx_ranges"
MIB = 1 << 20


def stats(trace):
    done = cuvet("stats", trace, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["processes"]


def export(trace, folder):
    done = cuvet("export", trace, "-o", folder / "events.json")
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "events.json").read_bytes().decode())["traceEvents"]


def of_phase(events, phase):
    return [event for event in events if event["ph"] == phase]


def track_names(events):
    return {event["tid"]: event["args"]["name"] for event in of_phase(events, "M") if event["name"] == "thread_name"}


def arrows(events):
    """The slices at the two ends of each arrow."""
    slices = {(event["tid"], event["ts"]): event for event in of_phase(events, "X")}
    starts = {event["id"]: slices[event["tid"], event["ts"]] for event in of_phase(events, "s")}
    return [(starts[event["id"]], slices[event["tid"], event["ts"]]) for event in of_phase(events, "f")]


def line_of(site):
    return next(i for i, line in enumerate(PROGRAM.read_text().splitlines(), 1) if line.endswith(f"# site: {site}"))


def holders(rows):
    return [(row["site"]["line"], row["bytes"], row["blocks"]) for row in rows]


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    return run(tmp_path_factory.mktemp("amounts"), sys.executable, PROGRAM, "amounts", devices=2)


def test_calls_agree_with_dump(amounts):
    (process,) = stats(amounts.trace)
    counts, times = Counter(), Counter()
    for call in amounts.calls():
        counts[call["function"]] += call["count"]
        times[call["function"]] += call.get("end_ns", 0) - call.get("start_ns", 0)
    assert {row["function"]: row["calls"] for row in process["functions"]} == counts
    assert {row["function"]: row["time_ns"] or 0 for row in process["functions"]} == times
    assert process["calls"] == amounts.summary["calls"]


def test_a_captured_kernel_counts_when_its_graph_is_launched(amounts):
    (process,) = stats(amounts.trace)
    assert [(row["kernel"], row["launches"], row["gpu_ns"]) for row in process["kernels"]] == [("fill", 5, None)]


def test_copies_by_direction(amounts):
    (process,) = stats(amounts.trace)
    assert [(row["direction"], row["copies"], row["bytes"], row["pageable_bytes"]) for row in process["copies"]] == [
        ("host to device", 2, 1200, 1000),
        ("device to host", 1, 30, 0),
        ("device to device", 1, 4, 0),
    ]


def test_memory_at_the_peak_and_at_exit(amounts):
    device, host = stats(amounts.trace)[0]["memory"]
    assert (device["device"], device["peak_bytes"], device["exit_bytes"]) == (0, 6 * MIB, MIB)
    assert holders(device["at_peak"]) == [(line_of("first"), 4 * MIB, 1), (line_of("second"), 2 * MIB, 1)]
    assert holders(device["at_exit"]) == [(line_of("small"), MIB, 1)]
    assert (host["device"], host["peak_bytes"], host["exit_bytes"]) == (None, MIB, 0)


def test_contexts_and_who_opened_them(amounts):
    contexts = stats(amounts.trace)[0]["contexts"]
    assert [(row["device"], row["primary"], row["work"]) for row in contexts] == [(0, True, 10), (1, True, 0)]
    assert contexts[1]["opened_by"]["line"] == line_of("context")


def test_text(amounts):
    text = cuvet("stats", amounts.trace, "--top", "2").stdout
    assert "6 MiB in call" in text
    assert f"profiled.py:{line_of('first')} in amounts(): cuMemAlloc" in text
    assert "host to device" in text
    assert "device to device" not in text
    assert "and 1 more" in text


def test_export_has_counters(amounts, tmp_path):
    counters = [event for event in of_phase(export(amounts.trace, tmp_path), "C") if event["name"] == "device 0 memory"]
    assert [event["args"]["bytes"] // MIB for event in counters] == [4, 6, 4, 5, 1]


def test_export_has_tracks_arrows_and_findings(tmp_path):
    result = run(tmp_path, BUILD / "samples/stream_race")
    events = export(result.trace, tmp_path)
    names = track_names(events)
    assert [(names[a["tid"]], a["name"], names[b["tid"]], b["name"]) for a, b in arrows(events)] == [
        ("T1 stream_race", "cuLaunchKernel", "device 0: stream S1", "fill"),
        ("T1 stream_race", "cuLaunchKernel", "device 0: stream S2", "square"),
    ]
    (marker,) = of_phase(events, "i")
    assert (marker["name"], marker["ts"]) == ("error[stream-race]", arrows(events)[1][0]["ts"])
    in_viewer = [names[tid] for tid in sorted(names)]
    assert in_viewer == ["Findings", "T1 stream_race", "device 0: stream S1", "device 0: stream S2"]


@pytest.mark.skipif(not NVTX_RANGES.exists(), reason="needs NVTX's header")
def test_ranges_that_may_cross_others_are_exported_apart(tmp_path):
    events = export(run(tmp_path, NVTX_RANGES).trace, tmp_path)
    names = track_names(events)
    tracks = {event["name"]: names[event["tid"]] for event in of_phase(events, "X") if event["cat"] == "range"}
    assert [tracks[name] for name in ("epoch", "over", "factorize")] == ["T1 NVTX ranges"] * 3
    assert [tracks[name] for name in ("ends first", "request")] == ["T1 NVTX ranges (2)"] * 2


@pytest.mark.parametrize(("command", "finding"), [("export", "[stray-context]"), ("report", '"rule":"stray-context"')])
def test_suppressed_findings_are_left_out(command, finding, amounts, tmp_path):
    (tmp_path / "suppressions").write_text("stray-context:*\n")
    assert finding in cuvet(command, amounts.trace, "-o", "-").stdout
    done = cuvet(command, amounts.trace, "-o", "-", "--suppressions", tmp_path / "suppressions")
    assert "1 suppressed" in done.stderr
    assert finding not in done.stdout


def test_gpu_times_of_a_real_pytorch_run(tmp_path):
    (process,) = stats(TIMED_TORCH)
    events = export(TIMED_TORCH, tmp_path)
    names = track_names(events)
    work = [event for event in of_phase(events, "X") if names[event["tid"]].startswith("device 0")]
    pairs = arrows(events)
    assert len(pairs) == len(work) == process["contexts"][0]["work"]
    assert all(call["cat"] == done["cat"] and call["args"] == done["args"] for call, done in pairs)

    kernels = [event for event in work if event["cat"] == "kernel"]
    assert sum(row["launches"] for row in process["kernels"]) == len(kernels)
    assert sum(row["gpu_ns"] for row in process["kernels"]) == sum(round(event["dur"] * 1000) for event in kernels)
    assert any("<4, GeluCUDAKernelImpl, " in row["kernel"] for row in process["kernels"])

    spans = sorted((round(event["ts"] * 1000), round(event["dur"] * 1000)) for event in work)
    idle, until = 0, spans[0][0]
    for start, length in spans:
        idle, until = idle + max(start - until, 0), max(until, start + length)
    (device,) = process["devices"]
    assert (device["idle_ns"], device["busy_ns"]) == (idle, until - spans[0][0] - idle)

    ranges = Counter(event["name"] for event in of_phase(events, "X") if event["cat"] == "range")
    assert {row["range"]: row["count"] for row in process["ranges"]} == ranges
    assert ranges["backward"] == 10


def test_odd_text_stays_text(tmp_path):
    result = run(tmp_path, sys.executable, PROGRAM, "odd-text", "\x1b[31m\udcff", cwd=tmp_path)
    text = cuvet("stats", result.trace).stdout
    assert '<img src=x>"\\x1b[31m.py' in text
    assert not set(text) & set("\x1b\x07\ufffd")
    (holder,) = stats(result.trace)[0]["memory"][0]["at_exit"]
    assert Path(holder["site"]["file"]).name == '<img src=x>"\x1b[31m.py'
    assert "T2 <b>\\x1b[1m\\xff" in track_names(export(result.trace, tmp_path)).values()


@pytest.mark.parametrize("command", ["stats", "export", "report"])
def test_bad_input(command, amounts, tmp_path):
    (tmp_path / "junk").write_text("no trace")
    (own,) = amounts.trace.glob("*.cuvet")
    for trace, output in [(tmp_path / "junk", tmp_path / "out"), (own, own), (own, tmp_path / "no/folder")]:
        done = cuvet(command, trace, "-o", output)
        assert (done.returncode, done.stderr[:7]) == (2, "cuvet: ")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("tests", ["report", "state"])
def test_report_in_a_browser(tests, tmp_path):
    environment = {"CUVET_TEST_BUILD": str(BUILD), "PYTHON": sys.executable}
    done = execute("node", "--test", ROOT / f"tests/web/{tests}.test.js", env=environment, cwd=tmp_path, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
