"""Includes point one way, in the recorder and in the analyzer."""

import graphlib
import re

import pytest
from harness import ROOT

CHECKED = ["trace", "interposer", "analyzer", "ui", "simulator"]


def stacked(*layers, over=()):
    """Each folder may include those of the layers before its own, and those in `over`."""
    allowed, below = {}, set(over)
    for layer in layers:
        allowed |= {folder: set(below) for folder in layer.split()}
        below |= set(layer.split())
    return allowed


READER = ["analyzer/text", "trace/reader", "trace"]
SIDE_LIBRARIES = ["analyzer/kernels", "analyzer/toolchain"]
KERNEL_PARTS = ["analyzer/kernels", *(f"analyzer/kernels/{part}" for part in ("grid", "images", "machine", "ptx"))]
# For each folder, the other folders that it may include.
MAY_INCLUDE = {
    "analyzer/text": set(),
    # The description of the API and the format are shared by both halves. Packing and the reader use each other.
    "trace": {"trace/reader"},
    "trace/reader": {"trace"},
    **stacked(
        "interposer/support",
        "interposer/writer",
        "interposer/stacks",
        "interposer/features",
        "interposer/features/compilers interposer/features/digests interposer/features/libraries "
        "interposer/features/pieces",
        "interposer/dispatch",
        over=["trace"],
    ),
    "interposer/cupti": {"interposer/support"},
    "interposer/watch": {"interposer/support"},
    "interposer/split": {"interposer/support"},
    **stacked(" ".join(SIDE_LIBRARIES), over=["analyzer/text"]),
    # The parts of the kernel analysis use its small form, and its front door uses them.
    **{folder: set(KERNEL_PARTS) - {folder} for folder in KERNEL_PARTS},
    "analyzer/symbols": {*READER, *KERNEL_PARTS, "analyzer/toolchain"},
    **stacked("analyzer/decode", "analyzer/model", over=READER),
    **stacked(
        "analyzer/accesses", "analyzer/rules", over=[*READER, *SIDE_LIBRARIES, "analyzer/decode", "analyzer/model"]
    ),
    **stacked("simulator", "simulator/api"),
}
MAY_INCLUDE |= stacked(
    "analyzer/findings",
    "analyzer/profile analyzer/diff",
    "ui/render",
    "ui/cli",
    over=[*MAY_INCLUDE["analyzer/rules"], "analyzer/rules", "analyzer/symbols"],
)


def includes_under(root):
    """For each source file, the project's files that it includes. All paths start at the root."""
    found = {}
    for top in CHECKED:
        for file in (root / top).rglob("*"):
            if file.suffix not in (".h", ".cpp", ".c", ".cu", ".S"):
                continue
            names = re.findall(r'^\s*#\s*include\s*["<]([^">]+)', file.read_text(), re.MULTILINE)
            paths = ((folder / name).resolve() for name in names for folder in (root, file.parent))
            found[str(file.relative_to(root))] = {
                str(path.relative_to(root)) for path in paths if path.is_file() and path.is_relative_to(root)
            }
    return found


def violations(root):
    includes, found = includes_under(root), []
    for file, included in sorted(includes.items()):
        folder = file.rpartition("/")[0]
        if folder not in MAY_INCLUDE:
            found.append(f"{folder} has no place in MAY_INCLUDE")
            continue
        allowed = MAY_INCLUDE[folder] | {folder}
        found += [f"{file} includes {other}" for other in sorted(included) if other.rpartition("/")[0] not in allowed]
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        found.append(f"a cycle among {', '.join(sorted(set(error.args[1])))}")
    return found


def test_the_project_keeps_its_layers():
    assert "interposer/writer/lane.h" in includes_under(ROOT)["interposer/writer/lane.cpp"]
    assert violations(ROOT) == []


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("interposer/writer/a.h", "interposer/features/b.h"),
        ("interposer/stacks/a.h", "../dispatch/b.h"),
        ("interposer/support/a.h", "trace/reader/b.h"),
        ("interposer/features/a.h", "analyzer/text/b.h"),
        ("analyzer/model/a.h", "analyzer/rules/b.h"),
        ("analyzer/rules/a.h", "analyzer/symbols/b.h"),
        ("analyzer/diff/a.h", "analyzer/profile/b.h"),
        ("ui/render/a.h", "ui/cli/b.h"),
        ("simulator/a.h", "analyzer/model/b.h"),
    ],
)
def test_an_include_in_the_wrong_direction_is_found(file, name, tmp_path):
    included = ((tmp_path / file).parent / name).resolve() if name.startswith("..") else tmp_path / name
    for path, text in ((tmp_path / file, f'#include "{name}"\n'), (included, "")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert violations(tmp_path) == [f"{file} includes {included.relative_to(tmp_path)}"]


def test_an_unknown_folder_and_a_cycle_are_found(tmp_path):
    (folder := tmp_path / "analyzer/model/new").mkdir(parents=True)
    (folder / "c.h").touch()
    (folder.parent / "a.h").write_text('#include "analyzer/model/b.h"\n')
    (folder.parent / "b.h").write_text('#include "analyzer/model/a.h"\n')
    assert violations(tmp_path) == [
        "analyzer/model/new has no place in MAY_INCLUDE",
        "a cycle among analyzer/model/a.h, analyzer/model/b.h",
    ]
