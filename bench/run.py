"""Measures what cuvet costs, beside the other ways of tracing CUDA. docs/performance.md explains the method."""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from live import live
from scaling import scaling
from workers import (
    BUILD,
    CONTROL,
    CUPTI,
    CUVET,
    LIVE,
    NO_TENSORS,
    NSYS,
    RECORDED,
    ROOT,
    SANITIZER,
    UNTRACED,
    WATCHED,
    WITH_RUNTIME,
    Result,
    Worker,
    installed_methods,
    output_of,
    take_turns,
)

CALLS = str(BUILD / "bench/calls")
TORCH_STEP = ["python3", str(ROOT / "bench/torch_step.py")]
SINGLE_CALLS = ["getter", "launch", "allocate-and-free", "event-record", "read-back"]
THREADS = ["launch-on-1-thread", "launch-on-8-threads"]
EMPTY_DRIVER = {"LD_LIBRARY_PATH": f"{BUILD}/bench/empty:{os.environ.get('LD_LIBRARY_PATH', '')}"}
SIMULATOR = {"LD_LIBRARY_PATH": f"{BUILD}/lib/cuvet/simulator:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def size_of(trace: Path) -> int:
    return sum(file.stat().st_size for file in trace.iterdir())


def calls_in(trace: Path) -> int:
    return int(json.loads(output_of(CUVET, "check", trace, "--format", "json", may_fail=True))["summary"]["calls"])


def counted_launches(worker: Worker) -> int:
    lines = (worker.folder / "counts").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("cuLaunchKernel"))


def check_launches(workers: list[Worker]) -> None:
    """All workers took equally many turns, so each trace must hold as many launches as CUPTI or the control counted."""
    traces = [worker.folder / "trace" for worker in workers if worker.method == RECORDED]
    one_of = {worker.method: worker for worker in workers}
    expected = 0
    if CUPTI in one_of:
        expected = counted_launches(one_of[CUPTI])
    elif CONTROL in one_of:
        expected = int(one_of[CONTROL].reply())
    if expected == 0 or not traces:
        print("\nThe number of launches is not checked: that takes cuvet and the CUPTI counter.")
        return
    for trace in traces:
        if (found := int(output_of(BUILD / "bench/count_calls", trace, "cuLaunchKernel"))) != expected:
            raise SystemExit(f"a trace holds {found} launches, not {expected}")
    print(f"\nEach trace holds all {expected:,} launches.")


def columns_of(result: Result) -> str:
    baseline = statistics.median(result.baselines)
    unit, scale, digits = ("ms", 1e6, 3) if baseline > 1e6 else ("ns", 1, 0)
    times = " | ".join(f"{time / scale:,.{digits}f} {unit}" for time in (baseline, result.added()))
    low, ratio, high = statistics.quantiles(result.ratios(), n=4, method="inclusive")
    return f"{times} | {ratio:.3f} | {low:.3f} to {high:.3f} | {result.ratio_of_totals():.3f}"


def compare(
    options: argparse.Namespace,
    folder: Path,
    command: Sequence[str],
    methods: list[str],
    rounds: dict[str, int],
    environment: dict[str, str],
) -> list[Worker]:
    methods = [method for method in methods if method not in options.skip]
    # A process can be a few percent fast or slow throughout, so methods with similar costs get several processes.
    counts = {SANITIZER: 1} | dict.fromkeys([NSYS, CUPTI], max(2, options.processes // 3))
    copies = [method for method in methods for _ in range(counts.get(method, options.processes))]
    workers = [Worker(method, command, folder / str(number), environment) for number, method in enumerate(copies)]
    try:
        for worker in workers:
            worker.reply()
        print("| Workload | Method | Untraced | Added | Ratio | Middle half of the turns | Ratio of totals |")
        print("|---|---|---|---|---|---|---|")
        for workload, count in rounds.items():
            for method, result in take_turns(workers, workload, max(2, round(count * options.effort))).items():
                print(f"| {workload} | {method} | {columns_of(result)} |", flush=True)
    finally:
        for worker in workers:
            worker.finish()
        for worker in workers:
            worker.process.wait()
    check_launches(workers)
    return workers


def seconds_of(command: Sequence[str | Path], environment: dict[str, str] | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, env={**os.environ, **(environment or {})}, check=True)
    return time.perf_counter() - start


def peak_mib_of(command: Sequence[str | Path], environment: dict[str, str] | None = None) -> float:
    """Returns the peak resident memory. wait4 cannot tell, since a child's figure starts at its parent's."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **(environment or {})})
    peak = 0
    while process.poll() is None:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1])
        time.sleep(0.005)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1024


def preload(trace: Path) -> dict[str, str]:
    if " " in str(BUILD):
        raise SystemExit(f"LD_PRELOAD cannot name a library in {BUILD}, since that has a space")
    return {"LD_PRELOAD": str(BUILD / "lib/libcuvet.so"), "CUVET_TRACE": str(trace)}


def calls_on_gpu(options: argparse.Namespace, folder: Path) -> None:
    compare(
        options, folder, [CALLS], installed_methods(), dict.fromkeys(SINGLE_CALLS, 15) | dict.fromkeys(THREADS, 3), {}
    )


def calls_on_simulator(options: argparse.Namespace, folder: Path) -> None:
    compare(options, folder, [CALLS], [UNTRACED, CONTROL, RECORDED], dict.fromkeys(SINGLE_CALLS, 15), SIMULATOR)


def recorder_alone(options: argparse.Namespace, folder: Path) -> None:
    if len(os.sched_getaffinity(0)) < 8:
        print("With fewer than eight processors, the row for eight threads says little.\n")
    rounds = dict.fromkeys(["getter", "launch", "event-record", *THREADS], 30)
    compare(options, folder, [CALLS], [UNTRACED, CONTROL, RECORDED], rounds, EMPTY_DRIVER)


def launch_bound(options: argparse.Namespace, folder: Path) -> None:
    compare(options, folder, TORCH_STEP, [*installed_methods(), LIVE], {"launch-bound-step": 30}, {})


def changing_shapes(options: argparse.Namespace, folder: Path) -> None:
    compare(options, folder, TORCH_STEP, [*installed_methods(), LIVE], {"decoding": 20, "convolutions": 20}, {})


def tensors(options: argparse.Namespace, folder: Path) -> None:
    compare(options, folder, TORCH_STEP, [UNTRACED, RECORDED, NO_TENSORS], {"launch-bound-step": 30}, {})


def pinned_loader(options: argparse.Namespace, folder: Path) -> None:
    methods = [UNTRACED, CONTROL, RECORDED, WATCHED, WITH_RUNTIME]
    compare(options, folder, TORCH_STEP, methods, {"pinned-loader-step": 30, "pinned-upload": 30}, {})


def gpu_bound(options: argparse.Namespace, folder: Path) -> None:
    compare(options, folder, TORCH_STEP, installed_methods(), {"gpu-bound-step": 4}, {})


def long_training(options: argparse.Namespace, folder: Path) -> None:
    seconds = 60 * options.effort
    untraced = peak_mib_of([*TORCH_STEP, "train", "1"])
    traced = peak_mib_of([*TORCH_STEP, "train", str(seconds)], preload(folder / "trace"))
    check = ["env", f"CUVET_CACHE={folder}/cache", CUVET, "check", str(folder / "trace")]
    first, later, memory = seconds_of(check), seconds_of(check), peak_mib_of(check)
    summary = json.loads(output_of(*check, "--format", "json"))["summary"]
    calls, coverage = summary["calls"], summary["coverage"]
    print(
        f"{seconds:.0f} s of launch-bound steps: {calls:,} calls, {size_of(folder / 'trace') / calls:.2f} bytes a call."
    )
    print(f"Recording adds {traced - untraced:.0f} MiB resident.")
    print(f"`check` takes {first:.2f} s at first, and then {later:.2f} s and {memory:.0f} MiB.")
    print(f"It checks {coverage['checked']:,} of {coverage['launches']:,} launches.\n", flush=True)
    subprocess.run([BUILD / "bench/analyzer", folder / "trace", "--benchmark_min_time=0.1"], check=True)


def start_up(options: argparse.Namespace, folder: Path) -> None:
    command = [sys.executable, "-c", "pass"]
    environments: list[dict[str, str]] = [{}, preload(folder / "trace"), {}]
    orders = [random.sample(range(3), 3) for _ in range(round(400 * options.effort))]
    rounds = [{column: seconds_of(command, environments[column]) for column in order} for order in orders]
    traced, control = (statistics.median(times[column] / times[0] for times in rounds) for column in (1, 2))
    written = "a trace" if (folder / "trace").exists() else "no file"
    print(f"`python3 -c pass`: {traced:.3f} times untraced (control {control:.3f}); it writes {written}.")


def check_times(small: Path, large: Path) -> dict[Path, float]:
    """Checks the small trace five times before and after the large one, so that drift in speed affects both equally."""
    times = [seconds_of([CUVET, "check", trace]) for trace in [small] * 5 + [large] + [small] * 5]
    large_seconds = times.pop(5)
    return {small: statistics.mean(times), large: large_seconds}


def large_traces(options: argparse.Namespace, folder: Path) -> None:
    untraced = peak_mib_of([CALLS, "mix", "100000000"], EMPTY_DRIVER)
    small, large = folder / "small", folder / "large"
    traced = {
        trace: peak_mib_of([CALLS, "mix", str(round(count * options.effort))], EMPTY_DRIVER | preload(trace))
        for trace, count in ((small, 10**7), (large, 10**8))
    }
    rounds = [check_times(small, large) for _ in range(max(2, round(9 * options.effort)))]
    print("| Calls | Trace | Added while recording | `check` | Its memory |\n|---|---|---|---|---|")
    for trace in (small, large):
        memory = peak_mib_of([CUVET, "check", trace])
        seconds = statistics.median(times[trace] for times in rounds)
        sizes = f"{size_of(trace) / 2**20:.0f} MiB | {traced[trace] - untraced:.1f} MiB"
        print(f"| {calls_in(trace):,} | {sizes} | {seconds:.2f} s | {memory:.0f} MiB |")
    low, growth, high = statistics.quantiles([times[large] / times[small] for times in rounds], n=4)
    print(f"\nTen times the calls take {growth:.1f} times as long (middle half {low:.1f} to {high:.1f}).\n", flush=True)
    subprocess.run([BUILD / "bench/analyzer", small], check=True)


def many_pieces(options: argparse.Namespace, folder: Path) -> None:
    small, large = folder / "small", folder / "large"
    print("| Live tensors | `check` | Its memory |\n|---|---|---|")
    counts = {small: round(10**5 * options.effort), large: round(10**6 * options.effort)}
    for trace, count in counts.items():
        seconds_of([CALLS, "tensors", str(count)], SIMULATOR | preload(trace))
    times = check_times(small, large)
    for trace, count in counts.items():
        print(f"| {count:,} | {times[trace]:.2f} s | {peak_mib_of([CUVET, 'check', trace]):.0f} MiB |")
    print(f"\nTen times the tensors take {times[large] / times[small]:.1f} times as long.")


Section = Callable[[argparse.Namespace, Path], None]
ON_GPU: dict[str, Section] = {
    "calls": calls_on_gpu,
    "launch-bound": launch_bound,
    "changing-shapes": changing_shapes,
    "tensors": tensors,
    "gpu-bound": gpu_bound,
    "pinned-loader": pinned_loader,
    "long-training": long_training,
}
ANYWHERE: dict[str, Section] = {
    "simulator": calls_on_simulator,
    "recorder": recorder_alone,
    "start-up": start_up,
    "large-traces": large_traces,
    "scaling": scaling,
    "live": live,
    "many-tensors": many_pieces,
}


def main() -> None:
    sections = ON_GPU | ANYWHERE
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(sections)}; default: all that can run"
    )
    parser.add_argument("--processes", type=int, default=5, help="workers with cuvet, and as many without")
    parser.add_argument("--effort", type=float, default=1, help="scales the number of rounds and the lengths of runs")
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="METHOD",
        choices=[CONTROL, RECORDED, LIVE, CUPTI, NSYS, SANITIZER],
        help="leave out a way of tracing",
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"there is no section {', '.join(unknown)}")
    gpus = output_of("nvidia-smi", "-L", may_fail=True) if shutil.which("nvidia-smi") else ""
    print(f"{gpus.partition(' (')[0] or 'No GPU'}; {os.cpu_count()} processors.")
    for name in options.sections or (sections if gpus else ANYWHERE):
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            sections[name](options, Path(folder))


if __name__ == "__main__":
    main()
