"""Scenarios for uninitialized-read."""

from driver import OUT, access, alloc, cu, launch, pageable, pinned, pool
from scenario import scenario

WRITERS = {
    "memset": lambda p: cu.MemsetD8(p, 0, 4),
    "upload": lambda p: cu.MemcpyHtoD(p, pageable(4), 4),
    "copy_of_unwritten_bytes": lambda p: cu.MemcpyDtoD(p, alloc(), 4),
    "kernel": lambda p: launch("write", p),
    "kernel_that_may_write": lambda p: launch("write_if", pinned(), p),
    "kernel_that_may_write_anywhere": lambda p: launch("write_through", pinned()),
    "kernel_with_an_offset_from_memory": lambda p: launch("write_at_loaded", alloc(), pinned()),
    "stream_value": lambda p: cu.StreamWriteValue32(0, p, 1, 0),
}


@scenario(cases=WRITERS)
def anything_that_may_write_counts(case):
    p = alloc()
    WRITERS[case](p)
    launch("read", p)


@scenario()
def memory_that_the_host_can_fill():
    launch("read", pinned())
    launch("read", cu.MemAllocManaged(OUT, 4096, 1))
    on_host = pool(on_host=True)
    cu.MemPoolSetAccess(on_host, access(0), 1)
    for each in (on_host, pool(managed=True)):
        launch("read", cu.MemAllocFromPoolAsync(OUT, 4096, each, 0))


@scenario(says=["no byte of"])
def new_memory():
    launch("read", alloc())  # expect: warning uninitialized-read
    launch("add", alloc())  # expect: warning uninitialized-read
    launch("read", cu.MemAllocAsync(OUT, 4096, 0))  # expect: warning uninitialized-read


@scenario(says=["is written in part, but not at byte 2048"])
def beyond_what_was_written():
    p = alloc()
    cu.MemsetD8(p, 0, 1024)
    launch("read", p + 1020)
    launch("read", p + 2048)  # expect: warning uninitialized-read


@scenario()
def memory_that_is_allocated_again():
    p = alloc()
    cu.MemsetD8(p, 0, 4096)
    cu.MemFree(p)
    launch("read", alloc())  # expect: warning uninitialized-read
