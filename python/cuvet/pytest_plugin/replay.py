"""Publishes the results: a session with only pytest's own plug-ins is given the amended reports.

Those plug-ins then print the failures, write the JUnit report, and remember the failed tests for --last-failed.
"""

from __future__ import annotations

import os
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import pytest

from cuvet.pytest_plugin import MARKER
from cuvet.pytest_plugin.verdicts import OWN_NODES, Verdicts, error_outside_tests, failed_report

if TYPE_CHECKING:
    from cuvet.pytest_plugin.launch import Child


class Replay:
    config: pytest.Config

    def __init__(self, child: Child, options: dict[str, Any]) -> None:
        self.child, self.journal, self.options = child, child.journal, options
        self.by_test: dict[str, list[pytest.TestReport]] = defaultdict(list)
        self.status: int = pytest.ExitCode.INTERNAL_ERROR
        self.closing_lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        self.config = config
        # The child has printed the header, so this session is quiet until it has results.
        vars(config.option).update(self.options, verbose=-1, maxfail=0)

    def plugin(self, name: str) -> Any:
        return self.config.pluginmanager.get_plugin(name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        # It would overwrite the child's list of known tests.
        if self.plugin("nfplugin") is not None:
            self.config.pluginmanager.unregister(name="nfplugin")
        return True

    def load(self, data: dict[str, Any]) -> Any:
        return self.config.hook.pytest_report_from_serializable(config=self.config, data=data)

    def wait_for_child(self) -> None:
        is_running = True
        while is_running:
            is_running = self.child.poll()
            for data in self.journal.reports:
                self.by_test[data["nodeid"]].append(self.load(data))
            self.journal.reports.clear()

    def name_the_crash(self) -> list[pytest.TestReport]:
        """Fails the tests that were running when the process died. If none was, it returns an error of the session."""
        crash = self.child.crash()
        if not crash:
            return []
        if (unreached := self.journal.collected - len(self.by_test | self.journal.running)) > 0:
            self.closing_lines.append(f"tests that did not run because pytest {crash}: {unreached}")
        if self.journal.status is not None or not self.journal.running:
            return [error_outside_tests("process", f"pytest {crash} while no test was running")]
        for nodeid, location in self.journal.running.items():
            reports = self.by_test[nodeid]
            text = f"pytest {crash} while running this test"
            if any(report.when == "call" for report in reports):
                reports.append(failed_report(nodeid, location, "teardown", text))
            else:
                reports.append(failed_report(nodeid, location, "call", text))
                reports.append(pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"))
        return []

    def judge(self) -> list[list[pytest.TestReport]]:
        """The reports to publish, in a list for each test and each error outside the tests."""
        check = self.child.check()
        errors = self.name_the_crash()
        verdicts = Verdicts(check)
        for reports in self.by_test.values():
            verdicts.judge(reports)
        if verdicts.has_lifted_failure and self.journal.status == pytest.ExitCode.TESTS_FAILED:
            self.journal.status = pytest.ExitCode.OK  # The amended reports decide.
        if check.why_unchecked and self.by_test:
            errors.append(
                error_outside_tests("recording", f"the session does not count as checked: {check.why_unchecked}")
            )
        self.closing_lines += check.remarks
        if verdicts.expected:
            self.closing_lines.append(f"findings that {MARKER} or xfail expected: {verdicts.expected}")
        self.closing_lines += [*check.summary.splitlines(), *self.child.messages()]
        return [*self.by_test.values(), *([error] for error in verdicts.errors_outside_tests() + errors)]

    def replay_collection(self) -> None:
        for data in self.journal.collection:
            self.config.hook.pytest_collectreport(report=self.load(data))
        if self.journal.deselected:
            self.config.hook.pytest_deselected(items=[None] * self.journal.deselected)
        for plugin in self.config.pluginmanager.get_plugins():
            for name, value in self.journal.properties if hasattr(plugin, "add_global_property") else ():
                plugin.add_global_property(name, value)

    def replay_tests(self, session: pytest.Session, tests: list[list[pytest.TestReport]]) -> None:
        hook, limit = self.config.hook, self.options.get("maxfail")
        for done, reports in enumerate(tests):
            if limit and session.testsfailed >= limit:
                self.closing_lines.insert(0, f"later results that -x or --maxfail leaves out: {len(tests) - done}")
                return
            hook.pytest_runtest_logstart(nodeid=reports[0].nodeid, location=reports[0].location)
            for report in reports:
                hook.pytest_runtest_logreport(report=report)
            hook.pytest_runtest_logfinish(nodeid=reports[0].nodeid, location=reports[0].location)
            if reports[0].nodeid.startswith(OWN_NODES) and (last_failed := self.plugin("lfplugin")) is not None:
                last_failed.lastfailed.pop(reports[0].nodeid, None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.wait_for_child()
        reporter = self.plugin("terminalreporter")
        if self.journal.status == pytest.ExitCode.USAGE_ERROR:
            # The child has said what is wrong, and there are no results to add.
            self.status = self.journal.status
            self.config.option.verbose, self.config.option.no_summary = -2, True
            return True
        tests = self.judge()
        self.replay_collection()
        self.config.option.verbose = self.options.get("verbose", 0)
        if reporter is not None and tests:
            if self.journal.status is None:
                reporter.write_line("")  # The child died in the middle of a line.
            reporter.write_sep("=", "results, as checked by cuvet", bold=True)
        session.testscollected = len(tests)
        self.replay_tests(session, tests)
        self.status = self.journal.status or (pytest.ExitCode.TESTS_FAILED if session.testsfailed else 0)
        return True

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.closing_lines:
            terminalreporter.write_sep("=", "cuvet")
        for line in self.closing_lines:
            terminalreporter.write_line(line)


def publish(child: Child, settings: dict[str, Any]) -> int:
    args = ["--noconftest", "--capture=sys", "--assert=plain", "-c", os.devnull, f"--rootdir={settings['root']}"]
    args += [f"--override-ini={key}={value}" for key, value in settings["ini"].items()]
    for name in ("stepwise", *settings["disabled"]):
        args += ["-p", f"no:{name}"]
    replay = Replay(child, settings["options"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            patch.delenv(name, raising=False)
        pytest.main(args, plugins=[replay])
    child.process.wait()
    return replay.status
