"""A job works on the second device, but its worker thread never chooses one, and so opens a context on the first."""

import sys
import threading

import torch

FIXED = "fixed" in sys.argv[1:]


def watch_memory():
    if FIXED:
        torch.cuda.set_device(1)
    available, _ = torch.cuda.mem_get_info()  # expect: warning stray-context
    print("has free memory", available > 0)


torch.cuda.set_device(1)
values = torch.ones(256, device="cuda")
worker = threading.Thread(target=watch_memory)
worker.start()
worker.join()
print("sum", values.sum().item())
