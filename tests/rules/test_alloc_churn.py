import pytest
from slow_programs import found, run_scenario


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("allocate_in_each_step", [("alloc-churn", 1000)]),
        ("pin_in_each_step", [("alloc-churn", 1000)]),
        ("allocate_in_a_few_steps", []),
        ("allocate_all_then_free_all", []),
        ("allocate_from_a_pool", []),
    ],
)
def test_scenario(scenario, expected, tmp_path):
    assert found(tmp_path, scenario) == expected


def test_churn_that_no_pools_asks_for_is_a_note(tmp_path):
    result = run_scenario(tmp_path, "allocate_in_each_step", options=["--no-pools"])
    assert result.findings == []
    assert "alloc-churn" in [finding["rule"] for finding in result.report["findings"]]


def test_the_work_that_a_free_waits_for_is_no_cost(tmp_path):
    result = run_scenario(tmp_path, "allocate_for_some_long_steps")
    allocations, frees = (
        [call["end_ns"] - call["start_ns"] for call in result.calls("--function", function)]
        for function in ("cuMemAlloc", "cuMemFree")
    )
    costs = [a + (f if f <= 10**6 else min(a, 10**6)) for a, f in zip(allocations, frees, strict=True)]
    assert [each["time_ns"] for each in result.report["findings"] if each["rule"] == "alloc-churn"] == [sum(costs)]


def test_the_count_finds_the_pattern_and_its_share_grades_it(tmp_path):
    findings = run_scenario(tmp_path, "allocate_briefly_in_a_long_run").report["findings"]
    assert [(each["severity"], each["count"]) for each in findings if each["rule"] == "alloc-churn"] == [("note", 400)]
