"""Training steps of a small transformer, timed.

torch_step.py REQUESTS REPLIES   serves workers.py: reads a workload's name, and answers with nanoseconds a step
torch_step.py train SECONDS      runs launch-bound steps for that long
"""

from __future__ import annotations

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# PyTorch is on the GPU machine only, so the type checker cannot see it.
torch: Any = importlib.import_module("torch")


def make_step(width: int, batch: int, length: int) -> Callable[[], None]:
    layer = torch.nn.TransformerEncoderLayer(width, nhead=4, dim_feedforward=4 * width, batch_first=True, device="cuda")
    model = torch.nn.TransformerEncoder(layer, num_layers=4)
    optimizer = torch.optim.AdamW(model.parameters())
    data = torch.randn(batch, length, width, device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        model(data).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    for _ in range(3):
        step()
    return step


def make_upload() -> Callable[[], None]:
    """What a loader does for a step: pins a batch of 1 MiB and its labels, and uploads both without waiting."""
    parts = [torch.randn(256, 1024), torch.arange(256)]

    def upload() -> None:
        for part in parts:
            part.pin_memory().to("cuda", non_blocking=True)

    return upload


def in_turn(*steps: Callable[[], None]) -> Callable[[], None]:
    def all_of_them() -> None:
        for step in steps:
            step()

    return all_of_them


def nanoseconds_each(step: Callable[[], None], count: int) -> float:
    # One untimed step warms the CPU's caches, which other workers have used since this one's last turn.
    step()
    times = []
    for _ in range(count):
        start = time.perf_counter_ns()
        step()
        times.append(time.perf_counter_ns() - start)
    return statistics.mean(times)


def pin_threads() -> None:
    """Pins every worker to the same two cores, since some cores are faster and moving between them costs time."""
    both = sorted(os.sched_getaffinity(os.getppid()))[-2:]
    for thread in Path("/proc/self/task").iterdir():
        is_autograd = "autograd" in (thread / "comm").read_text()
        os.sched_setaffinity(int(thread.name), both[:1] if is_autograd else both)
    os.sched_setaffinity(0, both[-1:])


def main() -> None:
    launch_bound = make_step(width=128, batch=8, length=32)
    if sys.argv[1] == "train":
        end = time.monotonic() + float(sys.argv[2])
        while time.monotonic() < end:
            launch_bound()
        return
    pin_threads()
    with open(sys.argv[1]) as requests, open(sys.argv[2], "w") as replies:
        print(0, file=replies, flush=True)
        gpu_bound = None
        upload = make_upload()
        for workload in map(str.strip, requests):
            if workload == "launch-bound-step":
                print(nanoseconds_each(launch_bound, 2), file=replies, flush=True)
            elif workload == "pinned-loader-step":
                print(nanoseconds_each(in_turn(upload, launch_bound), 2), file=replies, flush=True)
            elif workload == "pinned-upload":
                print(nanoseconds_each(in_turn(upload, torch.cuda.synchronize), 20), file=replies, flush=True)
            else:
                gpu_bound = gpu_bound or make_step(width=1024, batch=8, length=512)
                print(nanoseconds_each(gpu_bound, 1), file=replies, flush=True)
        print(0, file=replies)  # the number of launches, which is unknown for PyTorch


if __name__ == "__main__":
    main()
