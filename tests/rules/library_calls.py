"""Races and leaks through the calls of libraries, on stand-ins whose kernel touches nothing."""

import struct

from driver import OUT, address_of, alloc, as_library, cu, end_capture, order, stream, use_device
from libraries import (
    C2C,
    C2R,
    LOWER,
    NCCL_FLOAT,
    ONE,
    PLAIN,
    R2C,
    TRANSPOSED,
    UPPER,
    ZERO,
    blas,
    blas_on,
    communicator,
    dnn_execute,
    dnn_plan,
    dnn_tensor,
    fft,
    gemm,
    lt_matmul,
    nccl,
    plan_on,
    solver,
)
from scenario import scenario


def convolution(on, p, x=(), role_of_w=703):
    """Followed by an activation, with a virtual tensor between the two."""
    between = dnn_tensor(3, {907: (1,)})
    plan = dnn_plan(
        {704: [dnn_tensor(1, x)], role_of_w: [dnn_tensor(2)], 705: [between]}, {751: [between], 753: [dnn_tensor(4)]}
    )
    dnn_execute(on, plan, {1: p, 2: p + 1024, 4: p + 2048})


def advanced_transform(on, p):
    """Two batches of two rows of two numbers, of which the output takes every other one."""
    lengths, embedding = address_of(struct.pack("2i", 2, 2)), address_of(struct.pack("2i", 2, 4))
    plan = fft.PlanMany(OUT, 2, lengths, embedding, 1, 8, embedding, 2, 16, C2C, 2)
    fft.SetStream(plan, on)
    fft.ExecC2C(plan, p, p + 2048, 1)


def with_callback(on, p):
    plan = plan_on(on)
    fft.XtSetCallback(plan, 0, 0, 0)
    fft.ExecC2C(plan, p, p + 2048, 1)


def dot_on_device(on, p):
    handle = blas_on(on)
    blas.SetPointerMode_v2(handle, 1)
    blas.Sdot_v2(handle, 4, p, 1, p, 1, p + 2048)


def factorize(on, p):
    handle = solver.Create(OUT)
    solver.SetStream(handle, on)
    solver.Sgetrf(handle, 4, 4, p, 4, 0, p + 1024, p + 2048)


def grouped(on, p):
    nccl.GroupStart()
    nccl.GroupStart()
    nccl.Send(p, 4, NCCL_FLOAT, 0, communicator(), on)
    nccl.GroupEnd()
    nccl.Recv(p + 2048, 4, NCCL_FLOAT, 0, communicator(), on)
    nccl.GroupEnd()


def batch(on, p):
    """Its outputs lie side by side in each column, as the heads of attention do."""
    blas.SgemmStridedBatched(blas_on(on), PLAIN, PLAIN, 2, 2, 2, ONE, p, 2, 0, p, 2, 0, ZERO, p + 2048, 16, 4, 3)


# For each call on a block: the offsets of some floats that it only reads, that it writes, and that it leaves alone.
CALLS = {
    "product": (
        lambda on, p: gemm(blas_on(on), p, p + 1024, p + 2048, 2, 3, 4, 8),
        [100, 1100],
        [2116],
        [8, 1104, 2120],
    ),
    "transposed": (
        lambda on, p: gemm(blas_on(on), p, p + 1024, p + 2048, 2, 3, 4, 8, transa=TRANSPOSED),
        [44],
        [],
        [64],
    ),
    "alpha of zero": (lambda on, p: gemm(blas_on(on), p, p + 1024, p + 2048, alpha=ZERO), [], [2048], [0, 1024]),
    "no columns": (lambda on, p: gemm(blas_on(on), p, p + 1024, p + 2048, n=0), [], [], [1024, 2048]),
    "wide integers": (
        lambda on, p: blas.Sgemm_v2_64(blas_on(on), 0, 0, 1, 1, 2, ONE, p, 1 << 32, p + 1024, 2, ZERO, p + 2048, 1),
        [0, 1028],
        [2048],
        [4],
    ),
    "half precision": (
        lambda on, p: blas.GemmEx(blas_on(on), 0, 0, 4, 4, 4, ONE, p, 2, 4, p, 2, 4, ZERO, p + 2048, 0, 4, 68, 0),
        [28],
        [2108],
        [32, 2112],
    ),
    "batch": (batch, [12], [2048, 2080, 2148], [16, 2056, 2096, 2152]),
    "negative step": (lambda on, p: blas.Scopy_v2(blas_on(on), 3, p, -2, p + 2048, 1), [0, 16], [2056], [4, 20, 2060]),
    "lower half": (
        lambda on, p: blas.Ssyrk_v2(blas_on(on), LOWER, PLAIN, 4, 1, ONE, p, 4, ZERO, p + 2048, 4),
        [],
        [2052],
        [2064],
    ),
    "upper half": (
        lambda on, p: blas.Ssyrk_v2(blas_on(on), UPPER, PLAIN, 4, 1, ONE, p, 4, ZERO, p + 2048, 4),
        [],
        [2064],
        [2052],
    ),
    "result on the device": (dot_on_device, [12], [2048], [2052]),
    "lt": (lambda on, p: lt_matmul(on, p, p, p + 1024, p + 2048), [108], [2156], [16, 1024, 2064]),
    "lt with C": (lambda on, p: lt_matmul(on, p, p, p + 1024, p + 2048, beta=ONE), [1024], [2048], []),
    "lt by rows": (lambda on, p: lt_matmul(on, p, p, 0, p + 2048, layout={1: 1, 2: 2}), [44], [2092], [64, 2112]),
    "lt with a bias": (lambda on, p: lt_matmul(on, p, p, 0, p + 2048, product={7: 4, 8: p + 512}), [512], [], []),
    "lt with an unused bias": (
        lambda on, p: lt_matmul(on, p, p, 0, p + 2048, product={7: 1, 8: p + 512}),
        [],
        [],
        [512],
    ),
    "lt in tiles": (lambda on, p: lt_matmul(on, p, p, 0, p + 2048, layout={1: 2}), [], [], [0, 2048]),
    "graph": (convolution, [108, 1024], [2156], [16, 2064]),
    "ragged graph": (lambda on, p: convolution(on, p, x={913: [1]}), [], [], [0, 2048]),
    "unknown graph": (lambda on, p: convolution(on, p, role_of_w=1950), [], [], [0, 2048]),
    "transform": (lambda on, p: fft.ExecC2C(plan_on(on, batch=2), p, p + 2048, 1), [252], [2300], [256, 2304]),
    "from real": (lambda on, p: fft.ExecR2C(plan_on(on, R2C), p, p + 2048), [60], [2116], [64, 2120]),
    "to real in place": (lambda on, p: fft.ExecC2R(plan_on(on, C2R, batch=2), p, p), [], [140], [144]),
    "advanced layout": (advanced_transform, [12, 108], [2064, 2256], [16, 2056, 2080]),
    "callback": (with_callback, [], [], [0, 2048]),
    "one library inside another": (factorize, [], [60, 1036, 2048], [64, 1040]),
    "all-reduce": (lambda on, p: nccl.AllReduce(p, p + 2048, 4, NCCL_FLOAT, 0, communicator(), on), [12], [2060], [16]),
    "gather": (
        lambda on, p: nccl.AllGather(p, p + 2048, 4, NCCL_FLOAT, communicator(), on),
        [12],
        [2064, 2108],
        [2112],
    ),
    "gather in place": (
        lambda on, p: nccl.AllGather(p + 16, p, 4, NCCL_FLOAT, communicator(), on),
        [16],
        [12, 32],
        [64],
    ),
    "scatter": (
        lambda on, p: nccl.ReduceScatter(p, p + 2048, 4, NCCL_FLOAT, 0, communicator(), on),
        [60],
        [2060],
        [2064],
    ),
    "root": (lambda on, p: nccl.Broadcast(p, p, 4, NCCL_FLOAT, 1, communicator(), on), [0], [], []),
    "not the root": (lambda on, p: nccl.Broadcast(p, p + 2048, 4, NCCL_FLOAT, 0, communicator(), on), [], [2048], [0]),
    "group": (grouped, [12], [2060], [16, 2064]),
}


@scenario()
def work_beside_a_call():
    own, other, elsewhere = stream(), stream(), alloc()
    for call, read, _, untouched in CALLS.values():
        call(own, block := alloc())
        for offset in read:
            cu.MemcpyDtoDAsync(elsewhere, block + offset, 4, other)
        for offset in untouched:
            cu.MemsetD32Async(block + offset, 0, 1, other)
        order(own, other)
        cu.MemsetD8Async(block, 0, 4096, other)


@scenario()
def every_operand_races():
    """The counts are those of the offsets in CALLS that are read, and that are written."""
    own, other, elsewhere = stream(), stream(), alloc()
    for call, read, written, _ in CALLS.values():
        for offset in read + written:
            cu.CtxSynchronize()
            call(own, block := alloc())
            if offset in read:
                cu.MemsetD32Async(block + offset, 0, 1, other)  # expect: error stream-race x26
            else:
                cu.MemcpyDtoDAsync(elsewhere, block + offset, 4, other)  # expect: error stream-race x31


@scenario(
    says=[
        "cublasSgemm on the default stream reads B, which cuMemsetD8Async on stream S1 writes",
        "call cublasSetStream before cublasSgemm, so that it runs on stream S1",
        "cuBLAS handle Blas1",
        "created, and given no stream",
    ]
)
def handle_without_a_stream():
    handle, side, a, b, c = blas.Create_v2(OUT), stream(), alloc(), alloc(), alloc()
    cu.MemsetD8Async(b, 0, 64, side)
    gemm(handle, a, b, c)  # expect: error stream-race
    cu.MemsetD8Async(c, 0, 64, side)


@scenario(
    says=["on stream S2 reads A, which cublasSgemm on stream S1 writes as C", "given stream S1", "given stream S2"]
)
def one_handle_on_two_streams():
    first, second, a, b, c = stream(), stream(), alloc(), alloc(), alloc()
    handle = blas_on(first)
    gemm(handle, a, a, b)
    blas.SetStream_v2(handle, second)
    gemm(handle, b, a, c)  # expect: error stream-race


@scenario(says=["probably reads A"])
def factor_on_the_device():
    own, other, a, c = stream(), stream(), alloc(), alloc()
    handle = blas_on(own)
    blas.SetPointerMode_v2(handle, 1)
    cu.MemsetD8Async(a, 0, 64, other)
    gemm(handle, a, a, c, alpha=c + 1024, beta=c + 1028)  # expect: warning stream-race


@scenario(says=["writes its plan's work area", "give each its own"])
def one_plan_on_two_streams():
    first, second, block = stream(), stream(), alloc()
    plan = plan_on(first)
    fft.ExecC2C(plan, block, block, 1)
    fft.ExecC2C(plan_on(second), block + 1024, block + 1024, 1)
    fft.SetStream(plan, second)
    fft.ExecC2C(plan, block + 2048, block + 2048, 1)  # expect: error stream-race


@scenario(says=["probably writes its workspace"])
def shared_workspace():
    workspace, block = alloc(), alloc()
    for offset in (0, 1024):
        handle = blas_on(stream())
        blas.SetWorkspace_v2(handle, workspace, 4096)
        gemm(handle, block + 2048, block + 2048, block + offset)  # expect: warning stream-race


@scenario()
def setting_the_stream_drops_the_workspace():
    workspace, block = alloc(), alloc()
    for offset in (0, 1024):
        handle = blas.Create_v2(OUT)
        blas.SetWorkspace_v2(handle, workspace, 4096)
        blas.SetStream_v2(handle, stream())
        gemm(handle, workspace, workspace, block + offset)


@scenario(says=["cublasSgemm on stream S2 reads A"])
def captured_call():
    captured, replaying, other, a, c = stream(), stream(), stream(), alloc(), alloc()
    handle = blas_on(captured)
    gemm(handle, a, a, c)
    cu.CtxSynchronize()
    cu.StreamBeginCapture(captured, 2)
    gemm(handle, a, a, c)
    graph = end_capture(captured)
    cu.MemsetD8Async(a, 0, 64, other)
    cu.GraphLaunch(graph, replaying)  # expect: error stream-race


@scenario()
def group_on_two_streams():
    streams, blocks = [stream(), stream()], [alloc(), alloc()]
    for on, block in zip(streams, blocks, strict=True):
        cu.MemsetD8Async(block, 0, 64, on)
    nccl.GroupStart()
    for on, block in zip(streams, blocks, strict=True):
        nccl.AllReduce(block, block, 4, NCCL_FLOAT, 0, communicator(), on)
    nccl.GroupEnd()


@scenario(devices=2)
def group_on_the_default_streams_of_two_devices():
    blocks = []
    for device in (1, 0):
        use_device(device)
        blocks.append(alloc())
        cu.MemsetD8Async(blocks[-1], 0, 64, 0)
    nccl.GroupStart()
    for block in blocks:
        nccl.AllReduce(block, block, 4, NCCL_FLOAT, 0, communicator(), 0)
    nccl.GroupEnd()


@scenario(leaks="all", says=["1 cuFFT plan (9 KiB) is never released", "cufftDestroy"])
def leaked_plan():
    fft.Destroy(fft.Plan1d(OUT, 16, C2C, 1))
    fft.Plan1d(OUT, 16, C2C, 1)  # expect: error leak
    solver.Destroy(solver.Create(OUT))


@scenario(leaks="all", notes=["leak"])
def plans_that_a_framework_caches():
    make = as_library("/usr/lib/python3/site-packages/torch/fft.py", "arguments[0](OUT, 16, 0x29, 1)")
    for _ in range(5):
        make(fft.Plan1d)
