"""A result is downloaded with non_blocking=True and read at once."""

# sample: options --watch-host
import sys

import torch

x = torch.ones(4096, device="cuda")
for _ in range(3):
    torch.cuda._sleep(20_000_000)
    x += 1
    result = x.to("cpu", non_blocking=True)  # expect: error host-race x3
    if "fixed" in sys.argv:
        torch.cuda.synchronize()
    total = result.sum()
    torch.cuda.synchronize()
