"""Times 1,000 short PyTorch tests with and without --cuvet. Run it with a Python that has the wheel and a GPU."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUITE = """
import pytest, torch

@pytest.mark.parametrize("n", range(1000))
def test_short(n):
    x = torch.full((256,), float(n), device="cuda")
    assert (x * 2 + 1).sum().item() == 256 * (2 * n + 1)
"""


def seconds(folder: str, *options: str) -> float:
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5)
    pairs = parser.parse_args().pairs
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_short.py").write_text(SUITE)
        seconds(folder, "--collect-only")  # This fills the caches of the file system and of pytest.
        ratios = []
        for _ in range(pairs):
            plain, checked = seconds(folder), seconds(folder, "--cuvet")
            ratios.append(checked / plain)
            print(f"{plain:.2f} s plain, {checked:.2f} s with --cuvet", flush=True)
    print(f"median ratio {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
