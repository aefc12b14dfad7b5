"""Trains with activation checkpointing, keeps small results, and fills a cache that levels off.

It prints PyTorch's own count of tensors, for comparison with cuvet's.
"""

from collections import deque

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
blocks = nn.ModuleList(nn.Sequential(nn.Linear(512, 512), nn.GELU()) for _ in range(2)).cuda()
optimizer = torch.optim.SGD(blocks.parameters(), lr=0.01, momentum=0.9)
losses, recent = [], deque(maxlen=20)

for _ in range(40):
    hidden = torch.randn(4096, 512, device="cuda")
    for block in blocks:
        hidden = checkpoint(block, hidden, use_reentrant=False)
    loss = hidden.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.detach())
    recent.append(hidden.detach())

print(f"loss {losses[-1].item():.3f}")
counts = torch.cuda.memory_stats()
print("allocations", counts["allocation.all.allocated"], "peak", counts["allocated_bytes.all.peak"])
