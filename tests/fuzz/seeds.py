"""The inputs that each fuzz target starts from. `seeds.py TARGET DIR` writes them into a folder."""

import ast
import re
import struct
import sys
import tempfile
from pathlib import Path

import trace_format as form
import zstandard
from harness import BUILD, ROOT, cuvet

COMMANDS = ["check", "dump", "stats", "report", "export", "pack", "diff"]  # as in commands.cpp
NEXT_LANE, NEXT_PROCESS, RESOLVED = 0x7D, 0x7E, 0x7F  # as in trace_input.h
IMAGES = BUILD / "tests/kernels/images"
FIXTURES = ROOT / "tests/fixtures"


def recorded(*command, env=None):
    with tempfile.TemporaryDirectory() as folder:
        cuvet("record", "--simulate", 4, "--trace", f"{folder}/trace", "--", *command, cwd=folder, env=env)
        done = cuvet("pack", f"{folder}/trace", "--scrub", "-o", f"{folder}/packed")
        assert done.returncode == 0, done.stderr
        return Path(folder, "packed").read_bytes()


def small_fixtures():
    return {path.name: path.read_bytes() for path in FIXTURES.rglob("*.cuvet.zst") if path.stat().st_size < 12_000}


def fresh_recordings():
    """The samples and the first case of each rule's scenarios."""
    for source in sorted((ROOT / "samples").glob("*.cpp")):
        # A sample that hangs would never end under `cuvet record`.
        if "expect:" in source.read_text() and not re.search("needs-gpu|--hang-timeout", source.read_text()):
            yield source.stem, recorded(BUILD / "samples" / source.stem)
    for source in sorted((ROOT / "tests/rules").glob("*.py")):
        for name in re.findall(r"^@scenario\((?!.*cases=).*\)\ndef (\w+)\(\)", source.read_text(), re.MULTILINE):
            command = [sys.executable, "-S", source.with_name("scenario.py"), source.stem, name]
            if source.stem != "unsimulated":
                yield f"{source.stem}-{name}", recorded(*command)


def trace_input(command, *packed):
    processes, resolved = [], b""
    for kind, data in (entry for each in packed for entry in form.entries(each)):
        if kind == form.PROCESS:
            processes.append(form.record(NEXT_LANE).join(b"".join(lane) for lane in form.lanes(data)))
        else:
            resolved += form.record(RESOLVED, data)
    return bytes([COMMANDS.index(command)]) + form.record(NEXT_PROCESS).join(processes) + resolved


def trace(with_recordings=False):
    traces = small_fixtures()
    yield trace_input("diff", traces["diff_race_debug.cuvet.zst"], traces["diff_race_fixed_debug.cuvet.zst"])
    yield trace_input("diff", traces["diff_buffers.cuvet.zst"], traces["diff_buffers.cuvet.zst"])
    for packed in traces.values():
        yield from (trace_input(command, packed) for command in COMMANDS)
    if with_recordings:
        yield from (trace_input("check", packed) for _, packed in fresh_recordings())


def packed():
    for data in small_fixtures().values():
        # Chunks of the least size, so that fewer changes fall on unused bytes.
        entries = [(k, form.file_of(form.lanes(each)) if k == form.PROCESS else each) for k, each in form.entries(data)]
        yield b"\0" + data
        yield from (bytes([choice]) + form.unpacked(entries) for choice in range(len(COMMANDS)))


def kernels():
    """Each compiled kernel, renamed to `k`, with its module's other functions; then the bodies of the unit tests."""
    for path in (IMAGES / "optimised.ptx", IMAGES / "debug.ptx", BUILD / "samples/kernels.ptx"):
        module = path.read_text().split("\t.section")[0]
        entries = re.findall(r"^(?:\.visible )?\.entry (\w+)(\(.*?^}$)", module, re.DOTALL | re.MULTILINE)
        shared = re.sub(r"^(?:\.visible )?\.entry .*?^}$", "", module, flags=re.DOTALL | re.MULTILINE)
        yield from (f"{shared}.visible .entry k{rest}" for _, rest in entries)
    start = ".entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) {\n"
    start += ".reg .b64 %a, %b, %c, %rd<9>; .reg .b32 %r<9>; .reg .b16 %rs<9>; .reg .pred %p<3>;\n"
    start += "ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb]; ld.param.u64 %c, [pc];\n"
    yield from (f"{start}{body}\nret; }}" for body in strings_in("word_use_test.cpp", "footprint_test.cpp"))


def strings_in(*tests):
    for name in tests:
        for joined in re.findall(r'(?:"(?:[^"\\\n]|\\.)*"\s*)+', (ROOT / "tests/kernels" / name).read_text()):
            if len(joined) > 16:
                yield ast.literal_eval(f"({joined})")


def ptx():
    yield from (each.encode() for each in (*kernels(), *strings_in("signature_test.cpp")))


def fatbin():
    code = b".version 8.0\n.entry k() {}\n"
    as_lz4 = b"\xf0" + bytes([len(code) - 15]) + code
    for flags, payload in [(0, code), (0x2000, as_lz4), (0x8000, zstandard.compress(code))]:
        padded = payload + bytes(8 - len(payload) % 8)
        entry = struct.pack("<H2xIQI8xI8xQ8xQ", 1, 64, len(padded), len(payload), 90, flags, len(code)) + padded
        image = struct.pack("<QQ", 0x00100001BA55ED50, 2 * len(entry)) + 2 * entry
        yield from (image, image + image)
    yield code
    yield from ((IMAGES / name).read_bytes() for name in ("packed.fatbin", "lineinfo.cubin"))


def suppressions():
    lines = "# old\nleak:cache_*\n\n Double_Free : @^load_model(int)$ # why\n*:/src/?odel.cpp\nlake:x\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"):
        yield from (lines.replace("\n", end).replace("old", "âgé").encode(encoding) for end in ("\n", "\r\n"))


TARGETS = {"trace": trace, "packed": packed, "ptx": ptx, "fatbin": fatbin, "suppressions": suppressions}


def write(inputs, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(data)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    write(trace(with_recordings=True) if target == "trace" else TARGETS[target](), Path(folder))
