"""How cuvet finds symbols in a program's files, and how packed traces work without those files."""

import json
import shutil
import socket
import sys

import pytest
import trace_format as form
from harness import (
    PROGRAM_SOURCES,
    PROGRAMS,
    check,
    cuvet,
    dump,
    execute,
    expected_findings,
    line_of,
    outline,
    remarks,
    run,
    shown,
)

LEAK = expected_findings(PROGRAM_SOURCES / "leaks.c")


@pytest.fixture
def program(tmp_path):
    (tmp_path / "private").mkdir()
    return shutil.copy(PROGRAMS / "leaks", tmp_path / "private/program")


def test_inlined_frames(tmp_path):
    (finding,) = run(tmp_path, PROGRAMS / "leaks").findings
    assert [(frame["function"], frame["line"]) for frame in finding["stack"][:2]] == [
        ("allocate", line_of("leaks.c", "cuMemAlloc")),
        ("main", line_of("leaks.c", "inlined here")),
    ]


def test_no_debug_information(tmp_path):
    result = run(tmp_path, PROGRAMS / "no_debug")
    assert outline(result.findings) == [("", 0, "error", "leak", 1)]
    assert "no_debug+0x" in result.stderr and "in main()" in result.stderr and "build with -g" in result.stderr


def test_stripped(program, tmp_path):
    assert execute("strip", program).returncode == 0
    result = run(tmp_path, program)
    assert outline(result.findings) == [("", 0, "error", "leak", 1)]
    assert "program+0x" in result.stderr


def test_a_rebuilt_program_gives_no_wrong_lines(program, tmp_path):
    trace = run(tmp_path, program).trace
    shutil.copy(PROGRAMS / "hangs", program)
    report = check(trace)
    assert outline(shown(report)) == [("", 0, "error", "leak", 1)]
    assert f"no symbols for {program}" in remarks(report)


def test_pack_gives_the_same_findings_without_the_binaries(program, tmp_path):
    result = run(tmp_path, program)
    calls, text = result.calls(), cuvet("check", result.trace).stdout
    assert cuvet("pack", result.trace, "-o", tmp_path / "packed").returncode == 0
    shutil.rmtree(result.trace)
    program.unlink()
    assert cuvet("pack", tmp_path / "packed", "-o", tmp_path / "again").returncode == 0
    for packed in (tmp_path / "packed", tmp_path / "again"):
        assert check(packed) == result.report
        assert cuvet("check", packed).stdout == text
        assert dump(packed) == calls


def test_scrub(program, tmp_path):
    result = run(tmp_path, program, "0", "secret")
    assert cuvet("pack", result.trace, "--scrub", "-o", tmp_path / "packed").returncode == 0
    report = check(tmp_path / "packed")
    assert outline(shown(report)) == LEAK and report["summary"]["complete"]
    seen = json.dumps(report) + cuvet("dump", tmp_path / "packed", "--stacks").stdout
    uuid = result.summary["processes"][0]["devices"][0]["uuid"]
    for private in (f'"{socket.gethostname()}"', "private", "secret", str(PROGRAM_SOURCES), uuid):
        assert private in json.dumps(result.report) and private not in seen


def test_scrub_finds_a_directory_in_a_line_table(tmp_path):
    script = (
        "import ctypes; cuda = ctypes.CDLL('libcuda.so.1'); cuda.cuInit(0); out = ctypes.c_void_p();"
        "cuda.cuDevicePrimaryCtxRetain(ctypes.byref(out), 0); cuda.cuCtxSetCurrent(out);"
        r"cuda.cuModuleLoadData(ctypes.byref(out), b'.version 8.0\n.target sm_75\n// \x01/home/someone/kernels\n')"
    )
    trace = run(tmp_path, sys.executable, "-c", script).trace
    assert cuvet("pack", trace, "--scrub", "-o", tmp_path / "packed").returncode == 0
    assert b"\x01/xxxx/xxxxxxx/xxxxxxx\n" in form.decompress((tmp_path / "packed").read_bytes())
