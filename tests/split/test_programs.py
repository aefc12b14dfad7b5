"""Real programs on a split GPU: the traces that they left, and on a machine with a GPU the programs themselves."""

import shutil
from pathlib import Path

import pytest
from harness import TRACES, check, expected_findings, needs_gpu, outline, remarks, run, shown, succeed

FOLDER = Path(__file__).resolve().parent
RUNTIME_PROGRAM = FOLDER / "correct/split_runtime.cu"


def programs(pattern):
    sources = sorted(FOLDER.glob(pattern))
    assert sources
    return pytest.mark.parametrize("source", sources, ids=lambda source: source.stem)


def built(source, folder, runtime="shared"):
    program = folder / "program"
    libraries = Path(shutil.which("nvcc")).resolve().parent.parent / "lib64"
    succeed("nvcc", "-g", "-cudart", runtime, "-Xlinker", f"-rpath={libraries}", "-o", program, source)
    return program


def run_split(folder, source, *arguments, runtime="shared", env=None):
    command = ["python3", source] if source.suffix == ".py" else [built(source, folder, runtime)]
    env = {"TORCH_EXTENSIONS_DIR": str(folder / "extensions"), **(env or {})}
    return run(folder, *command, *arguments, devices=None, options=["--split-gpu", 2], env=env)


@programs("*/split_*")
def test_recorded(source):
    report = check(TRACES / f"{source.stem}.cuvet.zst")
    assert outline(shown(report)) == expected_findings(source)
    assert {process["split_gpu"] for process in report["summary"]["processes"]} == {2}
    assert "not split" not in remarks(report)


@pytest.mark.parametrize(
    ("name", "advice", "was_never_chosen"),
    [
        ("split_extension", "`const c10::cuda::CUDAGuard guard(tensor.device());`", False),
        ("split_triton", "owns the data: put the call in `with torch.cuda.device(tensor.device):`", False),
        ("split_thread", "call cudaSetDevice(1) on this thread", True),
    ],
)
def test_the_advice_fits_the_caller(name, advice, was_never_chosen):
    (finding,) = shown(check(TRACES / f"{name}.cuvet.zst"))
    assert advice in finding["help"]
    assert any("never chose a device" in each for each in finding["details"]) == was_never_chosen


@needs_gpu
@programs("*/split_*")
def test_on_a_gpu(source, tmp_path):
    result = run_split(tmp_path, source)
    expected = expected_findings(source)
    has_error = any(severity == "error" for _, _, severity, _, _ in expected)
    assert (outline(result.findings), result.status) == (expected, int(has_error)), result.stderr
    assert "Traceback" not in result.stderr


@needs_gpu
@programs("buggy/*")
def test_fixed(source, tmp_path):
    result = run_split(tmp_path, source, "fixed")
    assert (outline(result.findings), result.status) == ([], 0), result.stderr


@needs_gpu
@pytest.mark.parametrize("allocator", ["backend:cudaMallocAsync", "expandable_segments:True"])
def test_the_other_allocators_of_pytorch(allocator, tmp_path):
    result = run_split(tmp_path, FOLDER / "correct/split_train.py", env={"PYTORCH_CUDA_ALLOC_CONF": allocator})
    assert (outline(result.findings), result.status) == ([], 0), result.stderr


@needs_gpu
def test_a_static_runtime_runs_as_usual_on_one_device(tmp_path):
    result = run_split(tmp_path, RUNTIME_PROGRAM, runtime="static")
    assert (result.status, result.stdout) == (0, succeed(tmp_path / "program")), result.stderr
    assert "not split: program saw one device" in remarks(result.report)
