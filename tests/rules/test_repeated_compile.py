import re

import pytest
from harness import BUILD, execute
from slow_programs import found, run_scenario


def nvrtc_path():
    """The library that the samples are linked against."""
    return re.search(r"libnvrtc\S* => (\S+)", execute("ldd", BUILD / "samples/repeated_compile").stdout)[1]


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("compile_the_same", [("repeated-compile", 11)]),
        ("compile_with_other_options", []),
        ("compile_other_instances", []),
        ("load_the_same", [("repeated-compile", 99)]),
        ("load_others", []),
        ("load_others_from_one_file", []),
    ],
)
def test_scenario(scenario, expected, tmp_path):
    assert found(tmp_path, scenario, nvrtc_path()) == expected


def test_cudnn_compiles_for_each_plan(tmp_path):
    result = run_scenario(tmp_path, "compile_in_cudnn", BUILD / "tests/stand_in/nvidia/libcudnn_graph.so.9")
    (finding,) = result.report["findings"]
    assert (finding["rule"], finding["severity"]) == ("repeated-compile", "note")
    assert "a kernel for each plan" in str(finding)
