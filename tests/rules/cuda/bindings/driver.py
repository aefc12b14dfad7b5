"""A small ctypes binding of the driver API, for scenarios.

Its folder has the name of NVIDIA's own bindings, so that cuvet attributes each call to the line that called in here.
"""

import ctypes
import os
import struct

OUT = object()  # an output argument; the call returns its value
LEGACY, PER_THREAD = 1, 2
HOST, DEVICE, ARRAY = 1, 2, 3
KIB, MIB = 1 << 10, 1 << 20
PAGE = 2 * MIB
NO_V2 = {"CtxSynchronize", "CtxGetDevice", "GraphAddNode", "GraphAddDependencies", "GraphRemoveDependencies"}
NO_V2 |= {"MemPrefetchAsync", "StreamUpdateCaptureDependencies"}

with open(os.path.join(os.path.dirname(__file__), "kernels.ptx"), "rb") as file:
    PTX = file.read()


def to_c(value):
    if isinstance(value, int):
        return ctypes.c_uint64(value)
    if isinstance(value, list):
        return (ctypes.c_uint64 * len(value))(*value)
    if isinstance(value, bytearray):
        return (ctypes.c_char * len(value)).from_buffer(value)
    return value


class Calls:
    """`cu.MemAlloc(OUT, 16)` calls cuMemAlloc_v2 and returns the address."""

    def __init__(self, library, must_succeed=True):
        self.library = ctypes.CDLL(library)
        self.must_succeed = must_succeed

    def __getattr__(self, name):
        newer = None if name in NO_V2 else getattr(self.library, f"cu{name}_v2", None)
        function = newer or getattr(self.library, f"cu{name}")

        def call(*arguments):
            outputs = [ctypes.c_uint64() for argument in arguments if argument is OUT]
            unused = iter(outputs)
            result = function(*(ctypes.byref(next(unused)) if each is OUT else to_c(each) for each in arguments))
            if not self.must_succeed:
                return result
            assert result == 0, f"cu{name} returned {result}"
            return outputs[0].value if len(outputs) == 1 else [output.value for output in outputs]

        setattr(self, name, call)
        return call


cu = Calls("libcuda.so.1")
attempt = Calls("libcuda.so.1", must_succeed=False)  # returns the result code
kept = []
current_module = [0]


def pageable(size=4 * KIB):
    """Ordinary host memory, aligned to a page."""
    kept.append(ctypes.create_string_buffer(size + 8 * KIB))
    return (ctypes.addressof(kept[-1]) + 4 * KIB) & -4096


def address_of(data):
    buffer = ctypes.create_string_buffer(data)
    kept.append(buffer)
    return ctypes.addressof(buffer)


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def use_device(device):
    """Makes its primary context current and loads the kernels there."""
    context = cu.DevicePrimaryCtxRetain(OUT, device)
    cu.CtxSetCurrent(context)
    current_module[0] = cu.ModuleLoadData(OUT, PTX)
    return context


def kernel(name, module=None):
    return cu.ModuleGetFunction(OUT, module or current_module[0], name.encode())


def parameters(arguments):
    return [address_of(each if isinstance(each, bytes) else words(each)) for each in arguments]


def launch(function, *arguments, on=0, api=cu, grid=1):
    function = kernel(function) if isinstance(function, str) else function
    return api.LaunchKernel(function, grid, 1, 1, 32, 1, 1, 0, on, parameters(arguments), None)


def launch_with_events(name, *arguments, on, started=None, programmatic=None):
    given = [(12, started), (7, programmatic)]
    attributes = [words(number, handle).ljust(72, b"\0") for number, handle in given if handle]
    config = struct.pack("7I4x3Q", 1, 1, 1, 32, 1, 1, 0, on, address_of(b"".join(attributes)), len(attributes))
    cu.LaunchKernelEx(config, kernel(name), parameters(arguments), None)


def launch_together(*launches, flags=0):
    """Each launch is a function, a stream and the arguments."""
    entries = [
        struct.pack("Q7I4x2Q", function, 1, 1, 1, 32, 1, 1, 0, on, address_of(words(*parameters(arguments))))
        for function, on, *arguments in launches
    ]
    cu.LaunchCooperativeKernelMultiDevice(b"".join(entries), len(entries), flags)


def alloc(size=4 * KIB):
    return cu.MemAlloc(OUT, size)


def pinned(size=4 * KIB):
    return cu.MemAllocHost(OUT, size)


def registered(size=4 * KIB):
    address = pageable(size)
    cu.MemHostRegister(address, size, 0)
    return address


def stream(blocking=False):
    return cu.StreamCreate(OUT, 0 if blocking else 1)


def event(flags=0):
    return cu.EventCreate(OUT, flags)


def order(first, then):
    """Makes one stream wait for another."""
    done = event()
    cu.EventRecord(done, first)
    cu.StreamWaitEvent(then, done, 0)
    cu.EventDestroy(done)


def host_function(body):
    kept.append(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: body()))
    return kept[-1]


def array():
    return cu.ArrayCreate(OUT, struct.pack("QQII", 64, 0, 1, 1))


def mipmapped_array():
    return cu.MipmappedArrayCreate(OUT, struct.pack("QQQIII4x", 64, 64, 0, 1, 1, 0), 2)


def surface_array():
    return cu.Array3DCreate(OUT, struct.pack("QQQIII4x", 64, 64, 0, 1, 1, 2))


def resource(source):
    return words(0, source).ljust(144, b"\0")


def texture(source, api=cu):
    return api.TexObjectCreate(OUT, resource(source), bytes(104), None)


def pool(device=0, on_host=False, managed=False):
    return cu.MemPoolCreate(
        OUT, struct.pack("4i", 2 if managed else 1, 0, 2 if on_host else 1, device).ljust(88, b"\0")
    )


def access(device, flags=3):
    return struct.pack("3i", 1, device, flags)


def physical(device=0):
    return cu.MemCreate(OUT, PAGE, struct.pack("4i", 1, 0, 1, device).ljust(32, b"\0"), 0)


def mapped(pages=1, devices=(0,)):
    """A reservation with one mapping for each page, of memory on device 0."""
    base = cu.MemAddressReserve(OUT, pages * PAGE, 0, 0, 0)
    for page in range(pages):
        handle = physical()
        cu.MemMap(base + page * PAGE, PAGE, 0, handle, 0)
        cu.MemRelease(handle)
    for device in devices:
        cu.MemSetAccess(base, pages * PAGE, access(device), 1)
    return base


def green_context():
    whole = bytearray(1024)
    cu.DeviceGetDevResource(0, whole, 1)
    return cu.GreenCtxCreate(OUT, cu.DevResourceGenerateDesc(OUT, whole, 1), 0, 1)


def copy_2d(to, source, width, rows, pitch, x=0):
    return words(0, 0, DEVICE, 0, source, 0, pitch, x, 0, DEVICE, 0, to, 0, pitch, width, rows)


def copy_3d(to, source, width, rows=1, layers=1, contexts=(0, 0)):
    def side(address, context):
        return words(0, 0, 0, 0, DEVICE, 0, address, 0, context, width, rows)

    return side(source, contexts[1]) + side(to, contexts[0]) + words(width, rows, layers)


def copy_batch(to, source, size, on, api=cu):
    return api.MemcpyBatchAsync([to], [source], [size], 1, words(1, 0, 0), [0], 1, on)


def copy_many(copies, on, during_call=False):
    """Each copy is a target, a source and a size."""
    targets, sources, sizes = map(list, zip(*copies, strict=True))
    cu.MemcpyBatchAsync(targets, sources, sizes, len(sizes), words(2 if during_call else 1, 0, 0), [0], 1, on)


def sync_memory_operations(address, enabled=True):
    cu.PointerSetAttribute(words(enabled), 6, address)


def copy_batch_3d(to, source, width, rows, on, api=cu):
    operation = words(1, source, 0, 0, 0, 1, to, 0, 0, 0, width, rows, 1, 1)
    return api.Memcpy3DBatchAsync(1, operation, 0, on)


def kernel_node(name, *arguments):
    table = address_of(words(*parameters(arguments)))
    return struct.pack("Q7I4x4Q", kernel(name), 1, 1, 1, 32, 1, 1, 0, table, 0, 0, 0)


def memset_node(address, size):
    return struct.pack("QQIIQQ", address, 0, 0, 1, size, 1)


def add_kernel(graph, name, *arguments, after=()):
    return cu.GraphAddKernelNode(OUT, graph, list(after), len(after), kernel_node(name, *arguments))


def add_moved_child(graph, child):
    return cu.GraphAddNode(OUT, graph, None, 0, words(4, 0, child, 1).ljust(256, b"\0"))


def add_conditional(graph, bodies=1, after=()):
    """An `if`, with an `else` if it has two bodies. Returns the node and its bodies."""
    context = cu.CtxGetCurrent(OUT)
    handle = cu.GraphConditionalHandleCreate(OUT, graph, context, 0, 1)
    description = bytearray(words(13, 0, handle, bodies << 32, 0, context).ljust(256, b"\0"))
    node = cu.GraphAddNode(OUT, graph, list(after), len(after), description)
    return node, list((ctypes.c_uint64 * bodies).from_address(struct.unpack_from("Q", description, 32)[0]))


def capture_so_far(on):
    """The graph that the stream is being captured into, and the nodes that its next one will depend on."""
    _, _, graph, nodes, count = cu.StreamGetCaptureInfo(on, OUT, OUT, OUT, OUT, OUT)
    return graph, list((ctypes.c_uint64 * count).from_address(nodes)) if count else []


def nodes_of(graph):
    nodes = (ctypes.c_uint64 * cu.GraphGetNodes(graph, None, OUT))()
    cu.GraphGetNodes(graph, nodes, [len(nodes)])
    return list(nodes)


def add_allocation(graph, devices=()):
    """Returns the node and its address. The memory is on device 0, and the other devices get access to it."""
    grants = address_of(b"".join(map(access, devices)))
    description = bytearray(struct.pack("4i", 1, 0, 1, 0).ljust(88, b"\0") + words(grants, len(devices), 4 * KIB, 0))
    node = cu.GraphAddMemAllocNode(OUT, graph, None, 0, description)
    return node, struct.unpack("Q", description[-8:])[0]


def instantiate(graph, flags=0):
    return cu.GraphInstantiateWithFlags(OUT, graph, flags)


def end_capture(origin):
    """Returns the executable graph."""
    graph = cu.StreamEndCapture(origin, OUT)
    executable = instantiate(graph)
    cu.GraphDestroy(graph)
    return executable


def in_thread(body):
    import threading

    results = []
    thread = threading.Thread(target=lambda: results.append(body()))
    thread.start()
    thread.join()
    return results[0]


def as_library(path, source):
    """Makes a function whose calls come from a file of that name."""
    return eval(compile(f"lambda *arguments: {source}", path, "eval"), globals())


class IpcHandle(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_char * 64),)
