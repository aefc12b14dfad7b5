"""pip's build from a git URL against CUDA 12, and programs of either toolkit under a cuvet of either."""

import re
import shutil

import pytest
from harness import BUILD, ROOT, expected_findings, outline, run
from use import SAMPLES, assert_reports_its_bug, dynamic, package_in


def toolkit_major(build):
    tables = (build / "generated/api/recorder_tables.cpp").read_text()
    return int(re.search(r"kToolkitVersion = (\d+)", tables)[1]) // 1000


def test_the_builds_are_of_different_toolkits(cuda12_build):
    assert [toolkit_major(build) for build in (cuda12_build, BUILD, BUILD / "portable")] == [12, 13, 13]
    assert "libnvrtc.so.12" in dynamic(cuda12_build / "samples/jit_cache", "NEEDED")
    assert "libnvrtc.so.13" in dynamic(BUILD / "samples/jit_cache", "NEEDED")


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_clone_reports_a_bug_once_installed(clone_environment, cuda12_build, sample, tmp_path):
    assert_reports_its_bug(clone_environment, sample, tmp_path, cuda12_build / "samples" / sample)


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_tarball_traces_cuda_12_programs(tarball, cuda12_build, sample, tmp_path):
    assert_reports_its_bug(tarball, sample, tmp_path, cuda12_build / "samples" / sample)


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_cuda_12_build_names_what_it_misses_of_cuda_13_programs(clone_environment, sample, tmp_path):
    shutil.copytree(package_in(clone_environment), tmp_path / "prefix")
    # Such a program needs a driver of its own version.
    shutil.copy(BUILD / "lib/cuvet/simulator/libcuda.so.1", tmp_path / "prefix/lib/cuvet/simulator")
    options = {"devices": SAMPLES[sample], "prefix": tmp_path / "prefix"}
    buggy = run(tmp_path, BUILD / "samples" / sample, **options)
    assert "gap: cuCtxCreate_v4 is newer than this build" in buggy.stderr
    assert not buggy.summary["complete"]
    # The gap may lower a severity.
    expected = expected_findings(ROOT / f"samples/{sample}.cpp")
    assert [(line, rule) for _, line, _, rule, _ in outline(buggy.findings)] == [(e[1], e[3]) for e in expected]
    (tmp_path / "fixed").mkdir()
    assert run(tmp_path / "fixed", BUILD / "samples" / sample, "fixed", **options).findings == []
