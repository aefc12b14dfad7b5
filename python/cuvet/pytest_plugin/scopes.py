"""Tells the recorder which test or fixture is running. It is active in every process that runs tests."""

from __future__ import annotations

import ctypes
import functools
import os
import zlib
from collections.abc import Generator
from typing import Any

import pytest

from cuvet.pytest_plugin import MARKER

FIXTURE = "fixture:"
VARIABLE = "CUVET_RUNNING_TEST"
LONGEST_NAME = 500


def scope_name(name: str) -> str:
    """A form of the name that fits in an environment variable and comes back unchanged from a JSON report."""
    text = name.encode(errors="backslashreplace").replace(b"\0", b"\\x00").decode()
    return text if len(text) <= LONGEST_NAME else f"{text[:LONGEST_NAME]}...{zlib.crc32(text.encode()):08x}"


class Scopes:
    def __init__(self) -> None:
        try:
            self.set_running_test = ctypes.PyDLL(None).cuvet_set_running_test
        except AttributeError:
            raise pytest.UsageError("--cuvet: this process is not recorded; is it a worker on another host?") from None
        self.set_running_test.restype = None
        self.running: list[str] = []
        # The recorder keeps pointers into these.
        self.encoded: dict[str, bytes] = {}

    def announce(self) -> None:
        # The recorder passes the name to most children itself. The variable is for those of system() and popen().
        if not self.running:
            self.set_running_test(None)
            os.unsetenv(VARIABLE)
            return
        name = self.running[-1]
        if name not in self.encoded:
            self.encoded[name] = scope_name(name).encode()
        self.set_running_test(self.encoded[name])
        os.putenv(VARIABLE, self.encoded[name])

    def enter(self, name: str) -> None:
        self.running.append(name)
        self.announce()

    def leave(self, name: str) -> None:
        if self.running[-1:] == [name]:
            self.running.pop()
            self.announce()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        self.enter(item.nodeid)
        yield
        self.running.clear()
        self.announce()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        # pytest has no hook around a fixture's teardown, but runs its finalizers in reverse order. So these two enclose
        # the ones that the fixture adds.
        name = FIXTURE + fixturedef.argname
        fixturedef.addfinalizer(functools.partial(self.leave, name))
        self.enter(name)
        yield
        self.leave(name)
        fixturedef.addfinalizer(functools.partial(self.enter, name))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        # The report carries what the verdict needs, since with pytest-xdist only a worker has the test's markers.
        report = (yield).get_result()
        if report.when == "setup":
            return
        if markers := list(item.iter_markers(MARKER)):
            rules = (str(rule) for marker in markers for rule in marker.args)
            report.cuvet_expected = sorted({rule.lower().replace("_", "-") for rule in rules})

    def pytest_unconfigure(self) -> None:
        self.running.clear()
        self.announce()
