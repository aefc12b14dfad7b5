"""Scenarios for host-pointer."""

from driver import KIB, OUT, alloc, attempt, cu, launch, pageable, pinned, registered, words
from scenario import scenario


@scenario(says=["pageable host memory", "the device then faulted"])
def whole_parameter():
    launch("read", pageable())  # expect: error host-pointer
    attempt.CtxSynchronize()


@scenario(says=["a struct"])
def inside_a_struct():
    launch("write_member", words(pageable(), 0))  # expect: error host-pointer


@scenario(says=["a struct"])
def inside_a_struct_and_outside_the_heap():
    large = pageable(64 * KIB * KIB)
    launch("write_member", words(alloc(), large))
    launch("write_member", words(large, 0))  # expect: error host-pointer


@scenario()
def maybe_used():
    launch("write_if", alloc(), pageable())  # expect: warning host-pointer


@scenario()
def pointer_by_its_signature():
    launch("_Z6opaquePf", pageable())  # expect: warning host-pointer


@scenario()
def ignored_or_unknown():
    launch("ignore", pageable())
    launch("write_member", words(alloc(), pageable()))
    launch("opaque_member", words(pageable(), 0))
    launch("_Z6opaquem", pageable())
    cu.CtxSynchronize()


@scenario()
def host_memory_that_the_device_reaches():
    for address in (pinned(), registered(), cu.MemAllocManaged(OUT, 64, 1)):
        launch("write", address + 8)
    launch("write", cu.MemHostGetDevicePointer(OUT, registered(), 0))
    cu.CtxSynchronize()


@scenario()
def just_outside_registered_memory():
    address = registered()
    launch("read_last", address + 4 * KIB)
    launch("write_at", address - 8, 8)
