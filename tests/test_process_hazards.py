"""Whatever a program does to its process, it behaves as without cuvet and its calls are in the trace."""

import os
import random
import shutil
import signal
import struct
from collections import Counter

import pytest
import trace_format
from harness import (
    PROGRAM_SOURCES,
    PROGRAMS,
    ROOT,
    check,
    cuda_include,
    dump,
    expected_findings,
    line_of,
    marks,
    outline,
    preloaded,
    remarks,
    run,
    run_unchanged,
    size_of,
    stacks,
    succeed,
    untraced,
)


def test_fork(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "forks")
    assert marks(result.trace) == [1, 3, 2]
    assert len(result.summary["processes"]) == 2
    assert result.findings == [] and result.summary["complete"]


def test_fork_handlers_that_wait_for_cuda_calls(tmp_path):
    result = run_unchanged(tmp_path, "timeout", "-sKILL", 60, PROGRAMS / "fork_handlers")
    assert marks(result.trace) == [1]
    assert len(result.calls("--function", "cuDeviceGetCount")) == 1


def test_a_child_never_inherits_a_locked_loader(tmp_path):
    assert run_unchanged(tmp_path, PROGRAMS / "forks_while_busy", PROGRAMS / "librelay_small.so").status == 0


@pytest.mark.parametrize("how", ["execv", "execve", "execle", "fexecve", "clearenv"])
def test_exec(how, tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "starts_child", how, PROGRAMS / "marks")
    assert marks(result.trace) == [1, 2]
    before, after = result.summary["processes"]
    assert before["process"] == after["process"]
    assert "replaced itself with exec" in before["remarks"][0] and after["remarks"] == []
    assert result.findings == [] and result.summary["complete"]


@pytest.mark.parametrize("how", ["posix_spawn", "posix_spawnp", "vfork", "fork", "failed"])
def test_child_with_a_cleared_environment(how, tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "starts_child", how, PROGRAMS / "marks")
    assert marks(result.trace) == ([1, 3] if how == "failed" else [1, 3, 2])
    assert result.findings == [] and remarks(result.report) == ""


def test_env_i_keeps_the_simulated_driver(tmp_path):
    assert marks(run(tmp_path, "env", "-i", PROGRAMS / "marks", 5).trace) == [5]


@pytest.mark.parametrize("how", ["kill", "abort", "_exit"])
def test_sudden_end(how, tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "dies", how, cwd=tmp_path)
    assert result.calls()[-1]["function"] == "cuStreamDestroy"
    assert result.findings == [] and "leaks were not checked" in remarks(result.report)


@pytest.mark.parametrize(("ending", "status"), [("", b"0"), ("sys.exit(259)", b"3"), ("os._exit(0)", None)])
def test_the_exit_status_is_kept(ending, status, tmp_path):
    script = f"import ctypes, os, sys; ctypes.CDLL('libcuda.so.1').cuInit(0); {ending}"
    (file,) = run_unchanged(tmp_path, "/usr/bin/python3", "-c", script).trace.iterdir()
    assert trace_format.properties(file.read_bytes()).get("exit_status") == status


def test_crash_inside_the_driver(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "dies", "driver", cwd=tmp_path)
    assert result.status == 128 + signal.SIGSEGV
    last = result.calls()[-1]
    assert (last["function"], last["result"]) == ("cuStreamSynchronize", None)
    assert outline(result.findings) == expected_findings(PROGRAM_SOURCES / "dies.c")


@pytest.mark.parametrize("batch", range(4))
def test_killed_at_random_moments_keeps_every_call_that_returned(batch, tmp_path):
    """Each batch makes 50 kills. Those of the first arrive while the recorder and the threads are starting."""
    for attempt in range(50):
        counts, trace = tmp_path / "counts", tmp_path / str(attempt)
        counts.write_bytes(bytes(64))
        moment = ["early" if batch == 0 else "late", random.randrange(1, 4000)]
        assert untraced(PROGRAMS / "busy", counts, *moment, env=preloaded(trace)).returncode == -signal.SIGKILL
        returned = {thread: calls for thread, calls in struct.iter_unpack("2i", counts.read_bytes()) if calls}
        assert batch == 0 or len(returned) == 8
        if not returned and not any(trace.glob("*")):
            continue
        recorded = Counter()
        for call in dump(trace):
            recorded[call["thread"]] += call.get("count", 1) if call["result"] else 0
        # A thread may have been killed between a call's return and its own counting.
        assert all(recorded[thread] - calls in (0, 1) for thread, calls in returned.items()), (recorded, returned)
        summary = check(trace, "--allow-no-cuda")["summary"]
        assert summary["errors"] == 0 and (summary["complete"] or not returned)


def test_threads_that_share_everything(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "crowd", PROGRAMS / "librelay_small.so")
    assert result.status == 0 and result.summary["complete"]
    counts = Counter(call["function"] for call in result.calls())
    assert [counts[name] for name in ("cuLaunchKernel", "cuLaunchHostFunc", "cuDeviceGetCount")] == [240, 240, 480]
    assert {finding["rule"] for finding in result.findings} <= {
        "api-error",
        "alloc-churn",
        "repeated-compile",
        "busy-poll",
    }


def test_exit_handlers_and_late_destructors(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "late_destructor")
    assert len(result.stdout.splitlines()) == 3
    assert [call["result"] for call in result.calls("--function", "cuMemFree")] == ["CUDA_ERROR_DEINITIALIZED"] * 3
    assert result.summary["processes"][0]["leaks_checked"]


@pytest.mark.parametrize(("rounds", "width", "each"), [(1, 64, 100), (250, 4, 2)], ids=["many", "short-lived"])
def test_threads(rounds, width, each, tmp_path):
    result = run(tmp_path, PROGRAMS / "threads", rounds, width, each, options=["--fail-on", "never"])
    assert result.status == 0 and result.summary["errors"] == 0 and result.summary["complete"]
    calls = result.calls("--function", "cuMemAlloc")
    assert list(Counter((call["thread"], call["args"]["bytesize"]) for call in calls).values()) == [each] * (
        rounds * width
    )
    assert len(result.calls("--function", "cuDriverGetVersion")) == rounds * width
    assert all(call["device"] == 0 for call in calls)
    assert size_of(result.trace) < 2 << 20


def test_first_call_on_a_small_stack(tmp_path):
    assert marks(run_unchanged(tmp_path, PROGRAMS / "small_stack").trace) == [1]


@pytest.mark.parametrize("size", [4096, 1 << 20])
def test_calls_from_a_coroutine(size, tmp_path):
    trace = run_unchanged(tmp_path, PROGRAMS / "coroutine", size).trace
    assert marks(trace) == [3] + [1, 2] * 1000
    lines = [line_of("coroutine.c", f"the {which} line") for which in ("first", "second")]
    assert [int(dict(stack)["work()"].rpartition(":")[2]) for stack in stacks(trace)[1:]] == lines * 1000


def test_a_first_call_in_a_signal_handler_does_not_allocate(tmp_path):
    trace = run_unchanged(tmp_path, PROGRAMS / "first_call_in_handler").trace
    (stack,) = stacks(trace)
    assert {"handle()", "be_interrupted()"} <= set(dict(stack))


@pytest.mark.parametrize("what", ["descriptors", "privileges"])
def test_recording_goes_on_when_the_trace_cannot_be_opened(what, tmp_path):
    if what == "privileges" and os.geteuid() != 0:
        pytest.skip("only root can drop privileges")
    result = run_unchanged(tmp_path, PROGRAMS / "loses_access", what)
    assert outline(result.findings) == expected_findings(PROGRAM_SOURCES / "loses_access.c"), result.stderr
    assert result.summary["complete"]
    assert {file.stat().st_mode & 0o777 for file in result.trace.iterdir()} == {0o600}


@pytest.mark.parametrize("limit", ["1GiB", "32KiB"], ids=["recording", "with a message to print"])
def test_closing_all_descriptors(limit, tmp_path):
    (own := tmp_path / "own").mkdir()
    result = run_unchanged(tmp_path, PROGRAMS / "closes_descriptors", options=["--max-trace-size", limit], cwd=own)
    assert [file.read_text() for file in own.iterdir()] == ["mine"] * 16
    assert (len(marks(result.trace)) == 3001) == result.summary["complete"] == (limit == "1GiB")


def test_address_sanitizer(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "sanitized")
    assert result.status == 0
    assert outline(result.findings) == expected_findings(PROGRAM_SOURCES / "leaks.c")


@pytest.mark.skipif(not shutil.which("clang-19"), reason="needs clang 19")
def test_memory_sanitizer(tmp_path):
    program, driver = tmp_path / "program", PROGRAMS / "quiet"
    flags = ["-fsanitize=memory", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{cuda_include()}", f"-Wl,-rpath,{driver}"]
    succeed("clang-19", *flags, PROGRAM_SOURCES / "memory_sanitized.c", driver / "libcuda.so.1", "-o", program)
    options = {"devices": None, "env": {"LD_LIBRARY_PATH": str(driver), "MSAN_OPTIONS": "symbolize=0"}}
    result = run_unchanged(tmp_path, program, **options)
    assert (result.status, result.stdout) == (0, "done\n")
    assert marks(result.trace) == [1, 1] and result.summary["complete"]

    (folder := tmp_path / "bug").mkdir()
    result = run_unchanged(folder, program, "bug", **options)
    assert result.stdout == "done\n" and "use-of-uninitialized-value" in result.stderr


def test_errno(tmp_path):
    assert run_unchanged(tmp_path, PROGRAMS / "errno_kept").stdout == "done\n"


def test_bad_pointers(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "bad_pointers")
    assert "status 0x100" in result.stdout and "status 0xb" in result.stdout
    assert len(result.summary["processes"]) == len(result.stdout.splitlines())


def test_exception_through_a_call(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "throws", devices=None)
    assert result.stdout == "15 0\n"
    assert [call["function"] for call in result.calls() if call["result"]] == ["cuInit", "cuMemFree"]
    assert result.findings == [] and result.summary["complete"]


def test_signal_handler_that_calls_cuda_and_exit(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "signal_exit", devices=None)
    assert len(result.calls("--function", "cuGetErrorName")) == 201
    assert len(result.calls("--function", "cuMemFree")) == 1
    assert result.summary["complete"]


def test_a_process_that_never_calls_cuda_writes_nothing(tmp_path):
    done = untraced("sh", "-c", "echo one | cat", env=preloaded(tmp_path / "trace"))
    assert (done.returncode, done.stdout, done.stderr) == (0, "one\n", "")
    assert list(tmp_path.iterdir()) == []


def test_loading_touches_few_pages(tmp_path):
    """Initializing tables at load would slow every process, and erase the calls of constructors that ran earlier."""

    def page_faults(environment):
        return os.wait4(os.posix_spawn("/bin/true", ["true"], environment), 0)[2].ru_minflt

    assert page_faults(preloaded(tmp_path / "trace")) - page_faults({}) < 100


def test_preloading_by_hand_with_a_relative_directory(tmp_path):
    done = untraced("sh", "-c", f'cd / && "{PROGRAMS}/marks" 4', env=preloaded("a/b"), cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert marks(tmp_path / "a/b") == [4]
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "a").rglob("*")] == [0, 0]
