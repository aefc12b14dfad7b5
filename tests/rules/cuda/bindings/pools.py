"""Stand-ins for PyTorch's allocator, CuPy's pool and a pool with NVTX markers. A scenario chooses each address."""

import ctypes
import os
import sys
import threading
from collections import OrderedDict
from types import SimpleNamespace

from driver import MIB, as_library, to_c, words

FOLDER = os.path.dirname(os.environ["SCENARIO_STAND_IN"])
CUDA = 1

# Launches a kernel as one of PyTorch's own operations.
torch_operation = as_library("/site-packages/torch/lib/libtorch_cuda.so", "launch(*arguments[1:], on=arguments[0])")


def load_module(path, entry, contents):
    """Calls an extension module's entry point the way an import does."""
    library = ctypes.PyDLL(f"{FOLDER}/{path}")
    library.new_function.restype = ctypes.py_object
    module = contents(library)
    library.set_contents(ctypes.py_object(module))
    getattr(library, entry)()
    return module


def torch_contents(library):
    tensor = SimpleNamespace(data_ptr=library.new_function(0))
    return SimpleNamespace(TensorBase=tensor, StorageBase=object, _to_dlpack=library.new_function(1))


class Torch:
    def __init__(self):
        self.library = ctypes.CDLL(f"{FOLDER}/torch/lib/libc10_cuda.so")
        self.module = load_module("torch/_C.so", "PyInit__C", torch_contents)
        self.data_ptr = self.module.TensorBase.data_ptr
        self.sizes = {}

    def block(self, size=2 * MIB):
        address = ctypes.c_uint64()
        self.library.new_block(ctypes.byref(address), to_c(size))
        return address.value

    def empty(self, address, size=512, device_type=CUDA):
        self.sizes[address] = size
        self.library.report(to_c(address), to_c(size), device_type)
        return address

    def free(self, address):
        self.library.report(to_c(address), to_c(-self.sizes.pop(address)), CUDA)
        return address

    def refuse(self, size):
        self.library.refuse(to_c(size))

    def to_dlpack(self):
        self.module._to_dlpack(object())

    def profiled_bytes(self):
        return ctypes.c_long.in_dll(self.library, "profiled_bytes").value


class OutOfMemoryError(MemoryError):
    pass


class CuPy:
    """Keeps its hooks for each thread as cupy.cuda.memory_hook does."""

    def __init__(self, version="14.2.0"):
        sys.modules["cupy._version"] = SimpleNamespace(__version__=version)
        sys.modules["cupy.cuda.memory_hook"] = load_module(
            "cupy/cuda/memory_hook.so", "PyInit_memory_hook", lambda _: self
        )
        self.local = threading.local()
        self.block = as_library("/site-packages/cupy/cuda/memory.so", "alloc(2 * MIB)")

    def get_memory_hooks(self):
        try:
            return self.local.tls
        except AttributeError:
            self.local.tls = OrderedDict()
            return self.local.tls

    def empty(self, address, size=512):
        for hook in self.get_memory_hooks().values():
            hook.malloc_preprocess(device_id=0, size=size, mem_size=size)
            hook.malloc_postprocess(device_id=0, size=size, mem_size=size, mem_ptr=address, pmem_id=1)
        return address

    def free(self, address):
        for hook in self.get_memory_hooks().values():
            hook.free_preprocess(device_id=0, mem_size=512, mem_ptr=address, pmem_id=1)
            hook.free_postprocess(device_id=0, mem_size=512, mem_ptr=address, pmem_id=1)
        return address

    def refuse(self, size, error=OutOfMemoryError):
        try:
            raise error
        except error:
            self.empty(0, size)


class MarkedPool:
    def __init__(self, start, size=2 * MIB):
        self.library = ctypes.CDLL(f"{FOLDER}/site-packages/markers.so")
        self.library.open_heap.restype = ctypes.c_uint64
        self.heap = to_c(self.library.open_heap(to_c(start), to_c(size)))

    def empty(self, address, size=512):
        self.mark(words(size, address), 1)
        return address

    def mark(self, ranges, count):
        self.library.mark_ranges(self.heap, to_c(ranges), to_c(count))

    def free(self, address):
        self.library.unmark(to_c(address))
        return address

    def resize(self, address, size):
        self.library.resize(to_c(address), to_c(size))

    def reset(self):
        self.library.reset_heap(self.heap)

    def close(self):
        self.library.close_heap(self.heap)


def framework(name):
    """A pool of that kind, and a block for it to hand out."""
    if name == "markers":
        block = as_library("/site-packages/pool.py", "alloc(2 * MIB)")()
        return MarkedPool(block), block
    pool = Torch() if name == "torch" else CuPy()
    return pool, pool.block()
