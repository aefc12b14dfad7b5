"""On a driver from before CUDA 12.4, which cannot name a kernel or give the layout of its parameters."""

import re
import shutil
import sys

import pytest
from harness import (
    BUILD,
    PREFIX,
    ROOT,
    check,
    cuvet,
    devices_asked_by,
    expected_findings,
    options_asked_by,
    outline,
    remarks,
    run,
)

LACKING = ("cuFuncGetParamInfo", "cuKernelGetParamInfo", "cuFuncGetName", "cuKernelGetName")
SAMPLES = [
    path
    for path in sorted((ROOT / "samples").glob("*.cpp"))
    if "expect:" in path.read_text() and not re.search("needs-gpu|NVCC", path.read_text())
]
# The samples whose bug shows only in the arguments of a kernel.
UNSEEN = re.compile(
    "capture_violation_escape|host_pointer|stream_race|uninitialized|use_after_free(?!_shared)|wrong_device"
)

LOOK_UP = """
import ctypes, sys
driver = ctypes.CDLL("libcuda.so.1")
for name in sys.argv[1:]:
    address = ctypes.c_void_p()
    driver.cuGetProcAddress_v2(name.encode(), ctypes.byref(address), 12040, ctypes.c_uint64(0), None)
    print(hasattr(driver, name), bool(address))
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """Copies cuvet, and renames the functions in LACKING in its simulated driver so that nothing can find them."""
    prefix = tmp_path_factory.mktemp("old")
    for folder in ("bin", "lib"):
        shutil.copytree(PREFIX / folder, prefix / folder, symlinks=True)
    driver = prefix / "lib/cuvet/simulator/libcuda.so.1"
    content = driver.read_bytes()
    for name in LACKING:
        content = content.replace(f"{name}\0".encode(), f"{name[:-1]}_\0".encode())
    driver.write_bytes(content)
    return prefix


def run_sample(old, source, folder, *arguments):
    devices = devices_asked_by(source) or 1
    return run(
        folder,
        BUILD / "samples" / source.stem,
        *arguments,
        devices=devices,
        prefix=old,
        options=options_asked_by(source),
    )


def test_the_driver_lacks_the_calls_by_both_routes(old, tmp_path):
    result = run(tmp_path, sys.executable, "-c", LOOK_UP, "cuFuncGetAttribute", *LACKING, prefix=old)
    assert result.stdout.splitlines() == ["True True"] + ["False False"] * len(LACKING), result.stderr


@pytest.mark.parametrize("source", SAMPLES, ids=lambda path: path.stem)
def test_correct_programs_have_no_findings(old, source, tmp_path):
    result = run_sample(old, source, tmp_path, "fixed")
    assert (result.status, result.findings, result.summary["complete"]) == (0, [], True), result.stderr


@pytest.mark.parametrize("source", SAMPLES, ids=lambda path: path.stem)
def test_a_bug_is_found_or_the_summary_says_why_not(old, source, tmp_path):
    result = run_sample(old, source, tmp_path)
    if UNSEEN.match(source.stem):
        assert result.stderr.count("kernel arguments were not checked") == 1
        assert not result.summary["processes"][0]["kernel_arguments_checked"]
        # A fault that the bug causes is still reported, though without that cause.
        assert {finding["rule"] for finding in result.findings} <= {"device-fault"}, result.stderr
    else:
        assert outline(result.findings) == expected_findings(source), result.stderr


def test_diff_says_what_it_did_not_compare(old, tmp_path):
    result = run(tmp_path, BUILD / "samples/use_after_free", "fixed", prefix=old, options=["--hash-buffers"])
    done = cuvet("diff", result.trace, result.trace)
    assert done.returncode == 0, done.stderr
    assert "arguments were not compared" in done.stdout


def test_nothing_is_said_with_a_newer_driver(tmp_path):
    report = check(run(tmp_path, BUILD / "samples/use_after_free").trace)
    assert report["summary"]["processes"][0]["kernel_arguments_checked"]
    assert "kernel arguments" not in remarks(report)
