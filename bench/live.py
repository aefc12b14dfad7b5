"""Whether `cuvet run --live` keeps up with a billion calls, in flat memory and bounded disk space."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from scaling import SHAPES
from workers import CUVET


@dataclass(frozen=True)
class Sample:
    resident_mib: float
    seconds: float  # of processor time, with that of the copies which made interim reports
    disk_mib: float


def sample_checker(launcher: int, trace: Path) -> Sample | None:
    """None before the checker has started, and after it has ended."""
    try:
        for child in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
            fields = Path(f"/proc/{child}/stat").read_text().split()
            if fields[1] == "(cuvet-live)" and fields[2] != "Z":
                seconds = sum(map(int, fields[13:17])) / os.sysconf("SC_CLK_TCK")
                blocks = sum(file.stat().st_blocks for file in trace.iterdir())
                return Sample(int(fields[23]) * os.sysconf("SC_PAGESIZE") / 2**20, seconds, blocks / 2048)
    except (FileNotFoundError, ProcessLookupError):
        pass
    return None


def live(options: argparse.Namespace, folder: Path) -> None:
    trace, report = folder / "trace", folder / "report.json"
    outputs: list[str | Path] = ["--trace", trace, "--format", "json", "-o", report]
    program: list[str | Path] = [SHAPES, "steady", str(round(10**9 * options.effort))]
    start = time.monotonic()
    run = subprocess.Popen(
        [CUVET, "run", "--live", "--simulate", "1", "--max-trace-size", "64M", *outputs, "--", *program]
    )
    samples = []
    while run.poll() is None:
        time.sleep(0.2)
        if sample := sample_checker(run.pid, trace):
            samples.append(sample)
    seconds = time.monotonic() - start
    result = json.loads(report.read_text())
    errors = [finding["rule"] for finding in result["findings"] if finding["severity"] == "error"]
    print(f"{result['summary']['calls']:,} calls in {seconds:.0f} s; errors: {', '.join(errors) or 'none'}.")
    print(f"The checker used {samples[-1].seconds / seconds:.2f} of a core.")
    early, late = (max(each.resident_mib for each in part) for part in (samples[: len(samples) // 10 + 1], samples))
    print(f"Its memory was {early:.0f} MiB after a tenth of the run, and at most {late:.0f} MiB.")
    written = sum(file.stat().st_size for file in trace.iterdir()) / 2**20
    print(f"Of {written:,.0f} MiB written, at most {max(each.disk_mib for each in samples):.0f} MiB were on disk.")
