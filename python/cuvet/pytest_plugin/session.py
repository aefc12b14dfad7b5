"""The recorded session. It shows its progress as usual, but leaves the results to the pytest that launched it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

from cuvet import PROGRAM
from cuvet.pytest_plugin.early_stop import EarlyStop
from cuvet.pytest_plugin.journal import Location, Writer

# The settings of pytest's own plug-ins that decide how results are published.
OPTIONS = "verbose tbstyle reportchars color code_highlight showcapture durations durations_min no_summary xmlpath "
OPTIONS += "junitprefix maxfail xfail_tb fold_skipped force_short_summary"
INI_KEYS = "console_output_style junit_suite_name junit_logging junit_log_passing_tests junit_duration_report "
INI_KEYS += "junit_family cache_dir verbosity_test_cases"


class DriverCheck:
    """Stops the session before its first test if there is no driver. The probe runs while pytest starts up."""

    def __init__(self, folder: Path) -> None:
        script = Path(__file__).with_name("driver_probe.py")
        # As a recording of its own, it gets the simulated driver if CUVET_OPTIONS asks for that.
        command = [PROGRAM, "record", "--trace", str(folder / "probe").replace("%", "%%")]
        self.probe = subprocess.Popen(
            [*command, "--", sys.executable, "-I", "-S", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        self.wait()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self.wait()

    def wait(self) -> None:
        if self.probe.returncode is None and (problem := self.probe.communicate()[0].strip()):
            raise pytest.UsageError(f"--cuvet: {problem}, so nothing could be checked")


class Recorder:
    """Writes the session's reports to the journal."""

    config: pytest.Config
    session: pytest.Session

    def __init__(self, journal: Writer) -> None:
        self.journal = journal
        self.collected = 0

    def serialized(self, report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
        data: dict[str, Any] = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        data.pop("node", None)  # pytest-xdist's connection to a worker
        return data

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self.config = config
        options = {name: getattr(config.option, name) for name in OPTIONS.split() if hasattr(config.option, name)}
        ini = {}
        for key in INI_KEYS.split():
            with contextlib.suppress(ValueError):
                ini[key] = config.getini(key)
        disabled = [name for name in ("cacheprovider", "terminal") if not config.pluginmanager.has_plugin(name)]
        settings = {"options": options, "ini": ini, "root": str(config.rootpath), "disabled": disabled}
        self.journal.write("settings", settings)
        config.option.xmlpath = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    @pytest.fixture(scope="session")
    def record_testsuite_property(self) -> Callable[[str, object], None]:
        """Replaces pytest's fixture, since the JUnit report is written by another process."""
        return lambda name, value: self.journal.write("properties", (name, str(value)))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.journal.write("collection", self.serialized(report))

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self.journal.write("deselected", len(items))

    def pytest_runtest_logstart(self, nodeid: str, location: Location) -> None:
        if self.session.testscollected != self.collected:
            self.collected = self.session.testscollected
            self.journal.write("collected", self.collected)
        self.journal.write("started", (nodeid, location))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.journal.write("reports", self.serialized(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        # It is too early to say that the test has passed.
        is_plain = type(report) is pytest.TestReport and not hasattr(report, "wasxfail")
        return ("passed", ".", "RAN") if is_plain and report.when == "call" and report.passed else None

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        reporter: Any = self.config.pluginmanager.get_plugin("terminalreporter")
        if reporter is not None and exitstatus != pytest.ExitCode.USAGE_ERROR:
            # The warnings and the sections of other plug-ins, such as a coverage table, are still printed here.
            self.config.option.tbstyle, self.config.option.durations = "no", None
            reporter.reportchars = "w" if "w" in reporter.reportchars else ""
            reporter.summary_stats = lambda: None


def run_session(folder: str, args: list[str], plugins: list[str]) -> int:
    journal = Writer(Path(folder, "journal"))
    early_stop = EarlyStop()
    own: list[object] = [Recorder(journal), early_stop]
    if "--allow-no-cuda" not in os.environ.get("CUVET_OPTIONS", "").split():
        own.append(DriverCheck(Path(folder)))
    status = int(pytest.main(["--cuvet-recorded", *args], plugins=[*plugins, *own]))
    if early_stop.has_stopped:
        status = int(pytest.ExitCode.TESTS_FAILED)  # pytest-xdist would call it an interruption.
    journal.write("status", status)
    return status
