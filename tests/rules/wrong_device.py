"""Scenarios for wrong-device."""

import ctypes
import struct

from driver import (
    OUT,
    PAGE,
    PTX,
    access,
    add_allocation,
    add_kernel,
    alloc,
    attempt,
    cu,
    end_capture,
    event,
    instantiate,
    kernel,
    launch,
    mapped,
    pinned,
    pool,
    stream,
    use_device,
    words,
)
from scenario import scenario


@scenario(devices=2, says=["runs on device 1 but is given memory of device 0", "the device then faulted"])
def kernel_on_foreign_memory():
    data = alloc()
    use_device(1)
    launch("write", data)  # expect: error wrong-device
    attempt.CtxSynchronize()


@scenario(
    devices=3,
    says=[
        "runs on devices 1 and 2 but is given memory of devices 0 and 1",
        "1 time on device 1 with memory of device 0",
        "3 times on device 2 with memory of device 0",
        "1 time on device 2 with memory of device 1",
        "run the work on the device that owns the data: make its context current with cuCtxSetCurrent",
    ],
    options=["--disable", "repeated-compile"],  # Each change of device loads the kernels again.
)
def each_pair_of_devices_is_counted_once_a_call():
    for device, owner in [(1, 0), (2, 0), (2, 0), (2, 1), (2, 0), (2, 2)]:
        use_device(owner)
        blocks = alloc(), alloc()
        use_device(device)
        launch("copy", *blocks)  # expect: error wrong-device x5


@scenario(devices=2, says=["a struct"])
def inside_a_struct():
    data = alloc()
    use_device(1)
    launch("write_member", words(alloc(), data))
    launch("write_member", words(data, 0))  # expect: error wrong-device


@scenario(devices=2)
def function_and_event():
    function, done = kernel("ignore"), event()
    alloc()
    use_device(1)
    alloc()
    launch(function, 0, api=attempt)  # expect: error wrong-device
    attempt.EventRecord(done, stream())  # expect: error wrong-device


@scenario(devices=2)
def the_stream_decides_where_a_library_kernel_runs():
    library = cu.LibraryLoadData(OUT, PTX, None, None, 0, None, None, 0)
    write, data, home = cu.LibraryGetKernel(OUT, library, b"write"), alloc(), stream()
    use_device(1)
    launch(write, data, on=home)
    cu.StreamSynchronize(home)
    launch(write, data)  # expect: error wrong-device


@scenario(devices=2)
def peer_access_can_be_taken_back():
    first, data = cu.CtxGetCurrent(OUT), alloc()
    use_device(1)
    cu.CtxEnablePeerAccess(first, 0)
    assert attempt.CtxEnablePeerAccess(first, 0) == 704
    launch("write", data)
    cu.CtxSynchronize()
    cu.CtxDisablePeerAccess(first)
    launch("write", data)  # expect: error wrong-device


@scenario(devices=2)
def peer_access_is_one_way():
    first, write = cu.CtxGetCurrent(OUT), kernel("write")
    use_device(1)
    data = alloc()
    cu.CtxEnablePeerAccess(first, 0)
    cu.CtxSetCurrent(first)
    launch(write, data)  # expect: error wrong-device


@scenario(devices=2, says=["cuMemPoolSetAccess"])
def pool_access():
    own = pool()
    granted, denied = cu.MemAllocAsync(OUT, 64, 0), cu.MemAllocFromPoolAsync(OUT, 64, own, 0)
    cu.MemPoolSetAccess(cu.DeviceGetDefaultMemPool(OUT, 0), access(1), 1)
    cu.CtxSynchronize()
    use_device(1)
    launch("write", granted)
    cu.CtxSynchronize()
    launch("write", denied)  # expect: error wrong-device


@scenario(devices=2, says=["cuMemSetAccess"])
def mapping_access():
    granted, denied = mapped(devices=(0, 1)), mapped()
    use_device(1)
    launch("write", granted)
    cu.CtxSynchronize()
    launch("write", denied)  # expect: error wrong-device


@scenario(says=["a mapping that device 0 has no access to"])
def mapping_with_no_access_at_all():
    launch("write", mapped(devices=()))  # expect: error wrong-device


@scenario(devices=2)
def in_a_captured_graph():
    data = alloc()
    use_device(1)
    s = stream()
    cu.StreamBeginCapture(s, 0)
    launch("write", data, on=s)
    cu.GraphLaunch(end_capture(s), s)  # expect: error wrong-device


@scenario(says=["a mapping that device 0 has no access to"])
def imported_memory_needs_access_too():
    exportable = cu.MemCreate(OUT, PAGE, struct.pack("4i", 1, 1, 1, 0).ljust(32, b"\0"), 0)
    imported = cu.MemImportFromShareableHandle(OUT, cu.MemExportToShareableHandle(OUT, exportable, 1, 0), 1)
    cu.MemMap(address := cu.MemAddressReserve(OUT, PAGE, 0, 0, 0), PAGE, 0, imported, 0)
    cu.MemSetAccess(address, PAGE, access(0), 1)
    launch("write", address)
    cu.CtxSynchronize()
    cu.MemSetAccess(address, PAGE, access(0, flags=0), 1)
    launch("write", address)  # expect: error wrong-device


@scenario(devices=2, cases=["captured", "by_hand"], says=["before the capture"])
def graph_memory_has_the_access_that_its_node_was_made_with(case):
    s, own = stream(), pool()
    if case == "captured":
        cu.StreamBeginCapture(s, 2)
        denied = cu.MemAllocFromPoolAsync(OUT, 64, own, s)
        cu.MemPoolSetAccess(own, access(1), 1)
        granted = cu.MemAllocFromPoolAsync(OUT, 64, own, s)
        cu.GraphLaunch(end_capture(s), s)
    else:
        graph = cu.GraphCreate(OUT, 0)
        denied, granted = add_allocation(graph, [0])[1], add_allocation(graph, [1])[1]
        cu.GraphLaunch(instantiate(graph), s)
    cu.StreamSynchronize(s)
    use_device(1)
    launch("write", granted)
    cu.CtxSynchronize()
    launch("write", denied)  # expect: error wrong-device


@scenario(devices=2, says=["memory from a host pool that device 1 has no access to"])
def host_and_managed_pools():
    managed = cu.MemAllocFromPoolAsync(OUT, 64, cu.MemGetDefaultMemPool(OUT, struct.pack("2i", 1, 0), 2), 0)
    own = cu.MemAllocFromPoolAsync(OUT, 64, pool(managed=True), 0)
    host = cu.MemAllocFromPoolAsync(OUT, 64, on_host := pool(on_host=True), 0)
    cu.MemPoolSetAccess(on_host, access(0), 1)
    launch("write", host)
    cu.CtxSynchronize()
    use_device(1)
    launch("copy", managed, own)
    cu.CtxSynchronize()
    launch("write", host)  # expect: error wrong-device


@scenario(devices=2)
def in_a_graph_built_by_hand():
    graph, data = cu.GraphCreate(OUT, 0), alloc()
    first = add_kernel(graph, "write", data)
    use_device(1)
    cu.GraphLaunch(instantiate(graph), 0)
    add_kernel(graph, "write", data, after=[first])
    cu.GraphLaunch(instantiate(graph), 0)  # expect: error wrong-device


@scenario(devices=2)
def a_global_lies_in_its_modules_context():
    first = cu.CtxGetCurrent(OUT)
    second, write = use_device(1), kernel("write")
    module = cu.ModuleLoadData(OUT, PTX + b".visible .global .u32 counter;\n")
    cu.CtxSetCurrent(first)
    counter, _ = cu.ModuleGetGlobal(OUT, OUT, module, b"counter")
    cu.CtxSetCurrent(second)
    launch(write, counter)
    cu.CtxSynchronize()
    use_device(0)
    launch("write", counter)  # expect: error wrong-device


@scenario(devices=2)
def a_peer_that_was_not_seen_being_made():
    # A function that is found with the C library's own dlsym is not recorded.
    dlvsym = ctypes.CDLL("libc.so.6").dlvsym
    dlvsym.restype, dlvsym.argtypes = ctypes.c_void_p, (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)
    look_up = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)
    plain_dlsym = look_up(dlvsym(ctypes.CDLL("libc.so.6")._handle, b"dlsym", b"GLIBC_2.2.5"))
    retain = plain_dlsym(cu.library._handle, b"cuDevicePrimaryCtxRetain")
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(retain)(ctypes.byref(peer := ctypes.c_uint64()), 1)
    cu.CtxEnablePeerAccess(peer.value, 0)
    cu.CtxPushCurrent(peer.value)
    data = alloc()
    cu.CtxPopCurrent(OUT)
    launch("write", data)


@scenario(devices=2)
def legal_across_devices():
    data, host, managed, done = alloc(), pinned(), cu.MemAllocManaged(OUT, 64, 1), event()
    cu.EventRecord(done, 0)
    use_device(1)
    cu.StreamWaitEvent(0, done, 0)
    cu.MemcpyDtoD(alloc(), data, 64)
    launch("copy", host, managed)
    launch("ignore", data)
    cu.EventSynchronize(done)
    cu.CtxSynchronize()
    cu.MemFree(data)
