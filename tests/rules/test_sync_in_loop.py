import re

import pytest
from slow_programs import found, run_scenario


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("wait_after_each_launch", [("sync-in-loop", 4000)]),
        ("wait_for_an_event", [("sync-in-loop", 4000)]),
        ("wait_for_both_streams", [("sync-in-loop", 4000)]),
        ("stay_two_steps_ahead", []),
        ("take_turns_on_two_streams", []),
        ("fetch_each_frame", []),
        ("warm_up", []),
        ("wait_after_each_step", []),
        ("wait_twice_in_each_step", []),
        ("wait_after_long_work", []),
        ("wait_after_each_graph", []),
        ("autotune", []),
    ],
)
def test_scenario(scenario, expected, tmp_path):
    assert found(tmp_path, scenario) == expected


def test_a_read_back_and_its_wait_are_one_finding_with_their_cost(tmp_path):
    result = run_scenario(tmp_path, "read_each_element")
    [finding] = result.findings
    assert (finding["rule"], finding["count"]) == ("sync-in-loop", 4000)
    assert finding["call"]["function"] == "cuMemcpyDtoHAsync"
    assert "after every 2 launches" in finding["message"]
    assert finding["time_ns"] > 0
    assert 0 < finding["share_of_run"] < 1
    shown = re.search(r"= took [\d.]+ m?s, ([\d.]+)% of the run", result.stderr)
    assert float(shown[1]) == pytest.approx(100 * finding["share_of_run"], abs=0.5)
    assert "gpu" not in finding


def test_a_short_loop_is_found_however_fast_the_machine(tmp_path):
    findings = run_scenario(tmp_path, "wait_in_a_short_loop").report["findings"]
    assert [each["count"] for each in findings if each["rule"] == "sync-in-loop"] == [1200]
