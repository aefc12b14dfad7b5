"""Scenarios for api-error."""

from driver import OUT, alloc, as_library, attempt, cu, current_module, kernel, pageable, pinned, stream
from scenario import scenario


@scenario(says=["the block's x size is 2048; it must be from 1 to 1024"])
def block_too_large():
    attempt.LaunchKernel(kernel("crash"), 1, 1, 1, 2048, 1, 1, 0, 0, None, None)  # expect: error api-error


@scenario(says=["the grid's y size is 0"])
def empty_grid():
    attempt.LaunchKernel(kernel("crash"), 1, 0, 1, 32, 1, 1, 0, 0, None, None)  # expect: error api-error


@scenario(says=["64 x 64 x 1 = 4096 threads"])
def too_many_threads():
    attempt.LaunchKernel(kernel("crash"), 1, 1, 1, 64, 64, 1, 0, 0, None, None)  # expect: error api-error


@scenario(says=["CUDA_ERROR_OUT_OF_MEMORY", "it asks for 4 TiB"], dies=True, options=["--disable", "out-of-memory"])
def out_of_memory():
    attempt.MemAlloc(OUT, 1 << 42)  # expect: error api-error
    raise SystemExit(3)


@scenario(notes=["api-error"])
def an_optional_cache_is_refused():
    assert attempt.MemAlloc(OUT, 1 << 42) != 0


@scenario(notes=["api-error"])
def the_missing_memory_is_used_anyway():
    assert attempt.MemAlloc(OUT, 1 << 42) != 0
    attempt.MemsetD8(0, 0, 64)  # expect: error api-error


@scenario()
def out_of_memory_and_a_smaller_try():
    assert attempt.MemAlloc(OUT, 1 << 42) != 0
    alloc()


@scenario()
def repeats_are_one_finding():
    for _ in range(5):
        attempt.MemAlloc(OUT, 0)  # expect: error api-error x5


@scenario()
def probes_and_statuses():
    assert attempt.PointerGetAttribute(OUT, 1, pageable()) != 0
    assert attempt.MemHostGetDevicePointer(OUT, pageable(), 0) != 0
    assert attempt.DeviceGet(OUT, 7) != 0
    assert attempt.ModuleGetFunction(OUT, current_module[0], b"absent") != 0
    assert attempt.FuncGetParamInfo(kernel("write"), 1, OUT, OUT) != 0
    assert attempt.MemGetAddressRange(OUT, OUT, pageable()) != 0
    busy, flag = stream(), pinned()
    cu.StreamWaitValue32(busy, flag, 1, 0)
    assert attempt.StreamQuery(busy) == 600
    cu.StreamWriteValue32(stream(), flag, 1, 0)
    cu.StreamSynchronize(busy)


@scenario()
def in_a_library():
    as_library("/site-packages/torch/nn.py", "attempt.MemAlloc(OUT, 0)")()  # expect: warning api-error
