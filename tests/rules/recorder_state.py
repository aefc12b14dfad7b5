"""Scenarios in which a finding depends on what the recorder keeps track of: kernels, captures and host memory."""

import ctypes
import mmap
import os
import tempfile
import threading

from driver import (
    MIB,
    OUT,
    PER_THREAD,
    PTX,
    alloc,
    attempt,
    cu,
    green_context,
    host_function,
    in_thread,
    kernel,
    launch,
    order,
    stream,
    use_device,
)
from scenario import scenario

GLOBAL, RELAXED = 0, 2
libc = ctypes.CDLL(None)


@scenario(options=["--disable", "repeated-compile"])
def a_kernel_is_remembered_among_many():
    first = kernel("write")
    entries = "".join(f".visible .entry k{i}()\n{{\nret;\n}}\n" for i in range(1000))
    ptx, names = PTX[: PTX.index(b".visible")] + entries.encode(), [f"k{i}" for i in range(1000)]
    modules = [cu.ModuleLoadData(OUT, ptx) for _ in range(135)]
    for module in modules:
        for name in names:
            kernel(name, module)
    cu.ModuleUnload(modules[0])
    data = alloc()
    cu.MemFree(data)
    launch(first, data)  # expect: error use-after-free


@scenario()
def the_last_of_many_waiting_host_functions_is_followed():
    data, first, gate, done = alloc(), stream(), threading.Event(), threading.Event()
    cu.LaunchHostFunc(first, host_function(gate.wait), None)
    nothing = host_function(lambda: None)
    for _ in range(8500):
        cu.LaunchHostFunc(first, nothing, None)
    launch("write", data, on=first)
    cu.LaunchHostFunc(first, host_function(done.set), None)
    launch("read", data, on=stream())  # expect: error stream-race
    gate.set()
    done.wait()
    launch("read", data, on=stream())
    cu.CtxSynchronize()


def begin(origin=None, mode=RELAXED):
    origin = origin or stream()
    cu.StreamBeginCapture(origin, mode)
    return origin


def destroy_its_context(is_current):
    context = cu.CtxCreate(OUT, 0, 0)
    origin = stream()
    if not is_current:
        cu.CtxPopCurrent(OUT)
    begin(origin)
    cu.CtxDestroy(context)


def end_the_primary_context(end):
    begin()
    end(0)
    use_device(0)


def destroy_its_green_context():
    green = green_context()
    begin(cu.GreenCtxStreamCreate(OUT, green, 1, 0))
    cu.GreenCtxDestroy(green)


def end_its_thread():
    context = cu.CtxGetCurrent(OUT)
    threads = len(os.listdir("/proc/self/task"))
    in_thread(lambda: (cu.CtxSetCurrent(context), begin(PER_THREAD)))
    while len(os.listdir("/proc/self/task")) > threads:
        os.sched_yield()


ENDINGS = {
    "ended": lambda: cu.StreamEndCapture(begin(), OUT),
    "stream destroyed": lambda: cu.StreamDestroy(begin()),
    "context destroyed": lambda: destroy_its_context(True),
    "other context destroyed": lambda: destroy_its_context(False),
    "green context destroyed": destroy_its_green_context,
    "context reset": lambda: end_the_primary_context(cu.DevicePrimaryCtxReset),
    "context released": lambda: end_the_primary_context(cu.DevicePrimaryCtxRelease),
    "thread ended": end_its_thread,
}


@scenario(cases=ENDINGS, options=["--sync-launches"], says=["kernel `crash` faulted"])
def launches_are_waited_for_after_a_capture(case):
    ENDINGS[case]()
    on, data, read = stream(), alloc(), kernel("read")
    launch("crash", on=on)  # expect: error device-fault
    launch(read, data, on=on, api=attempt)
    attempt.CtxSynchronize()


@scenario(options=["--sync-launches"], says=["kernel `crash` faulted"])
def launches_are_waited_for_after_refused_capture_calls():
    origin = begin(mode=GLOBAL)
    attempt.StreamBeginCapture(origin, RELAXED)  # expect: error api-error
    in_thread(lambda: attempt.StreamEndCapture(origin, OUT))  # expect: error capture-violation
    on, data, read = stream(), alloc(), kernel("read")
    launch("crash", on=on)  # expect: error device-fault
    launch(read, data, on=on, api=attempt)
    attempt.CtxSynchronize()


@scenario(cases=ENDINGS, options=["--sync-launches"])
def the_end_of_one_capture_leaves_another_alone(case):
    primary = cu.CtxGetCurrent(OUT)
    context = cu.CtxCreate(OUT, 0, 0)
    write, data, joined = kernel("write", cu.ModuleLoadData(OUT, PTX)), alloc(), stream()
    origin = begin()
    order(origin, joined)
    cu.StreamDestroy(joined)
    cu.CtxSetCurrent(primary)
    ENDINGS[case]()
    cu.CtxSetCurrent(context)
    launch(write, data, on=origin)
    cu.StreamEndCapture(origin, OUT)


def map_untouched(flags, descriptor=-1, protection=mmap.PROT_READ | mmap.PROT_WRITE):
    libc.mmap.restype = ctypes.c_uint64
    return libc.mmap(None, ctypes.c_size_t(16 * MIB), protection, flags, descriptor, ctypes.c_long(0)) + 8 * MIB


def map_file(descriptor, flags, **options):
    os.ftruncate(descriptor, 16 * MIB)
    return map_untouched(flags, descriptor, **options)


def given_back():
    address = map_untouched(mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    ctypes.memset(address, 1, 1)
    libc.madvise(ctypes.c_uint64(address), ctypes.c_size_t(4096), mmap.MADV_DONTNEED)
    return address


def from_calloc():
    libc.calloc.restype = ctypes.c_uint64
    return libc.calloc(64, MIB) + 8 * MIB


def temporary_file():
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def is_resident(address):
    answer = ctypes.c_ubyte()
    assert libc.mincore(ctypes.c_uint64(address & -4096), ctypes.c_size_t(1), ctypes.byref(answer)) == 0
    return answer.value & 1 == 1


NOT_RESIDENT = {
    "private": lambda: map_untouched(mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS),
    "shared": lambda: map_untouched(mmap.MAP_SHARED | mmap.MAP_ANONYMOUS),
    "calloc": from_calloc,
    "given back": given_back,
    "memfd": lambda: map_file(os.memfd_create("with a space"), mmap.MAP_SHARED),
    "file": lambda: map_file(temporary_file(), mmap.MAP_SHARED),
    "read-only file": lambda: map_file(temporary_file(), mmap.MAP_PRIVATE, protection=mmap.PROT_READ),
}


@scenario(cases=NOT_RESIDENT)
def host_memory_that_is_not_resident(case):
    address = NOT_RESIDENT[case]()
    assert not is_resident(address)
    launch("read", address)  # expect: error host-pointer
    assert not is_resident(address)


@scenario()
def addresses_that_are_only_reserved_are_no_host_memory():
    launch("write_if", alloc(), map_untouched(mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, protection=0))
    launch("write", cu.MemAllocManaged(OUT, 8 * MIB, 1) + 4 * MIB)
