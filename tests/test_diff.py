"""--hash-buffers and `cuvet diff`: on the simulated driver, on a GPU, and on traces that a GPU recorded."""

import importlib.util
import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, ROOT, cuvet, dump, line_of, needs_gpu

BUFFERS = ROOT / "tests/programs/python/diff_buffers.py"
TRAINING = ROOT / "tests/programs/python/diff_training.py"
RACE = ROOT / "samples/shared_memory_race.cpp"


def fixture(name):
    return ROOT / f"tests/fixtures/traces/diff_{name}.cuvet.zst"


def diff(first, second, *options):
    done = cuvet("diff", first, second, "--format", "json", *options)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert result["diverges"] == bool(done.returncode)
    return result


def divergence(first, second, *options):
    [process] = diff(first, second, *options)["processes"]
    return process["divergence"]


def line_in(place):
    return Path(place["location"]["file"]).name, place["location"]["line"]


def record(trace, *command, options=("--hash-buffers",)):
    done = cuvet("record", *options, "--trace", trace, "--", *command)
    assert done.returncode == 0, done.stderr
    return trace


@pytest.fixture(scope="module", params=["simulator", pytest.param("gpu", marks=needs_gpu)])
def buffers(request, tmp_path_factory):
    def recorded(*changes, hashes=True):
        options = ["--hash-buffers"] * hashes + ["--simulate", "1"] * (request.param == "simulator")
        return record(tmp_path_factory.mktemp("trace"), sys.executable, BUFFERS, *changes, options=options)

    return recorded


@pytest.fixture(scope="module")
def plain(buffers):
    return buffers()


@pytest.mark.parametrize("changes", [[], ["move"], ["reorder"], ["extra"], ["move", "reorder", "extra", "larger"]])
def test_addresses_threads_and_extra_calls_are_no_divergence(changes, buffers, plain):
    other = buffers(*changes)
    for result in (diff(plain, other), diff(other, plain)):
        assert not result["diverges"]
        assert result["processes"][0]["compared_launches"] == 6


@pytest.mark.parametrize(("change", "byte"), [("early_byte", 5000), ("last_byte", 3_000_004)])
@pytest.mark.parametrize("noise", [[], ["move", "reorder", "extra"]])
def test_copy_that_brings_in_one_other_byte(change, byte, noise, buffers, plain):
    found = divergence(plain, buffers(change, *noise))
    assert (found["kind"], found["first"]["call"]["function"]) == ("input", "cuMemcpyHtoD")
    assert 0 <= byte - found["buffer"]["offset"] < found["buffer"]["size"] <= max(512, byte // 16)
    assert line_of(BUFFERS, "# the input") in [frame["line"] for frame in found["first"]["stack"]]
    assert line_of(BUFFERS, "# its first use") in [frame["line"] for frame in found["first_use"]["stack"]]


def test_managed_memory_that_the_host_fills(buffers, plain):
    found = divergence(plain, buffers("managed"))
    assert (found["kind"], found["kernel"], found["buffer"]["parameter"]) == ("host-write", "look", 0)


def test_writing_among_leftovers_counts_only_once_it_shows(buffers):
    result = diff(buffers("leftovers"), buffers("leftovers", "move"))
    assert not result["diverges"]
    assert any("wrote among leftovers" in remark for remark in result["remarks"])
    found = divergence(buffers("leftovers", "read"), buffers("leftovers", "read", "move"))
    assert (found["kind"], found["first"]["call"]["function"]) == ("output", "cuGraphLaunch")


def test_addresses_in_pinned_memory_are_no_divergence(buffers):
    assert not diff(buffers("pinned_table"), buffers("pinned_table", "move"))["diverges"]


def test_the_recorders_own_memory_is_not_hashed(buffers):
    assert divergence(buffers("recorders_memory"), buffers("recorders_memory", "extra")) is None


def test_ignored_kernel_takes_its_inputs_with_it(buffers):
    traces = buffers("late_addresses"), buffers("late_addresses", "move")
    assert divergence(*traces, "--ignore", "other")["kind"] == "input"
    assert divergence(*traces, "--ignore", "look") is None


def test_large_graph_is_hashed_to_its_last_byte(buffers):
    found = divergence(buffers("large_graph"), buffers("large_graph", "last_byte"))
    assert (found["kind"], found["buffer"]["offset"] + found["buffer"]["size"]) == ("output", 65536)


def test_processes_may_start_in_another_order(tmp_path):
    def recorded(name, *modes):
        line = "; ".join(shlex.join([sys.executable, str(BUFFERS), *mode.split()]) for mode in modes)
        return record(tmp_path / name, "sh", "-c", line, options=["--hash-buffers", "--simulate", "1"])

    first = recorded("a", "move", "stranger", "move early_byte")
    assert not diff(first, recorded("b", "early_byte", "", "stranger"))["diverges"]
    processes = diff(first, recorded("c", "stranger", "early_byte", "last_byte"))["processes"]
    assert [bool(process["divergence"]) for process in processes] == [True, False, False]


def test_hashing_adds_no_calls_and_keeps_captures_whole(buffers, plain):
    def calls(trace):
        return [(call["function"], call["result"]) for call in dump(trace)]

    assert calls(plain) == calls(buffers(hashes=False))


def test_launch_that_waits_for_the_host_does_not_hang(buffers, plain):
    result = diff(plain, buffers("gate"))
    assert any(remark.startswith("1 of the launches of the second run") for remark in result["remarks"])


def test_without_hashes_calls_and_memory_are_compared(buffers):
    first = buffers(hashes=False)
    assert not diff(first, buffers("move", "reorder", "last_byte", hashes=False))["diverges"]
    [process] = diff(first, buffers("larger", hashes=False))["processes"]
    assert process["counts"] == {"cuMemAlloc": [1, 2]}
    assert process["peak_memory"][1] - process["peak_memory"][0] == 1 << 20
    assert process["divergence"]["first"] is None
    assert process["divergence"]["second"]["call"]["function"] == "cuMemAlloc"


def test_bad_input_is_explained(buffers, plain, tmp_path):
    for other, words in [
        (buffers(hashes=False), "only the first trace has hashes"),
        (buffers("stranger"), "unrelated programs"),
        (buffers("idle"), "no launch has hashes in both runs: the first makes 6 and the second 0"),
        (fixture("race_plain"), "unrelated programs"),
        (tmp_path / "absent", "absent"),
        (BUFFERS, "diff_buffers.py"),
    ]:
        done = cuvet("diff", plain, other)
        assert (done.returncode, done.stdout) == (2, "")
        assert words in done.stderr


def test_gpu_and_host_compute_the_same_digests(buffers, plain):
    assert not diff(fixture("buffers"), plain)["diverges"]
    assert divergence(fixture("buffers"), buffers("last_byte"))["kind"] == "input"


def assert_names_the_race(found):
    assert (found["kind"], found["kernel"], found["code"]) == ("output", "block_sum", "different")
    assert (found["buffer"]["parameter"], found["buffer"]["offset"]) == (1, 0)
    assert line_in(found["first"]) == (RACE.name, line_of(RACE, "cuLaunchKernel(block_sum"))
    assert shlex.split(found["racecheck"])[:5] == [
        "compute-sanitizer",
        "--tool",
        "racecheck",
        "--kernel-name",
        "kne=block_sum",
    ]


def assert_names_the_scatter(found):
    assert (found["kind"], found["code"]) == ("output", "same")
    assert "indexFunc" in found["kernel"]
    assert line_in(found["first"]) == (TRAINING.name, line_of(TRAINING, "# nondeterministic"))


def test_recorded_race():
    assert_names_the_race(divergence(fixture("race_plain"), fixture("race_debug")))
    assert not diff(fixture("race_fixed"), fixture("race_fixed_debug"))["diverges"]
    text = cuvet("diff", fixture("race_plain"), fixture("race_debug")).stdout
    assert text.startswith("divergence[output]: kernel `block_sum` gives different output from the same inputs\n")
    assert "the buffer of parameter 1" in text


def test_ignored_kernel_is_not_blamed():
    assert divergence(fixture("race_plain"), fixture("race_debug"), "--ignore", "block_*")["kernel"] != "block_sum"


@pytest.mark.parametrize("order", [1, -1])
def test_stale_pointer_does_not_pair_the_wrong_buffers(order):
    assert divergence(*[fixture("stale_idle"), fixture("stale_aliased")][::order]) is None
    found = divergence(*[fixture("stale_idle"), fixture("stale_other_value")][::order])
    assert (found["kind"], found["kernel"]) == ("argument", "store")


def test_recorded_training():
    [process] = diff(fixture("training_1"), fixture("training_2"))["processes"]
    assert process["divergence"] is None
    assert process["launches"] == [process["compared_launches"]] * 2
    assert process["compared_launches"] > 50
    assert_names_the_scatter(divergence(fixture("scatter_1"), fixture("scatter_2")))


@pytest.mark.parametrize("side", ["first", "second"])
def test_recorded_training_against_one_with_the_added_operation(side):
    traces = [fixture("scatter_1"), fixture("training_1")]
    found = divergence(*(traces if side == "first" else reversed(traces)))
    assert found["kind"] == "extra"
    assert line_in(found[side]) == (TRAINING.name, line_of(TRAINING, "# nondeterministic"))
    assert any("indexFunc" in detail for detail in found["details"])


def test_recorded_work_that_changes_nothing_is_no_divergence():
    [process] = diff(fixture("training_1"), fixture("graph_1"))["processes"]
    assert (process["divergence"], process["counts"]["cuGraphLaunch"]) == (None, [0, 1])


def test_recorded_training_on_other_data():
    found = divergence(fixture("training_1"), fixture("noise"))
    assert found["kind"] == "input"
    assert line_in(found["first"]) == (TRAINING.name, line_of(TRAINING, "batch = inputs.cuda()"))


@needs_gpu
def test_race_on_a_gpu(tmp_path):
    sample = BUILD / "samples/shared_memory_race"
    words = ["a 'b'; $(c)"]
    found = divergence(record(tmp_path / "a", sample, *words), record(tmp_path / "b", sample, "debug"))
    assert_names_the_race(found)
    assert shlex.split(found["racecheck"])[5:] == [str(sample), *words]


@needs_gpu
@pytest.mark.parametrize("mode", ["graph", "scatter"])
def test_training_on_a_gpu(mode, tmp_path):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    with ThreadPoolExecutor() as pool:
        traces = pool.map(lambda name: record(tmp_path / name, sys.executable, TRAINING, mode), "ab")
    [process] = diff(*traces)["processes"]
    assert process["launches"] == [process["compared_launches"]] * 2
    if mode == "scatter":
        assert_names_the_scatter(process["divergence"])
    else:
        assert process["divergence"] is None, json.dumps(process["divergence"])
