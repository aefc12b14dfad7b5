"""Makes -x and --maxfail stop at cuvet's findings, by checking the trace between tests."""

from __future__ import annotations

import os
import subprocess
import time
from typing import Any

import pytest

from cuvet import PROGRAM
from cuvet.pytest_plugin.scopes import scope_name
from cuvet.pytest_plugin.verdicts import Check, is_expected

# Each check reads the whole trace, so checking after every test would make a long session quadratic. Checks may take
# this many seconds, plus this share of the session's time.
FREE_SECONDS = 3.0
SHARE_OF_SESSION = 0.1


class EarlyStop:
    session: pytest.Session

    def __init__(self) -> None:
        self.trace = os.environ["CUVET_TRACE"]
        self.environment = dict(os.environ)
        self.directory = os.getcwd()
        self.start = time.monotonic()
        self.seconds_spent = 0.0
        self.has_stopped = False
        self.passed: dict[str, pytest.TestReport] = {}  # by scope

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.session.config.option.maxfail and report.when == "call" and report.passed:
            self.passed[scope_name(report.nodeid)] = report

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self) -> None:
        limit, now = self.session.config.option.maxfail, time.monotonic()
        if not limit or self.has_stopped or self.session.testsfailed >= limit:
            return
        if self.seconds_spent > FREE_SECONDS + SHARE_OF_SESSION * (now - self.start):
            return
        failures = self.session.testsfailed + len(self.guilty_tests())
        self.seconds_spent += time.monotonic() - now
        if failures >= limit:
            self.stop(f"stopping after {failures} failures")

    def guilty_tests(self) -> set[str]:
        command = [PROGRAM, "check", self.trace, "--allow-no-cuda", "--format", "pytest", "--output", "-"]
        done = subprocess.run(command, env=self.environment, cwd=self.directory, capture_output=True, text=True)
        # If this check fails, the one at the end will say why.
        findings = Check.parse(done.stdout).findings if done.stdout else []
        return {
            finding.test
            for finding in findings
            if finding.fails and (report := self.passed.get(finding.test)) and not is_expected(finding, report)
        }

    def stop(self, reason: str) -> None:
        self.has_stopped = True
        workers: Any = self.session.config.pluginmanager.get_plugin("dsession")
        if workers is None:
            self.session.shouldfail = reason
        else:
            workers.shouldstop = reason
