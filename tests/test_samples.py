"""Each sample gives exactly the findings that its comments mark, and none when it is fixed."""

import signal

import pytest
from harness import BUILD, ROOT, devices_asked_by, expected_findings, needs_gpu, options_asked_by, outline, run

SOURCES = sorted(path for path in (ROOT / "samples").glob("*.c*") if "expect:" in path.read_text())


def cases():
    for source in SOURCES:
        text = source.read_text()
        devices = devices_asked_by(source)
        if "sample: needs-gpu" not in text:
            yield pytest.param(source, devices or 1, id=f"{source.stem}-simulator")
        if not devices:
            yield pytest.param(source, None, id=f"{source.stem}-gpu", marks=needs_gpu)


@pytest.mark.parametrize(("source", "devices"), list(cases()))
def test_buggy(source, devices, tmp_path):
    result = run(tmp_path, BUILD / "samples" / source.stem, devices=devices, options=options_asked_by(source))
    expected = expected_findings(source)
    assert outline(result.findings) == expected, result.stderr
    has_error = any(severity == "error" for _, _, severity, _, _ in expected)
    assert result.status == (128 + signal.SIGSEGV if "sample: crashes" in source.read_text() else int(has_error))
    assert result.summary["complete"]


@pytest.mark.parametrize(("source", "devices"), list(cases()))
def test_fixed(source, devices, tmp_path):
    result = run(tmp_path, BUILD / "samples" / source.stem, "fixed", devices=devices, options=options_asked_by(source))
    assert outline(result.findings) == [], result.stderr
    assert result.status == 0
    assert result.summary["complete"]
