"""The footprints of grids.cu, from its PTX and from the machine code of each architecture, against models in Python."""

import json

import pytest
from grid_launches import IN, LAUNCHES, OUT, Launch
from harness import BUILD, PROGRAMS, succeed

IMAGES = sorted((BUILD / "tests/kernels/images").glob("grids*"))
DEPENDING_ON_DATA = [
    Launch(name, 100, 16, 32)
    for name in [
        "filtered",
        "scatter",
        "histogram",
        "until_zero",
        "after_flag",
        "loaded_pointer",
        "either_buffer",
        "module_memory",
    ]
]
COUNTERS = [Launch(name, 100) for name in ("counter", "maximum", "tickets")]
HUGE = Launch("grid_stride", 2_000_000_001, grid=(1000, 1, 1), block=(256, 1, 1))
RECURSIVE = Launch("recursive", 8)
DEEP = Launch("deep_calls")
BULK = Launch("bulk_copy", a=16, b=32)


def addresses(address, width, rows, pitch, layers, layer_pitch):
    starts = (address + layer * layer_pitch + row * pitch for layer in range(layers) for row in range(rows))
    return {start + byte for start in starts for byte in range(width)}


def certain(footprint, kind):
    reaches = [reach for reach in footprint["reaches"] if reach["kind"] == kind and reach["bases"]]
    return set().union(*(addresses(*piece) for reach in reaches for piece in reach["certain"]))


def reach_of(footprint, kind):
    (reach,) = [reach for reach in footprint["reaches"] if reach["kind"] == kind]
    return reach


@pytest.fixture(scope="module", params=IMAGES, ids=lambda image: image.name)
def footprints(request):
    launches = [*LAUNCHES, *DEPENDING_ON_DATA, *COUNTERS, HUGE, RECURSIVE, DEEP, BULK]
    lines = "".join(launch.line() + "\n" for launch in launches)
    output = succeed(PROGRAMS / "kernel_footprints", "--image", request.param, input=lines)
    return dict(zip(launches, map(json.loads, output.splitlines()), strict=True)) | {"image": request.param.name}


def test_there_is_ptx_and_machine_code():
    assert {"grids.ptx", "grids_75.cubin", "grids_90.cubin", "grids_90_linked.cubin"} <= {
        image.name for image in IMAGES
    }


def test_certain_bytes_are_exactly_those_that_are_touched(footprints):
    def is_exact(launch):
        found = footprints[launch]
        if "problem" in found or found["reads_elsewhere"] or found["writes_elsewhere"]:
            return False
        is_all_certain = not any(reach["unbounded"] for reach in found["reaches"])
        return is_all_certain and (certain(found, "write"), certain(found, "read")) == launch.touched()

    assert [launch for launch in LAUNCHES if not is_exact(launch)] == []


def test_a_long_loop_is_not_run_round_by_round(footprints):
    written = reach_of(footprints[HUGE], "write")
    assert written["certain"] == [[OUT, 4 * HUGE.n, 1, 0, 1, 0]]
    last = (HUGE.n - 1) % 256_000
    assert written["highest"] == [OUT + 4 * HUGE.n - 1, [last % 256, 0, 0], [last // 256, 0, 0]]


def test_what_depends_on_data_is_only_possible(footprints):
    found = {launch.kernel: footprints[launch] for launch in DEPENDING_ON_DATA}
    filtered = reach_of(found["filtered"], "write")
    assert (filtered["certain"], filtered["possible"][:2]) == ([[OUT + 400, 400, 1, 0, 1, 0]], [OUT, 400])
    for name, kind in [("scatter", "write"), ("histogram", "atomic")]:
        reach = reach_of(found[name], kind)
        assert (reach["bases"], reach["certain"], reach["unbounded"]) == ([OUT], [], True)
    assert certain(found["until_zero"], "read") == addresses(IN, 4, 1, 0, 1, 0)
    assert reach_of(found["until_zero"], "read")["unbounded"]
    assert reach_of(found["after_flag"], "write")["follows_wait"]
    assert [name for name, footprint in found.items() if footprint["writes_elsewhere"]] == ["loaded_pointer"]
    assert certain(found["either_buffer"], "write") == addresses(OUT, 256, 2, IN - OUT, 1, 0)


def test_an_update_that_one_thread_makes_for_its_warp_is_certain(footprints):
    assert [launch for launch in COUNTERS if certain(footprints[launch], "atomic") != set(range(OUT, OUT + 4))] == []


def test_a_modules_variables_count_as_memory(footprints):
    reaches = footprints[DEPENDING_ON_DATA[-1]]["reaches"]
    found = sorted((reach["symbols"], reach["kind"], reach["certain"][0][:2]) for reach in reaches)
    assert found == [(["counters"], "write", [0, 256]), (["weights"], "read", [0, 16])]


def test_a_recursive_call_may_write_anywhere(footprints):
    assert footprints[RECURSIVE]["writes_elsewhere"]
    assert certain(footprints[RECURSIVE], "write") == addresses(OUT + 4000, 4, 1, 0, 1, 0)


def test_calls_that_are_too_deep_leave_a_linked_kernels_own_bytes_known(footprints):
    if "linked" in footprints["image"]:
        assert footprints[DEEP]["writes_elsewhere"]
        assert certain(footprints[DEEP], "write") == addresses(OUT + 4000, 4, 1, 0, 1, 0)
    elif footprints["image"] != "grids.ptx":
        assert "problem" in footprints[DEEP]
    else:
        assert len(certain(footprints[DEEP], "write")) == 4 * 43


def test_a_bulk_copy_has_its_size(footprints):
    if footprints["image"].startswith(("grids_90", "grids_100")):
        assert certain(footprints[BULK], "write") == addresses(OUT, 64, 3, 128, 1, 0)
        assert certain(footprints[BULK], "read") == addresses(IN, 192, 1, 0, 1, 0)
    elif footprints["image"].startswith("grids_120"):
        # There the copy may go through a function of the driver's.
        assert footprints[BULK]["writes_elsewhere"]
    else:
        assert "problem" in footprints[BULK]
