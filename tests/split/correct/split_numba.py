"""Numba runs a kernel on each device."""

import numpy as np

# numba-cuda still refers to this alias, which NumPy 2.5 dropped.
np.row_stack = np.vstack

from numba import cuda  # noqa: E402


@cuda.jit
def square(values):
    values[cuda.grid(1)] **= 2


assert len(cuda.gpus) == 2
for index, gpu in enumerate(cuda.gpus):
    with gpu:
        assert int(cuda.get_current_device().id) == index
        values = cuda.to_device(np.arange(256, dtype=np.int64) + index)
        square[2, 128](values)
        assert values.copy_to_host().tolist() == [(i + index) ** 2 for i in range(256)]
print("squared on both")
