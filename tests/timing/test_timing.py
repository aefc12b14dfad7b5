"""NVTX ranges and --gpu-timing: with stand-in tools on the simulated driver, in a recorded trace, and on a GPU."""

import sys
from pathlib import Path

import pytest
from harness import BUILD, PREFIX, ROOT, check, expected_findings, needs_gpu, outline, run, shown

PROGRAMS = BUILD / "tests/timing"
STAND_IN = {"CUVET_CUPTI": str(PROGRAMS / "libstand_in_cupti.so")}
TORCH_SCRIPT = Path(__file__).with_name("torch_ranges.py")
TIMED = ["--gpu-timing"]

needs_nvtx = pytest.mark.skipif(not (PROGRAMS / "nvtx_ranges").exists(), reason="needs NVTX's header")
needs_cupti = pytest.mark.skipif(not (PREFIX / "lib/cuvet/libcuvet_cupti.so").exists(), reason="needs CUPTI's header")


def ranges_by_function(result):
    return {finding["location"]["function"]: finding.get("nvtx_ranges", []) for finding in result.findings}


def remarks(result):
    return [remark for process in result.summary["processes"] for remark in process["remarks"]]


def idle_share(finding):
    return finding["gpu"]["idle_ns"] / finding["gpu"]["watched_ns"]


@needs_nvtx
def test_findings_name_their_ranges(tmp_path):
    result = run(tmp_path, PROGRAMS / "nvtx_ranges")
    assert ranges_by_function(result) == {
        "nested": ["epoch", "étape € 😀"],
        "repeated": ["loop", "warm-up"],
        "outside": [],
        "registered": ["factorize"],
        "started": ["request"],
        "other_thread": [],
        "misused": [],
        "never_ended": ["<b>\x1b[31m\ufffd"],
    }
    assert "in NVTX range `epoch` > `étape € 😀`" in result.stderr
    assert "\x1b" not in result.stderr
    assert result.stdout == "push returned -2\n"


@needs_nvtx
def test_findings_are_counted_by_scope(tmp_path):
    scopes = {f["location"]["function"]: f["scopes"] for f in run(tmp_path, PROGRAMS / "nvtx_ranges").findings}
    assert scopes["outside"] == []
    assert scopes["repeated"] == [
        {"kind": "nvtx", "name": "loop", "count": 5},
        {"kind": "nvtx", "name": "warm-up", "count": 2},
    ]


@needs_nvtx
def test_another_nvtx_tool_keeps_working(tmp_path):
    result = run(
        tmp_path, PROGRAMS / "nvtx_ranges", env={"NVTX_INJECTION64_PATH": str(PROGRAMS / "libother_nvtx_tool.so")}
    )
    assert result.stdout == "the other tool saw epoch\npush returned 16\n"
    assert ranges_by_function(result)["nested"] == ["epoch"]


@needs_nvtx
def test_a_child_with_an_empty_environment_has_ranges(tmp_path):
    result = run(tmp_path, "env", "-i", PROGRAMS / "nvtx_ranges")
    assert ranges_by_function(result)["started"] == ["request"]


@needs_cupti
def test_findings_give_the_idle_time(tmp_path):
    result = run(tmp_path, BUILD / "samples/sync_in_loop", options=TIMED, env=STAND_IN)
    [finding] = result.findings
    assert idle_share(finding) == pytest.approx(0.75, abs=0.02)
    assert "the GPU was idle for" in result.stderr
    assert remarks(result) == []


@needs_cupti
def test_waits_that_leave_the_gpu_busy_are_a_note(tmp_path):
    result = run(tmp_path, BUILD / "samples/sync_in_loop", options=TIMED, env={**STAND_IN, "STAND_IN_CUPTI_BUSY": "1"})
    assert [(f["rule"], f["severity"]) for f in result.report["findings"]] == [("sync-in-loop", "note")]


@needs_cupti
@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({}, "the simulated driver has none"),
        ({"CUVET_CUPTI": "/nowhere/libcupti.so"}, "libcupti was not found; set CUVET_CUPTI to its path"),
        ({"CUVET_CUPTI": "libm.so.6"}, "libcupti was not found; set CUVET_CUPTI to its path"),
        ({**STAND_IN, "STAND_IN_CUPTI_HELD": "1"}, "another profiler holds CUPTI"),
    ],
)
def test_the_run_goes_on_without_cupti(env, reason, tmp_path):
    result = run(tmp_path, BUILD / "samples/alloc_churn", options=TIMED, env=env)
    assert remarks(result) == [f"GPU times are missing: {reason}"]
    assert [(finding["rule"], "gpu" in finding) for finding in result.findings] == [("alloc-churn", False)]
    assert result.status == 0
    assert result.summary["complete"]


@needs_cupti
@pytest.mark.parametrize(("when", "reason"), [("before", "holds"), ("after", "took CUPTI"), ("dlsym", "took CUPTI")])
def test_the_programs_own_profiler_comes_first(when, reason, tmp_path):
    result = run(tmp_path, PROGRAMS / "own_profiler", when, options=TIMED, env=STAND_IN)
    assert result.status == 0
    [remark] = remarks(result)
    assert reason in remark


def assert_torch_findings(findings):
    assert outline(findings) == expected_findings(TORCH_SCRIPT)
    assert findings[0]["nvtx_ranges"] == ["evaluate", "sum scores"]
    assert 0.5 < idle_share(findings[0]) < 1


def test_recorded_torch_run():
    assert_torch_findings(shown(check(ROOT / "tests/fixtures/traces/torch_gpu_timing.cuvet.zst")))


@needs_gpu
@needs_cupti
def test_slow_gradient_leaves_a_gpu_idle(tmp_path):
    result = run(tmp_path, BUILD / "samples/slow_gradient", devices=None, options=TIMED)
    assert outline(result.findings) == expected_findings(ROOT / "samples/slow_gradient.cpp")
    assert all(0 < idle_share(finding) < 1 for finding in result.findings)


@needs_gpu
@needs_cupti
def test_torch_profiler_still_sees_kernels(tmp_path):
    pytest.importorskip("torch")
    script = ROOT / "tests/frameworks/correct/torch_profiler.py"
    result = run(tmp_path, sys.executable, script, devices=None, options=TIMED)
    assert "the profiler saw kernels: True" in result.stdout
    assert result.findings == []
