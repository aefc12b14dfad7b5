"""`run`, `record` and `dump` as a user meets them."""

import os
import pty
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import CUVET, PREFIX, PROGRAMS, check, cuvet, dump, execute, line_of, marks, run

LEAKS = PROGRAMS / "leaks"
SIMULATE = ("--simulate", "1")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture(autouse=True)
def own_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["run", "--", LEAKS, "fixed"], 0),
        (["run", "--", LEAKS], 1),
        (["run", LEAKS, "7"], 7),
        (["run", "--error-exitcode", "42", "--", LEAKS], 42),
        (["run", "--fail-on", "never", "--", LEAKS], 0),
        (["run", "--leaks", "none", "--", LEAKS], 0),
        (["run", "--", "true"], 2),
        (["run", "--allow-no-cuda", "--", "true"], 0),
        (["run", "--", "sh", "-c", "exit 5"], 5),
        (["run", "--", "sh", "-c", "kill -KILL $$"], 137),
        (["run", "--", "sh", "-c", 'rm -r "$CUVET_TRACE"; exit 5'], 5),
        (["record", "--", LEAKS], 0),
        (["record", "--", LEAKS, "7"], 7),
        (["record", "--", "true"], 0),
        (["record", "--", "sh", "-c", 'rm -r "$CUVET_TRACE"; exit 5'], 5),
    ],
    ids=lambda value: " ".join(Path(word).name for word in value) if isinstance(value, list) else None,
)
def test_exit_status(words, status):
    done = cuvet(words[0], *SIMULATE, *words[1:])
    assert done.returncode == status, done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["frobnicate"], "no command"),
        (["run"], "no program"),
        (["run", "--", "./missing"], "cannot run ./missing"),
        (["run", "--", "/"], "cannot run /"),
        (["run", "--bogus", "--", "echo"], "--bogus"),
        (["run", "--simulate", "0", "--", "echo"], "--simulate"),
        (["run", "--max-trace-size", "lots", "--", "echo"], "--max-trace-size: lots is not a size"),
        (["run", "--max-trace-size", "1.5GiB", "--", "echo"], "give a whole number"),
        (["run", "--trace", "/dev/null/trace", "--", "echo"], "cannot write the trace directory"),
        (["run", "--trace", "%q{CUVET_UNSET}", "--", "echo"], "CUVET_UNSET"),
        (["run", "--trace", "%q{", "--", "echo"], "closing brace"),
        (["run", "-o", "missing/report", "--", "echo"], "cannot write missing/report"),
        (["run", "--also", "json", "--", "echo"], "FORMAT=FILE"),
        (["check", "missing"], "missing"),
        (["check", "."], "holds no cuvet trace"),
        (["check", "/dev/null"], "/dev/null"),
        (["dump", __file__], "is not a cuvet trace"),
        (["pack", "."], "--output"),
    ],
)
def test_bad_input_gives_one_line_and_runs_nothing(words, message, tmp_path):
    done = cuvet(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("cuvet: ") and done.stderr.count("\n") == 1 and message in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_temporary_trace_is_kept_only_when_there_is_something_to_see(tmp_path):
    cuvet("run", *SIMULATE, "--", LEAKS, "fixed")
    assert list(tmp_path.iterdir()) == []
    done = cuvet("run", *SIMULATE, "--", LEAKS)
    (kept,) = tmp_path.iterdir()
    assert str(kept) in done.stderr and marks(kept) == [4096]


def test_streams_and_arguments_pass_through():
    words = ["a b", "", "[1,2]", "--help", "--", "-o", "ü"]
    done = cuvet("record", "--", "sh", "-c", 'cat; printf "<%s>" "$@"; echo err >&2', "sh", *words, input="in\n")
    assert done.stdout == "in\n" + "".join(f"<{word}>" for word in words)
    assert done.stderr.startswith("err\n")


@pytest.mark.parametrize("probe", [("ls", "/proc/self/fd"), ("grep", "^Sig[BI]", "/proc/self/status")])
def test_the_program_inherits_nothing_of_cuvets(probe):
    assert cuvet("run", "-o", "a", "--also", "json=b", "--", *probe).stdout == execute(*probe).stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_reaches_the_program_and_the_report_follows(number):
    with subprocess.Popen([CUVET, "run", *SIMULATE, "--", PROGRAMS / "hangs"], **PIPES) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait(120) == 128 + number
        assert "0 errors" in process.stderr.read()


def test_ctrl_c_still_reports():
    child, terminal = pty.fork()
    if child == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(CUVET, [CUVET, "run", *SIMULATE, "--", PROGRAMS / "hangs"])
    with open(terminal, "r+b", buffering=0) as screen:
        assert screen.readline() == b"ready\r\n"
        screen.write(b"\x03")
        while b"0 errors" not in (line := screen.readline()):
            assert line
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 130


def test_trace_patterns(tmp_path):
    command = [CUVET, "record", *SIMULATE, "--trace", "%h/%q{JOB} %p 100%%", "--", LEAKS]
    with subprocess.Popen(command, env={**os.environ, "JOB": "one"}) as process:
        pass
    assert marks(tmp_path / socket.gethostname() / f"one {process.pid} 100%") == [4096]


def test_installed_in_a_path_with_spaces_and_a_colon(tmp_path):
    prefix = tmp_path / "my tools: cuvet"
    shutil.copytree(PREFIX / "lib", prefix / "lib")
    (prefix / "bin").mkdir()
    shutil.copy(CUVET, prefix / "bin")
    done = execute(prefix / "bin/cuvet", "run", *SIMULATE, "--", "env", "-i", LEAKS)
    assert done.returncode == 1 and "error[leak]" in done.stderr


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return run(tmp_path_factory.mktemp("dump"), LEAKS, "fixed").trace


def test_dump_reads_like_strace(trace):
    text = cuvet("dump", trace).stdout
    assert re.search(r"T1 +C1/gpu0 +cuStreamCreate\(.*\[S1\].*CU_STREAM_NON_BLOCKING\) = CUDA_SUCCESS\n", text)
    assert len(text.splitlines()) == check(trace)["summary"]["calls"]


@pytest.mark.parametrize(
    ("filters", "functions"),
    [
        (["--function", "cuMem*", "--function", "cuInit"], ["cuInit", "cuMemAlloc", "cuMemsetD8Async", "cuMemFree"]),
        (["--object", "M1"], ["cuMemAlloc", "cuMemsetD8Async", "cuMemFree"]),
        (["--object", "S1"], ["cuStreamCreate", "cuMemsetD8Async", "cuStreamSynchronize", "cuStreamDestroy"]),
        (["--stream", "s1", "--function", "cuMem*"], ["cuMemsetD8Async"]),
        (["--thread", "T1", "--function", "cuInit"], ["cuInit"]),
        (["--thread", "T2"], []),
        (["--process", "0"], []),
    ],
)
def test_dump_filters(trace, filters, functions):
    assert [call["function"] for call in dump(trace, *filters)] == functions


def test_dump_of_an_object_shows_lines(trace):
    assert f"leaks.c:{line_of('leaks.c', 'cuMemAlloc')}\n" in cuvet("dump", trace, "--object", "M1").stdout


def test_jsonl_has_lines_and_stacks_on_request(trace):
    (plain,) = dump(trace, "--function", "cuMemAlloc")
    (call,) = dump(trace, "--function", "cuMemAlloc", "--stacks")
    assert call.pop("location")["line"] == line_of("leaks.c", "cuMemAlloc")
    assert [frame["function"] for frame in call.pop("stack")[:2]] == ["allocate", "main"]
    assert call == plain


def test_an_output_never_replaces_the_trace(trace):
    (file,) = trace.iterdir()
    for command in ("dump", "check", "pack"):
        assert cuvet(command, trace, "-o", file).returncode == 2
    assert marks(trace) == [4096]
