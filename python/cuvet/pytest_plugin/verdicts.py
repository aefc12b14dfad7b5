"""Adds cuvet's findings to the reports of a session that has ended."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pytest

from cuvet.pytest_plugin import MARKER
from cuvet.pytest_plugin.journal import Location
from cuvet.pytest_plugin.scopes import FIXTURE, scope_name

# The node ids of the reports that belong to no test start with this.
OWN_NODES = "cuvet::"


class Finding(NamedTuple):
    test: str  # the name of a scope; empty outside all tests and fixtures
    rule: str
    fails: bool
    text: str


@dataclass
class Check:
    """What ui/render/pytest.cpp writes."""

    findings: list[Finding]  # one for each test or fixture in which a finding occurred
    remarks: list[str]  # the findings that fail nothing
    summary: str
    why_unchecked: str

    @staticmethod
    def parse(text: str) -> Check:
        report = json.loads(text)
        check = Check([], [], report["summary"], report["why_unchecked"])
        # What a baseline or a suppression hides fails nothing, but still meets a marker's expectation.
        check.findings += [Finding(test, rule, False, "") for test, rule in report["hidden"]]
        for each in report["findings"]:
            check.findings += [Finding(test, each["rule"], each["fails"], words) for test, words in each["by_test"]]
            if not each["fails"]:
                first, *others = (test or "the session" for test, _ in each["by_test"])
                more = f" and {len(others)} more" if others else ""
                check.remarks.append(f"in {first}{more}:\n{each['text'].rstrip()}\n")
        return check


@dataclass
class Headline:
    message: str

    def __str__(self) -> str:
        return self.message.partition("\n")[0]


class Failure:
    """The body of a failed report. It follows the test's own failure, if there is one."""

    def __init__(self, text: str, own: Any = None) -> None:
        self.text, self.own = text, own
        # pytest takes the short summary's line and the JUnit message from here.
        self.reprcrash = getattr(own, "reprcrash", None) or Headline(text)

    def __str__(self) -> str:
        return self.text if self.own is None else f"{self.own}\n\n{self.text}"

    def toterminal(self, writer: Any) -> None:
        if hasattr(self.own, "toterminal"):
            self.own.toterminal(writer)
            writer.line(f"\n{self.text}")
        else:
            writer.line(str(self))


def text_of(findings: list[Finding]) -> str:
    return "".join(finding.text for finding in findings).rstrip()


def failed_report(nodeid: str, location: Location, when: Literal["call", "teardown"], text: str) -> pytest.TestReport:
    failure: Any = Failure(text)
    return pytest.TestReport(nodeid, location, {}, "failed", failure, when)


def error_outside_tests(name: str, text: str) -> pytest.TestReport:
    return failed_report(OWN_NODES + name, ("cuvet", None, name), "teardown", text)


def has_passed_strict_xfail(report: pytest.TestReport) -> bool:
    """pytest and unittest fail such a test, and only the text says why."""
    text = str(report.longrepr).removeprefix("Failed: ")
    return report.failed and text.startswith(("[XPASS(strict)]", "Unexpected success"))


def is_expected(finding: Finding, report: pytest.TestReport) -> bool:
    return finding.rule in getattr(report, "cuvet_expected", ()) or hasattr(report, "wasxfail")


def unmet_expectations(report: pytest.TestReport, findings: list[Finding]) -> list[str]:
    expected = getattr(report, "cuvet_expected", None)
    if expected is None or report.when != "call" or not report.passed:
        return []
    if not expected:
        return [f'{MARKER} needs the name of a rule, as in @pytest.mark.{MARKER}("leak")']
    missing = sorted(set(expected) - {finding.rule for finding in findings})
    return [f"{MARKER}: cuvet has no `{rule}` finding in this test" for rule in missing]


class Verdicts:
    def __init__(self, check: Check) -> None:
        self.unclaimed: dict[str, list[Finding]] = defaultdict(list)
        for finding in check.findings:
            self.unclaimed[finding.test].append(finding)
        self.expected = 0
        self.has_lifted_failure = False

    def judge(self, reports: list[pytest.TestReport]) -> None:
        """Amends the reports of one test."""
        calls = [report for report in reports if report.when not in ("setup", "teardown")]
        report = calls[-1] if calls else reports[-1]
        findings = self.unclaimed.pop(scope_name(report.nodeid), [])
        failing = [finding for finding in findings if finding.fails]
        if failing and has_passed_strict_xfail(report):
            vars(report).update(outcome="passed", wasxfail="")
            self.has_lifted_failure = True
        unexpected = [finding for finding in failing if not is_expected(finding, report)]
        self.expected += len(failing) - len(unexpected)
        if failing and report.passed and hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "skipped", text_of(failing)  # It has failed, as xfail expects.
        if text := "\n\n".join(filter(None, [text_of(unexpected), *unmet_expectations(report, findings)])):
            failure: Any = Failure(text, report.longrepr if report.failed else None)
            report.outcome, report.longrepr = "failed", failure
            vars(report).pop("wasxfail", None)

    def errors_outside_tests(self) -> list[pytest.TestReport]:
        """A report for each fixture, and one for the session. Call it after all tests have been judged."""
        by_name: dict[str, list[Finding]] = defaultdict(list)
        for scope, findings in self.unclaimed.items():
            name = f"fixture {scope.removeprefix(FIXTURE)}" if scope.startswith(FIXTURE) else "session"
            by_name[name] += [finding for finding in findings if finding.fails]
        return [error_outside_tests(name, text_of(findings)) for name, findings in sorted(by_name.items()) if findings]
