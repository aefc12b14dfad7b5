"""Keeps processes alive for each way of tracing and runs them in turns, so that drift affects them all equally."""

from __future__ import annotations

import contextlib
import itertools
import os
import random
import select
import shutil
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUVET_TEST_BUILD", ROOT / "build"))
CUVET = str(BUILD / "bin/cuvet")
UNTRACED, CONTROL, RECORDED, CUPTI = "untraced", "control", "cuvet", "CUPTI counter"
NO_TENSORS, LIVE = "cuvet --no-tensors", "cuvet --live"
NSYS, SANITIZER = "Nsight Systems", "compute-sanitizer"
WATCHED, WITH_RUNTIME = "cuvet --watch-host", "cuvet --runtime-calls"
SANITIZER_ROUNDS = 2  # It is slow, and so far from the others that two turns suffice.


def output_of(*command: str | Path, may_fail: bool = False) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0 and not may_fail:
        raise SystemExit(f"{command[0]} exited with status {done.returncode}")
    return done.stdout


def find_nsys() -> str | None:
    bundled = sorted(Path("/opt/nvidia").glob("nsight-*/*/*/target-linux-x64/nsys"))
    return shutil.which("nsys") or (str(bundled[-1]) if bundled else None)


def installed_methods() -> list[str]:
    present = {
        CUPTI: (BUILD / "bench/libcupti_counter.so").exists(),
        NSYS: find_nsys(),
        SANITIZER: shutil.which("compute-sanitizer"),
    }
    return [UNTRACED, CONTROL, RECORDED, *(method for method, found in present.items() if found)]


def prefix_of(method: str, folder: Path) -> list[str]:
    if method in (RECORDED, NO_TENSORS, WATCHED, WITH_RUNTIME):
        return [CUVET, "record", *method.split()[1:], "--trace", str(folder / "trace"), "--"]
    if method == LIVE:
        return [CUVET, "run", "--live", "--trace", str(folder / "trace"), "--"]
    if method == CUPTI:
        return ["env", f"CUDA_INJECTION64_PATH={BUILD}/bench/libcupti_counter.so", f"CUPTI_COUNTS={folder}/counts"]
    if method == NSYS:
        return [str(find_nsys()), "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none", "-o", f"{folder}/nsys"]
    return ["compute-sanitizer", "--tool=memcheck"] if method == SANITIZER else []


class Worker:
    def __init__(self, method: str, command: Sequence[str], folder: Path, environment: dict[str, str]) -> None:
        self.method, self.folder = method, folder
        folder.mkdir(parents=True)
        pipes = [str(folder / "requests"), str(folder / "replies")]
        for pipe in pipes:
            os.mkfifo(pipe)
        # Opened for both directions, so that neither side waits for the other, even if the worker dies first.
        self.requests, self.replies = (os.open(pipe, os.O_RDWR) for pipe in pipes)
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*prefix_of(method, folder), *command, *pipes],
                stdout=log,
                stderr=log,
                env={**os.environ, **environment},
            )

    def reply(self) -> float:
        while not select.select([self.replies], [], [], 0.2)[0]:
            if self.process.poll() is not None:
                raise RuntimeError(f"the worker for {self.method} ended:\n{(self.folder / 'log').read_text()[-2000:]}")
        return float(os.read(self.replies, 100))

    def run(self, workload: str) -> float:
        os.write(self.requests, f"{workload}\n".encode())
        return self.reply()

    def finish(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self.requests)


@dataclass
class Result:
    """The turns of one method at one workload."""

    times: list[float] = field(default_factory=list)
    baselines: list[float] = field(default_factory=list)  # the mean of the untraced turns before and after each

    def ratios(self) -> list[float]:
        return [time / baseline for time, baseline in zip(self.times, self.baselines, strict=True)]

    def added(self) -> float:
        return statistics.median(time - baseline for time, baseline in zip(self.times, self.baselines, strict=True))

    def ratio_of_totals(self) -> float:
        """Unlike the median, this includes rare costs such as growing the trace."""
        return sum(self.times) / sum(self.baselines)


def take_turns(workers: list[Worker], workload: str, rounds: int) -> dict[str, Result]:
    """A shared machine's speed changes within a second, so every turn lies between two untraced ones."""
    untraced = itertools.cycle([worker for worker in workers if worker.method == UNTRACED])
    others = [worker for worker in workers if worker.method != UNTRACED]
    results = {worker.method: Result() for worker in others}
    for worker in workers:
        worker.run(workload)
    order = random.Random(0)
    before = next(untraced).run(workload)
    for number in range(rounds):
        for worker in order.sample(others, len(others)):
            if worker.method == SANITIZER and number >= SANITIZER_ROUNDS:
                continue
            results[worker.method].times.append(worker.run(workload))
            after = next(untraced).run(workload)
            results[worker.method].baselines.append((before + after) / 2)
            before = after
    return results
