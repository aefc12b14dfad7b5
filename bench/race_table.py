"""Prints a table of how many of the races planted in PyTorch programs each tool finds."""

from __future__ import annotations

import importlib
import json
import re
import runpy
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sanitizer_table import SANITIZER
from workers import CUVET, ROOT

NAMES = ["torch_missing_wait", "torch_missing_record_stream", "torch_stream_races", "torch_library_races"]
PROGRAMS = [ROOT / f"tests/frameworks/buggy/{name}.py" for name in NAMES]


def planted_lines(program: Path) -> set[int]:
    lines = program.read_text().splitlines()
    return {number for number, line in enumerate(lines, 1) if "expect: error stream-race" in line}


def run_under_stream_sanitizer(program: str) -> None:
    """PyTorch's sanitizer stops at the first race, so this prints the program's line instead and lets it go on."""
    sanitizer: Any = importlib.import_module("torch.cuda._sanitizer")
    handle_launch = sanitizer.EventHandler._handle_kernel_launch

    def print_and_go_on(*arguments: Any) -> list[Any]:
        if handle_launch(*arguments):
            print("race at", next(frame.lineno for frame in traceback.extract_stack() if frame.filename == program))
        return []

    sanitizer.EventHandler._handle_kernel_launch = print_and_go_on
    sanitizer.enable_cuda_sanitizer()
    sys.argv = [program]
    runpy.run_path(program, run_name="__main__")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=300, check=True).stdout


def found_by_cuvet(program: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options: list[str | Path] = ["--trace", f"{folder}/trace", "--fail-on", "never", "--also", f"json={report}"]
        output_of(CUVET, "run", *options, "--", sys.executable, program)
        races = [each for each in json.loads(report.read_text())["findings"] if each["rule"] == "stream-race"]
    return len(planted_lines(program) & {each["location"]["line"] for each in races if each["severity"] == "error"})


def found_by_stream_sanitizer(program: Path) -> int:
    lines = re.findall(r"^race at (\d+)$", output_of(sys.executable, __file__, program), re.MULTILINE)
    return len(planted_lines(program) & set(map(int, lines)))


def found_by_compute_sanitizer(program: Path) -> int:
    # Its check for leaks would report PyTorch's cache.
    command = [word for word in SANITIZER if "leak-check" not in word]
    output = output_of(*command, "--report-api-errors=no", sys.executable, program)
    return int(re.findall(r"ERROR SUMMARY: (\d+)", output)[-1])


def main() -> None:
    tools = [found_by_cuvet, found_by_stream_sanitizer, found_by_compute_sanitizer]
    print("| Program | Races | cuvet | PyTorch's stream sanitizer | compute-sanitizer |\n|---|---|---|---|---|")
    with ThreadPoolExecutor(4) as pool:
        jobs = {program: [pool.submit(tool, program) for tool in tools] for program in PROGRAMS}
        for program, counts in jobs.items():
            cells = " | ".join("failed" if job.exception() else str(job.result()) for job in counts)
            print(f"| `{program.name}` | {len(planted_lines(program))} | {cells} |", flush=True)


if __name__ == "__main__":
    run_under_stream_sanitizer(sys.argv[1]) if len(sys.argv) > 1 else main()
