"""Scenarios for the order that copies, launch attributes, green contexts and flags give without being asked."""

import struct

from driver import (
    KIB,
    OUT,
    PAGE,
    PER_THREAD,
    access,
    alloc,
    array,
    as_library,
    copy_3d,
    copy_many,
    cu,
    event,
    green_context,
    kernel,
    launch,
    launch_together,
    launch_with_events,
    mapped,
    order,
    pageable,
    pinned,
    pool,
    stream,
    sync_memory_operations,
    use_device,
    words,
)
from scenario import scenario

COPIES_BETWEEN_DEVICES = {
    "peer": lambda to, source, contexts: cu.MemcpyPeer(to, contexts[0], source, contexts[1], 64),
    "peer_3D": lambda to, source, contexts: cu.Memcpy3DPeer(copy_3d(to, source, 64, contexts=contexts)),
    "unified": lambda to, source, contexts: cu.Memcpy(to, source, 64),
    "plain": lambda to, source, contexts: cu.MemcpyDtoD(to, source, 64),
}


@scenario(devices=2)
def imported_memory_may_be_on_the_other_device():
    exportable = cu.MemCreate(OUT, PAGE, struct.pack("4i", 1, 1, 1, 0).ljust(32, b"\0"), 0)
    imported = cu.MemImportFromShareableHandle(OUT, cu.MemExportToShareableHandle(OUT, exportable, 1, 0), 1)
    source = cu.MemAddressReserve(OUT, PAGE, 0, 0, 0)
    cu.MemMap(source, PAGE, 0, imported, 0)
    cu.MemSetAccess(source, PAGE, access(0) + access(1), 2)
    launch("write", source)
    use_device(1)
    target = alloc()
    launch("write", target)
    cu.Memcpy(target, source, 64)


@scenario(devices=2, cases=COPIES_BETWEEN_DEVICES)
def a_synchronous_copy_orders_both_devices(case):
    near, p, a, write = cu.CtxGetCurrent(OUT), alloc(), stream(), kernel("write")
    launch(write, p, on=a)
    far, q = use_device(1), alloc()
    launch("write", q, on=stream())
    COPIES_BETWEEN_DEVICES[case](q, p, (far, near))
    launch("write", q, on=stream())
    launch(write, p, on=a)


@scenario(devices=3)
def a_copy_between_two_devices_does_not_order_a_third():
    p = alloc()
    launch("write", p, on=stream())
    a, read = stream(), kernel("read")
    use_device(1)
    source = alloc()
    use_device(2)
    cu.MemcpyDtoD(alloc(), source, 64)
    launch(read, p, on=a)  # expect: error stream-race


@scenario()
def a_copy_takes_a_place_in_the_legacy_stream_of_the_memorys_context():
    p, q = alloc(), alloc()
    launch("write", p, on=stream(blocking=True))
    launch("write", q, on=stream())
    cu.CtxCreate(OUT, 0, 0)
    cu.MemcpyDtoDAsync(alloc(), p, 64, 0)
    cu.MemcpyDtoH(pageable(), q, 64)  # expect: error stream-race
    cu.MemcpyDtoD(alloc(), p, 64)
    cu.CtxPopCurrent(OUT)
    launch("write", p)


@scenario(says=["can return before its bytes land", "kernel `read` on stream S1"])
def an_upload_from_pageable_memory_may_not_have_landed():
    p, s = alloc(), stream()
    for _ in range(3):
        cu.MemcpyHtoD(p, pageable(), 4 * KIB)  # expect: warning stream-race x3
        launch("read", p, on=s)
        launch("read", p, on=s)
        cu.StreamSynchronize(s)


AFTER_AN_UPLOAD = {
    "legacy": lambda p: launch("read", p),
    "blocking": lambda p: launch("read", p, on=stream(blocking=True)),
    "per_thread": lambda p: launch("read", p, on=PER_THREAD),
    "other_bytes": lambda p: launch("read", p + 64, on=stream()),
    "wait": lambda p: (cu.StreamSynchronize(0), launch("read", p, on=stream())),
    "event": lambda p: (order(0, s := stream()), launch("read", p, on=s)),
    "next_upload": lambda p: (cu.MemcpyHtoA(array(), 0, pageable(), 64), launch("read", p, on=stream())),
    "free": lambda p: cu.MemFree(p),
}


@scenario(cases=AFTER_AN_UPLOAD)
def an_upload_is_no_race(case):
    cu.MemcpyHtoD(p := cu.MemAllocAsync(OUT, 4 * KIB, 0), pageable(), 64)
    AFTER_AN_UPLOAD[case](p)


@scenario(cases=["from_pinned", "to_managed", "flagged"])
def an_upload_that_finishes_in_its_call(case):
    p = cu.MemAllocManaged(OUT, 64, 1) if case == "to_managed" else alloc()
    sync_memory_operations(p, case == "flagged")
    cu.MemcpyHtoD(p, pinned() if case == "from_pinned" else pageable(), 64)
    launch("read", p, on=stream())


@scenario(notes=["stream-race"])
def a_frameworks_small_upload_is_a_note():
    upload = as_library("/site-packages/cupy/_core/core.py", "cu.MemcpyHtoD(*arguments)")
    upload(p := alloc(), pageable(), 64)
    launch("read", p, on=stream())


SYNCING = {
    "block": sync_memory_operations,
    "context": lambda p, enabled=True: cu.CtxSetFlags(0x80 * enabled),
    "primary": lambda p, enabled=True: cu.DevicePrimaryCtxSetFlags(0, 0x80 * enabled),
}


@scenario(cases=SYNCING)
def sync_memops_holds_until_it_is_cleared(case):
    SYNCING[case](p := alloc())
    cu.MemsetD8(p, 0, 64)
    launch("read", p, on=stream())
    cu.CtxSynchronize()
    SYNCING[case](p, False)
    cu.MemsetD8(p, 0, 64)
    launch("read", p, on=stream())  # expect: error stream-race


@scenario(devices=2)
def sync_memops_elsewhere_does_not_help():
    sync_memory_operations(alloc())
    cu.DevicePrimaryCtxSetFlags(1, 0x80)
    cu.CtxCreate(OUT, 0x80, 0)
    cu.CtxPopCurrent(OUT)
    cu.MemsetD8(p := alloc(), 0, 64)
    launch("read", p, on=stream())  # expect: error stream-race


LEGACY_STREAM_WORK = {
    "prefetch": lambda m: cu.MemPrefetchAsync(m, 64, 0, 0),
    "attach": lambda m: cu.StreamAttachMemAsync(0, m, 0, 1),
    "limit": lambda m: cu.CtxSetLimit(0, 2048),
    "download_to_a_host_pool": lambda m: cu.Memcpy(cu.MemAllocFromPoolAsync(OUT, 64, pool(on_host=True), 0), m, 64),
}


@scenario(cases=LEGACY_STREAM_WORK)
def between_blocking_streams(case):
    launch("write", m := cu.MemAllocManaged(OUT, 64, 1), on=stream(blocking=True))
    LEGACY_STREAM_WORK[case](m)
    launch("read", m, on=stream(blocking=True))


@scenario()
def a_download_to_a_host_pool_waits():
    p, host = alloc(), cu.MemAllocFromPoolAsync(OUT, 64, pool(on_host=True), 0)
    cu.Memcpy(host, p, 64)
    launch("write", p, on=stream())


@scenario()
def advice_takes_no_place_in_a_stream():
    launch("write", m := cu.MemAllocManaged(OUT, 64, 1), on=stream(blocking=True))
    cu.MemAdvise(m, 64, 1, 1)
    launch("read", m, on=stream(blocking=True))  # expect: error stream-race


@scenario()
def a_launch_completion_event_covers_only_earlier_work():
    p, q, a, b, c, started, ended = alloc(), alloc(), stream(), stream(), stream(), event(2), event(2)
    launch("write", p, on=a)
    launch_with_events("write", q, on=a, started=started, programmatic=ended)
    cu.StreamWaitEvent(b, started, 0)
    cu.StreamWaitEvent(c, ended, 0)
    launch("read", q, on=c)
    launch("read", p, on=b)
    launch("read", q, on=b)  # expect: error stream-race


@scenario(devices=2)
def a_launch_on_two_devices_joins_their_streams():
    host, a, first = pinned(), stream(), kernel("write")
    use_device(1)
    launch("write", host, on=(b := stream()))
    launch_together((first, a, host), (kernel("write"), b, host))
    launch("write", host, on=b)


@scenario(devices=2)
def a_launch_on_two_devices_without_its_waits():
    before, after, a, first = pinned(), pinned(), stream(), kernel("write")
    use_device(1)
    launch("write", before, on=(b := stream()))
    launch_together((first, a, before), (kernel("write"), b, alloc()), flags=1)  # expect: error stream-race
    launch_together((first, a, after), (kernel("write"), b, alloc()), flags=2)
    launch("write", after, on=b)  # expect: error stream-race


@scenario()
def a_source_that_is_read_during_the_call():
    host, s = pinned(), stream()
    copy_many([(alloc(), host, 64)], s, during_call=True)
    cu.MemcpyDtoHAsync(host, alloc(), 64, stream())
    cu.CtxSynchronize()
    copy_many([(alloc(), host, 64)], s)
    cu.MemcpyDtoHAsync(host, alloc(), 64, stream())  # expect: error stream-race


@scenario(says=["copies 0 and 2 of the batch", "reads memory that another writes", "writes memory that another"])
def copies_of_one_batch():
    p, q, r, s = alloc(), alloc(), alloc(), stream()
    copy_many([(q, p, 64), (q + 64, p, 64), (r, p + 32, 64), (q, p, 64), (r + 64, r + 64, 64)], s)
    copy_many([(q, p, 64), (r + 64, p, 64), (r, q + 63, 64)], s)  # expect: error stream-race
    copy_many([(q, p, 64), (q, r, 64)], s)  # expect: error stream-race


@scenario()
def tiles_of_one_batch():
    p, q, s = alloc(), alloc(), stream()

    def tile(x):
        return words(1, p + x, 128, 0, 0, 1, q + x, 128, 0, 0, 64, 8, 1, 1)

    cu.Memcpy3DBatchAsync(2, tile(0) + tile(64), 0, s)
    cu.Memcpy3DBatchAsync(2, tile(0) + tile(63), 0, s)  # expect: error stream-race


@scenario(says=["free after write"])
def cu_mem_free_async_does_not_wait_for_plain_memory():
    p, q, a, b = alloc(), alloc(), stream(), stream()
    launch("write", q, on=a)
    order(a, b)
    launch("write", p, on=a)
    cu.MemFreeAsync(q, b)
    cu.MemFreeAsync(p, b)  # expect: error stream-race


@scenario(says=["cuMemUnmap does not wait"])
def unmapping_memory_that_is_in_use():
    idle, busy = mapped(), mapped(pages=2)
    launch("write", idle, on=(s := stream()))
    cu.StreamSynchronize(s)
    cu.MemUnmap(idle, PAGE)
    launch("write", busy + PAGE, on=s)
    cu.MemUnmap(busy, 2 * PAGE)  # expect: warning stream-race


@scenario()
def an_allocation_of_no_bytes():
    assert cu.MemAllocAsync(OUT, 0, stream()) == 0
    cu.MemsetD8Async(alloc(), 0, 4 * KIB, stream())


def through_an_event_of(green, waiting):
    cu.GreenCtxRecordEvent(green, done := event())
    cu.StreamWaitEvent(waiting, done, 0)


GREEN_WAITS = {
    "event": through_an_event_of,
    "synchronize": lambda green, waiting: cu.CtxSynchronize_v2(cu.CtxFromGreenCtx(OUT, green)),
}


@scenario(cases=GREEN_WAITS)
def a_green_context_waits_only_for_its_own_work(case):
    green, own, sibling, primary, s = green_context(), alloc(), alloc(), alloc(), stream()
    launch("write", own, on=cu.GreenCtxStreamCreate(OUT, green, 1, 0))
    launch("write", sibling, on=cu.GreenCtxStreamCreate(OUT, green_context(), 1, 0))
    launch("write", primary, on=stream())
    GREEN_WAITS[case](green, s)
    launch("read", own, on=s)
    launch("read", sibling, on=s)  # expect: error stream-race
    launch("read", primary, on=s)  # expect: error stream-race


@scenario()
def a_primary_context_includes_its_green_ones():
    green, p = green_context(), alloc()
    launch("write", p, on=(s := cu.GreenCtxStreamCreate(OUT, green, 1, 0)))
    cu.CtxSynchronize()
    launch("write", p, on=(a := stream()))
    cu.EventRecord(done := event(), a)
    cu.CtxWaitEvent(cu.CtxGetCurrent(OUT), done)
    launch("write", p, on=s)
    cu.StreamDestroy(s)
    cu.GreenCtxDestroy(green)
    cu.CtxSynchronize()
    launch("write", p, on=a)


@scenario()
def a_green_context_has_its_own_default_stream():
    launch("write", p := alloc())
    cu.CtxPushCurrent(cu.CtxFromGreenCtx(OUT, green_context()))
    launch("write", q := alloc())
    cu.CtxSynchronize()
    launch("read", q, on=stream())
    launch("read", p)  # expect: error stream-race


@scenario()
def batches_of_prefetches_take_a_place_in_their_stream():
    launch("write", m := cu.MemAllocManaged(OUT, 64, 1))
    cu.MemPrefetchBatchAsync([m], [64], 1, struct.pack("2i", 1, 0), [0], 1, 0, s := stream(blocking=True))
    cu.MemDiscardBatchAsync([m], [64], 1, 0, s)
    cu.StreamSynchronize(s)
    launch("write", m, on=stream())
