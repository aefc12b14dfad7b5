"""Kernels of many kinds use a tensor on a side stream, with no wait for the kernel that makes it."""

import sys

import cupy
import torch
import triton
import triton.language as tl

FIXED = "fixed" in sys.argv[1:]


@triton.jit
def double(source, target, size: tl.constexpr):
    at = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(target + at, 2 * tl.load(source + at))


halve = cupy.RawKernel(
    'extern "C" __global__ void halve(const float* x, float* y) {'
    "  int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = x[i] / 2; }",
    "halve",
)
side = torch.cuda.Stream()
cupy_side = cupy.cuda.ExternalStream(side.cuda_stream)
start = torch.ones(512, 384, device="cuda")
target = torch.empty_like(start)


def fresh(make=lambda: start * 2):
    """Waits for everything, and then makes a tensor on the default stream."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.default_stream()):
        made = make()
    if FIXED:
        side.wait_stream(torch.cuda.default_stream())
    return made


with torch.cuda.stream(side), cupy_side:
    fresh().sum(1)  # expect: error stream-race
    fresh()[256:].add(1)  # expect: error stream-race
    fresh()[:, 100:200].neg()  # expect: error stream-race
    fresh().t().contiguous()  # expect: error stream-race
    fresh().softmax(1)  # expect: error stream-race
    torch.cat([start, fresh()])  # expect: error stream-race
    fresh(lambda: start.cumsum(1)).relu()  # expect: error stream-race
    fresh(lambda: start.mean(0)).exp()  # expect: error stream-race
    double[(192,)](fresh(), target, size=1024)  # expect: error stream-race
    source = fresh()
    halve((768,), (256,), (source.data_ptr(), target.data_ptr()))  # expect: error stream-race

    # These touch other bytes of the same tensor, and need no wait.
    fresh(lambda: target[:200].fill_(1))
    target[200:].fill_(2)
    fresh(lambda: target[:, :128].fill_(1))
    target[:, 128:].fill_(2)
torch.cuda.synchronize()
