"""Runs the built cuvet the way a user does."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUVET_TEST_BUILD", ROOT / "build")).resolve()
# Where cuvet itself comes from, such as an unpacked tarball. Samples and test programs always come from BUILD.
PREFIX = Path(os.environ.get("CUVET_TEST_PREFIX", BUILD)).resolve()
CUVET = PREFIX / "bin/cuvet"
INTERPOSER = PREFIX / "lib/libcuvet.so"
SIMULATOR = PREFIX / "lib/cuvet/simulator"
PROGRAMS = BUILD / "tests/programs"
PROGRAM_SOURCES = ROOT / "tests/programs"
FRAMEWORKS = ROOT / "tests/frameworks"
TRACES = ROOT / "tests/fixtures/traces"
IS_SANITIZED = "CUVET_TEST_SANITIZED" in os.environ
# Each way of reading a trace. OUT is a path to write, and OTHER a second trace.
READERS = {
    "check": ["check", "--notes", "--allow-no-cuda"],
    "dump": ["dump", "--stacks"],
    "sources": ["dump", "--sources", "OUT"],
    "stats": ["stats"],
    "report": ["report", "-o", "OUT"],
    "export": ["export", "-o", "OUT"],
    "pack": ["pack", "-o", "OUT"],
    "scrub": ["pack", "--scrub", "-o", "OUT"],
    "diff": ["diff", "OTHER"],
}

# `./dev test-gpu` runs the tests with this mark. Elsewhere conftest.py skips them if there is no GPU.
needs_gpu = pytest.mark.needs_gpu


def execute(*command, env=None, timeout=300, **options):
    """Runs a command to its end. `env` adds to the environment."""
    return subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **(env or {})},
        timeout=timeout,
        **options,
    )


def succeed(*command, **options):
    """The output of a command that must not fail."""
    done = execute(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cuvet(*arguments, **options):
    return execute(CUVET, *arguments, **options)


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    trace: Path
    report: dict

    @property
    def summary(self):
        return self.report["summary"]

    @property
    def findings(self):
        """Errors and warnings."""
        return shown(self.report)

    def calls(self, *filters):
        return dump(self.trace, *filters)


def shown(report):
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def run(folder, *command, devices=1, options=(), prefix=PREFIX, **rest):
    """`cuvet run` with its trace and report in `folder`; on the real driver if `devices` is None."""
    trace, report = Path(folder) / "trace", Path(folder) / "report.json"
    driver = [] if devices is None else ["--simulate", devices]
    outputs = ["--trace", trace, "--also", f"json={report}"]
    done = execute(prefix / "bin/cuvet", "run", *driver, *outputs, *options, "--", *command, **rest)
    assert report.exists(), done.stderr
    return Run(done.returncode, done.stdout, done.stderr, trace, json.loads(report.read_text()))


def run_script(folder, body, *options, **rest):
    """Runs Python code that uses the helpers of the rules' scenarios, on device 0 of the simulated driver."""
    bindings = ROOT / "tests/rules/cuda/bindings"
    prelude = f"import sys\nsys.path.insert(0, {str(bindings)!r})\nfrom driver import *\ncu.Init(0)\nuse_device(0)\n"
    (script := Path(folder) / "program.py").write_text(prelude + body)
    return run(folder, sys.executable, "-S", script, options=options, **rest)


def check(trace, *options):
    done = cuvet("check", trace, "--format", "json", *options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def dump(trace, *filters):
    done = cuvet("dump", trace, "--format", "jsonl", *filters)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def read_with(reader, trace, other, folder, **options):
    """Runs one of READERS. Returns how it ended, and all that it wrote to standard output and to files."""
    out = Path(folder) / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    done = cuvet(*({"OUT": out / "it", "OTHER": other}.get(word, word) for word in READERS[reader]), trace, **options)
    return done, done.stdout.encode() + b"".join(path.read_bytes() for path in sorted(out.rglob("*")) if path.is_file())


def expected_findings(source):
    """What the `expect: SEVERITY RULE [xCOUNT]` comments of a source file say, in the form of `outline`."""
    expected = []
    for number, line in enumerate(Path(source).read_text().splitlines(), 1):
        for severity, rule, count in re.findall(r"expect: (error|warning) ([a-z-]+)(?: x(\d+))?", line):
            expected.append((Path(source).name, number, severity, rule, int(count or 1)))
    return sorted(expected)


def options_asked_by(source):
    """The options that a sample or a planted bug is run with."""
    return " ".join(re.findall(r"sample: options (.*)", source.read_text())).split()


def devices_asked_by(sample):
    """How many devices a sample needs, or None if one real GPU will do."""
    found = re.search(r"sample: devices=(\d+)", sample.read_text())
    return int(found[1]) if found else None


def outline(findings):
    """(file name, line, severity, rule, count) of each finding."""
    places = [finding["location"] or {} for finding in findings]
    return sorted(
        (Path(place.get("file") or "").name, place.get("line") or 0, f["severity"], f["rule"], f["count"])
        for f, place in zip(findings, places, strict=True)
    )


def untraced(*command, devices=1, env=None, **options):
    """Runs a command without cuvet; on the simulated driver unless `devices` is None."""
    driver = {} if devices is None else {"LD_LIBRARY_PATH": str(SIMULATOR), "CUVET_SIMULATE": str(devices)}
    return execute(*command, env={**driver, **(env or {})}, **options)


def preloaded(trace):
    """The environment that records with no launcher."""
    return {"LD_PRELOAD": f"{os.environ.get('CUVET_TEST_PRELOAD', '')}:{INTERPOSER}", "CUVET_TRACE": str(trace)}


def run_unchanged(folder, *command, options=(), **rest):
    """Like `run`, and requires the output and the exit status that the command has without cuvet."""
    plain = untraced(*command, **rest)
    result = run(folder, *command, options=("--fail-on", "never", *options), **rest)
    status = plain.returncode if plain.returncode >= 0 else 128 - plain.returncode
    assert (result.status, result.stdout) == (status, plain.stdout), result.stderr
    assert status != 99, plain.stderr  # A requirement of the program's own has failed.
    return result


def cuda_include():
    """The folder of the CUDA headers that the build uses."""
    return Path(re.search(r"^CUVET_CUDA_INCLUDE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1])


def size_of(trace):
    return sum(file.stat().st_size for file in trace.iterdir())


def marks(trace):
    """The sizes of the allocations in a trace, in order."""
    return [call["args"]["bytesize"] for call in dump(trace, "--function", "cuMemAlloc")]


def stacks(trace, function="cuMemAlloc"):
    """For each call of a function, its frames as (function, position), innermost first."""
    done = cuvet("dump", trace, "--stacks", "--function", function, cwd="/")
    assert done.returncode == 0, done.stderr
    found = []
    for line in done.stdout.splitlines():
        if line.startswith(" " * 12):
            found[-1].append(tuple(line.strip().split("  ", 1)))
        else:
            found.append([])
    return found


def remarks(report):
    """All that a report's summary says is missing or was not checked, as one text."""
    summary = report["summary"]
    return "\n".join(summary["remarks"] + [text for process in summary["processes"] for text in process["remarks"]])


def line_of(source, text):
    """The number of the one line of a file in tests/programs that holds the text."""
    (number,) = (n for n, line in enumerate((PROGRAM_SOURCES / source).read_text().splitlines(), 1) if text in line)
    return number


def wait_until(condition, timeout=120):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value
