"""A raw kernel is given the address of an array that another thread made, and that went back to CuPy's pool."""

import sys
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np

FIXED = "fixed" in sys.argv[1:]

twice = cp.RawKernel(
    'extern "C" __global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }', "twice"
)

output = cp.empty(256, dtype=cp.float32)
with ThreadPoolExecutor(1) as pool:
    source = pool.submit(cp.ones, 256, dtype=cp.float32).result()
address = np.uint64(source.data.ptr)
if not FIXED:
    del source
twice((1,), (256,), (address, output))  # expect: error use-after-free
print("sum", output.get().sum())
