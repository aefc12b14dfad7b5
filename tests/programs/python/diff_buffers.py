"""Uploads data into parts of one allocation, as a caching allocator would, and launches on it.
Each argument changes one thing about the run; a first one that is in CASES picks another program."""

import ctypes
import sys
import threading
from ctypes import byref, c_size_t, c_uint64, c_void_p

PTX = b""".version 8.0
.target sm_75
.address_size 64
.visible .entry look(.param .u64 data) { ret; }
.visible .entry other(.param .u64 data) { ret; }
"""
STORE_PTX = b""".version 8.0
.target sm_75
.address_size 64
.visible .entry store(.param .u64 unused, .param .u64 data, .param .u64 value) {
  .reg .b64 %address, %value;
  ld.param.u64 %address, [data];
  ld.param.u64 %value, [value];
  st.global.u64 [%address], %value;
  ret;
}
"""
SIZE = 3_000_005
RANGE_START = 11  # CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
cuda, context, module = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_void_p()
changes = sys.argv[1:]


def call(name, *arguments):
    result = getattr(cuda, name)(*arguments)
    assert result == 0, f"{name} returned {result}"


def allocate(size, name="cuMemAlloc_v2", *flags):
    address = c_uint64()
    call(name, byref(address), c_size_t(size), *flags)
    return address.value


def upload(address, data):
    call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))


def launch(address, name=b"look", stream=None):
    function, pointer = c_void_p(), c_uint64(address)
    call("cuModuleGetFunction", byref(function), module, name)
    call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, stream, (c_void_p * 1)(ctypes.addressof(pointer)), None)


def work(number, address):
    call("cuCtxSetCurrent", context)
    upload(address, bytes([number + 1]) * 512)
    launch(address)


def in_threads(arena):
    order = (1, 0) if "reorder" in changes else (0, 1)
    for number in order:
        thread = threading.Thread(target=work, args=(number, arena + 512 * number))
        thread.start()
        thread.join()


def in_graph(work):
    stream, graph, executable = c_void_p(), c_void_p(), c_void_p()
    call("cuStreamCreate", byref(stream), 1)
    call("cuStreamBeginCapture_v2", stream, 0)
    work(stream)
    call("cuStreamEndCapture", stream, byref(graph))
    call("cuGraphInstantiateWithFlags", byref(executable), graph, c_uint64(0))
    call("cuGraphLaunch", executable, stream)


def behind_a_gate(address):
    """The launch cannot end before the host's next step."""
    stream, gate = c_void_p(), allocate(4, "cuMemHostAlloc", 2)
    ctypes.memset(gate, 0, 4)
    call("cuStreamCreate", byref(stream), 1)
    call("cuStreamWaitValue32_v2", stream, c_uint64(gate), 1, 0)
    launch(address, stream=stream)
    ctypes.memset(gate, 1, 1)
    call("cuStreamSynchronize", stream)


def addresses(size):
    """Differs with `move`, as addresses do from run to run."""
    return bytes(c_uint64(allocate(8192) + 4096 * ("move" in changes))) * (size // 8)


def write_among_leftovers():
    """A graph stands for a kernel that writes every other row of a block that once held a table."""
    block = allocate(32768)
    upload(block, addresses(32768))

    def write_rows(stream):
        launch(block, stream=stream)
        call("cuMemsetD2D8Async", c_uint64(block), c_size_t(128), 1, c_size_t(64), c_size_t(256), stream)

    in_graph(write_rows)
    call("cuCtxSynchronize")
    if "read" in changes:
        call("cuMemcpyDtoH_v2", ctypes.create_string_buffer(32768), c_uint64(block), c_size_t(32768))


def give_pinned_table():
    table = allocate(512, "cuMemHostAlloc", 2)
    ctypes.memmove(table, addresses(512), 512)
    launch(table)


def give_late_addresses():
    table = allocate(1024)
    upload(table, bytes(512) + addresses(512))
    launch(table)
    launch(allocate(512), b"other")


def launch_large_graph():
    """It has more pages than the recorder hashes in one round."""
    count, size = 2100, 65536
    block = allocate(count * size)
    call("cuMemsetD8_v2", c_uint64(block), 0, c_size_t(count * size))

    def write_last_byte(stream):
        for number in range(count):
            launch(block + number * size, stream=stream)
        value = 1 + ("last_byte" in changes)
        call("cuMemsetD8Async", c_uint64(block + count * size - 1), value, c_size_t(1), stream)

    in_graph(write_last_byte)


def pass_a_stale_pointer():
    """The kernel ignores its first argument, which points to an idle block, or with `aliased` to the output."""
    block, library, function = allocate(2048), c_void_p(), c_void_p()
    call("cuMemsetD8_v2", c_uint64(block), 0, c_size_t(2048))
    call("cuModuleLoadData", byref(library), STORE_PTX)
    call("cuModuleGetFunction", byref(function), library, b"store")
    values = (c_uint64 * 3)(block + 1024 * ("aliased" not in changes), block, 1 + ("other_value" in changes))
    arguments = (c_void_p * 3)(*(ctypes.addressof(values) + 8 * index for index in range(3)))
    call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)


def point_at_the_recorders_memory():
    """Launches on pinned memory that this program did not allocate, as a stale word in a struct can."""
    block = allocate(512)
    upload(block, bytes(512))
    launch(block)
    if "extra" in changes:
        upload(allocate(4096), b"\x09" * 4096)
    own = allocate(512, "cuMemHostAlloc", 0)
    start = c_uint64()
    for address in range(own - (8 << 20), own + (8 << 20), 1 << 19):
        is_pinned = cuda.cuMemHostGetFlags(byref(ctypes.c_uint()), c_void_p(address)) == 0
        if is_pinned and address != own:
            call("cuPointerGetAttribute", byref(start), RANGE_START, c_uint64(address))
    assert start.value
    launch(start.value, b"other")


CASES = {
    "stranger": lambda: launch(allocate(512), b"other"),
    "idle": lambda: allocate(512),
    "leftovers": write_among_leftovers,
    "pinned_table": give_pinned_table,
    "late_addresses": give_late_addresses,
    "large_graph": launch_large_graph,
    "recorders_memory": point_at_the_recorders_memory,
    "stale_pointer": pass_a_stale_pointer,
}

call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", byref(module), PTX)
if changes and changes[0] in CASES:
    CASES[changes[0]]()
    sys.exit()

arena = allocate(8 << 20) + (4096 if "move" in changes else 0)
call("cuMemsetD8_v2", c_uint64(arena), 0, c_size_t(6 << 20))
first, second, table = arena + 2048, arena + (4 << 20), arena + (5 << 20)
if "extra" in changes:
    upload(arena, b"\x09" * 512)
    launch(arena)
    launch(arena, b"other")
in_threads(arena)

data = bytearray((bytes(range(251)) * (SIZE // 251 + 1))[:SIZE])
data[-1] += "last_byte" in changes
data[5000] += "early_byte" in changes
upload(table, bytes(c_uint64(first)) + bytes(c_uint64(second)))
upload(first + 3, bytes(data))  # the input
launch(first + 3)  # its first use
call("cuMemcpyDtoD_v2", c_uint64(second), c_uint64(first), c_size_t(8192))
launch(second)
in_graph(lambda stream: launch(second, stream=stream))

managed = allocate(4096, "cuMemAllocManaged", 1)
ctypes.memset(managed, 2 if "managed" in changes else 1, 4096)
launch(managed)
if "larger" in changes:
    allocate(1 << 20)
if "gate" in changes:
    behind_a_gate(second)
    launch(second)
