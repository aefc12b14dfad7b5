"""Allocates from many kinds of Python frame, and prints the stack that Python itself sees at each allocation."""

import asyncio
import atexit
import ctypes
import threading

import driver
from own_stack import report


def probe():
    block = ctypes.c_uint64()
    driver.cuda.cuMemAlloc_v2(ctypes.byref(block), report())
    driver.free(block)


def recurse(depth):
    return recurse(depth - 1) if depth else probe()


def generator():
    probe()
    yield
    probe()
    yield from (probe() for _ in range(2))


async def coroutine():
    await asyncio.sleep(0)
    probe()


class Probing:
    def __init__(self):
        probe()

    @property
    def value(self):
        return probe()

    def __del__(self):
        probe()


def on_thread():
    driver.start()
    recurse(2)


driver.start()
# Enough rounds for the interpreter to specialise its instructions.
for turn in range(40):
    recurse(turn % 4)
    list(generator())
    _ = Probing().value
    sorted([1], key=lambda _: probe())
# Each code object is freed before the next is made, often at the same address.
for turn in range(20):
    exec(compile("\n" * (turn * 70) + "probe()", "/made.py", "exec"))
    exec(compile("probe()", f"/made{turn}.py", "exec"))
asyncio.run(coroutine())
for _ in range(3):
    thread = threading.Thread(target=on_thread)
    thread.start()
    thread.join()
atexit.register(probe)
