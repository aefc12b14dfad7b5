"""Triton launches on the current device, whichever device its tensors are on."""

import sys

import torch
import triton
import triton.language as tl

FIXED = "fixed" in sys.argv[1:]


@triton.jit
def twice(values, block: tl.constexpr):
    offsets = tl.arange(0, block)
    tl.store(values + offsets, 2 * tl.load(values + offsets))


torch.ones(1, device="cuda:0")
values = torch.ones(256, device="cuda:1")
torch.cuda.synchronize(1)
with torch.cuda.device(values.device if FIXED else 0):
    twice[(1,)](values, block=256)  # expect: error wrong-device
torch.cuda.synchronize(0)
print("sum", values.sum().item())
