"""Scenarios for out-of-memory."""

import os
import sys

from driver import MIB, OUT, alloc, as_library, attempt, launch
from pools import framework
from scenario import scenario


@scenario(says=["cuMemAlloc could not get 4 TiB", "3 MiB in 3 blocks", "1 MiB in 1 block"], dies=True, notes=[])
def the_driver_refuses():
    for _ in range(3):
        alloc(MIB)
    alloc(MIB)
    attempt.MemAlloc(OUT, 1 << 42)  # expect: error out-of-memory
    sys.exit(1)


@scenario(
    cases=["torch", "cupy"],
    says=["has 1 MiB in use", "hold 1 MiB more that is free, and the largest free gap is 512 KiB", "not in one piece"],
    dies=True,
)
def a_pool_refuses_for_want_of_a_gap(case):
    pool, block = framework(case)
    for address in (block, block + MIB):
        pool.empty(address, MIB // 2)
    pool.refuse(MIB)  # expect: error out-of-memory
    sys.exit(1)


@scenario(dies=True, notes=["api-error"])
def a_worker_does_without_and_leaves_by_exit():
    block = alloc()
    attempt.MemAlloc(OUT, 1 << 42)
    launch("write", block)
    os._exit(0)


def leak_until_refused():
    torch, scratch = framework("torch")
    for _ in range(100):
        torch.empty(torch.block(), 2 * MIB)
        launch("write", scratch)
    return torch


@scenario(says=["200 MiB in 100 tensors, growing by 2 MiB a step", "the lines that are growing hold"], dies=True)
def a_leak_is_the_cause():
    leak_until_refused().refuse(2 * MIB)  # expect: error out-of-memory
    sys.exit(1)


@scenario(says=["growing by 2 MiB a step"], dies=True)
def a_leak_begins_late_in_the_run():
    scratch = alloc()
    for _ in range(2000):
        launch("write", scratch)
    leak_until_refused().refuse(2 * MIB)  # expect: error out-of-memory
    sys.exit(1)


@scenario(says=["200 MiB in 100 tensors:", "as with a smaller batch"], dies=True)
def one_pass_through_many_layers_is_no_leak():
    model = as_library("/site-packages/torch/nn/modules/container.py", "arguments[0]()")
    model(leak_until_refused).refuse(2 * MIB)  # expect: error out-of-memory
    sys.exit(1)


@scenario(says=["went on without this memory"])
def a_leak_ends_the_work_early():
    leak_until_refused().refuse(2 * MIB)  # expect: warning out-of-memory


@scenario(cases=["torch", "cupy"], dies=True, notes=[])
def a_smaller_batch_fits_and_the_program_fails_later(case):
    pool, block = framework(case)
    pool.refuse(1 << 40)
    pool.empty(block)
    sys.exit(1)


@scenario(notes=[])
def the_program_does_without():
    framework("torch")[0].refuse(1 << 40)


@scenario(dies=True)
def another_error_is_no_refusal():
    framework("cupy")[0].refuse(512, RuntimeError)
    sys.exit(1)
