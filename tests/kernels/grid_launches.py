"""Launches of the kernels in grids.cu, each with a model in Python of the elements that one thread touches."""

import struct
from dataclasses import dataclass
from itertools import product

OUT, IN = 0x7F12_0000_0000, 0x7F34_FFFF_FF00  # The second lies across a boundary of the address's lower half.


@dataclass(frozen=True)
class Launch:
    kernel: str
    n: int = 0
    a: int = 0
    b: int = 0
    grid: tuple = (3, 1, 1)
    block: tuple = (64, 1, 1)
    has_input: bool = True

    def line(self):
        words = [OUT, IN if self.has_input else 0, self.n % 2**32 | self.a % 2**32 << 32, self.b % 2**32]
        return " ".join(map(str, [self.kernel, *self.grid, *self.block, *words]))

    def touched(self):
        """The addresses of the bytes that are written, and of those that are read."""
        written, read = set(), set()
        for by, bx, ty, tx in product(*map(range, [self.grid[1], self.grid[0], self.block[1], self.block[0]])):
            thread = Thread(self, tx, bx, bx * self.block[0] + tx, by * self.block[1] + ty)
            writes, reads = MODELS[self.kernel](thread, self.n, self.a, self.b) or ([], [])
            sizes = SIZES.get(self.kernel, (4, 4))
            for found, base, size, elements in zip((written, read), (OUT, IN), sizes, (writes, reads), strict=True):
                found.update(base + element * size + byte for element in elements for byte in range(size))
        return written, read


@dataclass
class Thread:
    launch: Launch
    x: int
    block: int
    i: int
    row: int

    def striding(self, n):
        return range(self.i, n, self.launch.grid[0] * self.launch.block[0])


def bits_of(number):
    return struct.unpack("i", struct.pack("f", number))[0]


def float_guards(t, n, a, b):
    (rate,) = struct.unpack("f", struct.pack("i", a))
    each = [t.x] if rate > 0 else []
    return each + ([] if rate >= -0.3 else [100]), each


SIZES = {
    "vectors": (16, 16),
    "bytes": (1, 2),
    "three_of_four_bytes": (4, 1),
    "bytes_to_floats": (4, 1),
    "flags_choose_floats": (4, 1),
}
# Each gives the indices in `out` that are written and those in `in` that are read, or something false for neither.
MODELS = {
    "guarded": lambda t, n, a, b: t.i < n and ([t.i], [t.i]),
    "unguarded": lambda t, n, a, b: ([t.i], []),
    "off_by_one": lambda t, n, a, b: t.i <= n and ([t.i], []),
    "window": lambda t, n, a, b: a <= t.i < b and ([t.i], []),
    "interleaved": lambda t, n, a, b: t.i < n and ([t.i * a + b], []),
    "odd_threads": lambda t, n, a, b: t.i % 2 == 1 and t.i < n and ([t.i], []),
    "backwards": lambda t, n, a, b: t.i < n and ([n - 1 - t.i], [t.i - a]),
    "grid_stride": lambda t, n, a, b: (t.striding(n), t.striding(n)),
    "grid_stride_wide": lambda t, n, a, b: ([i + a for i in t.striding(n)], []),
    "row_sums": lambda t, n, a, b: t.i < n and ([t.i], range(t.i * b, t.i * b + a)),
    "tile": lambda t, n, a, b: t.i < a and t.row < n and ([t.row * b + t.i], [t.i * n + t.row]),
    "rows_by_division": lambda t, n, a, b: t.i < n and ([t.i // a * b + t.i % a], []),
    "rows_of_twelve": lambda t, n, a, b: t.i < n and ([t.i // 12 * b + t.i % 12], []),
    "nested_loops": lambda t, n, a, b: (
        [row * b + column for row in range(t.block, n, 3) for column in range(t.x, a, 64)],
        [],
    ),
    "vectors": lambda t, n, a, b: t.i < n // 4 and ([t.i], [t.i]),
    "bytes": lambda t, n, a, b: t.i < n and ([t.i], [t.i]),
    "three_of_four_words": lambda t, n, a, b: ([t.x], range(4 * t.x, 4 * t.x + 3)),
    "three_of_four_bytes": lambda t, n, a, b: ([t.x], [4 * t.x, 4 * t.x + 1, 4 * t.x + 3]),
    "bytes_to_floats": lambda t, n, a, b: ([t.x], range(4 * t.x, 4 * t.x + 3)),
    "flags_choose_floats": lambda t, n, a, b: ([t.x], range(4 * t.x, 4 * t.x + 4)),
    "every_lane_differently": lambda t, n, a, b: ([t.x], range(4 * t.x, 4 * t.x + 4)),
    "clamped": lambda t, n, a, b: t.i < n and ([t.i], [max(t.i - 1, 0), min(t.i + 1, n - 1)]),
    "warp_leaders": lambda t, n, a, b: t.x % 32 == 0 and ([t.i // 32], []),
    "block_sums": lambda t, n, a, b: ([t.block], [t.i] if t.i < n else []),
    "optional_input": lambda t, n, a, b: ([t.x], [t.x] if a else []),
    "float_guards": float_guards,
    "double_guard": lambda t, n, a, b: struct.unpack("d", struct.pack("ii", b, a))[0] > 0.5 and ([t.x], [t.x]),
    "null_checked": lambda t, n, a, b: t.launch.has_input and ([t.x], [t.x]),
    "calls": lambda t, n, a, b: ([t.x, t.x + a], []),
    "nested_calls": lambda t, n, a, b: ([1000, *([t.i * a, t.i * a + 1] if t.i < n else [])], []),
    "stack_array": lambda t, n, a, b: ([(a & 7) * b + t.x], []),
    "cases": lambda t, n, a, b: {0: ([t.x], []), 1: ([2 * t.x], [0]), 3: ([n], [n]), 4: ([b], [1])}.get(a),
    "asserted": lambda t, n, a, b: ([t.x], []),
    "asserted_data": lambda t, n, a, b: ([t.x], [0]),
    "trapped_data": lambda t, n, a, b: ([t.x], range(n)),
    "wraps": lambda t, n, a, b: ([(t.x + a) % 256], []),
    "asynchronous_copy": lambda t, n, a, b: ([t.x], range(4 * t.x, 4 * t.x + 4) if t.x < n else []),
}

LAUNCHES = [
    *(Launch("guarded", n) for n in (-5, 0, 1, 64, 100, 192, 1000)),
    Launch("unguarded"),
    Launch("off_by_one", 128),
    Launch("nested_calls", 100, 3, 1),
    Launch("window", a=70, b=131),
    Launch("window", a=9, b=3),
    Launch("interleaved", 150, 3, 1),
    Launch("interleaved", 150, -2, 400),
    Launch("odd_threads", 101),
    Launch("backwards", 150, 7),
    *(Launch("grid_stride", n) for n in (100, 192, 5000, 7681)),
    Launch("grid_stride_wide", 5000, 3),
    *(Launch("row_sums", 70, a, 50) for a in (0, 1, 7, 41, 50)),
    Launch("tile", 21, 40, 48, grid=(3, 4, 1), block=(16, 8, 1)),
    *(Launch("rows_by_division", 180, a, 70) for a in (1, 7, 32, 50)),
    Launch("rows_of_twelve", 180, b=16),
    Launch("nested_loops", 31, 500, 512),
    Launch("vectors", 403),
    Launch("bytes", 131),
    Launch("three_of_four_words"),
    Launch("flags_choose_floats"),
    Launch("three_of_four_bytes"),
    Launch("bytes_to_floats"),
    Launch("every_lane_differently"),
    Launch("clamped", 150),
    Launch("warp_leaders"),
    Launch("block_sums", 150),
    *(Launch("optional_input", a=a) for a in (0, 1)),
    *(Launch("float_guards", a=bits_of(rate)) for rate in (0.0, -0.0, 0.1, -0.2, -0.4, float("nan"))),
    *(Launch("double_guard", a=0x3FE00000, b=b) for b in (0, 1)),
    *(Launch("null_checked", has_input=has_input) for has_input in (False, True)),
    Launch("calls", a=100),
    Launch("stack_array", a=13, b=20),
    *(Launch("cases", 77, a, 33) for a in (-1, 0, 1, 3, 4, 9)),
    *(Launch("asserted", 1, a) for a in (0, 12345)),
    Launch("asserted_data"),
    Launch("trapped_data", 50),
    Launch("wraps", a=230),
    Launch("asynchronous_copy", 40),
]
