"""A live check ends with the report that an offline check gives of the same trace."""

import random

import pytest
import test_random_lifetimes as lifetimes
import test_random_races as races
from generated import Program, seeds
from harness import BUILD, PROGRAMS, check, devices_asked_by, options_asked_by, run, run_script
from test_samples import SOURCES


def assert_agrees(result):
    offline = check(result.trace)
    assert result.report["findings"] == offline["findings"]
    assert result.summary == offline["summary"]


def run_with_pauses(program, seed, folder, **options):
    """The pauses let the checker catch up, so that it reads the trace in many pieces."""
    for index in random.Random(seed).sample(range(2, len(program.lines)), 12):
        if not program.lines[index].startswith(("for ", "import ")):
            program.lines[index] += "; __import__('time').sleep(0.06)"
    return program.run(folder, may_crash=True, options=["--live"], **options)


@pytest.mark.parametrize(
    "source", [each for each in SOURCES if "sample: needs-gpu" not in each.read_text()], ids=lambda path: path.stem
)
def test_sample(source, tmp_path):
    # Most samples would be over before the checker had looked.
    command = ["sh", "-c", '"$0"; sleep 0.25', BUILD / "samples" / source.stem]
    options = ["--live", *options_asked_by(source)]
    result = run(tmp_path, *command, devices=devices_asked_by(source) or 1, options=options)
    assert result.findings
    assert_agrees(result)


@pytest.mark.parametrize("seed", seeds(4))
def test_random_lifetimes(seed, tmp_path):
    author = lifetimes.Author(seed)
    author.steps(100)
    author.plant(author.random.choice(lifetimes.RULES))
    result = run_with_pauses(author, seed, tmp_path, devices=2)
    assert result.findings
    assert_agrees(result)


@pytest.mark.parametrize("seed", seeds(4))
def test_random_races(seed, tmp_path):
    program, chance = Program(), random.Random(seed)
    program.lines += races.SET_UP.splitlines()
    for _ in range(4):
        races.Episode(program, chance)
    result = run_with_pauses(program, seed, tmp_path, devices=2)
    assert result.findings
    assert_agrees(result)


@pytest.mark.parametrize("command", [["spins", 3_000_000], ["threads", 40, 4, 300]], ids=["spin", "threads"])
def test_threads_and_spins(command, tmp_path):
    result = run(tmp_path, PROGRAMS / command[0], *command[1:], options=["--live"])
    assert result.summary["complete"]
    assert_agrees(result)


def test_an_event_that_is_recorded_again_during_a_long_wait(tmp_path):
    body = """
import threading, time
block, first, second, done = alloc(), stream(), stream(), event()
cu.LaunchHostFunc(first, host_function(lambda: time.sleep(3)), None)
launch("write", block, on=first)
cu.EventRecord(done, first)
threading.Timer(0.3, lambda: cu.EventRecord(done, second)).start()
cu.EventSynchronize(done)
launch("write", block, on=second)
"""
    result = run_script(tmp_path, body, "--live", "--leaks", "none")
    assert (result.status, result.findings) == (0, []), result.stderr
