"""`pytest --cuvet`; see docs/pytest.md. Every pytest run imports this module, so it imports the others only on demand.

A leak is certain only once its process has exited, so the session cannot judge itself. The pytest that the user started
runs the whole session in a child under `cuvet run` (launch.py, session.py). The child writes its reports to a journal
(journal.py). When it has exited, the first pytest adds the findings to those reports (verdicts.py) and publishes them
(replay.py).

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import argparse
from collections.abc import Generator
from typing import Any

import pytest

MARKER = "cuvet_expect"
# The options with which pytest runs no test.
ONLY_LISTING = "help version collectonly markers showfixtures show_fixtures_per_test setupplan cacheshow"


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("cuvet")
    group.addoption("--cuvet", action="store_true", help="run under cuvet, and fail the tests that misuse CUDA")
    group.addoption("--cuvet-recorded", action="store_true", help=argparse.SUPPRESS)

    # Loading the remaining plug-ins can take a second. If the command line is plain enough, the child starts meanwhile.
    config: Any = pluginmanager.get_plugin("pytestconfig")
    args, options = config.invocation_params.args, getattr(config, "known_args_namespace", None)
    if "--cuvet" in args and "--cuvet-recorded" not in args and options is not None and not only_lists(options):
        from cuvet.pytest_plugin.launch import child_of

        child_of(config)


def only_lists(options: argparse.Namespace) -> bool:
    return any(getattr(options, name, None) for name in ONLY_LISTING.split())


def should_launch(options: argparse.Namespace) -> bool:
    return options.cuvet and not options.cuvet_recorded and not only_lists(options)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    if should_launch(early_config.known_args_namespace):
        # The user's conftest files and options must take effect only once, in the child.
        args[:] = ["--cuvet", "--noconftest", "--capture=no"]
        early_config.known_args_namespace = parser.parse_known_args(args)
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not should_launch(config.option):
        return None
    from cuvet.pytest_plugin.launch import run_under_cuvet

    return run_under_cuvet(config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}(*rules): with --cuvet, this test must have a finding of each rule")
    if config.option.cuvet_recorded:
        from cuvet.pytest_plugin.scopes import Scopes

        config.pluginmanager.register(Scopes(), "cuvet-scopes")
