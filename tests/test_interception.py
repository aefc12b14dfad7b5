"""Every way of reaching a function is recorded once, with its arguments, and the loader answers as without cuvet."""

import re

import pytest
from harness import (
    BUILD,
    INTERPOSER,
    PROGRAMS,
    ROOT,
    check,
    cuvet,
    execute,
    marks,
    remarks,
    run,
    run_unchanged,
    stacks,
    untraced,
)

PLUGIN = PROGRAMS / "libplugin.so"
SHIM = PROGRAMS / "libshim.so"


def test_three_routes(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "routes")
    assert marks(result.trace) == [1, 2, 3, 4]
    assert result.findings == [] and result.summary["complete"]


def test_abi_versions_and_default_streams(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "abi_versions")
    streams = [call["stream"] for call in result.calls("--function", "cuMemsetD8Async")]
    assert streams == ["legacy", "per-thread", "per-thread", "legacy", "per-thread", "per-thread", "legacy"]
    releases = [call["symbol"] for call in result.calls("--function", "cuDevicePrimaryCtxRelease")]
    assert releases == ["cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxRelease_v2"]
    assert result.findings == []


def test_floats_structs_and_stack_arguments(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "arguments", devices=None)
    assert result.stdout.startswith("0x10 1.5 -2.25\n0123")
    arguments = {call["function"]: call["args"] for call in result.calls()}
    clamp, launch = arguments["cuTexRefSetMipmapLevelClamp"], arguments["cuLaunchKernel"]
    assert (clamp["minMipmapLevelClamp"], clamp["maxMipmapLevelClamp"]) == (1.5, -2.25)
    assert "LAZY_ENABLE_PEER_ACCESS" in arguments["cuIpcOpenMemHandle"]["Flags"]
    assert (launch["blockDimY"], launch["blockDimZ"], launch["sharedMemBytes"]) == (5, 6, 7)


def test_look_ups_and_dlerror(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "look_ups", PLUGIN)
    assert "default cuInit: 0, undefined symbol: cuInit" in result.stdout
    assert "from the plugin: 1 0" in result.stdout
    assert len(result.calls("--function", "cuInit")) == 3


def test_versioned_look_ups(tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "versioned_look_ups", PROGRAMS / "nvrtc12/libnvrtc.so.12")
    assert result.stdout.count("libnvrtc.so.12: 12, no error") == 4
    assert [call["args"]["major"] for call in result.calls()] == [12] * 4


@pytest.mark.parametrize("scope", ["local", "global"])
def test_dlclose_and_reload(scope, tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / "loads_plugins", scope, PLUGIN, "-", PLUGIN, "-")
    assert marks(result.trace) == [1, 3]
    assert result.findings == []


@pytest.mark.parametrize("scope", ["local", "global"])
def test_two_nvrtc_versions(scope, tmp_path):
    old, new = PROGRAMS / "libuses_nvrtc12.so", PROGRAMS / "libuses_nvrtc13.so"
    result = run_unchanged(tmp_path, PROGRAMS / "loads_plugins", scope, old, new, old, "-", new, old)
    assert result.stdout == "1: 12\n2: 13\n3: 12\n5: 13\n6: 12\n"
    assert [call["args"]["major"] for call in result.calls()] == [12, 13, 12, 13, 12]


@pytest.mark.parametrize("order", [(SHIM, INTERPOSER), (INTERPOSER, SHIM)], ids=["in front", "behind"])
@pytest.mark.parametrize("command", [("marks", 1, 2), ("look_ups", PLUGIN)], ids=["linked", "looked up"])
def test_another_preloaded_shim(order, command, tmp_path):
    command = (PROGRAMS / command[0], *command[1:])
    plain = untraced(*command, env={"LD_PRELOAD": str(SHIM)})
    traced = untraced(*command, env={"LD_PRELOAD": ":".join(map(str, order)), "CUVET_TRACE": str(tmp_path)})
    assert "shim: cuInit" in plain.stdout
    assert (traced.returncode, traced.stdout) == (0, plain.stdout)
    assert len(stacks(tmp_path, "cuInit")) == (1 if command[0].name == "marks" else 3)
    assert marks(tmp_path) == ([1, 2] if command[0].name == "marks" else [])
    assert check(tmp_path)["summary"]["errors"] == 0


def test_the_launcher_keeps_other_preloads(tmp_path):
    assert "shim" in run_unchanged(tmp_path, PROGRAMS / "marks", 1, env={"LD_PRELOAD": str(SHIM)}).stdout


@pytest.mark.parametrize("how", ["linked", "dlsym", "default", "name", "version"])
def test_a_function_newer_than_the_build_is_a_gap(how, tmp_path):
    result = run_unchanged(tmp_path, PROGRAMS / ("future_linked" if how == "linked" else "future"), how, devices=None)
    assert result.stdout == "1 2 3 4 5 6 7 8.5\n600\n"
    assert f"gap: {'cuMemFree' if how == 'version' else 'cuFutureFunction'} is newer" in remarks(result.report)
    assert not result.summary["complete"]


def test_deep_bind_downgrades_what_a_missing_call_explains(tmp_path):
    result = run(tmp_path, PROGRAMS / "deep_bind", PLUGIN)
    assert "libplugin.so was opened with RTLD_DEEPBIND" in remarks(result.report)
    assert result.status == 0 and result.summary["errors"] == 0 and not result.summary["complete"]
    assert "leak" in [finding["rule"] for finding in result.report["findings"]]


@pytest.mark.parametrize("ending", [[], ["-"]], ids=["kept", "closed"])
def test_deep_bind_that_hides_every_call(ending, tmp_path):
    result = run(tmp_path, PROGRAMS / "loads_plugins", "deep", PLUGIN, *ending, options=["--allow-no-cuda"])
    assert "libplugin.so was opened with RTLD_DEEPBIND" in remarks(result.report)
    assert not result.summary["complete"]


def test_deep_bind_of_a_library_without_cuda_is_no_gap(tmp_path):
    script = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_DEEPBIND); ctypes.CDLL('libcuda.so.1').cuInit(0)"
    assert run(tmp_path, "/usr/bin/python3", "-c", script, PROGRAMS / "librelay_small.so").summary["complete"]


@pytest.mark.parametrize("also", [[], ["also"]], ids=["alone", "beside a hooked one"])
def test_a_driver_in_another_namespace_is_a_gap(also, tmp_path):
    command = (PROGRAMS / "other_namespace", PROGRAMS / "quiet/libcuda.so.1", "cuInit", *also)
    result = run_unchanged(tmp_path, *command, options=["--allow-no-cuda"])
    assert "with dlmopen" in remarks(result.report) and not result.summary["complete"]
    assert result.summary["calls"] == len(also)


def test_another_namespace_without_a_driver_is_no_gap(tmp_path):
    assert run_unchanged(tmp_path, PROGRAMS / "other_namespace", "libc.so.6", "labs", "also").summary["complete"]


@pytest.mark.parametrize(
    ("what", "within", "beyond", "reason"),
    [("array", 1 << 17, (1 << 17) + 1, "cuGraphAddEmptyNode was too long"), ("functions", 16000, 16384, "can hook")],
)
def test_a_limit_of_the_recorder_is_a_gap(what, within, beyond, reason, tmp_path):
    for count in (within, beyond):
        (folder := tmp_path / str(count)).mkdir()
        result = run_unchanged(folder, PROGRAMS / "at_limits", what, count, devices=None)
        assert (reason in remarks(result.report)) == (count == beyond)
    assert not result.summary["complete"]


def test_a_child_with_a_huge_environment_is_recorded(tmp_path):
    assert marks(run(tmp_path, PROGRAMS / "at_limits", "variables", 20000, PROGRAMS / "marks").trace) == [7]


def test_require_complete(tmp_path):
    outputs = ["--require-complete", "--also", f"junit={tmp_path / 'junit.xml'}"]
    result = run(tmp_path, PROGRAMS / "deep_bind", PLUGIN, options=outputs)
    assert result.status == 2 and "--require-complete" in result.stderr
    assert '<error message="the trace is incomplete"' in (tmp_path / "junit.xml").read_text()
    assert cuvet("check", result.trace).returncode == 0
    assert cuvet("check", result.trace, "--require-complete", "--fail-on", "never").returncode == 2
    strict = ("run", "--simulate", 1, "--require-complete", "--")
    environment = {"TMPDIR": str(tmp_path)}
    for script, status in [(f"{PROGRAMS}/deep_bind {PLUGIN}; exit 7", 7), (f"{PROGRAMS}/leaks", 1)]:
        assert cuvet(*strict, "sh", "-c", script, env=environment).returncode == status
    assert cuvet(*strict, PROGRAMS / "leaks", "fixed").returncode == 0


def test_remembered_stacks_equal_the_programs_own_backtraces(tmp_path):
    libraries = [PROGRAMS / "librelay_small.so", PROGRAMS / "librelay_large.so"] * 3
    result = run(tmp_path, PROGRAMS / "stacks", *libraries)

    def ours(positions):  # The C library may have lines.
        return [position for position in positions if position.startswith(("stacks+", "librelay"))]

    expected = [ours(line.split()) for line in result.stdout.splitlines()]
    assert len(set(map(tuple, expected))) > 80
    assert [ours(position for _, position in stack[1:]) for stack in stacks(result.trace)] == expected


def dynamic_symbols(which):
    lines = execute("nm", "-D", which, INTERPOSER).stdout.splitlines()
    return {line.split()[-1] for line in lines if line.split()[-2] not in "Aw"}


def test_exports_only_hooks():
    listed = (BUILD / "generated/api/exports.inc").read_text()
    loader = {"dlopen", "dlmopen", "dlsym", "dlvsym", "dladdr", "dlclose", "__gmon_start__"}
    children = {"execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve"}
    cuda = set(re.findall(r'EXPORT \d+, "?([^"\n]+)', listed))
    assert {"cuInit", "cuLaunchKernel_ptsz", "nvrtcCompileProgram@libnvrtc.so.12"} < cuda
    assert all(re.match(r"cu[A-Z]|cuda[A-Z]|nvrtc|(__)?nvJitLink", name) for name in cuda)
    hooks = set(re.findall(r"_ZN3c10\w+", (ROOT / "interposer/features/pieces/pytorch.cpp").read_text()))
    pytorch = {f"{name}@@CUVET" for name in hooks}
    others = {"posix_spawn", "posix_spawnp", "vfprintf", "cuvet_set_running_test"}
    others |= {"setuid", "seteuid", "setreuid", "setresuid"}
    assert dynamic_symbols("--defined-only") == cuda | loader | children | pytorch | others


def test_needs_only_the_c_library():
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "-d", INTERPOSER).stdout))
    assert {"libc.so.6"} <= needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}
    imports = dynamic_symbols("--undefined-only")
    assert imports and all("@GLIBC_2" in name for name in imports)
    # A guest starts no thread, handles no signal, prints nothing on stdout and does not use the host's allocator.
    # It does import signal(), with which the relay in front of a compiler restores default actions.
    forbidden = {"pthread_create", "sigaction", "printf", "puts", "stdout", "malloc", "exit", "abort"}
    assert forbidden.isdisjoint(name.partition("@")[0] for name in imports)


def test_every_function_of_the_pinned_toolkit_is_classified():
    if "kToolkitVersion = 13000;" not in (BUILD / "generated/api/recorder_tables.cpp").read_text():
        pytest.skip("built with a toolkit other than 13.0")
    assert (BUILD / "generated/api/unclassified.txt").read_text().split() == []


def test_the_cuda_runtime_is_told_that_it_needs_a_gpu(tmp_path):
    result = run(tmp_path, BUILD / "tests/simulator/uses_runtime")
    assert result.stdout == "refused\n"
    assert len(re.findall("uses the CUDA runtime.*needs a GPU", result.stderr)) == 1
    assert (result.status, result.summary["complete"]) == (2, False)
