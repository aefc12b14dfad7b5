"""Scenarios for growth."""

import os
import signal

from driver import MIB, alloc, cu, event, kernel, launch, pageable
from scenario import scenario


def run_steps(count, each_step):
    function = kernel("ignore")
    for step in range(count):
        each_step(step)
        launch(function, 0)


@scenario(says=["200 blocks of device memory"])
def freed_only_at_exit():
    blocks = []
    run_steps(200, lambda _: blocks.append(alloc()))  # expect: warning growth
    for block in blocks:
        cu.MemFree(block)


@scenario(says=["200 events"])
def events():
    run_steps(200, lambda _: event())  # expect: warning growth


@scenario(leaks="all")
def a_leak_is_not_also_growth():
    run_steps(200, lambda _: event())  # expect: error leak x200


@scenario()
def a_cache_that_levels_off():
    run_steps(400, lambda step: step < 200 and event())


@scenario()
def set_up_before_the_work():
    for _ in range(200):
        event()
    run_steps(100, lambda _: None)


@scenario(dies=True, says=["200 blocks of device memory", "held 800 KiB in 200 blocks when it ended"])
def a_server_that_is_idle_at_the_end():
    run_steps(200, lambda _: (alloc(), cu.CtxSynchronize()))  # expect: warning growth
    for _ in range(4000):
        cu.CtxSynchronize()
    os.kill(os.getpid(), signal.SIGTERM)


HEARTBEATS = {
    "launch": lambda status: launch("read", status),
    "copy": lambda status: cu.MemcpyDtoH(pageable(), status, 4),
    "event": lambda _: cu.EventDestroy(event()),
    "scratch": lambda _: cu.MemFree(alloc()),
}


@scenario(cases=HEARTBEATS, dies=True, options=["--disable", "alloc-churn"])
def a_server_that_warms_up_and_then_idles(case):
    status = alloc()
    run_steps(1000, lambda _: None)
    for _ in range(100):
        launch("write", alloc())  # expect: warning growth
    for _ in range(400):
        HEARTBEATS[case](status), cu.CtxSynchronize()
    os.kill(os.getpid(), signal.SIGTERM)


@scenario(dies=True)
def a_server_that_only_copies():
    for _ in range(100):
        cu.MemcpyDtoH(pageable(), alloc(), 64)  # expect: warning growth
    os.kill(os.getpid(), signal.SIGTERM)


@scenario(dies=True)
def a_server_that_is_killed_after_loading():
    for _ in range(100):
        cu.MemcpyHtoD(alloc(), pageable(), 64)
    os.kill(os.getpid(), signal.SIGTERM)


@scenario(dies=True)
def a_killed_job_that_uses_what_it_initialised():
    weights = []
    run_steps(100, lambda _: weights.append(alloc()))
    for block in weights * 4:
        launch("read", block)
    os.kill(os.getpid(), signal.SIGTERM)


@scenario(dies=True)
def a_killed_server_whose_cache_levels_off():
    run_steps(400, lambda step: step < 200 and alloc())
    os.kill(os.getpid(), signal.SIGTERM)


@scenario(says=["20 blocks of device memory (1.25 GiB)"])
def a_few_large_blocks():
    run_steps(20, lambda _: alloc(64 * MIB))  # expect: warning growth


@scenario()
def a_few_large_blocks_that_are_released():
    blocks = []
    run_steps(20, lambda _: blocks.append(alloc(64 * MIB)))
    for block in blocks:
        cu.MemFree(block)


@scenario()
def large_blocks_that_level_off():
    run_steps(60, lambda step: step < 20 and alloc(64 * MIB))


@scenario()
def a_sweep_over_sizes():
    run_steps(40, lambda number: cu.MemFree(alloc((number + 1) * 16 * MIB)))


@scenario(says=["keeps getting larger through the run, to 640 MiB"], dies=True)
def a_block_that_is_replaced_by_ever_larger_ones():
    blocks = [alloc()]

    def step(number):
        cu.MemFree(blocks.pop())
        blocks.append(alloc((number + 1) * 16 * MIB))  # expect: warning growth

    run_steps(40, step)
    os._exit(0)


@scenario()
def too_few():
    run_steps(50, lambda _: event())


@scenario()
def released_in_batches():
    events = []

    def step(number):
        events.append(event())
        while number % 100 == 99 and events:
            cu.EventDestroy(events.pop())

    run_steps(400, step)
