"""Without a GPU the tests that need one are skipped. `./dev test-gpu` passes --no-skips, so that none is lost."""

import os
import shutil

import pytest
from harness import BUILD, ROOT, execute

os.environ["PATH"] += f":{ROOT / '.deps/nvdisasm/bin'}"
os.environ.setdefault("CUVET_CACHE", str(BUILD / "tests/cache"))


def has_gpu():
    return bool(shutil.which("nvidia-smi")) and execute("nvidia-smi", "-L").returncode == 0


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def pytest_collection_modifyitems(items):
    gpu_tests = [item for item in items if item.get_closest_marker("needs_gpu")]
    if gpu_tests and not has_gpu():
        for item in gpu_tests:
            item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU"))


def refuse_skip(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason}, and --no-skips allows no skip"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    refuse_skip((yield).get_result(), item.config)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    refuse_skip((yield).get_result(), collector.config)
