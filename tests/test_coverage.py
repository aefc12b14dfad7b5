"""On a real GPU: every driver call that CUPTI's callbacks see is in the trace."""

import re
from collections import Counter

import pytest
from harness import BUILD, ROOT, execute, needs_gpu, run

COUNTER = BUILD / "bench/libcupti_counter.so"
CORRECT = ROOT / "tests/frameworks/correct"
# cuvet calls these for itself, and CUPTI counts that too. For them, CUPTI counts in a run without cuvet.
OWN_QUESTIONS = re.compile(
    r"cuCtxGet(Current|Device)|cuDevicePrimaryCtxGetState|cu(Func|Kernel)Get(ParamInfo|Name)|cuDriverGetVersion"
    r"|cuDeviceGet(Count|Name|Uuid|Attribute)|cuLogsRegisterCallback|cuPointerGetAttributes"
)

pytestmark = [needs_gpu, pytest.mark.skipif(not COUNTER.exists(), reason="the toolkit has no CUPTI")]


def counting_into(file):
    return {"CUDA_INJECTION64_PATH": str(COUNTER), "CUPTI_COUNTS": str(file)}


def read_counts(file):
    counts = Counter()
    for name, count in map(str.split, file.read_text().splitlines()):
        counts[re.sub(r"(_v\d+)?(_pt(sz|ds))?$", "", name)] += int(count)
    return counts


@pytest.mark.parametrize("name", ["overlap_streams.cu", "torch_train.py", "triton_plain.py"])
def test_no_call_is_missing(name, tmp_path):
    command = ["python3", CORRECT / name]
    if name.endswith(".cu"):
        command = [tmp_path / "program"]
        assert execute("nvcc", "-o", *command, CORRECT / name).returncode == 0
    result = run(tmp_path, *command, devices=None, env=counting_into(tmp_path / "with"))
    assert execute(*command, env=counting_into(tmp_path / "without")).returncode == 0

    recorded = Counter()
    for call in result.calls():
        recorded[call["function"]] += call["count"]
    beside, alone = read_counts(tmp_path / "with"), read_counts(tmp_path / "without")
    expected = {name: (alone if OWN_QUESTIONS.fullmatch(name) else beside)[name] for name in beside}
    assert sum(count for name, count in expected.items() if name.startswith("cuLaunchKernel")) > 0
    assert {name: (recorded[name], count) for name, count in expected.items() if recorded[name] < count} == {}
