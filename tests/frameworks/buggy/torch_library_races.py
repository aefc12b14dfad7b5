"""Work on a side stream uses what the main stream is still making, and cuBLAS, cuDNN or NCCL is one of the two."""

import sys

import torch
from torch import distributed
from torch.nn import functional

FIXED = "fixed" in sys.argv[1:]

distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
side = torch.cuda.Stream()
weights = torch.ones(256, 256, device="cuda")
kernels = torch.ones(4, 4, 3, 3, device="cuda")
halved = distributed._make_nccl_premul_sum(0.5)  # With one rank, a plain sum launches nothing.


def on_side_stream(produce, consume):
    # A library's first call on a stream may wait for the device, so it is made beforehand.
    for is_ordered in (True, FIXED):
        torch.cuda.synchronize()
        made = produce()
        if is_ordered:
            side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            consume(made)
        torch.cuda.synchronize()


def product():
    return weights @ weights


def images():
    return weights.view(4, 4, 64, 64) * 2


on_side_stream(lambda: weights * 2, lambda x: x @ weights)  # expect: error stream-race
on_side_stream(product, lambda x: functional.linear(x, weights, weights[0]))  # expect: error stream-race
on_side_stream(product, lambda x: x.relu())  # expect: error stream-race
on_side_stream(images, lambda x: functional.conv2d(x, kernels))  # expect: error stream-race
on_side_stream(images, lambda x: distributed.all_reduce(x, op=halved))  # expect: error stream-race
distributed.destroy_process_group()
