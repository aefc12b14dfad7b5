"""Records the packed traces of tests/fixtures/traces on a GPU. `./dev test-gpu --record` runs this."""

import argparse
import re
import shutil
import struct
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import trace_format as form
from harness import BUILD, CUVET, FRAMEWORKS, PROGRAM_SOURCES, ROOT, TRACES, options_asked_by, succeed
from split.test_programs import built
from test_frameworks import compiled

SPLIT = ["--split-gpu", "2"]
HASHED = ["--hash-buffers"]
COMPILES = PROGRAM_SOURCES / "python/compiles.py"
TRAINING = PROGRAM_SOURCES / "python/diff_training.py"
BUFFERS = PROGRAM_SOURCES / "python/diff_buffers.py"
GRID_MISTAKES = FRAMEWORKS / "buggy/grid_mistakes.cu"
RACE = BUILD / "samples/shared_memory_race"
# For each trace: the options of `cuvet record`, the program or its source, and the program's arguments.
RECIPES = {
    **{source.stem: (options_asked_by(source), source, []) for source in sorted(FRAMEWORKS.glob("*/*.*"))},
    **{
        f"{source.stem}_fixed": (options_asked_by(source), source, ["fixed"]) for source in FRAMEWORKS.glob("buggy/*.*")
    },
    "grid_mistakes_machine_code": ([], GRID_MISTAKES, []),
    "grid_mistakes_machine_code_fixed": ([], GRID_MISTAKES, ["fixed"]),
    **{source.stem: (SPLIT, source, []) for source in sorted((ROOT / "tests/split").glob("*/split_*"))},
    "torch_gpu_timing": (["--gpu-timing"], ROOT / "tests/timing/torch_ranges.py", []),
    "diff_training_1": (HASHED, TRAINING, []),
    "diff_training_2": (HASHED, TRAINING, []),
    "diff_scatter_1": (HASHED, TRAINING, ["scatter"]),
    "diff_scatter_2": (HASHED, TRAINING, ["scatter"]),
    "diff_graph_1": (HASHED, TRAINING, ["graph"]),
    "diff_noise": (HASHED, TRAINING, ["noise"]),
    "diff_buffers": (HASHED, BUFFERS, []),
    "diff_stale_idle": (HASHED, BUFFERS, ["stale_pointer"]),
    "diff_stale_aliased": (HASHED, BUFFERS, ["stale_pointer", "aliased"]),
    "diff_stale_other_value": (HASHED, BUFFERS, ["stale_pointer", "aliased", "other_value"]),
    "diff_race_plain": (HASHED, RACE, []),
    "diff_race_debug": (HASHED, RACE, ["debug"]),
    "diff_race_fixed": (HASHED, RACE, ["fixed"]),
    "diff_race_fixed_debug": (HASHED, RACE, ["fixed", "debug"]),
    "diff_jit_bad_library": ([], COMPILES, ["bad_library"]),
    "diff_jit_bad_link": ([], COMPILES, ["bad_link"]),
    "diff_jit_bad_module": ([], COMPILES, ["bad_module"]),
    "diff_jit_undefined_symbol": ([], COMPILES, ["undefined_symbol"]),
}
# cuFFT, cuDNN or cuSOLVER load kernels in these programs, and NVIDIA's code must not enter the repository.
WITH_NVIDIA_CODE = {"cupy_ops", "jax_train", "split_train", "torch_linalg"}
WITH_NVIDIA_CODE |= {"library_calls", "library_handles", "torch_library_races", "torch_library_streams"}
# Nor must what the analysis makes of their machine code.
NVIDIA_LIBRARY = re.compile(rb"/(lib(cublas|cudnn|cufft|curand|cusolver|cusparse|nccl)|cupy/cuda/(cub|thrust)\.)[^/]*$")


def not_kept(image):
    """An image record of the same length that describes the code, but neither holds it nor says where it lies."""
    cursor = form.Cursor(image)
    _place, *description = (cursor.number() for _ in range(5))
    return form.numbers(0, *description).ljust(len(image), b"\0")


def is_nvidias(image, modules):
    """Whether the image lies in one of NVIDIA's libraries, or is bare machine code, which is how those load theirs."""
    cursor = form.Cursor(image)
    place, *_ = (cursor.number() for _ in range(5))
    if place == 2:
        return NVIDIA_LIBRARY.search(form.Cursor(modules[cursor.number() - 1]).text()) is not None
    return place == 1 and cursor.text().startswith(b"\x7fELF") and b".nv_debug_ptx_txt" not in image


def without_images(file, is_dropped=lambda image, modules: True):
    """The trace file as it would be if the recorder had not kept the device code that the program loaded."""
    definitions = [record for chunk in form.lanes(bytes(file))[0] for record in form.records(chunk)]
    modules = [payload for kind, payload in definitions if kind == form.MODULE]
    file = bytearray(file)
    for chunk in form.chunks(bytes(file)):
        if chunk.lane != 0:
            continue
        records = b"".join(
            form.record(kind, not_kept(payload) if kind == form.IMAGE and is_dropped(payload, modules) else payload)
            for kind, payload in form.records(chunk.records)
        )
        assert len(records) == len(chunk.records)
        start = chunk.offset + form.CHUNK_HEADER.size
        file[start - 4 : start + len(records)] = struct.pack("<I", form.checksum(records)) + records
    return bytes(file)


def command_for(program, scratch, flags):
    if program.suffix == ".py":
        return [sys.executable, program]
    if program.stem.startswith("split_"):
        return [built(program, scratch)]
    return [compiled(program, scratch, *flags) if program.suffix == ".cu" else program]


def record(name):
    """The old trace stays unless the program has succeeded and the new one is packed."""
    options, program, arguments = RECIPES[name]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        command = [*command_for(program, scratch, ["-arch=native"] if "machine_code" in name else []), *arguments]
        # From its cache CuPy loads bare machine code, which would be taken for NVIDIA's.
        env = {"CUPY_CACHE_DIR": str(scratch / "cupy")}
        succeed(CUVET, "record", *options, "--trace", scratch / "trace", "--", *command, cwd=scratch, env=env)
        for file in (scratch / "trace").glob("*.cuvet"):
            content = file.read_bytes()
            file.write_bytes(
                without_images(content) if program.stem in WITH_NVIDIA_CODE else without_images(content, is_nvidias)
            )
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
