"""Every release reads the golden trace of each format version, and says so when a trace is newer than itself."""

import json
import lzma
import struct

import pytest
import trace_format as form
from harness import PROGRAMS, READERS, ROOT, check, dump, read_with, run

GOLDEN = ROOT / "tests/fixtures/golden"
VERSIONS = sorted(int(folder.name[1:]) for folder in GOLDEN.iterdir())
FORMS = ["raw", "packed.cuvet.zst"]
# A release may word these better.
PROSE = {"message", "help", "details", "remarks", "label"}


@pytest.fixture(params=VERSIONS)
def golden(request):
    return GOLDEN / f"v{request.param}"


def as_much_as(old, new):
    """Makes `new` comparable with `old`: drops keys that were added since, and takes the wording from `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in PROSE else as_much_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_much_as(*both) for both in zip(old, new, strict=True)]
    return new


def test_the_packed_trace_gives_its_report(golden):
    expected = json.loads((golden / "report.json").read_text())
    assert as_much_as(expected, check(golden / "packed.cuvet.zst")) == expected


def test_the_raw_trace_gives_the_same_errors_without_symbols(golden):
    def errors(report):
        found = [finding for finding in report["findings"] if finding["severity"] == "error"]
        return {
            (each["rule"], (each["call"] or {}).get("process"), (each["call"] or {}).get("index")) for each in found
        }

    expected, report = json.loads((golden / "report.json").read_text()), check(golden / "raw")
    assert errors(report) == errors(expected)
    assert report["summary"]["complete"] and report["summary"]["calls"] == expected["summary"]["calls"]


@pytest.mark.parametrize("name", FORMS)
def test_every_call_reads_as_it_did(golden, name):
    expected = [json.loads(line) for line in lzma.decompress((golden / "calls.jsonl.xz").read_bytes()).splitlines()]
    assert as_much_as(expected, dump(golden / name)) == expected


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("reader", READERS)
def test_every_command_reads_it(golden, name, reader, tmp_path):
    done, written = read_with(reader, golden / name, golden / name, tmp_path)
    assert done.returncode == (1 if reader == "check" else 0), done.stderr
    assert written and "incomplete" not in done.stdout + done.stderr


def test_it_has_every_kind_of_record():
    files = [path.read_bytes() for path in (GOLDEN / f"v{VERSIONS[-1]}/raw").iterdir()]
    found = [record for file in files for chunk in form.chunks(file) for record in form.records(chunk.records)]
    enumeration = (ROOT / "trace/format.h").read_text().split("enum class RecordKind")[1].split("};")[0]
    kinds = {int(line.split("= ")[1].split(",")[0], 0) for line in enumeration.splitlines() if " = " in line}
    # These were added later without a new version. Other tests record them, or tests/fixtures/traces holds them.
    later = {form.LIBRARY_BEGIN, form.LIBRARY_END, form.RUNNING_TEST, form.PIECE}
    later |= {form.HOST_ACCESS, form.RUNTIME_FAILURE, form.CALLBACK_RETURN}
    assert {min(kind, form.AGAIN) for kind, _ in found} == kinds - later


def test_the_recorder_writes_the_latest_golden_version(tmp_path):
    (file,) = run(tmp_path, PROGRAMS / "marks").trace.iterdir()
    assert struct.unpack_from("<I", file.read_bytes(), 8) == (VERSIONS[-1],)


def test_what_a_later_recorder_adds_is_skipped(golden, tmp_path):
    def extended(records):
        longer = {form.PROPERTY, form.FUNCTION, form.STRING, form.MODULE, form.THREAD, form.ENTER, form.EXIT}
        each = (form.record(kind, data + b"more" * (kind in longer)) for kind, data in form.records(records))
        return form.record(0x70, b"unknown") + b"".join(each)

    for path in (golden / "raw").iterdir():
        lanes = [[extended(chunk) for chunk in lane] for lane in form.lanes(path.read_bytes())]
        (tmp_path / path.name).write_bytes(form.file_of(lanes))
    assert dump(tmp_path) == dump(golden / "raw")


@pytest.mark.parametrize("where", ["file", "directory", "packed", "inside packed"])
@pytest.mark.parametrize("reader", READERS)
def test_a_newer_format_names_both_versions(where, reader, tmp_path):
    known, newer = VERSIONS[-1], VERSIONS[-1] + 1
    file = b"CUVETTRC" + struct.pack("<I", newer)  # Nothing else of a later format can be relied on.
    data = {
        "packed": form.compress(b"CUVETPAK" + struct.pack("<I", newer)),
        "inside packed": form.compress(form.unpacked([(form.PROCESS, file)])),
    }.get(where, file)
    (tmp_path / "trace").mkdir()
    (path := tmp_path / "trace/new.cuvet").write_bytes(data)
    done, _ = read_with(reader, path.parent if where == "directory" else path, GOLDEN / f"v{known}/raw", tmp_path)
    assert done.returncode == 2
    assert f"format version {newer}, but this cuvet reads version {known}; use a newer cuvet" in done.stderr
