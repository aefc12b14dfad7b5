"""Scenarios for stream-race."""

import ctypes
import os
import threading

from driver import (
    KIB,
    LEGACY,
    OUT,
    PAGE,
    PER_THREAD,
    PTX,
    add_kernel,
    alloc,
    attempt,
    copy_2d,
    copy_3d,
    copy_batch,
    cu,
    end_capture,
    event,
    host_function,
    in_thread,
    instantiate,
    kernel,
    launch,
    mapped,
    order,
    pageable,
    pinned,
    registered,
    stream,
    use_device,
    words,
)
from scenario import scenario

ACCESSES = {
    "kernel_read": lambda p, s: launch("read", p, on=s),  # expect: error stream-race
    "kernel_write": lambda p, s: launch("write", p, on=s),  # expect: error stream-race
    "atomic": lambda p, s: launch("add", p, on=s),  # expect: error stream-race
    "struct": lambda p, s: launch("write_member", words(p, 0), on=s),  # expect: error stream-race
    "memset": lambda p, s: cu.MemsetD32Async(p, 0, 1, s),  # expect: error stream-race
    "upload": lambda p, s: cu.MemcpyHtoDAsync(p, pageable(), 4, s),  # expect: error stream-race
    "download": lambda p, s: cu.MemcpyDtoHAsync(pinned(), p, 4, s),  # expect: error stream-race
    "3D": lambda p, s: cu.Memcpy3DAsync(copy_3d(alloc(), p, 16), s),  # expect: error stream-race
    "batch": lambda p, s: copy_batch(alloc(), p, 16, s),  # expect: error stream-race
    "maybe_written": lambda p, s: launch("write_if", alloc(), p, on=s),  # expect: warning stream-race
}


@scenario(cases=ACCESSES, says=["with no order between them", "cuStreamWaitEvent", "allocated"])
def after_a_write(case):
    p = alloc()
    launch("write", p, on=stream())
    ACCESSES[case](p, stream())


@scenario(says=["write after read", "last ordered"])
def write_after_read():
    p, a, b = alloc(), stream(), stream()
    launch("write", p, on=a)
    order(a, b)
    launch("read", p, on=a)
    launch("write", p, on=b)  # expect: error stream-race


@scenario()
def one_missing_wait_is_one_finding():
    p, a, b = alloc(), stream(), stream()
    launch("write", p, on=a)
    launch("read", p, on=b)  # expect: error stream-race
    cu.MemcpyDtoHAsync(pinned(), p, 4, b)


@scenario(cases=["read", "add", "ignore", "opaque"])
def no_conflict(case):
    p = alloc()
    for _ in range(2):
        launch(case, p, on=stream())


@scenario()
def a_kernel_without_known_accesses():
    p = alloc()
    launch("opaque", p + 64, on=stream())
    cu.MemcpyDtoHAsync(pinned(), p, 4 * KIB, stream())
    cu.CtxSynchronize()
    launch("opaque", p + 64, on=stream())
    cu.MemsetD8Async(p, 0, 4 * KIB, stream())  # expect: warning stream-race


@scenario(cases=["addresses", "offsets"])
def chunks_of_one_buffer_on_four_streams(case):
    p, host = alloc(), pinned()
    for at in range(0, 4 * KIB, KIB):
        s = stream()
        cu.MemcpyHtoDAsync(p + at, host + at, KIB, s)
        launch("write_at", *((p + at, 0) if case == "addresses" else (p, at)), on=s)
        cu.MemcpyDtoHAsync(host + at, p + at, KIB, s)


@scenario()
def chunks_that_overlap_by_one_byte():
    p = alloc()
    cu.MemsetD8Async(p, 0, KIB + 1, stream())
    cu.MemsetD8Async(p + KIB, 0, KIB, stream())  # expect: error stream-race


@scenario()
def pitched_rows():
    p = alloc()
    cu.MemsetD2D8Async(p, 256, 0, 64, 16, stream())
    cu.Memcpy2DAsync(copy_2d(p, alloc(), 64, 16, 256, x=64), stream())
    cu.MemsetD8Async(p + 256 + 128, 0, 128, stream())
    launch("write", p + 512 + 128, on=stream())
    cu.MemsetD2D8Async(p + 1024 + 255, 256, 0, 2, 4, stream())  # expect: error stream-race


@scenario()
def pinned_memory():
    host = pinned()
    cu.MemcpyDtoHAsync(host, alloc(), 64, stream())
    cu.MemcpyHtoDAsync(alloc(), host, 64, stream())  # expect: error stream-race


@scenario()
def a_flag_for_a_running_kernel():
    flag = alloc(4)
    launch("poll", flag, on=stream())
    cu.MemcpyDtoHAsync(pinned(), flag, 4, s := stream())
    cu.MemsetD32Async(flag, 1, 1, s)


def recorded(s):
    done = event()
    cu.EventRecord(done, s)
    return done


def spin(query, handle):
    while query(handle) != 0:
        pass


def elapsed(a):
    start, end = recorded(a), recorded(stream())
    spin(lambda _: attempt.EventElapsedTime(OUT, start, end), None)


def through_a_destroyed_stream(a, b):
    order(a, middle := stream())
    order(middle, b)
    cu.StreamDestroy(middle)


def through_a_host_function(a, b):
    started = threading.Event()
    cu.LaunchHostFunc(a, host_function(started.set), None)
    started.wait()


def through_a_value(a, b):
    cu.StreamWriteValue32(a, flag := pinned(), 1, 0)
    cu.StreamWaitValue32(b, flag, 1, 0)


def through_a_value_that_the_host_polls(a, b):
    cu.StreamWriteValue32(a, flag := pinned(), 7, 0)
    while ctypes.c_uint32.from_address(flag).value != 7:
        pass


def through_the_context(a, b):
    cu.CtxRecordEvent(context := cu.CtxGetCurrent(OUT), done := event())
    cu.CtxWaitEvent(context, done)


def through_graph_event_nodes(a, b):
    done = event()
    for add, s in ((cu.GraphAddEventRecordNode, a), (cu.GraphAddEventWaitNode, b)):
        add(OUT, graph := cu.GraphCreate(OUT, 0), None, 0, done)
        cu.GraphLaunch(instantiate(graph), s)


def through_launches_of_one_graph(a, b):
    add_kernel(graph := cu.GraphCreate(OUT, 0), "ignore", 0)
    cu.GraphLaunch(executable := instantiate(graph), a)
    cu.GraphLaunch(executable, b)


def through_a_destroyed_event_that_a_node_keeps(a, b):
    done, graph = recorded(a), cu.GraphCreate(OUT, 0)
    cu.GraphAddEventWaitNode(OUT, graph, None, 0, done)
    executable = instantiate(graph)
    cu.EventDestroy(done)
    attempt.GraphLaunch(executable, b)


def through_an_event_with_the_handle_of_a_nodes(a, b):
    old, graph = event(), cu.GraphCreate(OUT, 0)
    cu.GraphAddEventRecordNode(OUT, graph, None, 0, old)
    executable = instantiate(graph)
    cu.EventDestroy(old)
    assert recorded(a) == old
    cu.GraphLaunch(executable, stream())
    cu.StreamWaitEvent(b, old, 0)


def through_a_batch_of_value_operations(a, b):
    flag = pinned()
    cu.StreamBatchMemOp(b, 1, words(1, flag, 1, 0, 0, 0), 0)
    cu.StreamBatchMemOp(a, 1, words(2, flag, 1, 0, 0, 0), 0)


def through_an_external_event_of_a_capture(a, b):
    done = event()
    cu.StreamBeginCapture(a, 0)
    cu.EventRecordWithFlags(done, a, 1)
    cu.GraphLaunch(end_capture(a), a)
    cu.StreamWaitEvent(b, done, 0)


EDGES = {
    "kept_event": through_a_destroyed_event_that_a_node_keeps,
    "reused_event": through_an_event_with_the_handle_of_a_nodes,
    "value_batch": through_a_batch_of_value_operations,
    "external_event": through_an_external_event_of_a_capture,
    "event": order,
    "stream_wait": lambda a, b: cu.StreamSynchronize(a),
    "context_wait": lambda a, b: cu.CtxSynchronize(),
    "event_wait": lambda a, b: cu.EventSynchronize(recorded(a)),
    "stream_query": lambda a, b: spin(attempt.StreamQuery, a),
    "event_query": lambda a, b: spin(attempt.EventQuery, recorded(a)),
    "elapsed_time": lambda a, b: elapsed(a),
    "wait_on_another_thread": lambda a, b: in_thread(lambda: cu.StreamSynchronize(a)),
    "destroyed_stream": through_a_destroyed_stream,
    "host_function": through_a_host_function,
    "value_wait": through_a_value,
    "polled_value": through_a_value_that_the_host_polls,
    "context_event": through_the_context,
    "graph_event_nodes": through_graph_event_nodes,
    "one_graph": through_launches_of_one_graph,
    "copy_to_pageable": lambda a, b: cu.MemcpyDtoHAsync(pageable(), alloc(), 64, a),
    "copy_between_hosts": lambda a, b: cu.MemcpyAsync(pinned(), pinned(), 64, a),
    "free": lambda a, b: cu.MemFree(alloc()),
    "free_host": lambda a, b: cu.MemFreeHost(pinned()),
    "unregister": lambda a, b: cu.MemHostUnregister(registered()),
    "unmap": lambda a, b: cu.MemUnmap(mapped(), PAGE),
    "unload": lambda a, b: cu.ModuleUnload(cu.ModuleLoadData(OUT, PTX)),
}


@scenario(cases=EDGES)
def ordered(case):
    p, a, b = alloc(), stream(), stream()
    launch("write", p, on=a)
    EDGES[case](a, b)
    launch("read", p, on=b)


def wait_before_the_record(a, b):
    cu.StreamWaitEvent(b, done := event(), 0)
    cu.EventRecord(done, a)


def recorded_again_elsewhere(a, b):
    cu.EventRecord(done := recorded(a), stream())
    cu.StreamWaitEvent(b, done, 0)


LOOKALIKES = {
    "reversed": lambda a, b: order(b, a),
    "early_wait": wait_before_the_record,
    "recorded_again": recorded_again_elsewhere,
    "wait_for_the_consumer": lambda a, b: cu.StreamSynchronize(b),
    "default_stream_wait": lambda a, b: cu.StreamSynchronize(0),
    "upload": lambda a, b: cu.MemcpyHtoD(alloc(), pageable(), 64),
    "download": lambda a, b: cu.MemcpyDtoH(pageable(), alloc(), 64),
    "async_upload": lambda a, b: cu.MemcpyHtoDAsync(alloc(), pageable(), 64, a),
    "download_to_pinned": lambda a, b: cu.MemcpyDtoHAsync(pinned(), alloc(), 64, a),
    "pool_free": lambda a, b: cu.MemFree(cu.MemAllocAsync(OUT, 64, b)),
    "event_destroy": lambda a, b: cu.EventDestroy(recorded(a)),
    "stream_destroy": lambda a, b: cu.StreamDestroy(a),
}


@scenario(cases=LOOKALIKES)
def not_ordered(case):
    p, a, b = alloc(), stream(), stream()
    launch("write", p, on=a)
    LOOKALIKES[case](a, b)
    launch("read", p, on=b)  # expect: error stream-race


# With a blocking producer, and a consumer that does not block.
DEFAULT_STREAM_WAITS = {
    "upload": lambda: cu.MemcpyHtoD(alloc(), pageable(), 64),
    "upload_from_pinned": lambda: cu.MemcpyHtoD(alloc(), pinned(), 64),
    "download": lambda: cu.MemcpyDtoH(pageable(), alloc(), 64),
    "wait": lambda: cu.StreamSynchronize(0),
}


@scenario(cases=DEFAULT_STREAM_WAITS)
def the_host_waits_for_blocking_streams(case):
    launch("write", p := alloc(), on=stream(blocking=True))
    cu.MemcpyDtoD(alloc(), alloc(), 64)
    DEFAULT_STREAM_WAITS[case]()
    launch("read", p, on=stream())


@scenario()
def device_copies_and_memsets_do_not_wait():
    launch("write", p := alloc(), on=stream(blocking=True))
    cu.MemcpyDtoD(alloc(), alloc(), 64)
    cu.MemsetD8(alloc(), 0, 64)
    launch("read", p, on=stream())  # expect: error stream-race


@scenario()
def the_legacy_stream_orders_blocking_ones():
    p, a, b = alloc(), stream(blocking=True), stream(blocking=True)
    for s in (a, 0, PER_THREAD, LEGACY, b):
        launch("write", p, on=s)
    launch("write", p, on=a)  # expect: error stream-race


@scenario(says=["the default stream of thread T"])
def per_thread_streams():
    p, context, write = alloc(), cu.CtxGetCurrent(OUT), kernel("write")
    launch(write, p, on=PER_THREAD)
    in_thread(lambda: (cu.CtxSetCurrent(context), cu.MemsetD8Async_ptsz(p, 0, 4, 0)))  # expect: error stream-race


@scenario(devices=2)
def across_devices():
    p, q, a = alloc(), alloc(), stream()
    launch("write", p, on=a)
    done = recorded(a)
    launch("write", q, on=a)
    use_device(1)
    cu.CtxSynchronize()
    cu.StreamWaitEvent(0, done, 0)
    cu.MemcpyDtoDAsync(alloc(), p, 4, 0)
    cu.MemcpyDtoDAsync(alloc(), q, 4, 0)  # expect: error stream-race


@scenario()
def a_wait_submitted_before_its_signal():
    p, flag, a, b = alloc(), pinned(), stream(), stream()
    cu.StreamWaitValue32(b, flag, 1, 0)
    launch("read", p, on=b)
    launch("write", p, on=a)
    cu.StreamWriteValue32(a, flag, 1, 0)
    cu.StreamSynchronize(b)
    launch("write", p, on=b)
    launch("read", p, on=a)  # expect: error stream-race


@scenario(says=["free after read"])
def stream_ordered_frees():
    a, b = stream(), stream()
    p, q, r = (cu.MemAllocAsync(OUT, 64, b) for _ in range(3))
    order(b, a)
    for address in (p, q, r):
        launch("read", address, on=a)
    cu.MemFreeAsync(p, b)  # expect: error stream-race
    cu.MemFree(q)  # expect: error stream-race
    order(a, b)
    cu.MemFreeAsync(r, b)
    launch("write", cu.MemAllocAsync(OUT, 64, b), on=b)


@scenario(says=["write after allocation"])
def used_before_its_allocation():
    launch("write", cu.MemAllocAsync(OUT, 64, stream()), on=stream())  # expect: warning stream-race


@scenario()
def a_plain_free_waits():
    launch("write", p := alloc(), on=stream())
    cu.MemFree(p)
    launch("write", alloc(), on=stream())


@scenario(says=["another branch of the graph"])
def graph_edges():
    graph, p = cu.GraphCreate(OUT, 0), alloc()
    read, write = add_kernel(graph, "read", p), add_kernel(graph, "write", p)
    cu.GraphAddDependencies(graph, [write], [read], 1)
    cu.GraphLaunch(instantiate(graph), 0)
    cu.GraphRemoveDependencies(graph, [write], [read], 1)
    cu.GraphLaunch(instantiate(graph), 0)  # expect: error stream-race


@scenario()
def a_child_graph_is_one_node():
    parent, child, p, q = cu.GraphCreate(OUT, 0), cu.GraphCreate(OUT, 0), alloc(), alloc()
    add_kernel(child, "write", p)
    add_kernel(child, "write", q)
    node = cu.GraphAddChildGraphNode(OUT, parent, [add_kernel(parent, "copy", p, q)], 1, child)
    add_kernel(parent, "copy", p, q, after=[node])
    cu.GraphLaunch(instantiate(parent), s := stream())
    launch("write", p, on=s)
    cu.GraphLaunch(instantiate(child), stream())  # expect: error stream-race


@scenario()
def captured_work_runs_at_its_launch():
    p, a, b = alloc(), stream(), stream()
    cu.StreamBeginCapture(a, 0)
    launch("write", p, on=a)
    graph = end_capture(a)
    launch("read", p, on=b)
    cu.GraphLaunch(graph, b)
    launch("read", p, on=a)  # expect: error stream-race


@scenario()
def one_base_and_the_same_offset():
    p = alloc()
    launch("write_at", p, 64, on=stream())
    launch("write_at", p, 128, on=stream())
    launch("write_at", p, 64, on=stream())  # expect: error stream-race


@scenario()
def a_pending_host_function_orders_nothing():
    p, a, may_go_on = alloc(), stream(), threading.Event()
    cu.LaunchHostFunc(a, host_function(may_go_on.wait), None)
    launch("write", p, on=a)
    cu.LaunchHostFunc(a, host_function(lambda: None), None)
    launch("read", p, on=stream())  # expect: error stream-race
    may_go_on.set()
    cu.CtxSynchronize()


@scenario()
def captured_into_a_graph_built_by_hand():
    graph, s, p = cu.GraphCreate(OUT, 0), stream(), alloc()
    first = add_kernel(graph, "write", p)
    cu.StreamBeginCaptureToGraph(s, graph, [first], None, 1, 0)
    launch("read", p, on=s)
    cu.StreamEndCapture(s, OUT)
    cu.GraphLaunch(instantiate(graph), s)
    add_kernel(graph, "write", p, after=[first])
    cu.GraphLaunch(instantiate(graph), s)  # expect: error stream-race


@scenario(leaks="all")
def threads_that_reuse_each_others_handles_and_addresses():
    context, write = cu.CtxGetCurrent(OUT), kernel("write")

    def work():
        cu.CtxSetCurrent(context)
        for _ in range(200):
            p = cu.MemAllocAsync(OUT, 64, s := stream())
            launch(write, p, on=s)
            order(s, PER_THREAD)
            cu.MemsetD8Async(p, 0, 64, PER_THREAD)
            cu.MemFreeAsync(p, PER_THREAD)
            cu.StreamDestroy(s)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@scenario()
def slices_race_only_where_they_overlap():
    p = alloc()
    launch("write_each", p, 1, grid=4, on=stream())
    launch("write_each", p + 512, 1, grid=4, on=stream())
    launch("write_each", p + 1024, 2, grid=4, on=stream())
    launch("write_each", p + 1028, 2, grid=4, on=stream())
    cu.CtxSynchronize()
    launch("write_each", p, 1, grid=4, on=stream())
    launch("write_each", p + 508, 1, grid=4, on=stream())  # expect: error stream-race


@scenario()
def variables_of_modules_that_are_loaded_from_a_file():
    path = os.path.join(os.path.dirname(__file__), "cuda/bindings/kernels.ptx").encode()
    one, other = cu.ModuleLoad(OUT, path), cu.ModuleLoad(OUT, path)
    cu.MemsetD8Async(cu.ModuleGetGlobal(OUT, OUT, one, b"saved")[0], 0, 8, stream())
    launch(kernel("write_variable", other), 0, on=stream())
    launch(kernel("write_variable", one), 0, on=stream())  # expect: error stream-race
