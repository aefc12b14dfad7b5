"""Scenarios for out-of-bounds."""

from driver import (
    OUT,
    PAGE,
    alloc,
    attempt,
    copy_2d,
    copy_3d,
    copy_batch,
    copy_batch_3d,
    cu,
    current_module,
    launch,
    mapped,
    memset_node,
    pageable,
    pinned,
    stream,
)
from scenario import scenario


def here():
    return cu.CtxGetCurrent(OUT)


# Each covers `n` bytes from `p`, for an `n` that is a multiple of 16. `q` is large enough.
FORMS = {
    "HtoD": lambda p, q, n: attempt.MemcpyHtoD(p, pageable(n), n),  # expect: error out-of-bounds
    "DtoH": lambda p, q, n: attempt.MemcpyDtoH(pageable(n), p, n),  # expect: error out-of-bounds
    "DtoD": lambda p, q, n: attempt.MemcpyDtoDAsync(q, p, n, 0),  # expect: error out-of-bounds
    "unified": lambda p, q, n: attempt.Memcpy(p, q, n),  # expect: error out-of-bounds
    "peer": lambda p, q, n: attempt.MemcpyPeer(p, here(), q, here(), n),  # expect: error out-of-bounds
    "2D": lambda p, q, n: attempt.Memcpy2D(copy_2d(p, q, n // 4, 4, n // 4)),  # expect: error out-of-bounds
    "3D": lambda p, q, n: attempt.Memcpy3DAsync(copy_3d(q, p, n // 4, 2, 2), 0),  # expect: error out-of-bounds
    "3D_peer": lambda p, q, n: attempt.Memcpy3DPeer(
        copy_3d(p, q, n // 4, 2, 2, (here(), here()))
    ),  # expect: error out-of-bounds
    "batch": lambda p, q, n: copy_batch(p, q, n, stream(), attempt),  # expect: error out-of-bounds
    "3D_batch": lambda p, q, n: copy_batch_3d(p, q, n // 4, 4, stream(), attempt),  # expect: error out-of-bounds
    "memset8": lambda p, q, n: attempt.MemsetD8(p, 0, n),  # expect: error out-of-bounds
    "memset16": lambda p, q, n: attempt.MemsetD16Async(p, 0, n // 2, 0),  # expect: error out-of-bounds
    "memset32": lambda p, q, n: attempt.MemsetD32(p, 0, n // 4),  # expect: error out-of-bounds
    "memset2D": lambda p, q, n: attempt.MemsetD2D32(p, n // 4, 0, n // 16, 4),  # expect: error out-of-bounds
}


@scenario(cases=FORMS, says=["16 bytes past the end of device memory"])
def an_exact_fit_and_one_too_many(case):
    p, q = alloc(1024), alloc()
    assert FORMS[case](p, q, 1024) == 0
    cu.CtxSynchronize()
    assert FORMS[case](p, q, 1040) != 0


@scenario()
def each_kind_of_block():
    attempt.MemcpyDtoH(pinned(100), alloc(), 101)  # expect: error out-of-bounds
    attempt.MemsetD8(cu.MemAllocManaged(OUT, 100, 1), 0, 101)  # expect: error out-of-bounds
    attempt.MemsetD8(cu.MemAllocAsync(OUT, 100, 0), 0, 101)  # expect: error out-of-bounds
    attempt.MemsetD8(cu.ModuleGetGlobal(OUT, OUT, current_module[0], b"saved")[0], 0, 9)  # expect: error out-of-bounds
    attempt.MemsetD8(alloc(100) + 100, 0, 1)  # expect: error out-of-bounds


@scenario()
def pitched_memory():
    p, pitch = cu.MemAllocPitch(OUT, OUT, 100, 4, 4)
    cu.MemsetD2D8(p, pitch, 0, 100, 4)
    cu.MemsetD2D8(p + pitch - 4, pitch, 0, 4, 4)
    attempt.MemsetD2D8(p, pitch, 0, 100, 5)  # expect: error out-of-bounds


@scenario()
def adjoining_mappings():
    base = mapped(2)
    cu.MemsetD8(base + PAGE - 8, 0, 16)
    attempt.MemsetD8(base + 2 * PAGE - 8, 0, 16)  # expect: error out-of-bounds


@scenario()
def nothing_copied_at_the_end():
    cu.MemcpyHtoD(alloc(100) + 100, pageable(), 0)


@scenario(says=["1 byte past the end"])
def in_a_graph_node():
    graph = cu.GraphCreate(OUT, 0)
    attempt.GraphAddMemsetNode(OUT, graph, None, 0, memset_node(alloc(100), 101), here())  # expect: error out-of-bounds


@scenario()
def kernels_that_stay_inside():
    p, q = alloc(4096), alloc(4096)
    launch("write_each", p, 1, grid=32)
    launch("write_each", p + 4092, 2**64 - 1, grid=32)
    launch("read_last", p + 4096)
    # An offset may be the distance to another block.
    launch("write_at", p, (q - p) % 2**64)


@scenario(says=["writes 128 bytes past the end", "thread (31, 0, 0) of block (32, 0, 0) writes byte 4223"])
def a_grid_that_is_too_large():
    launch("write_each", alloc(4096), 1, grid=33)  # expect: error out-of-bounds


@scenario(says=["writes 4 bytes past the end"])
def a_kernel_that_overruns_a_variable():
    cu.ModuleGetGlobal(OUT, OUT, current_module[0], b"saved")
    launch("write_variable", 4)
    launch("write_variable", 8)  # expect: error out-of-bounds


@scenario(says=["writes 4 bytes before the start"])
def a_grid_that_runs_backwards_too_far():
    launch("write_each", alloc(4096) + 120, 2**64 - 1)  # expect: error out-of-bounds
