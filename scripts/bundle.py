"""Copies into an installed tree the libraries that it needs from a conda environment, and their licences."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread))\.so\.\d")
UNWINDER = "libunwind-x86_64.so.8"
# Packages whose code is compiled into cuvet's own files. utfcpp is left out: its package has no licence file, and the
# Boost licence asks for no notice in compiled code.
COMPILED_IN = ("cli11", "nlohmann_json", "zstd-static", "lz4-c-static")
DT_SONAME, DT_SYMBOLIC, PT_DYNAMIC = 14, 16, 2


class Environment:
    """A conda environment, which remembers the packages that files were taken from."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix.resolve()
        records = (json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json"))
        self.packages = {record["name"]: record for record in records}
        self.used = set(COMPILED_IN)

    def run(self, tool: str, *arguments: str | Path) -> str:
        command = [self.prefix / "bin" / tool, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def needs(self, file: Path) -> list[str]:
        return [name for name in self.run("patchelf", "--print-needed", file).split() if not GLIBC.fullmatch(name)]

    def copy_library(self, name: str, copy: Path) -> None:
        source = (self.prefix / "lib" / name).resolve(strict=True)
        inside = str(source.relative_to(self.prefix))
        self.used.update(package for package, record in self.packages.items() if inside in record["files"])
        copy.parent.mkdir(parents=True, exist_ok=True)
        self.run("x86_64-conda-linux-gnu-strip", "--strip-debug", "-o", copy, source)

    def set_run_path(self, file: Path, path: str) -> None:
        """Sets DT_RPATH, which unlike DT_RUNPATH wins over whatever a cluster's modules put in LD_LIBRARY_PATH."""
        self.run("patchelf", "--force-rpath", "--set-rpath", path, file)

    def licence_files(self, package: str) -> list[Path]:
        record = self.packages[package]
        files = sorted(path for path in Path(record["extracted_package_dir"], "info/licenses").rglob("*"))
        files += [self.prefix / name for name in record["files"] if name.startswith("share/licenses/")]
        files = [path for path in files if path.is_file()]
        if not files:
            raise SystemExit(f"conda's cache has no licence of {package}: remove {self.prefix} and run this again")
        return files


def bind_to_itself(file: Path) -> None:
    """Turns DT_SONAME into DT_SYMBOLIC, which patchelf cannot add.

    The library then neither answers a program's request for its usual name, nor binds to the program's own copy.
    """
    data = bytearray(file.read_bytes())
    table, entry_size, count = struct.unpack_from("<Q14xHH", data, 0x20)
    segments = [struct.unpack_from("<I4xQ16xQ", data, table + index * entry_size) for index in range(count)]
    ((start, size),) = [(offset, size) for kind, offset, size in segments if kind == PT_DYNAMIC]
    (entry,) = [at for at in range(start, start + size, 16) if struct.unpack_from("<Q", data, at)[0] == DT_SONAME]
    struct.pack_into("<QQ", data, entry, DT_SYMBOLIC, 0)
    file.write_bytes(data)


def bundle_unwinder(environment: Environment, name: str, copy: Path) -> None:
    """libunwind is loaded into the user's process, so the libraries it needs are renamed to avoid clashes there."""
    environment.copy_library(name, copy)
    for needed in environment.needs(copy):
        private_name = needed.replace("lib", "libcuvet_", 1)
        bundle_unwinder(environment, needed, copy.with_name(private_name))
        environment.run("patchelf", "--replace-needed", needed, private_name, copy)
    environment.set_run_path(copy, "$ORIGIN")
    bind_to_itself(copy)


def bundle_needs(environment: Environment, file: Path, folder: Path) -> None:
    for name in environment.needs(file):
        if not (folder / name).exists():
            environment.copy_library(name, folder / name)
            environment.set_run_path(folder / name, "$ORIGIN")
            bundle_needs(environment, folder / name, folder)


def write_licences(environment: Environment, folder: Path) -> None:
    index = ["This tree holds these conda-forge packages' code. conda-forge's recipes name their sources.", ""]
    for package in sorted(environment.used):
        (folder / package).mkdir(parents=True)
        for file in environment.licence_files(package):
            shutil.copyfile(file, folder / package / file.name)
        index.append("{name} {version} ({build}): {license}".format(**environment.packages[package]))
    # The LGPL and GCC's runtime exception are additions to the GPL, whose text their packages lack.
    (gpl,) = (file for file in environment.licence_files("ld_impl_linux-64") if file.name == "COPYING3")
    shutil.copyfile(gpl, folder / "GPL-3.0")
    (folder / "README").write_text("\n".join(index) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environment", type=Path, required=True)
    parser.add_argument("tree", type=Path)
    options = parser.parse_args()
    environment = Environment(options.environment)
    program, libraries = options.tree / "bin/cuvet", options.tree / "lib"

    for guest in [path for path in libraries.rglob("*.so*") if not path.is_symlink()]:
        if needs := environment.needs(guest):
            raise SystemExit(f"{guest} would bring {', '.join(needs)} into the user's process")
        environment.run("patchelf", "--remove-rpath", guest)
    bundle_unwinder(environment, UNWINDER, libraries / "cuvet" / UNWINDER)
    bundle_needs(environment, program, libraries / "cuvet/bundled")
    environment.set_run_path(program, "$ORIGIN/../lib/cuvet/bundled")
    write_licences(environment, options.tree / "share/doc/cuvet/licenses")


if __name__ == "__main__":
    main()
