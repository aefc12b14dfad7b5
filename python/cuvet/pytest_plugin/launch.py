"""Starts the session under `cuvet run`, and waits for it."""

from __future__ import annotations

import contextlib
import marshal
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import pytest

from cuvet import PROGRAM
from cuvet.pytest_plugin.journal import Journal
from cuvet.pytest_plugin.replay import publish
from cuvet.pytest_plugin.verdicts import Check

POLL_SECONDS = 0.02


def plugin_names(config: pytest.Config) -> list[str]:
    """The plug-ins that were given to pytest.main(), which the child has to import for itself."""
    names = []
    for plugin in config.invocation_params.plugins or ():
        if not isinstance(plugin, (str, ModuleType)):
            raise pytest.UsageError(f"--cuvet runs the tests in another process, and cannot pass {plugin!r} to it")
        names.append(plugin if isinstance(plugin, str) else plugin.__name__)
    return names


def is_in_foreground() -> bool:
    with contextlib.suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


class Child:
    def __init__(self, config: pytest.Config) -> None:
        self.temporary = tempfile.TemporaryDirectory(prefix="cuvet-pytest-")
        self.folder = folder = Path(self.temporary.name)
        self.journal = Journal(folder / "journal")
        launch = {"path": list(map(str, sys.path)), "argv": sys.argv, "plugins": plugin_names(config)}
        stderr = os.dup(2)
        args = [os.fspath(word) for word in config.invocation_params.args]
        (folder / "launch").write_bytes(marshal.dumps({**launch, "args": args, "stderr": stderr}))
        report = str(folder / "report").replace("%", "%%")
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        python = [sys.executable, *flags, Path(__file__).with_name("start.py"), folder]
        command = [PROGRAM, "run", "--error-exitcode", "0", "--also", f"pytest={report}", "--", *python]
        try:
            with (folder / "messages").open("wb") as messages:
                self.process = subprocess.Popen(command, stderr=messages, pass_fds=[stderr])
        except OSError as error:
            raise pytest.UsageError(f"--cuvet: cannot run {PROGRAM}: {error.strerror}") from None
        finally:
            os.close(stderr)

    @contextlib.contextmanager
    def passing_signals(self) -> Iterator[None]:
        def pass_on(number: int, frame: object) -> None:
            # A terminal sends Ctrl-C to the child too.
            if number != signal.SIGINT or not is_in_foreground():
                self.process.send_signal(number)

        may_handle = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if may_handle else ()
        before = {number: signal.signal(number, pass_on) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def poll(self) -> bool:
        """Waits a moment and reads the journal. Returns whether the child is still running."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(POLL_SECONDS)
        self.journal.read()
        return self.process.returncode is None

    def messages(self) -> list[str]:
        """What cuvet said besides its report."""
        lines = (self.folder / "messages").read_text(errors="replace").splitlines()
        return [line for line in lines if line.startswith("cuvet: ")]

    def check(self) -> Check:
        if (self.folder / "report").exists():
            return Check.parse((self.folder / "report").read_text())
        return Check([], [], "", "\n".join(["cuvet wrote no report", *self.messages()]))

    def crash(self) -> str:
        """How the session's process ended, unless that was by returning its status."""
        code, status = self.process.returncode, self.journal.status
        # cuvet itself exits with 2 if it could not check a program that succeeded.
        if code == status or (code, status) == (2, 0):
            return ""
        number = -code if code < 0 else code - 128
        if number in signal.valid_signals():
            return f"was killed by signal {number} ({signal.strsignal(number)})"
        return f"exited with status {code}"


CHILD = pytest.StashKey[Child]()


def child_of(config: pytest.Config) -> Child:
    """Starts the child, unless that has been done."""
    if CHILD not in config.stash:
        config.stash[CHILD] = Child(config)
    return config.stash[CHILD]


def run_under_cuvet(config: pytest.Config) -> int:
    child = child_of(config)
    with child.temporary as folder:
        with child.passing_signals():
            while child.poll() and child.journal.settings is None:
                pass
            if child.journal.settings is not None:
                return publish(child, child.journal.settings)
        if not child.journal.path.exists():
            said = Path(folder, "messages").read_text(errors="replace").strip().removeprefix("cuvet: ")
            raise pytest.UsageError(f"--cuvet: {said}")
        if crash := child.crash():
            print(f"cuvet: pytest {crash} before its session began", file=sys.stderr)
        return child.journal.status or pytest.ExitCode.TESTS_FAILED
