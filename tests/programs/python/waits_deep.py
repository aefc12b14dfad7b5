"""Waits for one lasting worker under stacks that differ in a single frame, and prints each stack."""

import ctypes
import sys
import time

import driver
from own_stack import report

library = ctypes.CDLL(sys.argv[1])


# A generator's frame lies apart from the others.
def generator(depth, odd_one):
    yield descend(depth, odd_one)


def descend(depth, odd_one):
    if depth == 0:
        time.sleep(0.002)  # long enough for the worker to look again
        return library.mark_on_lasting_worker(report())
    if depth == odd_one:
        return descend(depth - 1, odd_one)
    if depth % 3 == 1:
        return next(generator(depth - 1, odd_one))
    return descend(depth - 1, odd_one)


driver.start()
for odd_one in [0, 0, *range(2, 120, 3), 0, 0]:
    descend(120, odd_one)
