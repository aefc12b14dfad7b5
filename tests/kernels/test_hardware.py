"""On a real GPU: every certain write happens, and no byte changes outside the possible ones."""

import json

import pytest
from harness import CUVET, PROGRAM_SOURCES, PROGRAMS, ROOT, needs_gpu, succeed

pytestmark = needs_gpu


def launches_by_operation(trace):
    """Each operation ran twice, behind a separator each time. This gives the launches of its first run."""
    runs = []
    for footprint in map(json.loads, succeed(PROGRAMS / "kernel_footprints", trace).splitlines()):
        if footprint["kernel"] == "separator":
            runs.append([])
        elif runs:
            runs[-1].append(footprint)
    return runs[::2]


def mark(mask, start, address, width, rows, pitch, layers, layer_pitch):
    if 0 <= address - start < len(mask):
        for row in (
            address - start + layer * layer_pitch + row * pitch for layer in range(layers) for row in range(rows)
        ):
            mask[row : row + width] = True


def predict(launches, start, blank):
    """The bytes of the arena that are certainly written, and those that may be."""
    certain, possible = blank.copy(), blank.copy()
    for launch in launches:
        possible |= "problem" in launch or launch["writes_elsewhere"]
        for reach in launch.get("reaches", ()):
            if "read" in reach["kind"]:
                continue
            for piece in reach["certain"]:
                # An atomic operation may leave a byte as it was.
                mark(possible if reach["kind"] == "atomic" else certain, start, *piece)
            mark(possible, start, *reach["possible"])
            possible |= reach["unbounded"] and any(0 <= base - start < len(blank) for base in reach["bases"])
    return certain, possible | certain


def compile_grids(form, image):
    nvcc, source = ["nvcc", "-arch=native"], ROOT / "tests/kernels/grids.cu"
    if form == "linked.cubin":
        unlinked = image.with_name("unlinked.cubin")
        succeed(*nvcc, "-cubin", "-rdc=true", "-o", unlinked, source)
        succeed(*nvcc, "-cubin", "-dlink", "-o", image, unlinked)
    else:
        succeed(*nvcc, f"-{form}", "-o", image, source)


@pytest.mark.parametrize("form", ["cubin", "linked.cubin", "ptx"])
def test_footprints_hold_on_the_gpu(form, tmp_path):
    import numpy

    if not (PROGRAMS / "kernel_footprints").exists():
        pytest.xfail("it needs a full build, not only the programs for testing an installed cuvet")
    image, trace, results = tmp_path / f"grids.{form}", tmp_path / "trace", tmp_path / "results.npz"
    compile_grids(form, image)
    succeed(
        CUVET, "record", "--trace", trace, "--", "python3", PROGRAM_SOURCES / "python/marked_buffers.py", results, image
    )
    saved = numpy.load(results)
    names = [name for name in saved.files if name != "address"]
    wrong, inexact = [], []
    for name, launches in zip(names, launches_by_operation(trace), strict=True):
        changed = numpy.unpackbits(saved[name]).astype(bool)
        certain, possible = predict(launches, int(saved["address"]), numpy.zeros_like(changed))
        print(f"{name}: {certain.sum()} certain, {changed.sum()} changed, {possible.sum()} possible")
        # Thrust and CUB also write with copies and memsets, which are no launches.
        if (certain & ~changed).any() or ((changed & ~possible).any() and not name.startswith("cupy")):
            wrong.append(name)
        if (certain != changed).any():
            inexact.append(name)
    assert wrong == []
    assert [name for name in inexact if name.startswith(("own", "torch add"))] == []
