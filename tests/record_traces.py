"""Records the packed traces of tests/fixtures/traces on a GPU. `./dev test-gpu --record` runs this."""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, CUVET, FRAMEWORKS, PROGRAM_SOURCES, ROOT, TRACES, succeed
from test_frameworks import compiled

HASHED = ["--hash-buffers"]
COMPILES = PROGRAM_SOURCES / "python/compiles.py"
TRAINING = PROGRAM_SOURCES / "python/diff_training.py"
RACE = BUILD / "samples/shared_memory_race"
# For each trace: the options of `cuvet record`, the program or its source, and the program's arguments.
RECIPES = {
    **{source.stem: ([], source, []) for source in sorted(FRAMEWORKS.glob("*/*.*"))},
    "torch_gpu_timing": (["--gpu-timing"], ROOT / "tests/timing/torch_ranges.py", []),
    "diff_training_1": (HASHED, TRAINING, []),
    "diff_training_2": (HASHED, TRAINING, []),
    "diff_scatter_1": (HASHED, TRAINING, ["scatter"]),
    "diff_scatter_2": (HASHED, TRAINING, ["scatter"]),
    "diff_graph_1": (HASHED, TRAINING, ["graph"]),
    "diff_noise": (HASHED, TRAINING, ["noise"]),
    "diff_buffers": (HASHED, PROGRAM_SOURCES / "python/diff_buffers.py", []),
    "diff_race_plain": (HASHED, RACE, []),
    "diff_race_debug": (HASHED, RACE, ["debug"]),
    "diff_race_fixed": (HASHED, RACE, ["fixed"]),
    "diff_race_fixed_debug": (HASHED, RACE, ["fixed", "debug"]),
    "diff_jit_bad_library": ([], COMPILES, ["bad_library"]),
    "diff_jit_bad_link": ([], COMPILES, ["bad_link"]),
    "diff_jit_bad_module": ([], COMPILES, ["bad_module"]),
    "diff_jit_undefined_symbol": ([], COMPILES, ["undefined_symbol"]),
}


def command_for(program, scratch):
    if program.suffix == ".py":
        return [sys.executable, program]
    return [compiled(program, scratch) if program.suffix == ".cu" else program]


def record(name):
    """The old trace stays unless the program has succeeded and the new one is packed."""
    options, program, arguments = RECIPES[name]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        command = [*command_for(program, scratch), *arguments]
        succeed(CUVET, "record", *options, "--trace", scratch / "trace", "--", *command, cwd=scratch)
        succeed(CUVET, "pack", scratch / "trace", "--scrub", "-o", scratch / "packed")
        shutil.copyfile(scratch / "packed", TRACES / f"{name}.cuvet.zst")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("names", nargs="*", help="the traces to record; by default all")
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(RECIPES)):
        parser.error(f"no recipe for {', '.join(unknown)}")
    with ThreadPoolExecutor(options.jobs) as pool:
        jobs = {name: pool.submit(record, name) for name in options.names or RECIPES}
    failures = {name: job.exception() for name, job in jobs.items() if job.exception()}
    for name, error in failures.items():
        print(f"{name} could not be recorded: {error}", file=sys.stderr)
    print(f"recorded {len(jobs) - len(failures)} of {len(jobs)} traces")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
