"""--split-gpu over one simulated GPU, which stands in for the real one here, and over a real GPU."""

import ast
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    ROOT,
    SIMULATOR,
    cuvet,
    devices_asked_by,
    execute,
    expected_findings,
    needs_gpu,
    outline,
    remarks,
    run,
    run_script,
    untraced,
)

FOLDER = Path(__file__).resolve().parent
STAND_INS = BUILD / "tests/split"
CHECKS = [
    node.name
    for node in ast.parse((FOLDER / "mapping.py").read_text()).body
    if isinstance(node, ast.FunctionDef) and not node.args.args
]
SAMPLES = [source for source in sorted((ROOT / "samples").glob("*.cpp")) if devices_asked_by(source)]


def simulated(gpus=1, **more):
    """An environment in which the simulated driver is the installed one."""
    return {"LD_LIBRARY_PATH": str(SIMULATOR), "CUVET_SIMULATE": str(gpus), **more}


on_both_drivers = pytest.mark.parametrize(
    "env", [pytest.param(simulated(), id="simulator"), pytest.param({}, id="gpu", marks=needs_gpu)]
)


def split_script(folder, body, parts=2, env=None):
    """Runs code that fails by an assertion, and returns the run."""
    result = run_script(folder, body, "--split-gpu", parts, "--leaks", "none", devices=None, env=env or simulated())
    assert "Traceback" not in result.stderr, result.stderr
    return result


def test_no_function_with_a_device_is_left_out():
    assert (BUILD / "generated/split/unmapped.txt").read_text() == ""


def test_a_function_that_lacks_its_mapping_is_noticed(tmp_path):
    include = execute("grep", "^CUVET_CUDA_INCLUDE:", BUILD / "CMakeCache.txt").stdout.strip().partition("=")[2]
    generator = [sys.executable, "-B", ROOT / "interposer/split/generate_wrappers.py", "--compiler", "cc"]
    execute(*generator, "--include", include, "--out", tmp_path, env={"PYTHONPATH": str(ROOT / "trace/generator")})
    by_output, in_struct, by_attribute = "cuCtxGetDevice", "cuGraphAddNode", "cuPointerGetAttribute"
    assert {by_output, in_struct, by_attribute, "cudaGetDevice"} <= set((tmp_path / "unmapped.txt").read_text().split())


@pytest.mark.parametrize("check", CHECKS)
def test_a_check_holds_on_two_separate_devices(check):
    done = untraced(sys.executable, "-S", FOLDER / "mapping.py", check, devices=2)
    assert done.stdout == "checked\n", done.stderr


@on_both_drivers
@pytest.mark.parametrize("check", CHECKS)
def test_a_check_holds_on_a_split_gpu(check, env, tmp_path):
    command = [sys.executable, "-S", FOLDER / "mapping.py", check]
    done = cuvet("record", "--split-gpu", 2, "--trace", tmp_path, "--", *command, env=env)
    assert done.stdout == "checked\n", done.stderr


@on_both_drivers
@pytest.mark.parametrize("source", SAMPLES, ids=lambda source: source.stem)
def test_a_sample_gives_the_findings_of_separate_devices(source, env, tmp_path):
    for arguments, expected in (([], expected_findings(source)), (["fixed"], [])):
        (folder := tmp_path / str(len(arguments))).mkdir()
        options = ["--split-gpu", devices_asked_by(source)]
        result = run(folder, BUILD / "samples" / source.stem, *arguments, devices=None, options=options, env=env)
        assert outline(result.findings) == expected, result.stderr


def test_peer_access_is_off_until_it_is_enabled(tmp_path):
    body = """
first, data = cu.CtxGetCurrent(OUT), alloc()
cu.MemsetD8(data, 0, 64)
cu.CtxSynchronize()
use_device(1)
launch("write", data)
cu.CtxEnablePeerAccess(first, 0)
launch("write", data)
cu.CtxSynchronize()
"""
    result = split_script(tmp_path, body)
    lines = (tmp_path / "program.py").read_text().splitlines()
    assert outline(result.findings) == [
        ("program.py", lines.index('launch("write", data)') + 1, "error", "wrong-device", 1)
    ]


def test_each_part_has_its_name_and_share(tmp_path):
    result = split_script(tmp_path, "assert cu.DeviceTotalMem(OUT, 15) == 1 << 30", parts=16)
    (process,) = result.summary["processes"]
    assert [gpu["name"] for gpu in process["devices"]] == [
        f"cuvet simulated GPU (split {n} of 16)" for n in range(1, 17)
    ]
    assert len({gpu["uuid"] for gpu in process["devices"]}) == process["split_gpu"] == 16


def test_every_report_says_that_the_gpu_was_split(tmp_path):
    trace = split_script(tmp_path, "alloc()").trace
    commands = [["check", "--format", each] for each in ("text", "json", "sarif", "junit")]
    commands += [["stats"], ["stats", "--format", "json"], ["diff", trace]]
    for command in commands:
        said = cuvet(*command, trace).stdout
        assert "GPU split in 2" in said or '"split_gpu": 2' in said, command
    for command, words in (("report", "one GPU was split into 2 devices"), ("export", "GPU split in 2")):
        cuvet(command, trace, "-o", tmp_path / command)
        assert words in (tmp_path / command).read_text()


def test_a_slow_pattern_is_only_a_note(tmp_path):
    result = run(tmp_path, BUILD / "samples/busy_poll", devices=None, options=["--split-gpu", 2], env=simulated())
    assert [each["severity"] for each in result.report["findings"] if each["rule"] == "busy-poll"] == ["note"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split-gpu", 1], "2 to 16"),
        (["--split-gpu", 17], "2 to 16"),
        (["--split-gpu", "two"], "--split-gpu"),
        (["--split-gpu", 2, "--simulate", 1], "cannot be combined with --simulate"),
    ],
)
@pytest.mark.parametrize("command", ["run", "record"])
def test_a_bad_option_is_refused_before_the_program_runs(command, options, message, tmp_path):
    done = cuvet(command, *options, "--", "touch", tmp_path / "ran", env={"TMPDIR": str(tmp_path)})
    assert (done.returncode, message in done.stderr, list(tmp_path.iterdir())) == (2, True, []), done.stderr


@pytest.mark.parametrize(("visible", "bus", "is_said"), [(None, 1, True), ("2,0", 3, True), ("1", 2, False)])
def test_the_first_visible_gpu_is_split(visible, bus, is_said, tmp_path):
    body = f"assert (cu.DeviceGetCount(OUT), cu.DeviceGetAttribute(OUT, 33, 1)) == (2, {bus})"
    result = split_script(tmp_path, body, env=simulated(3, **({"CUDA_VISIBLE_DEVICES": visible} if visible else {})))
    assert ("GPUs are visible; the first (cuvet simulated GPU) is split in 2" in result.stderr) == is_said


def test_a_child_chooses_among_the_parts_even_with_an_environment_of_its_own(tmp_path):
    child = [sys.executable, "-S", str(FOLDER / "mapping.py"), "created_contexts"]
    environment = simulated(CUDA_VISIBLE_DEVICES="3,1")
    result = split_script(tmp_path, f"import subprocess\nsubprocess.run({child}, env={environment}, check=True)", 4)
    names = [[gpu["name"][-7:-1] for gpu in process["devices"]] for process in result.summary["processes"]]
    assert sorted(names) == [["1 of 4", "2 of 4", "3 of 4", "4 of 4"], ["4 of 4", "2 of 4"]]


def test_the_shared_runtime_shows_the_parts(tmp_path):
    body = f"""
runtime = ctypes.CDLL("{STAND_INS}/libcudart.so")
def ask(function, size, *arguments):
    answer = ctypes.create_string_buffer(size)
    assert function(answer, *map(to_c, arguments)) == 0
    return answer.raw
def number(function, *arguments):
    return int.from_bytes(ask(function, 8, *arguments), "little")

source = alloc()
cu.MemsetD8(source, 7, 8)
assert (number(runtime.cudaGetDeviceCount), runtime.cudaSetDevice(2), runtime.cudaGetLastError()) == (2, 101, 101)
assert (runtime.cudaSetDevice(1), number(runtime.cudaGetDevice), cu.CtxGetDevice(OUT)) == (0, 1, 1)
assert in_thread(lambda: number(runtime.cudaGetDevice)) == 0
assert number(runtime.cudaDeviceGetAttribute, 10, 1) == 32
assert number(runtime.cudaDeviceGetDefaultMemPool, 1) == cu.DeviceGetDefaultMemPool(OUT, 1)
properties = ask(runtime.cudaGetDeviceProperties, 4096, 1)
assert properties.startswith(b"cuvet simulated GPU (split 2 of 2)") and properties[288:296] == words(8 << 30)
target = alloc()
assert ask(runtime.cudaPointerGetAttributes, 128, target)[4] == 1
assert runtime.cudaMemcpyPeer(to_c(target), 1, to_c(source), 0, to_c(8)) == 0
assert ask(cu.library.cuMemcpyDtoH_v2, 8, target, 8) == bytes([7]) * 8
assert [runtime.cudaDeviceEnablePeerAccess(peer, 0) for peer in (1, 0, 0)] == [101, 0, 704]
assert [runtime.cudaGetLastError(), runtime.cudaGetLastError()] == [704, 0]
current_module[0] = cu.ModuleLoadData(OUT, PTX)
launch("write", source)
cu.CtxSynchronize()
assert (runtime.cudaDeviceReset(), cu.CtxGetDevice(OUT), runtime.cudaDeviceEnablePeerAccess(0, 0)) == (0, 1, 0)
"""
    result = split_script(tmp_path, body)
    assert (outline(result.findings), "not split" in remarks(result.report)) == ([], False), result.stderr


def test_a_static_runtime_sees_the_real_gpu_and_the_summary_says_so(tmp_path):
    body = f"""
plugin = ctypes.CDLL("{STAND_INS}/libplugin.so")
plugin.memory_seen.restype = ctypes.c_size_t
assert (plugin.memory_seen(), cu.DeviceTotalMem(OUT, 0)) == (16 << 30, 8 << 30)
"""
    said = remarks(split_script(tmp_path, body).report)
    assert "not split: libplugin.so saw one device" in said
    assert "`-cudart shared`" in said


def test_nvml_counts_the_parts_and_gives_each_the_real_handle(tmp_path):
    body = f"""
assert not hasattr(ctypes.CDLL(None), "nvmlDeviceGetCount_v2")
nvml, answer = ctypes.CDLL("{STAND_INS}/libnvidia-ml.so"), ctypes.c_size_t()
assert (nvml.nvmlDeviceGetCount_v2(ctypes.byref(answer)), answer.value) == (0, 4)
assert (nvml.nvmlDeviceGetHandleByIndex_v2(3, ctypes.byref(answer)), answer.value) == (0, 0x102)
assert nvml.nvmlDeviceGetHandleByIndex_v2(4, ctypes.byref(answer)) == 2
"""
    split_script(tmp_path, body, parts=4, env=simulated(3, CUDA_VISIBLE_DEVICES="2"))
