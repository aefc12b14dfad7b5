import sys
import zipfile

import pytest
from harness import BUILD, execute, succeed
from use import SAMPLES, assert_reports_its_bug, files_of

SUITE = """
import ctypes
cuda, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()

def test_correct():
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0) == cuda.cuCtxSetCurrent(handle) == 0

def test_guilty():
    cuda.cuMemAlloc_v2(ctypes.byref(handle), ctypes.c_size_t(64))
    cuda.cuMemFree_v2(handle)
    cuda.cuMemFree_v2(handle)
"""


def test_it_is_for_every_python_and_needs_no_other_package(wheel_file):
    assert wheel_file.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    (metadata,) = (each / "METADATA" for each in zipfile.Path(wheel_file).iterdir() if each.name.endswith(".dist-info"))
    assert "Requires-Python: >=3.9" in metadata.read_text()
    assert "Requires-Dist" not in metadata.read_text()


def test_it_holds_the_tree_of_the_tarball(wheel, tarball):
    def tree(prefix):
        files = [file for folder in ("bin", "lib", "share") for file in (prefix / folder).rglob("*") if file.is_file()]
        return {file.relative_to(prefix): file.read_bytes() for file in files if file.suffix != ".pyc"}

    assert len(tree(tarball)) >= len(files_of(tarball)) > 20
    assert tree(wheel) == tree(tarball)


@pytest.mark.parametrize("sample", SAMPLES)
def test_its_command_reports_a_bug(wheel_environment, sample, tmp_path):
    assert_reports_its_bug(wheel_environment, sample, tmp_path)


def test_it_runs_as_a_module(wheel_environment, tmp_path):
    command = ["-m", "cuvet", "run", "--simulate", "4", "--", BUILD / "samples/wrong_device_tasks"]
    done = execute(wheel_environment / "bin/python", *command, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("error[wrong-device]")) == (1, 1), done.stderr


def test_python_leaves_no_mark_on_the_program(wheel_environment, wheel):
    def seen_through(prefix):
        script = "grep SigIgn /proc/self/status; echo ${LC_CTYPE-unset}"
        return succeed("env", "-i", prefix / "bin/cuvet", "run", "--allow-no-cuda", "--", "/bin/sh", "-c", script)

    assert seen_through(wheel_environment) == seen_through(wheel)


def test_pytest_finds_the_plug_in(wheel_environment, wheel, tmp_path):
    (tmp_path / "test_it.py").write_text(SUITE)
    pythons = {wheel_environment / "bin/python": {}, sys.executable: {"PYTHONPATH": str(wheel.parent)}}
    for python, variables in pythons.items():
        variables["CUVET_OPTIONS"] = "--simulate 1"
        done = execute(python, "-m", "pytest", "--cuvet", cwd=tmp_path, env=variables)
        assert done.returncode == 1, done.stdout + done.stderr
        assert "FAILED test_it.py::test_guilty - error[double-free]" in done.stdout
        assert " 1 failed, 1 passed " in done.stdout
