"""Whether the cost of `cuvet check` stays in proportion to the work, for programs of awkward shapes."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from workers import BUILD, CUVET, output_of

SHAPES = BUILD / "bench/shapes"
SIMULATOR = BUILD / "lib/cuvet/simulator"


@dataclass(frozen=True)
class Usage:
    seconds: float  # of processor time
    mib: float


def usage_of_check(trace: Path, *options: str) -> Usage:
    process = subprocess.Popen([CUVET, "check", trace, *options], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def record(trace: Path, *command: str | Path) -> Path:
    output_of(CUVET, "record", "--simulate", "1", "--trace", trace, "--", *command)
    return trace


def call_sites(folder: Path, count: int) -> Path:
    """Records a program that leaks once in each of `count` functions."""
    lines = [
        "int cuInit(unsigned), cuDevicePrimaryCtxRetain(void**, int), cuCtxSetCurrent(void*);",
        "int cuMemAlloc_v2(void**, unsigned long);",
        "void* handle;",
        *(f"void leak{number}(void) {{ cuMemAlloc_v2(&handle, 256); }}" for number in range(count)),
        "int main(void) {",
        "cuInit(0), cuDevicePrimaryCtxRetain(&handle, 0), cuCtxSetCurrent(handle);",
        *(f"leak{number}();" for number in range(count)),
        "}",
    ]
    (source := folder / f"sites{count}.c").write_text("\n".join(lines))
    output_of("cc", "-g", source, SIMULATOR / "libcuda.so.1", "-o", source.with_suffix(""))
    return record(source.with_suffix(".trace"), source.with_suffix(""))


def print_row(name: str, rounds: list[tuple[Usage, Usage]]) -> None:
    less, more = (statistics.median(pair[side].seconds for pair in rounds) for side in (0, 1))
    ratio = statistics.median(second.seconds / first.seconds for first, second in rounds)
    print(f"| {name} | {less:.3f} s | {more:.3f} s | {ratio:.1f} | {rounds[0][1].mib:.0f} MiB |", flush=True)


def scaling(options: argparse.Namespace, folder: Path) -> None:
    rounds = range(max(1, round(5 * options.effort)))
    print("| Comparison | First | Second | Ratio | Memory of the second |\n|---|---|---|---|---|")
    for mode, count in (("launches", 50_000), ("memsets", 200_000)):
        trace = record(folder / mode, SHAPES, mode, str(count))
        pairs = [(usage_of_check(trace, "--disable", "stream-race"), usage_of_check(trace)) for _ in rounds]
        print_row(f"{count:,} {mode} on slices, without and with `stream-race`", pairs)
    sized = {
        "1,000 and 10,000 call sites": [call_sites(folder, count) for count in (1000, 10_000)],
        "5,000 and 50,000 stacks": [record(folder / count, SHAPES, "stacks", count) for count in ("5000", "50000")],
    }
    for name, (small, large) in sized.items():
        print_row(name, [(usage_of_check(small), usage_of_check(large)) for _ in rounds])
