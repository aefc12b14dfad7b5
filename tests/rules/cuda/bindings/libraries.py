"""Bindings of the stand-ins in tests/libraries, for scenarios."""

import ctypes
import os
import struct

from driver import OUT, address_of, to_c, words

ONE, ZERO = address_of(struct.pack("f", 1)), address_of(struct.pack("f", 0))
PLAIN, TRANSPOSED = 0, 1
LOWER, UPPER = 0, 1
C2C, R2C, C2R = 0x29, 0x2A, 0x2C
NCCL_FLOAT = 7


class Library:
    """`blas.Create_v2(OUT)` calls cublasCreate_v2 and returns the handle."""

    def __init__(self, prefix, file):
        self.prefix, self.file = prefix, file

    def __getattr__(self, name):
        library = ctypes.CDLL(os.path.join(os.environ["SCENARIO_LIBRARIES"], self.file))

        def call(*arguments):
            output = ctypes.c_uint64()
            passed = (ctypes.byref(output) if each is OUT else to_c(each) for each in arguments)
            assert getattr(library, self.prefix + name)(*passed) == 0
            return output.value

        return call


blas = Library("cublas", "libcublas.so.13")
blas_lt = Library("cublasLt", "libcublasLt.so.13")
dnn = Library("cudnn", "libcudnn.so.9")
fft = Library("cufft", "libcufft.so.12")
solver = Library("cusolverDn", "libcusolver.so.12")
nccl = Library("nccl", "libnccl.so.2")


def blas_on(stream):
    handle = blas.Create_v2(OUT)
    blas.SetStream_v2(handle, stream)
    return handle


def gemm(handle, a, b, c, m=4, n=4, k=4, leading=4, alpha=ONE, beta=ZERO, transa=PLAIN):
    blas.Sgemm_v2(handle, transa, PLAIN, m, n, k, alpha, a, leading, b, leading, beta, c, leading)


def lt_descriptor(attributes):
    return address_of(words(*(attributes.get(number, 0) for number in range(64))))


def lt_matmul(on, a, b, c, d, beta=ZERO, layout=(), product=(), work_area=0):
    """Unless `layout` says otherwise, each matrix is 4 by 4 floats, in columns that are 32 bytes apart."""
    each = lt_descriptor({2: 4, 3: 4, 4: 8, 5: 1, **dict(layout)})
    blas_lt.Matmul(
        0, lt_descriptor(dict(product)), ONE, a, each, b, each, beta, c, each, d, each, 0, work_area, 256, on
    )


def dnn_descriptor(attributes):
    """A list is of descriptors, and a tuple of numbers."""
    descriptor = address_of(b"")
    for name, values in attributes.items():
        dnn.BackendSetAttribute(descriptor, name, 15 if isinstance(values, list) else 3, len(values), list(values))
    return descriptor


def dnn_tensor(number, more=()):
    """Four rows of four floats, 32 bytes apart."""
    return dnn_descriptor({901: (0,), 902: (1, 4, 4), 903: (32, 8, 1), 906: (number,), **dict(more)})


def dnn_plan(*operations):
    """Takes the engine from a heuristic, as cuDNN's front end does, and destroys all that the plan is made from."""
    operations = [dnn_descriptor(each) for each in operations]
    graph = dnn_descriptor({801: operations})
    heuristic, proposed = dnn_descriptor({201: [graph]}), dnn_descriptor({})
    dnn.BackendGetAttribute(heuristic, 202, 15, 1, OUT, [proposed])
    plan = dnn_descriptor({401: [proposed]})
    for descriptor in (*operations, graph, heuristic, proposed):
        dnn.BackendDestroyDescriptor(descriptor)
    return plan


def dnn_execute(on, plan, addresses):
    handle = dnn.Create(OUT)
    dnn.SetStream(handle, on)
    dnn.BackendExecute(handle, plan, dnn_descriptor({1000: tuple(addresses), 1001: tuple(addresses.values())}))


def plan_on(stream, kind=C2C, length=16, batch=1):
    plan = fft.Plan1d(OUT, length, kind, batch)
    fft.SetStream(plan, stream)
    return plan


def communicator(rank=1, size=4):
    return address_of(struct.pack("2i", rank, size))
