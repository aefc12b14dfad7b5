"""Steps of small PyTorch models, timed.

torch_step.py REQUESTS REPLIES   serves workers.py: reads a workload's name, and answers with nanoseconds a step
torch_step.py train SECONDS      runs launch-bound steps for that long
"""

from __future__ import annotations

import functools
import importlib
import itertools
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


def make_decoding(width: int = 256, heads: int = 4, tokens: int = 8) -> Callable[[], None]:
    """Generates a few tokens with four layers. The cache of keys and values grows, so no two tokens have one shape."""
    functional = torch.nn.functional
    embedding, head = torch.nn.Embedding(1000, width).cuda(), torch.nn.Linear(width, 1000).cuda()
    sizes = [(width, 3 * width), (width, 4 * width), (4 * width, width)]
    layers = [[torch.nn.Linear(*size).cuda() for size in sizes] for _ in range(4)]
    prompt_lengths = itertools.cycle(range(1, 512, tokens))

    def step() -> None:
        token = torch.zeros(1, 1, dtype=torch.long, device="cuda")
        caches = [torch.zeros(2, 1, heads, next(prompt_lengths), width // heads, device="cuda")] * len(layers)
        for _ in range(tokens):
            state = embedding(token)
            for number, (project, widen, narrow) in enumerate(layers):
                parts = project(functional.layer_norm(state, [width])).view(3, 1, heads, 1, -1)
                caches[number] = torch.cat([caches[number], parts[1:]], dim=3)
                state = state + functional.scaled_dot_product_attention(parts[0], *caches[number]).reshape(1, 1, width)
                state = state + narrow(functional.gelu(widen(functional.layer_norm(state, [width]))))
            token = head(state).argmax(-1)
            token.item()

    without_gradients: Callable[[], None] = torch.no_grad()(step)
    return without_gradients


def make_convolutions() -> Callable[[], None]:
    """Trains a network of twelve convolutions, on images whose size changes from step to step."""
    layers = []
    for number, (inputs, outputs) in enumerate(itertools.pairwise([3, *[16] * 4, *[32] * 4, *[64] * 4])):
        convolution = torch.nn.Conv2d(inputs, outputs, 3, stride=2 if number % 4 == 0 else 1, padding=1, bias=False)
        layers += [convolution, torch.nn.BatchNorm2d(outputs), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    sizes = range(32, 72, 8)
    next_sizes = itertools.cycle(sizes)

    def step() -> None:
        optimizer.zero_grad()
        model(torch.randn(8, 3, *[next(next_sizes)] * 2, device="cuda")).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    # cuDNN takes a while to choose its kernels for each size.
    for _ in sizes:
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
    # PyTorch's threads for large copies would spin on the one core, and make a step take seconds.
    torch.set_num_threads(1)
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
        upload = make_upload()
        # How to make each workload, which happens when it is first asked for, and how many steps a turn has.
        workloads: dict[str, tuple[Callable[[], Callable[[], None]], int]] = {
            "launch-bound-step": (lambda: launch_bound, 2),
            "pinned-loader-step": (lambda: in_turn(upload, launch_bound), 2),
            "pinned-upload": (lambda: in_turn(upload, torch.cuda.synchronize), 20),
            "gpu-bound-step": (functools.cache(lambda: make_step(width=1024, batch=8, length=512)), 1),
            "decoding": (functools.cache(make_decoding), 2),
            "convolutions": (functools.cache(make_convolutions), 4),
        }
        for name in map(str.strip, requests):
            make, count = workloads[name]
            print(nanoseconds_each(make(), count), file=replies, flush=True)
        print(0, file=replies)  # the number of launches, which is unknown for PyTorch


if __name__ == "__main__":
    main()
