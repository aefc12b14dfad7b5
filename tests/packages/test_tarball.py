import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, run, stacks, succeed
from use import assert_reports_its_bug, dynamic, elf_files

PORTABLE = (ROOT / ".deps/portable").resolve()
OLD_GLIBC = PORTABLE / "x86_64-conda-linux-gnu/sysroot/lib64"
GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0"}

# Makes one call between two actions, and prints the files that are then mapped.
GUEST = """
import ctypes, json
{before}
driver = ctypes.CDLL("libcuda.so.1")
assert driver.cuInit(0) == 0
{after}
print(json.dumps([line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if ".so" in line]))
"""


def mapped(tarball, folder, before="", after=""):
    """The libraries of the tarball in a traced process, and the others."""
    result = run(folder, sys.executable, "-c", GUEST.format(before=before, after=after), prefix=tarball)
    assert result.status == 0, result.stderr
    assert len(stacks(result.trace, "cuInit")[0]) > 3
    files = {Path(file) for file in json.loads(result.stdout)}
    own = {file for file in files if file.is_relative_to(tarball)}
    return own, files - own


def test_no_file_needs_a_glibc_newer_than_2_28(tarball):
    for file in elf_files(tarball):
        needs = succeed("readelf", "--version-info", "--wide", file).partition("Version needs")[2]
        versions = re.findall(r"Name: GLIBC_(\S+)", needs)
        assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 28), file


def test_only_glibc_resolves_outside_the_tree(tarball):
    for file in elf_files(tarball):
        listing = succeed("ldd", "-r", file, env={"LD_LIBRARY_PATH": ""})
        assert "not found" not in listing and "undefined symbol" not in listing, listing
        found = re.findall(r"(\S+) => (.*) \(0x", listing)
        assert {name for name, path in found if not Path(path).resolve().is_relative_to(tarball)} <= GLIBC, file
        assert all(path.startswith("$ORIGIN") and ":" not in path for path in dynamic(file, "RPATH", "RUNPATH")), file


def test_it_runs_on_glibc_2_28(tarball, tmp_path):
    """The program and the sample both run under that version's own loader and libraries."""
    assert "version 2.28" in succeed(OLD_GLIBC / "ld-linux-x86-64.so.2", OLD_GLIBC / "libc.so.6")
    prefix, program = shutil.copytree(tarball, tmp_path / "prefix", symlinks=True), tmp_path / "sample"
    build = ROOT / "build"
    (include,) = re.findall(r"^CUVET_CUDA_INCLUDE:PATH=(.*)", (build / "CMakeCache.txt").read_text(), re.M)
    succeed(
        *[PORTABLE / "bin/x86_64-conda-linux-gnu-g++", "-std=c++20", "-g", "-pthread", "-o", program],
        *[f"-I{ROOT}", f"-I{include}", f'-DKERNELS_PTX_FILE="{build}/samples/kernels.ptx"'],
        *[ROOT / "samples/wrong_device_tasks.cpp", ROOT / "samples/support.cpp"],
        *["-static-libstdc++", "-static-libgcc", prefix / "lib/cuvet/simulator/libcuda.so.1"],
    )
    for file in (program, prefix / "bin/cuvet"):
        succeed(PORTABLE / "bin/patchelf", "--set-interpreter", OLD_GLIBC / "ld-linux-x86-64.so.2", file)
    environment = {"LD_LIBRARY_PATH": str(OLD_GLIBC)}
    result = assert_reports_its_bug(prefix, "wrong_device_tasks", tmp_path, program, env=environment)
    (file,) = result.trace.iterdir()
    assert bytes(OLD_GLIBC / "libc.so.6") in file.read_bytes()


def test_the_library_path_does_not_replace_its_libraries(tarball, tmp_path):
    (tmp_path / "other").mkdir()
    for library in (tarball / "lib/cuvet/bundled").iterdir():
        (tmp_path / "other" / library.name).write_text("not a library")
    assert "cuvet" in succeed(tarball / "bin/cuvet", "--help", env={"LD_LIBRARY_PATH": str(tmp_path / "other")})


def test_it_brings_only_its_own_code_and_the_unwinder_into_a_process(tarball, tmp_path):
    own, others = mapped(tarball, tmp_path)
    names = {"libcuvet.so", "libcuda.so.1", "libunwind-x86_64.so.8", "libcuvet_unwind.so.8"}
    assert {file.name for file in own} == names
    assert not [file for file in others if re.search(r"stdc\+\+|lzma|zstd|lz4|unwind|gcc_s", file.name)]
    for optional in ("cupti", "split"):
        assert set(dynamic(tarball / f"lib/cuvet/libcuvet_{optional}.so", "NEEDED")) <= GLIBC


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_program_keeps_its_own_libunwind(tarball, tmp_path, when):
    own, others = mapped(tarball, tmp_path, **{when: 'ctypes.CDLL("libunwind-x86_64.so.8", ctypes.RTLD_GLOBAL)'})
    assert tarball / "lib/cuvet/libunwind-x86_64.so.8" in own
    assert {"libunwind-x86_64", "libunwind"} <= {file.name.split(".")[0] for file in others}


def test_each_bundled_library_has_its_licence(tarball):
    packages = {"libdw": "elfutils", "libelf": "elfutils", "libz": "libzlib", "libbz2": "bzip2", "libfmt": "fmt"}
    packages |= {"libzstd": "zstd", "libstdc++": "libstdcxx", "libgcc_s": "libgcc"}
    bundled = [file.name.split(".")[0] for file in (tarball / "lib/cuvet/bundled").iterdir()]
    folder = tarball / "share/doc/cuvet/licenses"
    for package in [*(packages.get(name, name) for name in bundled), "libunwind", "cli11", "lz4-c-static"]:
        assert any(file.stat().st_size for file in (folder / package).iterdir()), package
        assert f"\n{package} " in (folder / "README").read_text()
    assert "GNU GENERAL PUBLIC LICENSE" in (folder / "GPL-3.0").read_text()
