"""`cuvet run --live`: findings while the program runs, in bounded space, and no harm if the check goes wrong."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import CUVET, PROGRAMS, cuvet, line_of, outline, remarks, shown, wait_until

DOUBLE_FREE = ("long_run.c", line_of("long_run.c", "the second free"), "error", "double-free", 1)
LIMIT = 4 << 20
ROUNDS_PAST_THE_LIMIT = 400_000


class LiveRun:
    """tests/programs/long_run.c under `cuvet run --live`."""

    def __init__(self, folder, *options, wrapper=()):
        self.trace, self.errors, self.json = folder / "trace", folder / "errors", folder / "report.json"
        outputs = ["--trace", self.trace, "--format", "json", "-o", self.json]
        command = [CUVET, "run", "--live", "--simulate", "1", *outputs, *options, "--", *wrapper, PROGRAMS / "long_run"]
        with self.errors.open("w") as errors:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            self.process = subprocess.Popen([str(word) for word in command], text=True, process_group=0, **pipes)

    def do(self, *commands):
        for command in commands:
            print(command, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == "done\n", self.said()

    def said(self):
        return self.errors.read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.said())

    def checker(self):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        (pid,) = (pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "cuvet-live\n")
        return int(pid)

    def space_in_use(self):
        return sum(file.stat().st_blocks * 512 for file in self.trace.iterdir())

    def work_past_the_limit(self):
        for _ in range(8):
            self.do(f"work {ROUNDS_PAST_THE_LIMIT // 8}")
            wait_until(lambda: self.space_in_use() < LIMIT // 2)

    def end(self):
        self.process.stdin.close()
        return self.process.wait(120), json.loads(self.json.read_text())


@pytest.fixture
def start(tmp_path):
    runs = []

    def started(*options, **rest):
        runs.append(LiveRun(tmp_path, "--max-trace-size", LIMIT, *options, **rest))
        return runs[-1]

    yield started
    for each in runs:
        if each.process.poll() is None:
            os.killpg(each.process.pid, signal.SIGKILL)
        each.process.wait()


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$0"; true')], ids=["program", "child"])
def test_a_finding_is_printed_once_while_the_program_runs(start, wrapper):
    live = start(wrapper=wrapper)
    live.do("refuse", "free")
    live.wait_for("error[double-free]")
    assert f"long_run.c:{DOUBLE_FREE[1]}" in live.said()
    live.do("free", "pile")
    live.wait_for("warning[growth]")
    assert (live.said().count("error["), live.said().count("warning[")) == (1, 1), live.said()
    status, report = live.end()
    assert status == 1 and (*DOUBLE_FREE[:-1], 2) in outline(shown(report))


@pytest.mark.parametrize("other_thread", ["idle", "block"])
def test_the_limit_bounds_the_space_and_not_the_run(start, other_thread):
    live = start("--leaks", "none")
    live.do(other_thread)
    live.work_past_the_limit()
    live.do("unblock", "free")
    status, report = live.end()
    assert (status, outline(shown(report)), report["summary"]["complete"]) == (1, [DOUBLE_FREE], True), live.said()
    assert report["summary"]["calls"] > ROUNDS_PAST_THE_LIMIT
    assert sum(file.stat().st_size for file in live.trace.iterdir()) > LIMIT


def test_what_is_left_says_what_it_lacks(start, tmp_path):
    live = start()
    live.work_past_the_limit()
    assert live.end()[0] == 0
    assert cuvet("pack", live.trace, "-o", tmp_path / "packed").returncode == 0
    for left in (live.trace, tmp_path / "packed"):
        done = cuvet("check", left, "--format", "json")
        report = json.loads(done.stdout)
        assert (done.returncode, report["findings"], report["summary"]["complete"]) == (2, [], False)
        assert "gave back" in remarks(report) and "damaged" not in remarks(report)


def test_a_hang_is_announced(start):
    live = start()
    live.do("block")
    live.wait_for("warning[hang]")
    assert f"long_run.c:{line_of('long_run.c', 'the endless wait')}" in live.said()


def test_a_hang_is_ended_after_space_was_given_back(start):
    live = start("--hang-timeout", 2)
    live.work_past_the_limit()
    live.do("block")
    assert live.process.wait(120) == 1
    assert [(each["rule"], each["severity"]) for each in shown(live.end()[1])] == [("hang", "error")]


def test_a_checker_that_falls_behind_does_not_hold_the_program_up(start):
    live = start()
    live.do("free")
    os.kill(live.checker(), signal.SIGSTOP)
    live.do(f"work {ROUNDS_PAST_THE_LIMIT}", "free")
    status, report = live.end()
    assert (status, outline(shown(report)), report["summary"]["complete"]) == (1, [DOUBLE_FREE], False)
    assert "recording stopped at --max-trace-size" in remarks(report)


def test_a_killed_checker_leaves_its_findings(start):
    live = start()
    live.work_past_the_limit()
    live.do("free")
    live.wait_for("error[double-free]")
    os.kill(live.checker(), signal.SIGKILL)
    live.wait_for("the live check was killed by signal 9")
    live.do("work 1000", "free")
    status, report = live.end()
    assert (status, outline(shown(report)), report["summary"]["complete"]) == (1, [DOUBLE_FREE], False)
    assert "the live check ended early" in remarks(report)


def test_a_killed_checker_does_not_say_where_threads_were_long_ago(start):
    live = start()
    live.work_past_the_limit()
    live.do("block")
    live.wait_for("warning[hang]")
    os.kill(live.checker(), signal.SIGKILL)
    live.do("unblock")
    (process,) = live.end()[1]["summary"]["processes"]
    assert process["unfinished"] == []


def test_a_whole_trace_is_checked_even_if_the_checker_is_killed(start):
    live = start()
    live.do("work 10")
    os.kill(live.checker(), signal.SIGKILL)
    live.do("free")
    status, report = live.end()
    assert (status, outline(shown(report)), report["summary"]["complete"]) == (1, [DOUBLE_FREE], True)


def test_a_signal_to_the_whole_job_still_gives_the_report(start):
    live = start()
    live.work_past_the_limit()
    live.do("free")
    os.killpg(live.process.pid, signal.SIGTERM)
    assert live.process.wait(120) == 128 + signal.SIGTERM
    assert outline(shown(live.end()[1])) == [DOUBLE_FREE]


def test_a_removed_directory_keeps_the_findings_so_far(start):
    live = start()
    live.do("free")
    live.wait_for("error[double-free]")
    shutil.rmtree(live.trace)
    live.do("work 50000")
    assert live.said().count("the program goes on unrecorded") == 1
    status, report = live.end()
    assert (status, outline(shown(report)), report["summary"]["complete"]) == (1, [DOUBLE_FREE], False)
    assert "deleted or moved" in remarks(report)
    assert len(report["summary"]["processes"]) == 1


def test_a_directory_removed_near_the_end_makes_the_trace_incomplete(start):
    live = start()
    live.do("free")
    live.wait_for("error[double-free]")
    shutil.rmtree(live.trace)
    summary = live.end()[1]["summary"]
    assert (summary["complete"], len(summary["processes"])) == (False, 1)
