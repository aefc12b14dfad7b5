"""Gives every thread a CuPy memory hook. The recorder runs this just before `cupy.cuda.memory_hook` is loaded.

CuPy keeps its hooks in a `threading.local`, and has no way to register one for all threads. So that module gets a
subclass, which registers the hook when a thread first asks for it.
"""

import sys
import threading
from types import SimpleNamespace
from typing import Any

KNOWN_VERSIONS = ("12.", "13.", "14.")


def follow_pools(handed_out: object, handed_back: object, ignore: object) -> None:
    hook = SimpleNamespace(
        alloc_preprocess=ignore,
        alloc_postprocess=ignore,
        malloc_preprocess=ignore,
        malloc_postprocess=handed_out,
        free_preprocess=handed_back,
        free_postprocess=ignore,
    )
    plain_local, importer = threading.local, threading.get_ident()
    cupy_module: list[Any] = []  # kept here, since arrays are still freed after sys.modules has been emptied

    class Local(threading.local):
        def __init__(self) -> None:
            if threading.local is Local and threading.get_ident() == importer:
                threading.local = plain_local

        def __getattr__(self, name: str) -> Any:
            if name != "tls" or "has_hook" in self.__dict__:
                raise AttributeError(name)
            self.has_hook = True
            if not cupy_module:
                cupy_module.append(sys.modules["cupy.cuda.memory_hook"])
            cupy_module[0].get_memory_hooks()["cuvet"] = hook
            return self.tls

    threading.local = Local


if getattr(sys.modules.get("cupy._version"), "__version__", "").startswith(KNOWN_VERSIONS):
    # cupy.cpp defines these names.
    follow_pools(*(globals()[name] for name in ("handed_out", "handed_back", "ignore")))
