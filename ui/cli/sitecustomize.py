"""Put on PYTHONPATH by `cuvet --no-pools`: switches CuPy's memory pools off as soon as CuPy has been imported."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from types import ModuleType


class PoolsOff:
    """An import hook that lets the other finders locate CuPy, and switches its pools off once it has loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "cupy":
            return None
        # This hook stays installed after a match, since libraries look for CuPy without importing it.
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            run_module = spec.loader.exec_module

            def run_then_switch_off(module: ModuleType) -> None:
                run_module(module)
                module.cuda.set_allocator(None)
                module.cuda.set_pinned_memory_allocator(None)

            spec.loader.exec_module = run_then_switch_off  # type: ignore[method-assign]
        return spec


def run_hidden_sitecustomize() -> None:
    """This file takes the place of any other sitecustomize, which must still run."""
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != here])
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, PoolsOff())
run_hidden_sitecustomize()
