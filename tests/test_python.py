"""Python stacks, through ctypes on the simulated driver."""

import json
import shutil
import sys

import pytest
from harness import (
    PROGRAM_SOURCES,
    PROGRAMS,
    ROOT,
    cuvet,
    expected_findings,
    line_of,
    outline,
    remarks,
    run,
    stacks,
)

SCRIPTS = PROGRAM_SOURCES / "python"
SECOND_FREE = line_of("python/frees_twice.py", "the second free")


@pytest.fixture(params=["3.10", "3.11", "3.12", "3.13", "3.14", "system"])
def python(request):
    path = sys.executable if request.param == "system" else ROOT / f".deps/python{request.param}/bin/python3"
    if not shutil.which(path):
        pytest.skip(f"no Python {request.param} in .deps; ./dev test installs it")
    return (path, "-B")


def python_lines(stack):
    return [position for _, position in stack if ".py:" in position or position.startswith("<")]


def test_stacks_equal_pythons_own(python, tmp_path):
    result = run(tmp_path, *python, SCRIPTS / "frames.py")
    expected = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(expected) == 405, result.stderr
    assert [python_lines(stack) for stack in stacks(result.trace)] == expected
    assert result.summary["errors"] == 0 and remarks(result.report) == ""


@pytest.mark.parametrize("name", ["plain.py", "größe é.py", "学習 🚀.py"])
def test_the_location_is_the_users_line_outside_site_packages(python, name, tmp_path):
    (packages := tmp_path / "site-packages").mkdir()
    shutil.copy(SCRIPTS / "driver.py", packages)
    script = shutil.copy(SCRIPTS / "frees_twice.py", tmp_path / name)
    result = run(tmp_path, *python, script, env={"PYTHONPATH": str(packages), "PYTHONUTF8": "1"})
    assert outline(result.report["findings"][:1]) == [(name, SECOND_FREE, "error", "double-free", 1)]
    assert len(result.findings) == 1 and "# the second free" in result.stderr


def test_callbacks_and_worker_threads(python, tmp_path):
    result = run(tmp_path, *python, SCRIPTS / "native.py", PROGRAMS / "libnative_worker.so")
    called_back, first, second = stacks(result.trace)
    order = [function for function, position in called_back if ".py:" in position or "native_worker.c" in position]
    assert order == ["allocate()", "inner()", "call_back()", "outer()", "<module>"]
    for stack, text in ((first, "the first wait"), (second, "the second wait")):
        assert python_lines(stack) == [f"{SCRIPTS}/native.py:{line_of('python/native.py', text)}"]


def test_a_lasting_worker_sees_each_change_of_the_waiting_stack(python, tmp_path):
    result = run(tmp_path, *python, SCRIPTS / "waits_deep.py", PROGRAMS / "libnative_worker.so")
    expected = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(expected) == 44, result.stderr
    assert [python_lines(stack) for stack in stacks(result.trace)] == expected


def test_a_finding_on_a_worker_thread_labels_its_python_line_as_inferred(python, tmp_path):
    script = tmp_path / "waits.py"
    script.write_text("import ctypes, driver, sys\ndriver.start()\nctypes.CDLL(sys.argv[1]).mark_on_worker(0)\n")
    result = run(tmp_path, *python, script, PROGRAMS / "libnative_worker.so", env={"PYTHONPATH": str(SCRIPTS)})
    (finding,) = result.findings
    assert [(frame["file"], frame["line"]) for frame in finding["stack"] if frame.get("inferred")] == [(str(script), 3)]


def test_shut_down_with_daemon_threads(python, tmp_path):
    result = run(tmp_path, *python, SCRIPTS / "daemons.py", options=["--fail-on", "never"])
    assert (result.status, result.stdout) == (0, "done\n"), result.stderr
    (late,) = stacks(result.trace, "cuCtxSynchronize")
    assert python_lines(late) == [f"{SCRIPTS}/daemons.py:{line_of('python/daemons.py', 'during shut-down')}"]


@pytest.mark.parametrize("python", ["3.11", "3.13"], indirect=True)
def test_shut_down_at_any_instruction_of_a_daemon_threads_call(python, tmp_path):
    scribble_on_freed_memory = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    command = (*python, SCRIPTS / "stalled_daemon.py", PROGRAMS / "libstalled_call.so", "7")
    result = run(tmp_path, *command, options=["--fail-on", "never"], env=scribble_on_freed_memory)
    statuses = json.loads(result.stdout)
    assert 100 < len(statuses) < 2000 and set(statuses) == {0}


def test_no_python_stacks(tmp_path):
    result = run(tmp_path, sys.executable, "-B", SCRIPTS / "frees_twice.py", options=["--no-python-stacks"])
    (stack,) = stacks(result.trace)
    assert len(stack) > 3 and python_lines(stack) == []


def test_an_unknown_interpreter_gets_native_stacks(tmp_path):
    result = run(tmp_path, PROGRAMS / "unknown_python")
    assert outline(result.findings) == expected_findings(PROGRAM_SOURCES / "unknown_python.c")
    assert "cannot read the frames of Python 3.99" in remarks(result.report) and result.summary["complete"]


STAND_IN_CUPY = """
class cuda:
    pools = {"device": "on", "pinned": "on"}
    def set_allocator(allocator): cuda.pools["device"] = allocator
    def set_pinned_memory_allocator(allocator): cuda.pools["pinned"] = allocator
"""


@pytest.mark.parametrize("first", ["pass", "importlib.util.find_spec('cupy')"], ids=["imported", "looked for first"])
def test_no_pools(python, first, tmp_path):
    (tmp_path / "cupy.py").write_text(STAND_IN_CUPY)
    (tmp_path / "sitecustomize.py").write_text("print('the site has its own')")
    script = (
        f"import importlib.util, os; {first}; import cupy; print(*cupy.cuda.pools.values(), "
        "os.getenv('PYTORCH_NO_CUDA_MEMORY_CACHING'), os.getenv('XLA_PYTHON_CLIENT_ALLOCATOR'))"
    )
    for options, pools in (([], "on on None None"), (["--no-pools"], "None None 1 platform")):
        done = cuvet("record", *options, "--", *python, "-c", script, env={"PYTHONPATH": str(tmp_path)})
        assert done.stdout == f"the site has its own\n{pools}\n", done.stderr
