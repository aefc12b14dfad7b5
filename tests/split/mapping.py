"""Checks of what a driver-API program sees of two devices, one function each.

They hold on two simulated devices as they do on one split GPU, simulated or real.
"""

import ctypes
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "rules/cuda/bindings"))
from driver import MIB, OUT, PAGE, access, alloc, attempt, cu, in_thread, physical, pinned, pool, stream, use_device

INVALID_VALUE, OUT_OF_MEMORY, INVALID_DEVICE, INVALID_CONTEXT = 1, 2, 101, 201
ALREADY_ENABLED, NOT_ENABLED = 704, 705
DEVICE_ORDINAL, USED_MEMORY, WARP_SIZE = 9, 7, 10
READ_WRITE = 3


def filled(function, size, *arguments):
    answer = bytearray(size)
    function(answer, *arguments)
    return bytes(answer)


def location(device):
    return struct.pack("2i", 1, device)


def device_of(address):
    return cu.PointerGetAttribute(OUT, DEVICE_ORDINAL, address)


def is_active(device):
    return cu.DevicePrimaryCtxGetState(device, OUT, OUT)[1] == 1


def identities():
    assert (cu.DeviceGetCount(OUT), cu.DeviceGet(OUT, 1)) == (2, 1)
    assert filled(cu.DeviceGetUuid, 16, 0) != filled(cu.DeviceGetUuid, 16, 1)
    assert [cu.DeviceGetByPCIBusId(OUT, filled(cu.DeviceGetPCIBusId, 32, 32, each)) for each in (0, 1)] == [0, 1]
    assert cu.DeviceGetAttribute(OUT, WARP_SIZE, 1) == 32
    for device in (2, -1):
        assert attempt.DeviceGet(OUT, device) == INVALID_DEVICE
        assert attempt.DeviceGetAttribute(OUT, WARP_SIZE, device) == INVALID_DEVICE
        assert attempt.DevicePrimaryCtxRetain(OUT, device) == INVALID_DEVICE


def a_thread_stays_on_its_device_through_a_reset():
    cu.CtxSetCurrent(cu.DevicePrimaryCtxRetain(OUT, 1))
    cu.DevicePrimaryCtxReset(1)
    again = cu.DevicePrimaryCtxRetain(OUT, 1)
    assert (cu.CtxGetCurrent(OUT), cu.CtxGetDevice(OUT)) == (again, 1)
    cu.MemFree(alloc())


def primary_contexts():
    context = cu.DevicePrimaryCtxRetain(OUT, 1)
    assert (is_active(0), is_active(1), cu.CtxGetCurrent(OUT)) == (False, True, 0)
    assert in_thread(lambda: cu.DevicePrimaryCtxRetain(OUT, 1)) == context
    cu.CtxSetCurrent(context)
    assert cu.CtxGetDevice(OUT) == 1
    assert attempt.CtxDestroy(context) == INVALID_CONTEXT
    cu.DevicePrimaryCtxRelease(1)
    assert is_active(1)
    cu.DevicePrimaryCtxRelease(1)
    assert not is_active(1)
    assert attempt.DevicePrimaryCtxRelease(1) == INVALID_CONTEXT


def flags_and_reset():
    cu.DevicePrimaryCtxSetFlags(1, 4)
    use_device(1)
    assert cu.CtxGetFlags(OUT) & 7 == 4
    cu.DevicePrimaryCtxReset(1)
    assert not is_active(1)
    use_device(1)
    assert device_of(alloc()) == 1


def created_contexts():
    for device in (1, 0):
        context = cu.CtxCreate(OUT, 0, device)
        assert (cu.CtxGetDevice(OUT), device_of(alloc()), is_active(device)) == (device, device, False)
        cu.CtxDestroy(context)


def pointers():
    blocks = []
    for device in (0, 1):
        use_device(device)
        blocks.append([alloc(), alloc() + 100, pinned(), cu.MemAllocAsync(OUT, 64, stream())])
    assert [[device_of(each) for each in own] for own in blocks] == [[0] * 4, [1] * 4]
    answer = ctypes.c_int(-1)
    cu.PointerGetAttributes(1, struct.pack("i", DEVICE_ORDINAL), [ctypes.addressof(answer)], blocks[1][0])
    assert answer.value == 1


def shares_of_memory():
    second = use_device(1)
    before, total = cu.MemGetInfo(OUT, OUT)
    assert total == cu.DeviceTotalMem(OUT, 1)
    assert attempt.MemAlloc(OUT, total + MIB) == OUT_OF_MEMORY
    block = alloc(64 * MIB)
    assert cu.MemGetInfo(OUT, OUT)[0] == before - 64 * MIB
    cu.MemFree(block)
    use_device(0)
    alloc(64 * MIB)
    cu.CtxSetCurrent(second)
    assert cu.MemGetInfo(OUT, OUT)[0] == before


def pools():
    use_device(1)
    defaults, own = [cu.DeviceGetDefaultMemPool(OUT, each) for each in (0, 1)], pool(1)
    cu.MemAllocAsync(OUT, MIB, 0)
    assert [cu.MemPoolGetAttribute(each, USED_MEMORY, OUT) for each in defaults] == [0, MIB]
    assert attempt.MemPoolDestroy(defaults[1]) == INVALID_VALUE
    assert attempt.DeviceSetMemPool(0, own) == INVALID_VALUE
    cu.DeviceSetMemPool(1, own)
    block = cu.MemAllocAsync(OUT, MIB, 0)
    assert (cu.DeviceGetMemPool(OUT, 1), cu.MemPoolGetAttribute(own, USED_MEMORY, OUT)) == (own, MIB)
    for flags in (0, READ_WRITE, 0):
        cu.MemPoolSetAccess(own, access(0, flags), 1)
        assert [cu.MemPoolGetAccess(OUT, own, location(each)) for each in (0, 1)] == [flags, READ_WRITE]
    cu.MemFreeAsync(block, 0)
    cu.MemPoolDestroy(own)
    assert cu.DeviceGetMemPool(OUT, 1) == defaults[1]


def virtual_memory():
    use_device(1)
    handle, base = physical(1), cu.MemAddressReserve(OUT, PAGE, 0, 0, 0)
    assert filled(cu.MemGetAllocationPropertiesFromHandle, 32, handle)[8:16] == location(1)
    cu.MemMap(base, PAGE, 0, handle, 0)
    cu.MemSetAccess(base, PAGE, access(1), 1)
    for flags in (0, READ_WRITE, 0):
        cu.MemSetAccess(base, PAGE, access(0, flags), 1)
        assert [cu.MemGetAccess(OUT, location(each), base) for each in (0, 1)] == [flags, READ_WRITE]
    cu.MemsetD8(base, 1, PAGE)
    assert device_of(base + 5) == 1


def graph_allocations():
    use_device(1)
    granted = ctypes.create_string_buffer(location(0) + struct.pack("i", READ_WRITE), 12)
    fields = struct.pack("4Q", ctypes.addressof(granted), 1, 4096, 0)
    description = bytearray(struct.pack("4i", 1, 0, 1, 1).ljust(88, b"\0") + fields)
    node = cu.GraphAddMemAllocNode(OUT, cu.GraphCreate(OUT, 0), None, 0, description)
    read_back = bytearray(len(description))
    cu.GraphMemAllocNodeGetParams(node, read_back)
    assert description[8:16] == read_back[8:16] == location(1)
    assert description[-8:] == read_back[-8:] != bytes(8)
    address, count = struct.unpack_from("2Q", read_back, 88)
    assert ctypes.string_at(address, 12 * count) == granted.raw


def peers():
    first, source = use_device(0), alloc()
    cu.MemsetD8(source, 7, 16)
    second, target = use_device(1), alloc()
    assert [cu.DeviceCanAccessPeer(OUT, 1, each) for each in (0, 1)] == [1, 0]
    assert attempt.CtxDisablePeerAccess(first) == NOT_ENABLED
    cu.CtxEnablePeerAccess(first, 0)
    assert attempt.CtxEnablePeerAccess(first, 0) == ALREADY_ENABLED
    cu.CtxDisablePeerAccess(first)
    cu.MemcpyPeer(target, second, source, first, 16)
    assert filled(cu.MemcpyDtoH, 16, target, 16) == bytes([7]) * 16


if __name__ == "__main__":
    cu.Init(0)
    globals()[sys.argv[1]]()
    print("checked")
