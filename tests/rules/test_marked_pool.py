"""A C pool with NVTX memory markers, whose own lines are not the ones to blame."""

import pytest
from harness import PROGRAM_SOURCES, PROGRAMS, expected_findings, line_of, outline, run


def test_the_pools_callers_are_named(tmp_path):
    if not (PROGRAMS / "marked_pool").exists():
        pytest.skip("this toolkit's NVTX has no memory markers")
    result = run(tmp_path, PROGRAMS / "marked_pool")
    assert outline(result.findings) == expected_findings(PROGRAM_SOURCES / "marked_pool.c"), result.stderr
    lines = [each["location"]["line"] for each in result.findings[0]["related"]]
    assert lines == [line_of("marked_pool.c", what) for what in ("// the allocation", "// the free")]
