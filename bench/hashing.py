"""Compares the speed of --hash-buffers with a device-to-device copy, and fails if it is less than half as fast."""

from __future__ import annotations

import argparse
import ctypes
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p

from workers import CUVET, output_of

EMPTY_KERNEL = b".version 6.0\n.target sm_52\n.address_size 64\n.visible .entry look(.param .u64 data) { ret; }\n"
ROUNDS = 21
PASSES = 2  # before and after the launch


class Gpu:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, module, self.kernel = c_void_p(), c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", byref(module), EMPTY_KERNEL)
        self.call("cuModuleGetFunction", byref(self.kernel), module, b"look")

    def call(self, function: str, *arguments: object) -> None:
        if result := getattr(self.driver, function)(*arguments):
            raise SystemExit(f"{function} returned {result}")

    def name(self) -> str:
        name = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name), 0)
        return name.value.decode()

    def median_seconds(self, work: Callable[[], None]) -> float:
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            work()
            self.call("cuCtxSynchronize")
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def measure(self, size: int) -> tuple[float, float]:
        """Returns the seconds taken by an empty kernel that is given a buffer of this size, and by a copy of it."""
        source, target = c_uint64(), c_uint64()
        for buffer in (source, target):
            self.call("cuMemAlloc_v2", byref(buffer), c_size_t(size))
        self.call("cuMemsetD8_v2", source, 7, c_size_t(size))
        parameters = (c_void_p * 1)(ctypes.addressof(source))
        shape = (1, 1, 1, 1, 1, 1, 0)
        launch = self.median_seconds(lambda: self.call("cuLaunchKernel", self.kernel, *shape, None, parameters, None))
        copy = self.median_seconds(lambda: self.call("cuMemcpyDtoD_v2", target, source, c_size_t(size)))
        for buffer in (source, target):
            self.call("cuMemFree_v2", buffer)
        return launch, copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sizes", nargs="*", type=int, default=[64, 1024, 4096], metavar="MIB", help="the last is judged"
    )
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if min(options.sizes) < 1:
        parser.error("a size is at least 1 MiB")
    if options.worker:
        try:
            gpu = Gpu()
        except OSError as error:
            raise SystemExit(f"this benchmark needs a GPU: {error}") from None
        print(json.dumps({"gpu": gpu.name(), "times": [gpu.measure(size << 20) for size in options.sizes]}))
        return

    worker = [sys.executable, __file__, "--worker", *map(str, options.sizes)]
    plain = json.loads(output_of(*worker))
    with tempfile.TemporaryDirectory() as trace:
        hashed = json.loads(output_of(CUVET, "record", "--hash-buffers", "--trace", trace, "--", *worker))
        [process] = json.loads(output_of(CUVET, "diff", trace, trace, "--format", "json"))["processes"]
    if process["compared_launches"] != ROUNDS * len(options.sizes):
        raise SystemExit(f"only {process['compared_launches']} of the launches were hashed")

    print(f"{plain['gpu']}; medians of {ROUNDS} rounds. The copy is not traced.\n")
    print("| Buffer | Launch, hashed twice | Hashing | Copy | Copying | Ratio |\n|---|---|---|---|---|---|")
    for size, (launch, _), (_, copy) in zip(options.sizes, hashed["times"], plain["times"], strict=True):
        hashing, copying = PASSES * (size << 20) / launch / 1e9, (size << 20) / copy / 1e9
        cells = f"{launch * 1e3:.3f} ms | {hashing:,.0f} GB/s | {copy * 1e3:.3f} ms | {copying:,.0f} GB/s"
        print(f"| {size:,} MiB | {cells} | {hashing / copying:.2f} |")
    if hashing < copying / 2:
        raise SystemExit("hashing is less than half as fast as copying")


if __name__ == "__main__":
    main()
