"""The table against NVIDIA's own libraries: on a GPU, and on traces that were recorded on one."""

import fnmatch
import itertools

import pytest
from harness import FRAMEWORKS, TRACES, check, dump, needs_gpu, run, shown
from test_frameworks import compiled

ARENA_BYTES = 5 * 4096 * 4


def calls_of_the_watched(calls):
    """The name of the program's arena, and for each library call that it watches, the launches that this made."""
    allocations = [call["args"] for call in calls if call["function"] == "cuMemAlloc"]
    arena = next(args["dptr"] for args in allocations if args["bytesize"] == ARENA_BYTES)
    watched = []
    for call in calls:
        if (
            call["function"] == "cuMemcpyHtoDAsync"
            and call["args"]["dstDevice"] == arena
            and "library_call" not in call
        ):
            watched.append([])
        elif "operands" in call:
            watched[-1].append(call)
    return arena, watched


def words_of(operand, arena):
    block, _, offset = operand["address"].partition("+")
    rows = itertools.product(range(operand["layers"]), range(operand["rows"])) if block == arena else []
    starts = [int(offset or 0) + layer * operand["layer_pitch"] + row * operand["pitch"] for layer, row in rows]
    return {word for start in starts for word in range(start, start + operand["width"], 4)}


def assert_changes_are_declared(output, calls):
    arena, watched = calls_of_the_watched(calls)
    assert len(watched) == len(output.splitlines()) > 30
    for line, launches in zip(output.splitlines(), watched, strict=True):
        function, *runs = line.split()
        changed = {word for each in runs for word in range(*map(int, each.split("-")), 4)}
        assert launches and launches[0]["library_call"] == function
        written = [operand for operand in launches[0]["operands"] if operand["use"] != "reads"]
        certain = [operand for operand in written if (operand["use"], operand["touches"]) == ("writes", "all")]
        assert changed and changed <= set().union(*(words_of(operand, arena) for operand in written)), function
        assert changed >= set().union(*(words_of(operand, arena) for operand in certain)), function


@needs_gpu
def test_calls_change_what_they_declare_and_nothing_else(tmp_path):
    result = run(tmp_path, compiled(FRAMEWORKS / "correct/library_calls.cu", tmp_path), devices=None)
    assert result.status == 0, result.stderr
    assert_changes_are_declared(result.stdout, result.calls("--no-getters"))


def launches_in(name):
    return [call for call in dump(TRACES / f"{name}.cuvet.zst", "--no-getters") if "parameter_bytes" in call]


def test_every_launch_of_a_library_has_a_name_and_operands():
    launches = [call for call in launches_in("library_calls") if "Create" not in call["library_call"]]
    assert {call["library_call"][:5] for call in launches} == {"cubla", "cudnn", "cufft", "curan", "cusol", "cuspa"}
    assert [call for call in launches if not call["kernel"] or not call.get("operands")] == []


def test_pytorchs_calls_are_described():
    launches = launches_in("torch_library_streams")
    described = {call["library_call"] for call in launches if call.get("operands")}
    assert described >= {
        "cublasSgemm",
        "cublasLtMatmul",
        "cublasGemmStridedBatchedEx",
        "cudnnBackendExecute",
        "cufftXtExec",
    }
    names = {" ".join(sorted(each["name"] for each in call.get("operands", []))) for call in launches}
    assert any(each.startswith("W X Y") for each in names) and any(each.startswith("DW DY X") for each in names)


@pytest.mark.parametrize(
    ("trace", "words"),
    [
        ("torch_library_races", "`matmul` calls cublasSgemm, which reads the memory as B"),
        ("torch_library_races", "`matmul` calls cublasSgemm, which writes the memory as C"),
        ("torch_library_races", "`linear` calls cublasLtMatmul, which reads the memory as B"),
        ("torch_library_races", "`conv2d` calls cudnnBackendExecute, which reads the memory as X"),
        ("torch_library_races", "ncclAllReduce on stream S*"),
        ("library_handles", "cufftExecC2C on stream S* writes its plan's work area"),
        ("library_handles", "1 cuBLAS handle * is never released"),
        ("library_handles", "1 cuFFT plan * is never released"),
        ("library_handles", "1 cuRAND generator * is never released"),
    ],
)
def test_a_finding_names_what_the_user_knows(trace, words):
    findings = shown(check(TRACES / f"{trace}.cuvet.zst"))
    messages = [text for finding in findings for text in (finding["message"], *finding["details"])]
    assert fnmatch.filter(messages, words + "*"), messages
