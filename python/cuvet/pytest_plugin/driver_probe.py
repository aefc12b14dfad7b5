"""A script that prints why CUDA cannot be used, if it cannot.

It is a process of its own, because the tests may want to fork or to choose their devices before CUDA starts.
"""

import ctypes


def problem() -> str:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        return f"no NVIDIA driver was found ({error})"
    result = driver.cuInit(0)
    if result == 0:
        return ""
    name = ctypes.c_char_p()
    driver.cuGetErrorName(result, ctypes.byref(name))
    return f"the NVIDIA driver does not start: cuInit returned {name.value.decode() if name.value else result}"


if __name__ == "__main__":
    print(problem())
