"""Machine code from end to end, and what happens when the disassembler, an image or the cache is bad.

The simulated driver takes only PTX. So a run is recorded with PTX, and the trace's copy is replaced with the cubin.
"""

import json
import shutil

import pytest
import trace_format as form
from harness import BUILD, cuvet, run_script, shown
from record_traces import without_images

IMAGES = BUILD / "tests/kernels/images"
PTX = str(IMAGES / "grids.ptx")
LAUNCHES = """
data = alloc()
launch(cu.ModuleGetFunction(OUT, module, b"window"), data, 0, 0, 0, 20, on=stream())
launch(cu.ModuleGetFunction(OUT, module, b"interleaved"), data, 0, 32, 2, 19, on=stream())
"""
FROM_MEMORY = f"module = cu.ModuleLoadData(OUT, open({PTX!r}, 'rb').read()){LAUNCHES}"
FROM_FILE = f"module = cu.ModuleLoad(OUT, {PTX.encode()!r}){LAUNCHES}"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    (file,) = run_script(tmp_path_factory.mktemp("recorded"), FROM_MEMORY).trace.glob("*.cuvet")
    return file.read_bytes()


@pytest.fixture
def traced(recorded, tmp_path):
    def with_image(image):
        def replaced(kind, payload):
            is_module = kind == form.IMAGE and b"interleaved" in payload
            return form.record(kind, form.numbers(1, len(image), 7, 0, 0) + form.text(image) if is_module else payload)

        definitions, *others = form.lanes(recorded)
        definitions = [b"".join(replaced(*record) for record in form.records(chunk)) for chunk in definitions]
        (path := tmp_path / "process.cuvet").write_bytes(form.file_of([definitions, *others]))
        return path

    return with_image


@pytest.fixture
def trace(traced):
    return traced((IMAGES / "grids_90.cubin").read_bytes())


def verdict(trace, *options, **env):
    """The rules that fire, the reasons why launches are not checked, and the whole report."""
    env = {"CUVET_CACHE": str(trace.parent / "cache"), **env}
    done = cuvet("check", trace, "--format", "json", "--leaks", "none", *options, env=env)
    report = json.loads(done.stdout)
    reasons = {gap["reason"] for gap in report["summary"]["coverage"]["unchecked"]}
    return [(finding["severity"], finding["rule"]) for finding in shown(report)], reasons, done.stdout


FOUND = ([("error", "stream-race")], set())


def stand_in(folder, script):
    (path := folder / "nvdisasm").write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_all_kernels_go_to_one_run_and_none_to_the_next(trace, tmp_path):
    counting = stand_in(tmp_path, f"echo >> '{tmp_path}/runs'; exec '{shutil.which('nvdisasm')}' \"$@\"")
    for _ in range(2):
        assert verdict(trace, "--nvdisasm", counting)[:2] == FOUND
    assert (tmp_path / "runs").read_text() == "\n"


@pytest.mark.parametrize(
    ("script", "reason", "said"),
    [
        (None, "nvdisasm was not found", "which is not a program"),
        ("echo \"fatal: Value '$2' is not defined for option 'binary'\" >&2; exit 1", "too old", "SM90"),
        ("kill -SEGV $$", "failed", "Segmentation fault"),
        ("echo Illegal instruction found >&2; exit 1", "failed", "Illegal instruction found"),
        ("echo '/*0000*/ EXIT ;'", "failed", ""),
        ("sleep 100", "did not finish", "within 1 s"),
    ],
    ids=["missing", "old", "crashing", "refusing", "cut short", "hung"],
)
def test_a_bad_disassembler_leaves_kernels_unchecked(trace, tmp_path, script, reason, said):
    program = stand_in(tmp_path, script) if script else tmp_path / "nowhere"
    findings, (found_reason,), text = verdict(trace, CUVET_NVDISASM=str(program), CUVET_NVDISASM_TIMEOUT="1")
    assert (findings, reason in found_reason, said in text) == ([], True, True)
    assert verdict(trace)[:2] == FOUND


def test_an_unknown_instruction_makes_its_kernel_unknown(trace, tmp_path):
    renaming = stand_in(tmp_path, f"'{shutil.which('nvdisasm')}' \"$@\" | sed s/ISETP/TELEPORT/")
    findings, reasons, text = verdict(trace, "--nvdisasm", renaming)
    assert (findings, reasons, "TELEPORT" in text) == ([], {"cuvet does not understand the kernel's code"}, True)


def test_a_damaged_image_leaves_kernels_unchecked(traced):
    findings, reasons, _ = verdict(traced((IMAGES / "grids_90.cubin").read_bytes()[:5000]))
    assert (findings, reasons) == ([], {"the file that holds the kernel's code is damaged"})


def test_code_that_was_not_kept_is_named_as_such(recorded, tmp_path):
    (trace := tmp_path / "process.cuvet").write_bytes(without_images(recorded))
    assert verdict(trace)[:2] == (
        [],
        {"the program loaded the kernel's code from memory, and the trace does not keep it"},
    )


def test_a_bad_cache_costs_only_time(trace, tmp_path):
    assert verdict(trace)[:2] == FOUND
    first, second = (tmp_path / "cache").glob("*/*")
    first.write_bytes(first.read_bytes()[:-1] + b"\x7f")
    second.write_bytes(b"")
    assert verdict(trace)[:2] == FOUND
    *result, text = verdict(trace, CUVET_CACHE=str(first / "below a file"))
    assert (tuple(result), "set CUVET_CACHE" in text) == (FOUND, True)


def test_a_packed_trace_holds_the_results_and_no_machine_code(trace, tmp_path):
    packed = tmp_path / "packed.zst"
    assert cuvet("pack", trace, "-o", packed).returncode == 0
    assert b"\x7fELF" not in form.decompress(packed.read_bytes())
    assert verdict(packed, "--nvdisasm", tmp_path / "nowhere", CUVET_CACHE="")[:2] == FOUND


def test_a_packed_trace_holds_a_modules_ptx_once_for_all_its_kernels(tmp_path):
    trace, packed = run_script(tmp_path, FROM_FILE).trace, tmp_path / "packed"
    assert cuvet("pack", trace, "-o", packed).returncode == 0
    assert form.decompress(packed.read_bytes()).count(b".entry interleaved") == 1
    assert verdict(packed)[:2] == FOUND


def test_doctor_names_the_disassembler(tmp_path):
    program = stand_in(tmp_path, "echo Cuda compilation tools, release 12.9, V12.9.1")
    done = cuvet("doctor", "--format", "json", "--toolkit", tmp_path, env={"CUVET_NVDISASM": str(program)})
    (check,) = [check for check in json.loads(done.stdout)["checks"] if check["subject"] == "disassembler"]
    assert (check["summary"], check["facts"]["program"]) == ("nvdisasm release 12.9", str(program))
