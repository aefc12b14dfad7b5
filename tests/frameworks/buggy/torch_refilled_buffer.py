"""One pinned buffer is filled with the next batch while its upload is still queued."""

import sys

import torch

staging = torch.empty(4096, pin_memory=True)
batches = []
for step in range(4):
    torch.cuda._sleep(20_000_000)
    staging.fill_(step)
    batches.append(staging.to("cuda", non_blocking=True))  # expect: error host-race x3
    if "fixed" in sys.argv:
        torch.cuda.synchronize()
torch.cuda.synchronize()
