import pytest
from slow_programs import found, run_scenario


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("upload", [("pageable-copy", 40)]),
        ("download", [("pageable-copy", 40)]),
        ("copy_from_a_global", []),
        ("download_and_poll", []),
        ("upload_weights_once", []),
        ("upload_pinned", []),
        ("upload_and_wait", []),
        ("upload_small", []),
        ("upload_a_few", []),
    ],
)
def test_scenario(scenario, expected, tmp_path):
    assert found(tmp_path, scenario) == expected


def test_waiting_for_useful_work_is_no_saving(tmp_path):
    findings = run_scenario(tmp_path, "download_behind_long_work").report["findings"]
    (note,) = (finding for finding in findings if finding["rule"] == "pageable-copy")
    assert (note["severity"], note["count"], note["saving_of"]) == ("note", 40, "run time")
    assert 0 < note["saving_ns"] < note["time_ns"] / 100
