"""`pytest --cuvet`, on suites that use the simulated driver. tests/packages tests it as the wheel installs it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
from harness import FRAMEWORKS, PREFIX, ROOT, execute, needs_gpu, untraced, wait_until

CONFTEST = """
import pytest
from driver import *

@pytest.fixture(scope="session", autouse=True)
def context():
    cu.Init(0)
    yield use_device(0)
    cu.ModuleUnload(current_module[0])
"""
PRELUDE = """
import os, subprocess, sys, pytest
from driver import *

def free_twice():
    block = alloc()
    cu.MemFree(block)
    attempt.MemFree(block)
"""
MIXED = """
def test_correct_before():
    cu.MemFree(alloc())

def test_race():
    block, one, other = alloc(), stream(), stream()
    launch("write", block, on=one)
    launch("write", block, on=other)
    cu.CtxSynchronize()
    cu.MemFree(block), cu.StreamDestroy(one), cu.StreamDestroy(other)

def test_leak():
    alloc()

def test_helper_one():
    free_twice()

def test_helper_two():
    free_twice()

@pytest.mark.parametrize("frees", [1, 0, 1.0, 0.0])
def test_same_lines(frees):
    block = alloc()
    if frees:
        cu.MemFree(block)

def test_thread(context):
    in_thread(lambda: (cu.CtxSetCurrent(context), free_twice()))

@pytest.fixture
def leaky():
    return alloc()

@pytest.fixture(scope="module")
def bad_teardown():
    yield
    free_twice()

@pytest.fixture(scope="module")
def shared():
    block = alloc()
    yield block
    cu.MemFree(block)

def test_with_fixtures(leaky, bad_teardown, shared):
    pass

def test_fails_anyway():
    alloc()
    assert 1 == 2

@pytest.mark.skip(reason="not today")
def test_skipped():
    pass

@pytest.mark.cuvet_expect("leak")
def test_expected():
    alloc()

@pytest.mark.cuvet_expect("leak")
def test_expected_but_absent():
    pass

@pytest.mark.cuvet_expect("leak")
def test_expected_and_another():
    alloc()
    free_twice()

@pytest.mark.xfail
def test_xfail():
    free_twice()

@pytest.mark.parametrize("name", ["x" * 600])
def test_long_name(name):
    alloc()

def test_correct_after(record_property, request):
    record_property("odd", "pytest-xdist takes only plain values" if hasattr(request.config, "workerinput") else object)
    cu.MemFree(alloc())
"""
MIXED_FAILURES = {
    "test_race": "error[stream-race]",
    "test_leak": "error[leak]",
    "test_helper_one": "error[double-free]",
    "test_helper_two": "error[double-free]",
    "test_same_lines[0]": "error[leak]",
    "test_same_lines[0.0]": "error[leak]",
    "test_thread": "error[double-free]",
    "test_fails_anyway": "assert 1 == 2",
    "test_expected_but_absent": "cuvet_expect",
    "test_expected_and_another": "error[double-free]",
    f"test_long_name[{'x' * 600}]": "error[leak]",
    "fixture leaky": "error[leak]",
    "fixture bad_teardown": "error[double-free]",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The package as the wheel lays it out, around the cuvet under test."""
    site = tmp_path_factory.mktemp("plug-in") / "site-packages"
    shutil.copytree(ROOT / "python/cuvet", site / "cuvet")
    (site / "cuvet/bin").symlink_to(PREFIX / "bin")
    return {
        "PYTHONPATH": f"{site}:{ROOT / 'tests/rules/cuda/bindings'}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "cuvet.pytest_plugin",
        "PYTEST_ADDOPTS": "",
    }


@dataclass
class Session:
    status: int
    output: str
    cases: dict

    @property
    def problems(self):
        """The failure or error of each JUnit case that has one."""
        found = {name: case.findall("failure") + case.findall("error") for name, case in self.cases.items()}
        return {name: elements[0] for name, elements in found.items() if elements}

    def assert_fails(self, headlines):
        assert self.problems.keys() == headlines.keys(), self.output
        for name, start in headlines.items():
            assert self.problems[name].get("message").removeprefix('failed on teardown with "').startswith(start), name
        assert self.status == (1 if headlines else 0), self.output


@pytest.fixture
def run_suite(environment, tmp_path):
    def run_suite(body, *words, options="", simulate="--simulate 1", conftest=CONFTEST, prelude=PRELUDE, env=None):
        (tmp_path / "conftest.py").write_text(conftest)
        (tmp_path / "test_it.py").write_text(prelude + body)
        (junit := tmp_path / "junit.xml").unlink(missing_ok=True)
        variables = {**environment, "CUVET_OPTIONS": f"{simulate} {options}", "TMPDIR": str(tmp_path), **(env or {})}
        command = [sys.executable, "-m", "pytest", "--cuvet", f"--junitxml={junit}", *words]
        done = execute(*command, cwd=tmp_path, env=variables)
        cases = ElementTree.parse(junit).iter("testcase") if junit.exists() else []
        return Session(done.returncode, done.stdout + done.stderr, {case.get("name"): case for case in cases})

    return run_suite


def workers(count):
    return ["-p", "xdist.plugin", "-n", count] if count else []


@pytest.mark.parametrize("count", [0, 2])
def test_just_the_guilty_tests_fail(run_suite, count, tmp_path):
    session = run_suite(MIXED, "-v", *workers(count), options="--also json=report.json")
    session.assert_fails(MIXED_FAILURES)
    assert " 11 failed, 6 passed, 1 skipped, 1 xfailed, 2 errors in " in session.output.splitlines()[-1]
    assert "FAILED test_it.py::test_leak - error[leak]" in session.output
    assert "test_leak PASSED" not in session.output
    one, two = (session.problems[f"test_helper_{name}"].text for name in ("one", "two"))
    assert "test_helper_one" in one and "test_helper_two" not in one
    assert "test_helper_two" in two and "test_helper_one" not in two
    assert "<string>" not in one
    assert "error[leak]" in session.problems["test_fails_anyway"].text
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    (twice,) = (finding["scopes"] for finding in findings if finding["rule"] == "double-free")
    assert {"kind": "test", "name": "test_it.py::test_helper_two", "count": 1} in twice
    assert {"kind": "fixture", "name": "bad_teardown", "count": 1} in twice
    last_failed = json.loads((tmp_path / ".pytest_cache/v/cache/lastfailed").read_text())
    assert {name.partition("::")[2] for name in last_failed} == {name for name in MIXED_FAILURES if "test_" in name}


def test_children_belong_to_the_test_that_started_them_and_imports_to_the_session(run_suite):
    body = """
CHILD = f"import sys; sys.path[:0] = {sys.path!r}; from driver import *; cu.Init(0); use_device(0); alloc()"
def start():
    cu.Init(0), cu.CtxSetCurrent(cu.DevicePrimaryCtxRetain(OUT, 0))
def test_fork():
    if os.fork() == 0:
        start(), free_twice(), os._exit(0)
    os.wait()
def test_empty_environment():
    subprocess.run([sys.executable, "-S", "-c", CHILD], env={}, check=True)
def test_system():
    assert os.system(f'{sys.executable} -S -c "{CHILD}"') == 0
def test_correct():
    import atexit
    start(), atexit.register(free_twice)
"""
    failures = {"test_fork": "error[double-free]", "session": "error[double-free]"}
    failures |= {"test_empty_environment": "error[leak]", "test_system": "error[leak]"}
    run_suite(body, conftest="").assert_fails(failures)


@pytest.mark.parametrize("count", [0, 1])
def test_a_crash_names_its_test_and_keeps_the_findings_before_it(run_suite, count):
    body = "def test_guilty(): free_twice()\ndef test_crash(): os.kill(os.getpid(), 9)\ndef test_later(): pass"
    session = run_suite(body, *workers(count))
    assert session.status == 1
    assert session.problems.keys() == {"test_guilty", "test_crash"}, session.output
    assert ("crashed" if count else "killed by signal 9") in session.problems["test_crash"].text
    assert ("test_later" in session.cases) if count else ("tests that did not run because" in session.output)
    assert "leaks were not checked" in session.output


@pytest.mark.parametrize(("bug", "stops_early"), [("free_twice", True), ("alloc", False)])
def test_x_ends_at_the_first_finding(run_suite, bug, stops_early, tmp_path):
    body = f"def test_a(): pass\ndef test_b(): {bug}()\ndef test_c(): open('ran', 'w').close(), {bug}()"
    session = run_suite(body, "-x")
    session.assert_fails({"test_b": "error["})
    assert list(session.cases) == ["test_a", "test_b"]
    assert (tmp_path / "ran").exists() != stops_early


def test_baselines_and_suppressions_accept_only_what_they_name(run_suite, tmp_path):
    old = "def test_old(): free_twice()\n"
    first = run_suite(old, options="--fail-on never --also json=baseline.json")
    first.assert_fails({})
    assert "in test_it.py::test_old:\nerror[double-free]" in first.output
    (tmp_path / "known.supp").write_text("leak:test_known\n")
    new = old + "def test_new(): free_twice()\ndef test_known(): alloc()\n"
    options = "--baseline baseline.json --suppressions known.supp"
    run_suite(new, options=options).assert_fails({"test_new": "error[double-free]"})


def test_the_suites_own_hooks_and_options_take_effect_once(run_suite, tmp_path):
    hooks = """
open("loads", "a").write("once")
def pytest_addoption(parser):
    parser.addoption("--size")
def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("a section of my own")
"""
    body = """
def test_it(request, record_testsuite_property):
    record_testsuite_property("size", request.config.option.size)
    print("to standard error", file=sys.stderr)
def test_other(): pass
"""
    (tmp_path / "test_broken.py").write_text("import nonesuch")
    words = ["--size=3", "-s", "-k", "not other", "--continue-on-collection-errors"]
    session = run_suite(body, *words, conftest=CONFTEST + hooks)
    session.assert_fails({"test_broken": "collection failure"})
    assert (tmp_path / "loads").read_text() == "once"
    assert [session.output.count(text) for text in ("a section of my own", "to standard error")] == [1, 1]
    assert " 1 passed, 1 deselected, 1 error in " in session.output
    assert '<property name="size" value="3"' in (tmp_path / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("options", "count", "cause"),
    [
        ("--simulate 1 --nonesuch", 0, "CUVET_OPTIONS: no command has the option --nonesuch"),
        ("--simulate 1 --baseline gone.json", 0, "gone.json"),
        ("", 0, "no NVIDIA driver was found"),
        ("", 1, "no NVIDIA driver was found"),
    ],
)
def test_bad_input_stops_before_the_first_test(run_suite, options, count, cause, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("This file hides a real driver.")
    body, env = "def test_it(): open('ran', 'w').close()", {"LD_LIBRARY_PATH": str(tmp_path)}
    session = run_suite(body, *workers(count), simulate=options, conftest="", prelude="", env=env)
    assert (session.status, cause in session.output) == (4, True), session.output
    assert not (tmp_path / "ran").exists()


def test_a_session_without_cuda_calls_is_not_called_clean(run_suite):
    run_suite("def test_it(): pass", conftest="").assert_fails({"recording": "the session does not count as checked"})


def test_the_option_may_come_from_the_configuration_and_does_not_affect_listing(environment, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --cuvet")
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_it.py").write_text(PRELUDE + "def test_guilty(): free_twice()")
    options = {"cwd": tmp_path, "env": {**environment, "CUVET_OPTIONS": "--simulate 1", "TMPDIR": str(tmp_path)}}
    assert "FAILED test_it.py::test_guilty" in execute(sys.executable, "-m", "pytest", **options).stdout
    listing = untraced(sys.executable, "-m", "pytest", "--cuvet", "--collect-only", **options)
    assert (listing.returncode, listing.stdout.count("test_guilty")) == (0, 1)


def test_tests_that_each_wait_once_are_no_loop(run_suite):
    body = """
def wait_often(times):
    function, block = kernel("write"), alloc()
    for _ in range(times):
        launch(function, block), cu.CtxSynchronize()
    cu.MemFree(block)
@pytest.mark.parametrize("number", range(150))
def test_short(number): wait_often(10)
"""
    assert "sync-in-loop" not in run_suite(body, options="--notes").output


def test_an_interrupted_session_still_reports(environment, tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    body = (
        "def test_guilty(): free_twice()\ndef test_waits(): open('waits', 'w').close(), __import__('time').sleep(300)"
    )
    (tmp_path / "test_it.py").write_text(PRELUDE + body)
    variables = {**os.environ, **environment, "CUVET_OPTIONS": "--simulate 1", "TMPDIR": str(tmp_path)}
    options = {"cwd": tmp_path, "env": variables, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-m", "pytest", "--cuvet"], **options) as process:
        wait_until((tmp_path / "waits").exists)
        process.send_signal(signal.SIGINT)
        assert "FAILED test_it.py::test_guilty - error[double-free]" in process.stdout.read()
    assert process.returncode == 2


def test_without_the_option_it_does_nothing(environment, tmp_path):
    body = """
@pytest.mark.cuvet_expect("leak")
def test_it():
    assert sorted(name for name in sys.modules if "cuvet" in name) == ["cuvet", "cuvet.pytest_plugin"]
    assert "libcuvet.so" not in open("/proc/self/maps").read()
"""
    (tmp_path / "test_it.py").write_text(PRELUDE + body)
    done = untraced(sys.executable, "-m", "pytest", "--strict-markers", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stdout


def test_a_marker_and_a_strict_xfail_are_met_by_a_finding(run_suite):
    body = """
@pytest.mark.cuvet_expect("double-free")
def test_expected():
    free_twice()

@pytest.mark.xfail(strict=True)
def test_strict():
    free_twice()
"""
    run_suite(body, options="--also json=baseline.json").assert_fails({})
    run_suite(body, "-k", "expected", options="--baseline baseline.json").assert_fails({})


def test_tests_that_were_not_recorded_do_not_count_as_checked(run_suite):
    body = "def test_long():\n    for _ in range(20000): cu.MemFree(alloc())\n"
    run_suite(body, options="--max-trace-size 128KiB").assert_fails({"recording": "the session does not count"})


@needs_gpu
def test_a_pytorch_suite(run_suite):
    body = (FRAMEWORKS / "pytest_suite.py").read_text()
    session = run_suite(body, *workers(4), simulate="", conftest="", prelude="")
    session.assert_fails(
        {"test_race": "error[stream-race]", "test_race_in_backward": "error[stream-race]", "test_leak": "error[leak]"}
    )
    assert len(session.cases) == 123
