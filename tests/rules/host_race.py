"""Scenarios for host-race. Most run twice: with checksums, and with --watch-host."""

import ctypes
import mmap
import os
import threading
import time

from driver import (
    DEVICE,
    HOST,
    KIB,
    MIB,
    OUT,
    PER_THREAD,
    alloc,
    cu,
    end_capture,
    event,
    host_function,
    in_thread,
    kept,
    launch,
    order,
    pinned,
    registered,
    stream,
    words,
)
from scenario import scenario


def fill(address, value=1, size=4 * KIB):
    ctypes.memset(address, value, size)


def peek(address):
    return ctypes.c_int.from_address(address).value


def wait_for_event(s, wait):
    done = event()
    cu.EventRecord(done, s)
    wait(done)


def poll(query, target):
    while getattr(cu.library, query)(ctypes.c_uint64(target)) != 0:
        pass


def wait_through_stream(s):
    other = stream()
    order(s, other)
    cu.StreamSynchronize(other)


def wait_for_callback(s):
    called = threading.Event()
    cu.LaunchHostFunc(s, host_function(called.set), None)
    called.wait()


def wait_for_value(s):
    flag = pinned()
    cu.StreamWriteValue32(s, flag, 1, 0)
    while peek(flag) != 1:
        pass


def wait_through_default_stream(_):
    launch("ignore", 0)
    later = stream(blocking=True)
    launch("ignore", 0, on=later)
    cu.StreamSynchronize(later)


def wait_in_graph(s):
    done, side = event(), stream()
    cu.StreamBeginCapture(side, 2)
    cu.EventRecordWithFlags(done, side, 1)
    cu.GraphLaunch(end_capture(side), s)
    cu.EventSynchronize(done)


WAITS = {
    "stream": lambda s: cu.StreamSynchronize(s),
    "context": lambda s: cu.CtxSynchronize(),
    "event": lambda s: wait_for_event(s, cu.EventSynchronize),
    "event_query": lambda s: wait_for_event(s, lambda done: poll("cuEventQuery", done)),
    "stream_query": lambda s: poll("cuStreamQuery", s),
    "other_stream": wait_through_stream,
    "other_thread": lambda s: in_thread(lambda: cu.StreamSynchronize(s)),
    "callback": wait_for_callback,
    "value": wait_for_value,
    "free": lambda s: cu.MemFree(alloc()),
    "synchronous_copy": lambda s: cu.MemcpyDtoH(bytearray(4), alloc(), 4),
    "default_stream": wait_through_default_stream,
    "graph": wait_in_graph,
}


def use_every_wait():
    for wait in WAITS.values():
        s, source, target, data = stream(blocking=True), pinned(), pinned(), alloc()
        cu.MemcpyHtoDAsync(data, source, 4 * KIB, s)
        cu.MemcpyDtoHAsync(target, data, 4 * KIB, s)
        wait(s)
        fill(source)
        peek(target)
        cu.CtxSynchronize()


def change_sources_legally():
    s, host, data = stream(), pinned(), alloc()
    cu.MemsetD8Async(data, 7, 4 * KIB, s)
    # A host function fills the source before the upload runs.
    go = threading.Event()
    cu.LaunchHostFunc(s, host_function(lambda: (go.wait(), fill(host, 2))), None)
    cu.MemcpyHtoDAsync(alloc(), host, 4 * KIB, s)
    go.set()
    cu.StreamSynchronize(s)
    # The device writes it afterwards.
    cu.MemcpyHtoDAsync(alloc(), host, 4 * KIB, s)
    cu.MemcpyDtoHAsync(host, data, 4 * KIB, s)
    cu.StreamSynchronize(s)
    # The upload is held back until the host has filled it.
    gate = pinned()
    fill(gate, 0)
    cu.StreamWaitValue32(s, gate, 1, 0)
    cu.MemcpyHtoDAsync(data, host, 4 * KIB, s)
    fill(host, 3)
    ctypes.c_int.from_address(gate).value = 1
    cu.StreamSynchronize(s)
    # A kernel says that the upload is done.
    cu.MemcpyHtoDAsync(data, host, 4 * KIB, s)
    launch("add", gate, on=s)
    peek(gate)
    fill(host, 4)
    cu.StreamSynchronize(s)
    # Other bytes of the block, a read of the source, and a source that is only captured.
    cu.MemcpyHtoDAsync(data, host + 64, 64, s)
    peek(host + 64)
    fill(host, 5, 64)
    fill(host + 128, 5, 64)
    cu.StreamSynchronize(s)
    cu.StreamBeginCapture(s, 0)
    cu.MemcpyHtoDAsync(data, host, 64, s)
    graph = end_capture(s)
    fill(host, 6)
    cu.GraphLaunch(graph, s)
    cu.StreamSynchronize(s)


def release_sources():
    s, data = stream(), alloc()
    for size in (KIB, 4 * MIB):
        host = pinned(size)
        cu.MemcpyHtoDAsync(data, host, KIB, s)
        cu.MemFreeHost(host)
        fill(pinned(size), 9, KIB)
    pages = mmap.mmap(-1, MIB)
    address = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    cu.MemHostRegister(address, MIB, 0)
    cu.MemcpyHtoDAsync(data, address, 4 * KIB, s)
    pages.close()
    cu.StreamSynchronize(s)
    cu.MemcpyHtoDAsync(data, pinned(4 * MIB), KIB, s)
    cu.DevicePrimaryCtxReset(0)


LEGAL = {"waits": use_every_wait, "changes": change_sources_legally, "releases": release_sources}


@scenario(cases=LEGAL)
def legal(case):
    LEGAL[case]()


@scenario(cases=LEGAL, options=["--watch-host"])
def legal_when_watched(case):
    LEGAL[case]()


SOURCES = {
    "small": lambda: (pinned(8), 8),
    "large": lambda: (pinned(MIB), MIB),
    "registered": lambda: (registered(), 4 * KIB),
}


@scenario(cases=SOURCES, says=["run with --watch-host", "made too late by cuStreamSynchronize"])
def refilled_source(case):
    s, (host, size) = stream(), SOURCES[case]()
    cu.MemcpyHtoDAsync(alloc(size), host, size, s)  # expect: error host-race
    fill(host + size - 1, 9, 1)
    cu.StreamSynchronize(s)
    cu.StreamDestroy(s)


@scenario()
def refilled_after_the_wrong_wait():
    first, second, host = stream(blocking=True), stream(blocking=True), pinned()
    early = event()
    cu.EventRecord(early, first)
    cu.MemcpyHtoDAsync(alloc(), host, 4 * KIB, first)  # expect: error host-race
    cu.EventSynchronize(early)
    cu.StreamSynchronize(second)
    cu.StreamSynchronize(PER_THREAD)
    fill(host)
    cu.MemFreeHost(host)


@scenario()
def refilled_source_of_a_2d_copy():
    s, host = stream(), pinned()
    copy = words(0, 0, HOST, host, 0, 0, 64, 0, 0, DEVICE, 0, alloc(), 0, 128, 64, 8)
    cu.Memcpy2DAsync(copy, s)  # expect: error host-race
    fill(host + 7 * 64, 9, 1)
    cu.StreamSynchronize(s)


@scenario()
def more_uploads_than_are_followed():
    s, host, data = stream(), pinned(), alloc()
    for step in range(600):
        cu.MemcpyHtoDAsync(data, host, 8, s)  # expect: error host-race x600
        ctypes.c_int.from_address(host).value = step + 1
    cu.StreamSynchronize(s)


@scenario(cases=SOURCES, options=["--watch-host"], says=["the host reads", "read it by"])
def early_read(case):
    s, (host, size) = stream(), SOURCES[case]()
    cu.MemcpyDtoHAsync(host, alloc(size), size, s)  # expect: error host-race
    peek(host + size - 4)
    cu.StreamSynchronize(s)


@scenario(options=["--watch-host"], says=["the host writes"])
def same_values_written_by_another_thread():
    s, host = stream(), pinned()
    fill(host)
    cu.MemcpyHtoDAsync(alloc(), host, 4 * KIB, s)  # expect: error host-race
    in_thread(lambda: fill(host))
    cu.StreamSynchronize(s)


@scenario(options=["--watch-host"])
def page_is_protected_again_after_a_neighbour():
    s, host = stream(), pinned()
    cu.MemcpyDtoHAsync(host + 64, alloc(), 8, s)  # expect: error host-race
    peek(host)
    launch("ignore", 0, on=s)
    peek(host + 64)
    cu.StreamSynchronize(s)


@scenario(options=["--watch-host"])
def system_call_sends_an_unfinished_download():
    s, host = stream(), pinned()
    kept.extend(os.pipe())
    cu.MemcpyDtoHAsync(host, alloc(), 64, s)  # expect: error host-race
    assert os.write(kept[-1], (ctypes.c_char * 64).from_address(host)) == 64
    cu.StreamSynchronize(s)


@scenario(options=["--watch-host"], says=["kernel `write` writes"])
def early_read_of_a_kernels_result():
    s, inputs, result = stream(), pinned(8 * KIB), pinned(8 * KIB)
    launch("read", inputs, on=stream())
    launch("write", result, on=s)  # expect: error host-race
    peek(inputs)
    peek(result)
    cu.CtxSynchronize()


@scenario(options=["--watch-host"])
def polled_flag_orders_two_streams():
    first, second, data, flag = stream(), stream(), alloc(), pinned()
    launch("write", data, on=first)
    launch("add", flag, on=first)
    peek(flag)
    launch("read", data, on=second)
    cu.CtxSynchronize()


@scenario()
def a_flag_that_a_memset_sets():
    s, source, flag = stream(), pinned(), pinned()
    fill(flag, 0)
    cu.MemcpyHtoDAsync(alloc(), source, 4 * KIB, s)
    cu.MemsetD32Async(flag, 1, 1, s)
    while peek(flag) != 1:
        pass
    fill(source, 2)
    cu.StreamSynchronize(s)


@scenario(options=["--watch-host"])
def a_flag_that_a_memset_sets_when_watched():
    a_flag_that_a_memset_sets()


@scenario()
def what_happens_elsewhere_hides_nothing():
    s, source, target = stream(), pinned(), alloc()
    cu.CtxDestroy(cu.CtxCreate(OUT, 0, 0))
    other, started = stream(), threading.Event()
    cu.LaunchHostFunc(other, host_function(started.set), None)
    started.wait()
    time.sleep(0.2)  # for the function to return
    cu.MemcpyHtoDAsync(target, source, 4 * KIB, s)  # expect: error host-race
    fill(source, 2)
    cu.StreamSynchronize(s)


@scenario()
def a_source_that_the_program_protects():
    s, source = stream(), pinned(MIB)
    cu.MemcpyHtoDAsync(alloc(MIB), source, MIB, s)
    time.sleep(0.2)  # for the copy to run
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(source & -4096), 4096, 0) == 0
    cu.StreamSynchronize(s)
