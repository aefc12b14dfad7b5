"""On a real GPU: correct programs are unchanged and silent, and planted bugs are found at their lines."""

import json
import shutil

import pytest
from harness import CUVET, FRAMEWORKS, execute, expected_findings, needs_gpu, options_asked_by, outline, run, succeed

pytestmark = needs_gpu

LIBRARIES = ["cublas", "cublasLt", "cudnn", "cufft", "curand", "cusolver", "cusparse"]
SLOW_PATTERNS = {"sync-in-loop", "busy-poll", "alloc-churn", "repeated-compile", "pageable-copy"}


def about_correctness(findings):
    return [finding for finding in findings if finding["rule"] not in SLOW_PATTERNS]


def assert_unchanged_and_silent(folder, *command, options=()):
    plain = execute(*command)
    assert plain.returncode == 0, plain.stderr
    result = run(folder, *command, devices=None, options=options)
    assert outline(about_correctness(result.findings)) == [], result.stderr
    assert (result.status, result.stdout) == (0, plain.stdout), result.stderr
    assert result.summary["complete"], result.stderr
    return result


def compiled(source, folder, *flags):
    program = folder / "program"
    libraries = [f"-l{name}" for name in LIBRARIES if f"#include <{name}" in source.read_text()]
    succeed("nvcc", "-g", "-O1", *flags, "-o", program, source, *libraries)
    return program


def command_for(source, folder):
    return ["python3", source] if source.suffix == ".py" else [compiled(source, folder)]


def programs(pattern):
    return pytest.mark.parametrize("source", sorted(FRAMEWORKS.glob(pattern)), ids=lambda path: path.stem)


@programs("correct/*.py")
def test_correct_script(source, tmp_path):
    assert_unchanged_and_silent(tmp_path, "python3", source)


@programs("correct/*.*")
def test_correct_program_with_the_host_watched(source, tmp_path):
    assert_unchanged_and_silent(tmp_path, *command_for(source, tmp_path), options=["--watch-host", "--runtime-calls"])


@programs("correct/*.cu")
def test_correct_program_with_the_static_runtime(source, tmp_path):
    program = compiled(source, tmp_path)
    (tmp_path / "stripped").mkdir()
    assert execute("strip", shutil.copy(program, tmp_path / "stripped")).returncode == 0
    assert_unchanged_and_silent(tmp_path, program)
    assert_unchanged_and_silent(tmp_path / "stripped", tmp_path / "stripped/program")


def test_under_torchrun(tmp_path):
    launcher = ["python3", "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=1"]
    result = assert_unchanged_and_silent(tmp_path, *launcher, FRAMEWORKS / "correct/torch_ddp.py")
    assert "0" in [process["rank"] for process in result.summary["processes"]]


@programs("buggy/*.*")
def test_planted_bug(source, tmp_path):
    result = run(tmp_path, *command_for(source, tmp_path), devices=None, options=options_asked_by(source))
    assert outline(about_correctness(result.findings)) == expected_findings(source), result.stderr


@programs("buggy/*.*")
def test_planted_bug_fixed(source, tmp_path):
    result = run(tmp_path, *command_for(source, tmp_path), "fixed", devices=None, options=options_asked_by(source))
    assert (result.status, outline(about_correctness(result.findings))) == (0, []), result.stderr


@programs("buggy/grid_*.cu")
def test_planted_bug_without_ptx(source, tmp_path):
    program = compiled(source, tmp_path, "-arch=native")
    result = run(tmp_path, program, devices=None)
    assert outline(about_correctness(result.findings)) == expected_findings(source), result.stderr
    (tmp_path / "fixed").mkdir()
    assert_unchanged_and_silent(tmp_path / "fixed", program, "fixed")


@pytest.mark.parametrize(
    "make_array",
    [
        "import torch; make = lambda: torch.ones(1000, device='cuda')",
        "import cupy; make = lambda: cupy.ones(1000)",
        "import jax.numpy; make = lambda: jax.numpy.ones(1000).block_until_ready()",
    ],
    ids=["torch", "cupy", "jax"],
)
def test_no_pools_shows_single_arrays(make_array, tmp_path):
    script = f"{make_array}\nfor _ in range(20): make()"
    result = run(tmp_path, "python3", "-c", script, devices=None, options=["--no-pools"])
    assert (result.status, outline(about_correctness(result.findings))) == (0, []), result.stderr
    assert len(result.calls("--function", "cuMemAlloc", "--function", "cuMemCreate")) >= 20


def test_tensors_add_up_to_pytorchs_own_count(tmp_path):
    result = run(tmp_path, "python3", FRAMEWORKS / "correct/torch_checkpointing.py", devices=None)
    stats = json.loads(succeed(CUVET, "stats", result.trace, "--format", "json"))
    tensors = stats["processes"][0]["memory"][0]["pieces"]
    assert f"allocations {tensors['allocations']} peak {tensors['peak_bytes']}" in result.stdout
