"""What can be checked of `./dev test-gpu` and its traces without a GPU."""

import os
import re
import sys

import pytest
import trace_format as form
from harness import BUILD, PROGRAM_SOURCES, ROOT, TRACES, check, execute, run, succeed
from record_traces import RECIPES, without_images

PACKED = sorted(TRACES.glob("*.cuvet.zst"))


def with_nvidia_smi(folder, status):
    """An environment in which nvidia-smi ends with that status, and python3 is the one that runs these tests."""
    for name, line in {"nvidia-smi": f"exit {status}", "python3": f'exec "{sys.executable}" "$@"'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "CMAKE_BUILD_PARALLEL_LEVEL": "1"}


def test_no_gpu_is_an_error(tmp_path):
    done = execute(ROOT / "dev", "test-gpu", env=with_nvidia_smi(tmp_path, 9))
    assert (done.returncode, "needs an NVIDIA GPU" in done.stderr) == (1, True)


def test_prefix_without_cuvet_is_an_error(tmp_path):
    done = execute(ROOT / "dev", "test-gpu", env={**with_nvidia_smi(tmp_path, 0), "CUVET_TEST_PREFIX": str(tmp_path)})
    assert (done.returncode, "has no bin/cuvet" in done.stderr) == (1, True)


def test_a_skipped_test_fails_with_its_reason(tmp_path):
    environment = {**with_nvidia_smi(tmp_path, 0), "CUVET_TEST_BUILD": str(tmp_path)}
    done = execute(ROOT / "dev", "test-gpu", "-k", "test_no_call_is_missing", env=environment)
    assert done.returncode == 1
    assert "the toolkit has no CUPTI, and --no-skips allows no skip" in done.stdout


def test_the_programs_need_none_of_the_analyzers_libraries(tmp_path):
    toolkit = re.search(r"^CUVET_NVCC:.*", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[0]
    succeed("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", f"-D{toolkit}", "-DCUVET_GPU_TEST_PROGRAMS_ONLY=ON")
    assert not re.search(r"fmt|json|CLI11|GTest|zstd|utf8", (tmp_path / "CMakeCache.txt").read_text())
    assert "tests/conformance_test" in succeed("ninja", "-C", tmp_path, "-t", "targets", "all")


def test_a_trace_without_its_images_keeps_its_calls_and_errors(tmp_path):
    result = run(tmp_path, sys.executable, PROGRAM_SOURCES / "python/diff_buffers.py")
    (file,) = result.trace.glob("*.cuvet")
    assert b".entry" in file.read_bytes()
    file.write_bytes(without_images(file.read_bytes()))
    assert b".entry" not in file.read_bytes()
    report = check(result.trace)
    assert (report["summary"]["calls"], report["summary"]["complete"]) == (result.summary["calls"], True)
    assert report["summary"]["errors"] == result.summary["errors"] > 0
    assert report["summary"]["coverage"]["checked"] == 0 < result.summary["coverage"]["checked"]


def test_every_trace_can_be_recorded_again():
    assert [trace.name for trace in PACKED] == sorted(f"{name}.cuvet.zst" for name in RECIPES)


@pytest.mark.parametrize("trace", PACKED, ids=lambda trace: trace.name.partition(".")[0])
def test_trace_is_small_and_holds_nothing_private_or_of_nvidia(trace):
    assert trace.stat().st_size < 512 << 10
    private = rb"(?<![\w/.])/(?:home|root|tmp|var|opt|mnt|work\w*|usr/local)/[\w/.-]*"
    plain = form.decompress(trace.read_bytes())
    assert re.findall(private, plain) == []
    # The programs' own kernels arrive as PTX or cubins. NVIDIA's libraries load fatbins, or this kernel of cuDNN.
    assert not re.search(rb"\x50\xed\x55\xba\x01\x00|\.entry nopCudnn", plain)
