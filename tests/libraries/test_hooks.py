"""Calls of a library are recorded however they are bound, and the loader answers as it does without cuvet."""

import pytest
from harness import BUILD, PROGRAMS, ROOT, outline, remarks, run, run_unchanged

BUILT = BUILD / "tests/libraries"
LEAKING_LINE = 1 + next(
    number
    for number, line in enumerate((ROOT / "tests/libraries/uses_blas.c").read_text().splitlines())
    if "// leaks" in line
)


def described(result):
    return [call["library_call"] for call in result.calls("--function", "cuLaunchKernel") if call.get("operands")]


@pytest.mark.parametrize("binding", ["lazy", "now", "no_plt", "no_pie"])
def test_a_linked_library(binding, tmp_path):
    result = run_unchanged(tmp_path, BUILT / f"blas_{binding}")
    assert result.stdout.startswith("0: 13077 from ")
    assert described(result) == ["cublasSgemm"]
    assert result.findings == [] and result.summary["complete"]


@pytest.mark.parametrize("scope", ["local", "global"])
def test_each_plugin_reaches_its_own_version(scope, tmp_path):
    old, new, unknown = (BUILT / f"libblas_plugin{major}.so" for major in (12, 13, 99))
    result = run_unchanged(tmp_path, PROGRAMS / "loads_plugins", scope, old, new, unknown, "-", new, old, "-")
    versions = enumerate([12, 13, 99, None, 13, 12], 1)
    assert result.stdout == "".join(f"{n}: {major}077 from libcublas.so.{major}\n" for n, major in versions if major)
    # A version that the table does not know may have other signatures, and is left alone.
    assert described(result) == ["cublasSgemm"] * 4
    assert result.findings == []


def test_an_absent_library_stays_absent(tmp_path):
    libraries = [BUILT / "libcublas.so.13", BUILT / "libnccl.so.2"]
    result = run_unchanged(tmp_path, BUILT / "probes_libraries", *libraries, options=["--allow-no-cuda"])
    assert result.stdout.startswith("weak: 0 0\ncublasSgemm_v2: 0, ")
    assert "ncclAllReduce: 1, no error" in result.stdout


def test_a_handle_that_another_tool_destroys_is_no_leak(tmp_path):
    result = run_unchanged(tmp_path, BUILT / "blas_lazy", env={"LD_PRELOAD": str(BUILT / "libblas_shim.so")})
    assert "shim: cublasDestroy" in result.stdout and described(result) == ["cublasSgemm"]
    assert result.findings == [] and "not checked for leaks" in remarks(result.report)


@pytest.mark.parametrize(("count", "words"), [(1, "1 cuBLAS handle (1 KiB) is"), (5, "5 cuBLAS handles (5 KiB) are")])
def test_a_leaked_handle_is_one_finding(count, words, tmp_path):
    result = run(tmp_path, BUILT / "blas_now", count)
    assert outline(result.findings) == [("uses_blas.c", LEAKING_LINE, "error", "leak", count)]
    assert words in result.stderr and "release it with cublasDestroy" in result.stderr


def test_a_baseline_from_a_trace_without_library_calls_accepts_the_same_leak(tmp_path):
    """With the shim, handles are not checked, and the leak shows as the memory that each cublasCreate leaves behind."""
    (before := tmp_path / "before").mkdir()
    earlier = run(before, BUILT / "blas_now", 5, env={"LD_PRELOAD": str(BUILT / "libblas_shim.so")})
    assert earlier.status == 1 and "each call of cublasCreate" in earlier.stderr
    assert run(tmp_path, BUILT / "blas_now", 5, options=["--baseline", before / "report.json"]).status == 0
