"""Runs clang-tidy in parallel, skipping each unit that has passed with the same inputs.

A unit is the given sources of one CMake target. They are checked as one file, because most of the time goes to the
library headers that they share. A unit's inputs are its flags, the tool's version and configuration, and the contents
of everything it includes.
A header is checked through the sources that include it, or by itself when none of the given sources does.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
# The compile commands are GCC's, so Clang may not use every flag. Compiler warnings are left to the build.
TIDY_FLAGS = ["-w", "-Qunused-arguments"]
LANGUAGES = {".c": ["-x", "c"], ".cpp": ["-x", "c++", "-std=gnu++20"], ".h": ["-x", "c++-header", "-std=gnu++20"]}


@dataclass(frozen=True)
class Command:
    compiler: str
    flags: list[str]
    target: str = ""


@dataclass(frozen=True)
class Unit:
    file: Path
    flags: list[str]
    inputs: list[Path]  # Empty when the file cannot be preprocessed; clang-tidy then says why.


def read_commands(build: Path) -> dict[Path, Command]:
    commands: dict[Path, Command] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        # CMake ends each command with "-o .../TARGET.dir/OBJECT -c SOURCE".
        output = words.index("-o")
        command = Command(words[0], words[1:output], words[output + 1].partition(".dir/")[0])
        file = Path(entry["file"])
        members = re.findall(r'#include "(.*)"', file.read_text()) if file.parent.name == "Unity" else [file]
        for member in members:
            commands.setdefault(Path(member).resolve(), command)
    return commands


def join_by_target(sources: list[Path], commands: dict[Path, Command], folder: Path) -> list[Path]:
    """The files to check in place of `sources`. Those that it writes into `folder` are added to `commands`."""
    groups: dict[tuple[str, ...], list[Path]] = {}
    for source in sources:
        command = commands.get(source) if source.suffix == ".cpp" else None
        groups.setdefault((command.target, *command.flags) if command else (str(source),), []).append(source)
    files = [members[0] for members in groups.values() if len(members) == 1]
    for members in (members for members in groups.values() if len(members) > 1):
        text = "".join(f'#include "{member}"\n' for member in members)
        file = folder / f"{hashlib.sha256(text.encode()).hexdigest()}.cpp"
        file.write_text(text)
        commands[file] = commands[members[0]]
        files.append(file)
    return files


def borrowed_command(file: Path, commands: dict[Path, Command]) -> Command:
    """For a file that CMake does not compile: its nearest neighbour's definitions, and every include folder."""
    sources = [source for source in commands if source.suffix == ".cpp"]
    nearest = commands[max(sources, key=lambda source: len(Path(os.path.commonpath([source, file])).parts))]
    flags = LANGUAGES[file.suffix] + [flag for flag in nearest.flags if flag.startswith(("-D", "-I"))]
    folders = {c.flags[i + 1] for c in commands.values() for i, flag in enumerate(c.flags) if flag == "-isystem"}
    return Command(nearest.compiler, flags + [f"-isystem{folder}" for folder in sorted(folders)])


def scan(file: Path, commands: dict[Path, Command], build: Path) -> Unit:
    command = commands.get(file) or borrowed_command(file, commands)
    result = subprocess.run([command.compiler, *command.flags, "-M", file], cwd=build, capture_output=True, text=True)
    rule = result.stdout.replace("\\\n", " ").partition(": ")[2] if result.returncode == 0 else ""
    names = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |\S)+", rule)]
    return Unit(file, command.flags, [resolved(build, name) for name in names])


@functools.cache
def resolved(folder: Path, name: str) -> Path:
    return (folder / name).resolve()


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def cache_key(unit: Unit, tool_version: str) -> str:
    configurations = [folder / ".clang-tidy" for folder in unit.file.parents]
    contents = [(str(file), digest(file)) for file in [*configurations, *unit.inputs]]
    return hashlib.sha256(json.dumps([tool_version, unit.flags, TIDY_FLAGS, contents]).encode()).hexdigest()


def check(unit: Unit, build: Path, stamp: Path) -> bool:
    command = [TIDY, "--quiet", str(unit.file), "--", *unit.flags, *TIDY_FLAGS]
    result = subprocess.run(command, cwd=build, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    elif unit.inputs:
        stamp.touch()
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    files = [file.resolve() for file in arguments.files]
    commands = read_commands(build)
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    cache = build / "tidy-cache"
    cache.mkdir(exist_ok=True)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        scan_file = functools.partial(scan, commands=commands, build=build)
        sources = join_by_target([file for file in files if file.suffix != ".h"], commands, cache)
        units = list(pool.map(scan_file, sources))
        covered = {file for unit in units for file in unit.inputs}
        units += pool.map(scan_file, [file for file in files if file.suffix == ".h" and file not in covered])
        stamps = {unit.file: cache / cache_key(unit, version) for unit in units}
        # The largest first, so that no core is left with a long file at the end.
        stale = sorted((unit for unit in units if not stamps[unit.file].exists()), key=lambda unit: -len(unit.inputs))
        print(f"clang-tidy: {len(stale)} units to check, {len(units) - len(stale)} unchanged", flush=True)
        passed = list(pool.map(lambda unit: check(unit, build, stamps[unit.file]), stale))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
