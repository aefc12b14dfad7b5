"""Runs real kernels on an arena that is filled with a marker, and saves which of its bytes each one changed.

A byte can happen to be written with the marker's own value, so everything runs twice with the same results, and with
two markers.
"""

import sys
from pathlib import Path

import cupy
import numpy
import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "kernels"))
from grid_launches import LAUNCHES

SIZE = 16 << 20
LEAD = 1 << 16
results, image = Path(sys.argv[1]), sys.argv[2]
arena = torch.empty(SIZE, dtype=torch.uint8, device="cuda")
separator = cupy.RawKernel('extern "C" __global__ void separator() {}', "separator")
module = cupy.RawModule(path=image)
ones = torch.ones(1 << 16, dtype=torch.int32, device="cuda")
a, b = torch.randn(300, 384, device="cuda"), torch.randn(384, 520, device="cuda")
halves, doubles = (a.half(), b.half()), (a.double(), b.double())
picks = torch.randint(0, 300, (77,), device="cuda")
keys = cupy.random.rand(50_000)


def out(*shape, dtype=torch.float32, at=LEAD):
    return arena[at:].view(dtype)[: numpy.prod(shape, dtype=int)].view(shape)


def own_kernel(launch):
    source = ones.data_ptr() + 4096 if launch.has_input else 0
    arguments = (
        numpy.uint64(arena.data_ptr() + LEAD),
        numpy.uint64(source),
        *numpy.int32([launch.n, launch.a, launch.b]),
    )
    return lambda: module.get_function(launch.kernel)(launch.grid, launch.block, arguments)


def in_arena(work):
    """CuPy's allocations, and so those of Thrust and CUB, all come from the arena."""
    used = LEAD

    def allocate(size):
        nonlocal used
        start, used = used, used + (size + 1023) // 512 * 512
        assert used < SIZE
        return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(arena.data_ptr() + start, size, arena), 0)

    with cupy.cuda.using_allocator(allocate):
        work()


OPERATIONS = {
    **{f"own {number} {launch.kernel}": own_kernel(launch) for number, launch in enumerate(LAUNCHES)},
    "torch add": lambda: torch.add(a, a, out=out(300, 384)),
    "torch add with a tail": lambda: torch.add(a.view(-1)[:100_001], 1, out=out(100_001)),
    "torch add unaligned": lambda: torch.add(a, a, out=out(300, 384, at=LEAD + 4)),
    "torch broadcast": lambda: torch.mul(a, a[0], out=out(300, 384)),
    "torch columns": lambda: out(300, 500)[:, 7:107].copy_(a[:, :100]),
    "torch every other row": lambda: out(600, 384)[::2].copy_(a),
    "torch transpose": lambda: out(384, 300).copy_(a.t()),
    "torch cast": lambda: out(300, 384, dtype=torch.float16).copy_(a),
    "torch fill": lambda: out(12345).fill_(3),
    "torch random": lambda: out(70_001).normal_(),
    "torch arange": lambda: torch.arange(1000, out=out(1000)),
    "torch row sums": lambda: torch.sum(a, 1, out=out(300)),
    "torch column sums": lambda: torch.sum(a, 0, out=out(384)),
    "torch softmax": lambda: torch.softmax(a, 1, out=out(300, 384)),
    "torch cat": lambda: torch.cat([a, a[:, :33]], 1, out=out(300, 417)),
    "torch cumsum": lambda: torch.cumsum(a, 1, out=out(300, 384)),
    "torch tril": lambda: torch.tril(a, out=out(300, 384)),
    "torch gather": lambda: torch.index_select(a, 0, picks, out=out(77, 384)),
    "torch scatter": lambda: out(300, 384).index_copy_(0, picks, a[:77]),
    "torch topk": lambda: torch.topk(a, 5, out=(out(300, 5), out(300, 5, dtype=torch.int64, at=8 * LEAD))),
    "cub scan": lambda: torch.cumsum(a.view(-1), 0, out=out(a.numel())),
    "cublas float": lambda: torch.mm(a, b, out=out(300, 520)),
    "cublas float with a pitch": lambda: torch.mm(a, b, out=out(300, 600)[:, :520]),
    "cublas half": lambda: torch.mm(*halves, out=out(300, 520, dtype=torch.float16)),
    "cublas double": lambda: torch.mm(*doubles, out=out(300, 520, dtype=torch.float64)),
    "cublas vector": lambda: torch.mv(a, a[0], out=out(300)),
    "cupy cub sum": lambda: in_arena(keys.sum),
    "cupy thrust argsort": lambda: in_arena(keys.argsort),
}

changed = {}
for name, operation in OPERATIONS.items():
    changed[name] = numpy.zeros(SIZE, dtype=bool)
    for marker in (0xA5, 0x5A):
        cupy.cuda.runtime.memset(arena.data_ptr(), marker, SIZE)
        torch.manual_seed(0)
        separator((1,), (1,), ())
        operation()
        changed[name] |= arena.cpu().numpy() != marker
    changed[name] = numpy.packbits(changed[name])
numpy.savez(results, address=arena.data_ptr(), **changed)
