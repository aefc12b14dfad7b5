"""--runtime-calls, with a stand-in for CUPTI that plays the runtime's calls."""

import pytest
from harness import BUILD, expected_findings, outline, remarks, run_script

CUPTI = BUILD / "tests/timing/libcupti_with_runtime.so"
PRELUDE = f"""
cupti = ctypes.CDLL({str(CUPTI)!r})
play = cupti.play_runtime_call
NO_MEMORY, BAD_DEVICE, BAD_SHAPE = 2, 101, 9
too_much = host_function(lambda: attempt.MemAlloc(OUT, 1 << 42))
"""
PROGRAMS = {
    "stale": """
play(b"cudaMalloc", NO_MEMORY, too_much)  # expect: warning stale-error
launch("write", alloc())
cu.CtxSynchronize()
play(b"cudaPeekAtLastError", NO_MEMORY, None)
play(b"cudaGetLastError", NO_MEMORY, None)
""",
    "cleared": """
play(b"cudaMalloc", NO_MEMORY, too_much)
play(b"cudaGetLastError", NO_MEMORY, None)
launch("write", alloc())
play(b"cudaGetLastError", 0, None)
""",
    "cleared_later": """
play(b"cudaMalloc", NO_MEMORY, too_much)
launch("write", alloc())
cu.MemsetD8(alloc(), 0, 4)
play(b"cudaGetLastError", NO_MEMORY, None)
""",
    "launch_of_another_thread": """
s, function = stream(), kernel("ignore")
play(b"cudaMalloc", NO_MEMORY, too_much)
alloc()
in_thread(lambda: launch(function, 0, on=s))
play(b"cudaGetLastError", NO_MEMORY, None)
""",
    "refused_by_the_runtime": """
attempt.DeviceGet(OUT, 7)
play(b"cudaSetDevice", BAD_DEVICE, None)  # expect: error api-error
play(b"cudaGetLastError", BAD_DEVICE, None)
play(b"cudaGetDeviceCount", 100, None)
""",
    "refused_by_the_driver": """
free = host_function(lambda: attempt.MemFree(alloc() + 256))  # expect: error invalid-free
play(b"cudaFree", 1, free)
""",
    "failed_launch": """
play(b"cudaLaunchKernel", BAD_SHAPE, None)  # expect: error api-error
launch("ignore", 0)
play(b"cudaGetLastError", BAD_SHAPE, None)
""",
}


def play(folder, body, *options, **env):
    options = ("--runtime-calls", "--leaks", "none", *options)
    return run_script(folder, PRELUDE + body, *options, env={"CUVET_CUPTI": str(CUPTI), **env})


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, tmp_path):
    result = play(tmp_path, PROGRAMS[name])
    assert "Traceback" not in result.stderr
    assert outline(result.findings) == expected_findings(tmp_path / "program.py"), result.stderr
    assert "GPU times" not in result.stderr and "runtime's calls" not in result.stderr


def test_a_failure_is_in_the_dump_beside_gpu_times(tmp_path):
    result = play(tmp_path, PROGRAMS["refused_by_the_runtime"], "--gpu-timing")
    assert [call["result"] for call in result.calls("--function", "cudaSetDevice")] == ["cudaErrorInvalidDevice"]


@pytest.mark.parametrize(
    ("body", "env", "reason"),
    [
        ("", {"CUVET_CUPTI": "/nowhere"}, "libcupti was not found"),
        ("", {"STAND_IN_CUPTI_HELD": "1"}, "another profiler holds CUPTI"),
        ("cupti.cuptiSubscribe\n", {}, "a profiler in the program took CUPTI over"),
    ],
)
def test_the_summary_says_what_was_not_checked(body, env, reason, tmp_path):
    result = play(tmp_path, body + 'play(b"cudaSetDevice", BAD_DEVICE, None)', **env)
    assert (result.status, result.findings) == (0, [])
    assert f"the runtime's calls were not all checked: {reason}" in remarks(result.report)
