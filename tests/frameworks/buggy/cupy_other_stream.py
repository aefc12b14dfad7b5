"""CuPy stays on the default stream while PyTorch makes its input on another."""

import sys

import cupy
import torch

FIXED = "fixed" in sys.argv[1:]

negate = cupy.RawKernel(
    'extern "C" __global__ void negate(float* x) { x[blockIdx.x * 256 + threadIdx.x] *= -1; }', "negate"
)
start = torch.ones(64, 256, device="cuda")
torch.cuda.synchronize()

with torch.cuda.stream(torch.cuda.Stream()):
    doubled = start * 2
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream) if FIXED else cupy.cuda.Stream.null:
        negate((64,), (256,), (doubled.data_ptr(),))  # expect: error stream-race
    torch.cuda.synchronize()

    # Given the tensor itself, CuPy tells PyTorch which stream must wait. A bare capsule has no way to.
    tripled = start * 3
    shared = cupy.from_dlpack(tripled) if FIXED else cupy.fromDlpack(torch.utils.dlpack.to_dlpack(tripled))
    result = shared + 1  # expect: error stream-race
torch.cuda.synchronize()
