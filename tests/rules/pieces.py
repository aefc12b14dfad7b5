"""Scenarios for the rules on pieces: tensors, arrays and the regions of a pool with NVTX markers."""

from driver import (
    KIB,
    MIB,
    OUT,
    PAGE,
    add_kernel,
    alloc,
    as_library,
    cu,
    end_capture,
    in_thread,
    instantiate,
    launch,
    mapped,
    order,
    pageable,
    stream,
    words,
)
from pools import CuPy, MarkedPool, Torch, framework, torch_operation
from scenario import scenario


@scenario(cases=["torch", "cupy", "markers"], says=["of 512 bytes that was freed"])
def use_of_a_freed_piece(case):
    pool, block = framework(case)
    piece = in_thread(lambda: pool.empty(block + KIB))
    launch("write", piece)
    pool.free(piece)
    launch("write", piece + 8)  # expect: error use-after-free
    cu.MemcpyDtoH(pageable(), piece, 4)  # expect: error use-after-free
    launch("write", pool.empty(piece))


@scenario(cases=["torch", "cupy", "markers"], options=["--no-tensors"])
def nothing_is_followed_on_request(case):
    pool, block = framework(case)
    launch("write", pool.free(pool.empty(block)))


@scenario(says=["CuPy's arrays were not followed"])
def an_unknown_version_is_left_alone():
    cupy = CuPy("99.0.0")
    launch("write", cupy.free(cupy.empty(cupy.block())))
    assert not cupy.get_memory_hooks()


@scenario(says=["JAX's arrays were not followed"])
def jax_has_no_hook():
    as_library("/site-packages/jax_plugins/xla_cuda_plugin.so", "alloc()")()


@scenario()
def the_profiler_still_gets_every_event():
    torch, block = framework("torch")
    torch.empty(block, 1024)
    torch.free(torch.empty(block + 1024))
    torch.empty(pageable(), 64, device_type=0)
    assert torch.profiled_bytes() == 1024 + 64


@scenario(notes=[])
def dead_addresses_that_prove_nothing():
    torch, block = framework("torch")
    live, dead = torch.empty(block), torch.free(torch.empty(block + 512))
    launch("ignore", dead + 8)
    launch("write_slot", words(live, dead + 8))
    launch("opaque_member", words(dead + 8, live))
    launch("opaque", dead)  # also the end of `live`
    launch("read_last", dead)
    torch_operation(0, "write", dead)
    as_library("/lib/libcublas.so.13", "launch(*arguments)")("write", dead)
    cu.MemsetD8(block, 0, 2 * MIB)


@scenario(says=["address given out", "`data_ptr()` does not keep"])
def an_address_that_was_asked_for_is_no_end_pointer():
    torch, block = framework("torch")
    torch.empty(block)
    launch("opaque", torch.free(torch.data_ptr(torch.empty(block + 512))))  # expect: error use-after-free


@scenario(says=["the new tensor"])
def an_old_address_with_a_new_owner():
    torch, block = framework("torch")
    address = torch.free(torch.data_ptr(torch.empty(block)))
    torch.empty(block)
    launch("read", address)  # expect: warning use-after-free
    launch("read", torch.data_ptr(block))
    torch.empty(torch.free(block))
    torch.to_dlpack()
    launch("read", block)


@scenario(cases=["captured", "built"], says=["static.copy_(new)"])
def a_graphs_input_is_freed(case):
    torch, block = framework("torch")
    s, static = stream(), torch.empty(block)
    if case == "captured":
        cu.StreamBeginCapture(s, 0)
        torch_operation(s, "read", static)
        executable = end_capture(s)
    else:
        add_kernel(graph := cu.GraphCreate(OUT, 0), "read", static)
        executable = instantiate(graph)
    cu.GraphLaunch(executable, s)
    torch.free(static)
    cu.GraphLaunch(executable, s)  # expect: error use-after-free
    torch.empty(block)
    cu.GraphLaunch(executable, s)  # expect: error use-after-free
    torch.free(block)
    cu.MemFree(block)
    cu.GraphLaunch(executable, s)  # expect: error use-after-free


@scenario(cases=["torch", "cupy", "markers"], notes=[])
def a_graph_keeps_its_own_intermediates(case):
    pool, block = framework(case)
    s = stream()
    cu.StreamBeginCapture(s, 0)
    launch("write", pool.empty(block), on=s)
    pool.free(block)
    cu.GraphLaunch(end_capture(s), s)
    launch("read", block, on=s)


@scenario(notes=[])
def a_graph_built_by_hand_plans_its_intermediates():
    pool, block = framework("markers")
    add_kernel(graph := cu.GraphCreate(OUT, 0), "write", pool.empty(block))
    pool.free(block)
    cu.GraphLaunch(instantiate(graph), 0)


@scenario(notes=[])
def compiled_graphs_manage_their_inputs():
    torch, block = framework("torch")
    managed = as_library("/site-packages/torch/_inductor/cudagraph_trees.py", "arguments[0](*arguments[1:])")
    s, copied, static = stream(), managed(torch.empty, block), torch.empty(torch.block())
    cu.StreamBeginCapture(s, 0)
    launch("copy", copied, static, on=s)
    executable = end_capture(s)
    torch.free(copied)
    torch.empty(torch.free(static))
    managed(cu.GraphLaunch, executable, s)
    launch("read", copied, on=s)


@scenario(notes=[])
def tensors_outlive_their_mappings():
    torch, s, base = Torch(), stream(), mapped(2)
    tensor = torch.empty(base + PAGE - 512, 1024)
    cu.MemsetD8(tensor, 0, 1024)
    cu.CtxSynchronize()
    cu.StreamBeginCapture(s, 0)
    launch("read", tensor, on=s)
    executable = end_capture(s)
    cu.MemUnmap(base + PAGE, PAGE)
    cu.GraphLaunch(executable, s)


@scenario(cases=["torch", "cupy", "markers"], says=["4 bytes past the end of a", "the next "])
def running_into_the_next_piece(case):
    pool, block = framework(case)
    first = pool.empty(block)
    pool.empty(block + 512)
    cu.MemsetD8(first, 0, 512)
    launch("write", first + 508)
    launch("write", pool.empty(block + 2 * KIB, 2))  # expect: error out-of-bounds
    cu.MemsetD2D8(first, 512, 0, 4, 2)
    cu.MemsetD8(first + 4, 0, 512)  # expect: error out-of-bounds


@scenario()
def a_pool_works_on_its_whole_heap():
    block = alloc(2 * MIB)
    pool = MarkedPool(block, MIB)
    pool.empty(block)
    cu.MemsetD8(block, 0, MIB)
    pool.empty(block + KIB)
    cu.MemcpyDtoH(pageable(2 * KIB), block, 2 * KIB)


@scenario()
def a_kernel_finds_its_piece_from_the_heaps_base():
    block = alloc(2 * MIB)
    pool = MarkedPool(block, MIB)
    pool.free(pool.empty(block))
    offset = pool.empty(block + KIB)
    cu.MemcpyHtoD(offset, words(KIB + 8), 8)
    launch("write_at_loaded", block, offset)
    launch("write", block)  # expect: error use-after-free


@scenario(cases=["first", "last"])
def an_empty_piece_shares_its_address(case):
    pool, block = framework("markers")
    for size in (0, 512) if case == "first" else (512, 0):
        pool.empty(block, size)
    pool.free(block)
    launch("write", block)
    pool.free(block)


@scenario()
def one_pool_inside_another():
    torch, block = framework("torch")
    inner = MarkedPool(torch.empty(block, MIB), MIB)
    first, second = inner.empty(block), inner.empty(block + 512)
    inner.free(first)
    launch("write", second)
    launch("write", first)  # expect: error use-after-free
    inner.resize(second, 1024)
    cu.MemsetD8(second, 0, 1024)
    inner.reset()
    launch("write", second)  # expect: error use-after-free
    inner.close()
    launch("write", second)
    torch.free(block)
    launch("write", second)  # expect: error use-after-free


@scenario(says=["1 NVTX memory marker overlapped", "1 NVTX memory marker lay outside", "1 NVTX memory marker named a"])
def markers_that_make_no_sense():
    pool, block = framework("markers")
    pool.free(pool.empty(block))
    pool.free(block)  # expect: error double-free
    pool.empty(block + KIB, 1024)
    pool.free(pool.empty(block + KIB + 512))
    launch("write", block + KIB)
    pool.free(pool.empty(pageable()))
    pool.free(block + 8 * KIB)
    pool.free(pool.empty(block + 16 * KIB, 0))
    pool.mark(8, 1 << 60)


@scenario(cases=["torch", "cupy"], says=["has been freed and handed out again", "the new "])
def a_race_across_reuse(case):
    pool, block = framework(case)
    main, side = stream(), stream()
    launch("write", pool.empty(block), on=main)
    order(main, side)
    launch("read", block, on=side)
    pool.empty(pool.free(block))
    launch("write", block, on=main)  # expect: error stream-race


@scenario(says=["has been freed and handed out again", "the new "])
def a_race_across_reuse_after_the_device_was_idle():
    torch, block = framework("torch")
    main, side = stream(), stream()
    launch("write", torch.empty(block), on=main)
    cu.CtxSynchronize()
    launch("read", block, on=side)
    torch.free(block)
    for _ in range(3):
        launch("write", torch.empty(block + KIB), on=main)
        cu.StreamSynchronize(main)
        torch.free(block + KIB)
    launch("write", torch.empty(block), on=main)  # expect: error stream-race


@scenario()
def only_the_latest_freed_pieces_are_remembered():
    torch = Torch()
    count = 130_000
    pieces = range(block := torch.block(count * 512), block + count * 512, 512)
    launch("write", torch.empty(pieces[0]))
    # These fill several chunks of the trace, and none may be lost between two.
    for piece in pieces[1:]:
        torch.empty(piece)
    for piece in pieces:
        torch.free(piece)
    launch("write", pieces[0])
    for piece in pieces[-100_000:]:
        launch("write", piece)  # expect: error use-after-free x100000


@scenario(notes=[])
def freeing_what_the_same_stream_still_uses():
    torch, block = framework("torch")
    s = stream()
    for _ in range(3):
        launch("write", torch.empty(block), on=s)
        torch.free(block)


def train(step, steps=100):
    """Calls `step` with a function that allocates at a fresh address."""
    torch, scratch = Torch(), alloc()
    addresses = iter(range(start := torch.block(1024 * MIB), start + 1024 * MIB, 4 * MIB))
    for number in range(steps):
        step(torch, addresses, number)
        launch("write", scratch)


@scenario(says=["by 2 MiB a step", "with 1 other line that grows in step with it, memory rises by 3 MiB a step"])
def two_lines_of_a_loop_keep_growing():
    def step(torch, addresses, number):
        torch.empty(next(addresses), MIB)
        torch.empty(next(addresses), 2 * MIB)  # expect: warning growth

    train(step)


@scenario(cases=["small_results", "cache_that_levels_off", "warm_up", "batches", "library_cache"])
def growth_that_is_no_leak(case):
    held = []
    in_library = as_library("/site-packages/transformers/cache.py", "arguments[0].empty(*arguments[1:])")

    def step(torch, addresses, number):
        if case == "library_cache":
            held.append(in_library(torch, torch.free(held.pop()) if held else next(addresses), (number + 1) * MIB))
        elif case != "warm_up" or number < 30:
            held.append(torch.empty(next(addresses), 512 if case == "small_results" else 4 * MIB))
        if case == "cache_that_levels_off" and len(held) > 60:
            torch.free(held.pop(0))
        while case == "batches" and number % 30 == 29 and held:
            torch.free(held.pop())

    train(step)
