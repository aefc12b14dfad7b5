"""Scenarios for device-fault."""

import sys

from driver import MIB, OUT, PTX, alloc, attempt, cu, end_capture, kernel, launch, stream
from scenario import scenario


@scenario(leaks="all", says=["kernel `crash` faulted with CUDA_ERROR_LAUNCH_FAILED", "3 calls returned it"], dies=True)
def reported_once_with_its_consequences():
    data = alloc()
    launch("write", data)
    cu.CtxSynchronize()
    launch("crash")  # expect: error device-fault
    attempt.CtxSynchronize()
    attempt.MemAlloc(OUT, 64)
    attempt.MemFree(data)
    sys.exit()


@scenario(says=["of 2 launches since the last good wait", "--sync-launches"])
def a_kernel_that_ran_well_ranks_last():
    data = alloc()
    for step in range(2):
        if step == 1:
            launch("crash")  # expect: error device-fault
        launch("write", data)
        attempt.CtxSynchronize()


@scenario(options=["--sync-launches"], says=["kernel `crash` faulted"])
def sync_launches_names_the_kernel():
    data = alloc()
    launch("read", data)
    launch("crash")  # expect: error device-fault
    attempt.MemsetD8(data, 0, 4)
    attempt.CtxSynchronize()


@scenario(options=["--sync-launches"])
def sync_launches_leaves_captures_alone():
    s, data = stream(), alloc()
    cu.StreamBeginCapture(s, 0)
    launch("write", data, on=s)
    cu.GraphLaunch(end_capture(s), s)
    cu.CtxSynchronize()


@scenario(options=["--sync-launches"])
def sync_launches_hides_no_race():
    data = alloc()
    launch("write", data, on=stream())
    launch("read", data, on=stream())  # expect: error stream-race


@scenario(says=["recorded in a graph"])
def in_a_graph():
    s = stream()
    cu.StreamBeginCapture(s, 0)
    launch("crash", on=s)
    cu.GraphLaunch(end_capture(s), s)  # expect: error device-fault
    attempt.StreamSynchronize(s)


@scenario(says=["the device then faulted with CUDA_ERROR_ILLEGAL_ADDRESS"])
def hangs_under_a_bad_argument():
    data, other = alloc(64 * MIB), alloc()
    cu.MemFree(data)
    launch("write", data)  # expect: error use-after-free
    launch("write", other)
    assert attempt.CtxSynchronize() == 700


@scenario()
def an_ignored_argument_explains_nothing():
    data = alloc(64 * MIB)
    cu.MemFree(data)
    launch("ignore", data)
    launch("write", 0)  # expect: error device-fault
    assert attempt.CtxSynchronize() == 700


def asserting_kernel(name):
    declaration = b".extern .func __assertfail();\n.visible .entry " + name + b"()"
    source = PTX.replace(b".visible .entry crash()", declaration).replace(b"  trap;", b"  call.uni __assertfail, ();")
    return kernel(name.decode(), cu.ModuleLoadData(OUT, source))


# A lambda's message does not say which kernel it is in.
@scenario(cases=["look_up", "operator"], says=["a device assertion failed in kernel", ": `false`", "at simulated.cu:1"])
def a_failed_assertion_names_its_kernel(case):
    data = alloc()
    launch(asserting_kernel(case.encode()))  # expect: error device-fault
    for _ in range(6):
        launch("write" if case == "operator" else "crash", *([data] if case == "operator" else []))
    assert attempt.CtxSynchronize() == 710
