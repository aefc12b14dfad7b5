"""A job of three ranks, for the browser tests. Ranks 0 and 2 share a race, and rank 1 has bugs of its own."""

import os
import subprocess
import sys

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../rules/cuda/bindings"))
from driver import OUT, alloc, attempt, cu, current_module, kernel, launch, stream, use_device


def race():
    block, one, other = alloc(), stream(), stream()
    launch("write", block, on=one)
    launch("write", block, on=other)
    cu.CtxSynchronize()
    cu.MemFree(block), cu.StreamDestroy(one), cu.StreamDestroy(other)


def free_twice():
    for block in [alloc() for _ in range(600)]:
        cu.MemFree(block)
    attempt.MemFree(block)


def launch_on_wrong_devices():
    function = kernel("write")
    for device in (1, 2, 2, 3):
        cu.CtxSetCurrent(cu.DevicePrimaryCtxRetain(OUT, device))
        launch(function, 0, api=attempt)


if "RANK" not in os.environ:
    for rank in "012":
        subprocess.run([sys.executable, "-S", __file__], env={**os.environ, "RANK": rank}, check=True)
    sys.exit()
cu.Init(0)
use_device(0)
if os.environ["RANK"] == "1":
    free_twice()  # the outer frame
    launch_on_wrong_devices()
else:
    race()
cu.ModuleUnload(current_module[0])
