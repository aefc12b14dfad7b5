"""A raw kernel is given the addresses of tensors that are gone: one a temporary, and one whose place was taken."""

import sys

import cupy
import torch

FIXED = "fixed" in sys.argv[1:]
COUNT = 1 << 14

negate = cupy.RawKernel(
    'extern "C" __global__ void negate(float* x, float* y) { int i = blockIdx.x * 256 + threadIdx.x; y[i] = -x[i]; }',
    "negate",
)
shape = (COUNT // 256,), (256,)
result = torch.empty(COUNT, device="cuda")
halves = torch.ones(COUNT, device="cuda", dtype=torch.half)

converted = halves.float()
address = converted.data_ptr() if FIXED else halves.float().data_ptr()
negate(*shape, (address, result.data_ptr()))  # expect: error use-after-free

address = converted.data_ptr()
if not FIXED:
    del converted
zeros = torch.zeros(COUNT, device="cuda")
negate(*shape, (address, result.data_ptr()))  # expect: warning use-after-free
print("sum", result.sum().item())
