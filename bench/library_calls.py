"""What following library calls adds to the launch-bound training step.

cuvet record -- python3 bench/library_calls.py SECONDS

The difference is smaller than that between two processes, so one process does both: between steps it points PyTorch's
imports either at cuvet's stubs or at the libraries' own functions. Driver calls are recorded throughout.
"""

from __future__ import annotations

import ctypes
import mmap
import random
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from torch_step import make_step, nanoseconds_each, pin_threads

LIBC = ctypes.CDLL(None)
RESAMPLINGS = 1000


@dataclass
class Import:
    slot: ctypes.c_uint64
    stub: int
    function: int


def hooked_imports() -> list[Import]:
    mappings = (line.split() for line in Path("/proc/self/maps").read_text().splitlines())
    first = next(fields for fields in mappings if fields[-1].endswith("/libtorch_cuda.so"))
    base = int(first[0].partition("-")[0], 16)
    relocations = subprocess.run(["readelf", "-rW", first[-1]], capture_output=True, text=True, check=True).stdout
    imports = []
    for offset in re.findall(r"^(\w+) .* (?:cublas|cudnn|cufft|cusparse|nccl)\w+", relocations, re.MULTILINE):
        slot = ctypes.c_uint64.from_address(base + int(offset, 16))
        # Under cuvet, dladdr gives the function behind a stub. Its last member is that function's address.
        found = (ctypes.c_uint64 * 4)()
        if LIBC.dladdr(slot, found) and found[3] not in (0, slot.value):
            page = ctypes.c_void_p(ctypes.addressof(slot) & -mmap.PAGESIZE)
            LIBC.mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE)
            imports.append(Import(slot, slot.value, found[3]))
    return imports


def main() -> None:
    step = make_step(width=128, batch=8, length=32)
    imports = hooked_imports()
    if not imports:
        raise SystemExit("no import of PyTorch's is hooked; run this under `cuvet record`")
    pin_threads()

    def turn(is_hooked: bool) -> float:
        for each in imports:
            each.slot.value = each.stub if is_hooked else each.function
        return nanoseconds_each(step, 1)

    ratios = []
    end = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < end:
        before, first, second, after = map(turn, (False, True, True, False))
        ratios.append((first + second) / (before + after))
    medians = [statistics.median(random.choices(ratios, k=len(ratios))) for _ in range(RESAMPLINGS)]
    low, *_, high = statistics.quantiles(medians, n=40)
    print(f"median ratio {statistics.median(ratios):.3f} of {len(ratios)} rounds, 95% within {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
