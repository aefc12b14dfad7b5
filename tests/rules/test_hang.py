"""Programs that hang, and programs that only look as if they did."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness import check, cuvet, expected_findings, outline, run_script, shown, wait_until

PRELUDE = """
import signal, subprocess, threading, time
s, never = stream(), threading.Event()
def gate(on):
    flag = pinned()
    ctypes.memset(flag, 0, 4)
    cu.StreamWaitValue32(on, flag, 1, 0)
    return ctypes.c_int.from_address(flag)
"""
HANGS = {
    "host_function": (
        "a host function that has not returned",
        """
cu.LaunchHostFunc(s, host_function(lambda: None), None)
cu.LaunchHostFunc(s, host_function(never.wait), None)  # the obstacle
launch("ignore", 0, on=s)
cu.MemFree(alloc())  # expect: error hang
""",
    ),
    "value_through_an_event": (
        "a wait for a value in memory",
        """
first, unrelated, flag = stream(), stream(), pinned()
gate(unrelated)
cu.StreamWaitValue32(first, flag, 1, 0)  # the obstacle
order(first, s)
cu.StreamSynchronize(s)  # expect: error hang
""",
    ),
    "polling": (
        "a host function that has not returned",
        """
cu.LaunchHostFunc(s, host_function(never.wait), None)  # the obstacle
while attempt.StreamQuery(s) != 0: time.sleep(0.01)  # expect: error hang
""",
    ),
    "with_a_watchdog": (
        "a host function that has not returned",
        """
done, old = event(), event()
cu.LaunchHostFunc(s, host_function(never.wait), None)  # the obstacle
cu.EventRecord(done, s)
def watchdog():
    while attempt.EventQuery(done) != attempt.EventQuery(old): time.sleep(0.02)
threading.Thread(target=watchdog).start()
cu.EventSynchronize(done)  # expect: error hang
""",
    ),
}
NO_HANGS = {
    "idle": "gate(s)\ntime.sleep(1.5)",
    "another_thread_calls": """
flag, other = gate(s), stream()
function = kernel("ignore")
def work():
    for _ in range(150): launch(function, 0, on=other), time.sleep(0.01)
    flag.value = 1
threading.Thread(target=work).start()
cu.StreamSynchronize(s)
""",
    "work_between_polls": """
flag, end = gate(s), time.monotonic() + 2.5
while attempt.StreamQuery(s) != 0:
    sum(range(200000))
    flag.value = time.monotonic() > end
""",
    **{
        name: f"""
flag = gate(s)
def work():
    end = time.monotonic() + 2.5
    while time.monotonic() < end: {action}
    flag.value = 1
threading.Thread(target=work).start()
cu.StreamSynchronize(s)
"""
        for name, action in {
            "another_thread_reads": "open('/dev/zero', 'rb').read(1 << 20), time.sleep(0.01)",
            "short_lived_children": "subprocess.run([sys.executable, '-S', '-c', 'sum(range(500000))'])",
        }.items()
    },
    "host_function_computes": """
def compute():
    end = time.monotonic() + 2.5
    while time.monotonic() < end: sum(range(10000))
cu.LaunchHostFunc(s, host_function(compute), None)
cu.StreamSynchronize(s)
""",
}


def line_with(folder, text):
    return next(n for n, line in enumerate((folder / "program.py").read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("name", HANGS)
def test_the_chain_is_shown(name, tmp_path):
    obstacle, body = HANGS[name]
    result = run_script(tmp_path, PRELUDE + body, "--hang-timeout", "0.3")
    assert (result.status, outline(result.findings)) == (1, expected_findings(tmp_path / "program.py")), result.stderr
    assert obstacle in result.findings[0]["message"]
    assert result.findings[0]["related"][0]["location"]["line"] == line_with(tmp_path, "the obstacle")
    assert cuvet("pack", "--scrub", result.trace, "-o", tmp_path / "packed").returncode == 0
    assert [each["message"] for each in shown(check(tmp_path / "packed"))] == [result.findings[0]["message"]]


@pytest.mark.parametrize("name", NO_HANGS)
def test_what_is_no_hang(name, tmp_path):
    result = run_script(tmp_path, PRELUDE + NO_HANGS[name], "--hang-timeout", "1", "--leaks", "none")
    assert (result.status, result.findings) == (0, []), result.stderr


def test_only_the_programs_own_tree_is_ended(tmp_path):
    body = "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, flush=True)\n"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        result = run_script(tmp_path, PRELUDE + body + HANGS["host_function"][1], "--hang-timeout", "0.2")
        assert bystander.poll() is None
        bystander.communicate(b"\n")
    stat = Path(f"/proc/{int(result.stdout)}/stat")
    wait_until(lambda: not stat.exists() or ") Z " in stat.read_text())


@pytest.mark.parametrize(("seconds", "is_long"), [(0.2, False), (4, True)])
def test_a_program_that_is_killed_inside_a_wait(seconds, is_long, tmp_path):
    body = f"gate(s)\nsignal.setitimer(signal.ITIMER_REAL, {seconds})\ncu.StreamSynchronize(s)  # expect: warning hang"
    result = run_script(tmp_path, PRELUDE + body)
    assert outline(result.findings) == (expected_findings(tmp_path / "program.py") if is_long else []), result.stderr


def test_the_missing_rank_is_named(tmp_path):
    body = """
if "RANK" not in os.environ:
    ranks = [subprocess.Popen([sys.executable, "-S", __file__], env={**os.environ, "RANK": str(n)}) for n in range(3)]
    sys.exit(ranks[0].wait())
name = "_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE"
all_reduce = kernel(name, cu.ModuleLoadData(OUT, PTX.replace(b"ignore", name.encode())))
launch(all_reduce, 0, on=s)
cu.StreamSynchronize(s)
if os.environ["RANK"] == "1": never.wait()
# The simulated driver runs no kernels, so a host function that never gets to start stands in for the other ranks.
side = stream()
cu.StreamBeginCapture(side, 2)
cu.LaunchHostFunc(side, host_function(never.wait), None)
cu.GraphLaunch(end_capture(side), s)
launch(all_reduce, 0, on=s)
cu.StreamSynchronize(s)  # expect: error hang x2
"""
    result = run_script(tmp_path, PRELUDE + body, "--hang-timeout", "1")
    assert outline(result.findings) == expected_findings(tmp_path / "program.py"), result.stderr
    assert "behind the collective AllReduce" in result.findings[0]["message"]
    assert sorted(result.findings[0]["details"]) == [
        "rank 0 waits, and has got as far as AllReduce, its collective number 2",
        "rank 1 is missing: it has only got as far as AllReduce, its collective number 1",
        "rank 2 waits, and has got as far as AllReduce, its collective number 2",
    ]


@pytest.mark.parametrize("value", ["0", "-1", "soon", "5s", "nan", ""])
def test_a_bad_timeout_is_refused_before_the_program_starts(value, tmp_path):
    done = cuvet("run", "--hang-timeout", value, "--", "touch", tmp_path / "started")
    assert done.returncode == 2 and "--hang-timeout" in done.stderr
    assert not (tmp_path / "started").exists()
