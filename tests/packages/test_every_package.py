"""What holds for every package."""

import re
import shutil

import pytest
from harness import BUILD, succeed
from use import SAMPLES, assert_reports_its_bug, dynamic, elf_files, files_of


@pytest.fixture(params=["deb", "tarball", "wheel"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("place", ["plain", "with some spaces"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_moved_copy_reports_a_bug(prefix, place, sample, tmp_path):
    assert_reports_its_bug(shutil.copytree(prefix, tmp_path / place, symlinks=True), sample, tmp_path)


def test_it_holds_all_that_cmake_installs(prefix, tmp_path):
    succeed("cmake", "--install", BUILD, "--prefix", tmp_path)
    installed = {str(file.relative_to(tmp_path)) for file in files_of(tmp_path)}
    assert "lib/cuvet/libcuvet_cupti.so" in installed
    assert installed - {str(file.relative_to(prefix)) for file in files_of(prefix)} == set()


def test_it_holds_nothing_of_nvidia(prefix):
    for file in files_of(prefix):
        assert file.suffix not in (".h", ".hpp", ".cuh", ".a"), file
        assert not re.search(rb"(?i)copyright.{0,40}nvidia|NVIDIA Corporation", file.read_bytes()), file
    for file in elf_files(prefix):
        assert not [name for name in dynamic(file, "NEEDED") if re.match("lib(cu(?!vet)|nv)", name)], file
    assert b"cuvet simulated GPU" in (prefix / "lib/cuvet/simulator/libcuda.so.1").read_bytes()


def test_any_user_can_read_it_and_only_its_owner_write(prefix):
    for path in (path for path in prefix.rglob("*") if not path.is_symlink()):
        assert path.stat().st_mode & 0o7777 in ((0o755,) if path.is_dir() else (0o644, 0o755)), path
