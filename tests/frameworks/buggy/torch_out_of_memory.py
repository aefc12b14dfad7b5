"""A running sum keeps every step's autograd graph, until PyTorch's own limit is reached."""

import sys

import torch

FIXED = "fixed" in sys.argv[1:]

torch.cuda.set_per_process_memory_fraction((400 << 20) / torch.cuda.mem_get_info()[1])
weight = torch.ones(1 << 20, device="cuda", requires_grad=True)
total = 0
try:
    for _ in range(300):
        loss = weight.exp().mean()  # expect: warning out-of-memory
        total += loss.item() if FIXED else loss
except torch.OutOfMemoryError:
    print("out of memory")
