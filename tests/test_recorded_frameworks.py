"""The analyzer on what real frameworks did on a real GPU, with no GPU and none of their binaries.

Each trace is `cuvet pack --scrub` of the program of the same name in tests/frameworks, run on an H100 or H200.
`./dev test-gpu --record` makes them.
"""

import json

import pytest
from harness import FRAMEWORKS, TRACES, check, cuvet, expected_findings, outline, shown
from record_traces import WITH_NVIDIA_CODE
from test_frameworks import about_correctness


def programs_in(folder):
    sources = sorted((FRAMEWORKS / folder).glob("*.*"))
    assert sources
    return pytest.mark.parametrize("source", sources, ids=lambda source: source.stem)


def report_on(source, ending=""):
    trace = TRACES / f"{source.stem}{ending}.cuvet.zst"
    assert trace.exists(), f"{source.name} has no trace: run `./dev test-gpu --record` on a machine with a GPU"
    return check(trace)


@programs_in("correct")
def test_correct_program_is_silent(source):
    report = report_on(source)
    assert outline(about_correctness(shown(report))) == []
    assert report["summary"]["complete"]
    assert report["summary"]["calls"] > 500


@programs_in("buggy")
def test_planted_bug_is_found_at_its_line(source):
    report = report_on(source)
    assert outline(about_correctness(shown(report))) == expected_findings(source)


@programs_in("buggy")
def test_planted_bug_is_silent_when_fixed(source):
    assert outline(about_correctness(shown(report_on(source, "_fixed")))) == []


def test_nearly_all_launches_of_the_correct_programs_are_checked():
    sources = [source for source in (FRAMEWORKS / "correct").glob("*.*") if source.stem not in WITH_NVIDIA_CODE]
    coverages = [report_on(source)["summary"]["coverage"] for source in sources]
    assert sum(each["checked"] for each in coverages) >= 0.95 * sum(each["launches"] for each in coverages)


def test_what_a_framework_does_on_purpose_is_a_note_with_its_reason():
    notes = [each for each in check(TRACES / "torch_graphs.cuvet.zst")["findings"] if each["rule"] == "stream-race"]
    assert [(note["severity"], "random seed" in note["help"]) for note in notes] == [("note", True)]


def test_a_race_of_a_triton_kernel_is_mended_with_pytorchs_streams():
    findings = shown(check(TRACES / "torch_stream_races.cuvet.zst"))
    (advice,) = [finding["help"] for finding in findings if "kernel `double`" in finding["message"]]
    assert "later.wait_stream(earlier)" in advice


def test_a_worker_thread_shows_the_line_that_waits_for_it():
    calls = cuvet("dump", TRACES / "torch_train.cuvet.zst", "--thread", "pt_autograd_0", "--no-getters", "--lines")
    lines = {int(call.rpartition(":")[2]) for call in calls.stdout.splitlines() if "cuLaunchKernel(" in call}
    source = (FRAMEWORKS / "correct/torch_train.py").read_text().splitlines()
    assert [".backward()" in source[line - 1] for line in lines] == [True]


def test_machine_code_alone_shows_the_same_mistakes():
    report = check(TRACES / "grid_mistakes_machine_code.cuvet.zst")
    assert outline(shown(report)) == expected_findings(FRAMEWORKS / "buggy/grid_mistakes.cu")


@pytest.mark.parametrize("name", ["torch_stream_races", "grid_mistakes", "grid_mistakes_machine_code"])
def test_the_fixed_program_is_checked_and_silent(name):
    report = check(TRACES / f"{name}_fixed.cuvet.zst")
    assert (outline(about_correctness(shown(report))), report["summary"]["coverage"]["unchecked"]) == ([], [])


def test_tensors_add_up_to_pytorchs_own_count():
    """The figures are those that the program printed from torch.cuda.memory_stats() when it was recorded."""
    done = cuvet("stats", TRACES / "torch_checkpointing.cuvet.zst", "--format", "json")
    (memory,) = json.loads(done.stdout)["processes"][0]["memory"][:1]
    tensors = memory["pieces"]
    assert (tensors["allocations"], tensors["peak_bytes"]) == (1092, 300973056)
    assert sum(holder["bytes"] for holder in tensors["at_peak"]) == tensors["peak_bytes"] <= memory["peak_bytes"]
    widest = tensors["stacks_at_peak"][0]
    assert (widest["depth"], widest["own"], widest["bytes"]) == (0, True, tensors["at_peak"][0]["bytes"])
