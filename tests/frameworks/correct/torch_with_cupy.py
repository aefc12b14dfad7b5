"""Passes tensors to CuPy in each correct way, at addresses that earlier tensors have had."""

import cupy
import torch
from torch.profiler import profile

add_one = cupy.RawKernel(
    'extern "C" __global__ void add_one(float* x, float* end) { if (x + threadIdx.x < end) x[threadIdx.x] += 1; }',
    "add_one",
)


def launch(start, end):
    add_one((1,), (128,), (start, end))


total = 0
for _ in range(10):
    by_address = torch.zeros(128, device="cuda")
    torch.zeros(128, device="cuda")
    # The end of this tensor is the start of the one that was just freed.
    launch(by_address.data_ptr(), by_address.data_ptr() + by_address.nbytes)
    total += by_address.sum().item()
    del by_address

    for share in (cupy.from_dlpack, cupy.asarray):
        shared = share(torch.zeros(128, device="cuda"))
        launch(shared, shared.data.ptr + shared.nbytes)
        total += float(shared.sum())
        del shared

    by_storage = torch.zeros(128, device="cuda")
    start = by_storage.untyped_storage().data_ptr()
    launch(start, start + by_storage.nbytes)
    del by_storage
    total += torch.as_tensor(cupy.ones(128), device="cuda").sum().item()

with profile(profile_memory=True) as profiler:
    torch.empty(1 << 20, device="cuda")
print("total", total, "and the profiler saw", max(event.device_memory_usage for event in profiler.events()), "bytes")
