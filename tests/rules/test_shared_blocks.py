"""use-after-free between processes."""

import pytest
from harness import expected_findings, outline, run_script

PROGRAM = """
import subprocess
def say(stream, data=b"!"): stream.write(data), stream.flush()
if len(sys.argv) > 1:
    handle = IpcHandle.from_buffer_copy(sys.stdin.buffer.read(64))
    while step := sys.stdin.buffer.read(1):
        if step == b"o": mapped = cu.IpcOpenMemHandle(OUT, handle, 1)  # the open
        if step == b"c": cu.IpcCloseMemHandle(mapped)
        if step == b"s": cu.CtxSynchronize()
        say(sys.stdout.buffer)
    sys.exit()
block, other, handle = alloc(), alloc(), bytearray(64)
cu.IpcGetMemHandle(bytearray(64), other)
cu.IpcGetMemHandle(handle, block)
child = subprocess.Popen([sys.executable, "-S", __file__, "child"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
say(child.stdin, handle)
for step in STEPS:
    if step == "F": cu.MemFree(block)  # expect: error use-after-free
    elif step == "O": cu.MemFree(other)
    elif step == "X": child.stdin.close(), child.wait()
    else: say(child.stdin, step.encode()), child.stdout.read(1)
"""


# The child opens, closes and synchronizes. The parent frees the shared block or another, and lets the child exit.
@pytest.mark.parametrize(
    ("steps", "is_wrong"),
    [
        ("oFcX", True),
        ("oocFcX", True),
        ("oFsX", True),
        ("oFX", True),
        ("ocFsX", False),
        ("oOcFX", False),
        ("oXF", False),
        ("FX", False),
    ],
)
def test_order(steps, is_wrong, tmp_path):
    result = run_script(tmp_path, f"STEPS = {steps!r}" + PROGRAM, "--leaks", "none")
    source = tmp_path / "program.py"
    assert "Traceback" not in result.stderr
    assert outline(result.findings) == (expected_findings(source) if is_wrong else []), result.stderr
    if is_wrong:
        opened = next(n for n, line in enumerate(source.read_text().splitlines(), 1) if "# the open" in line)
        assert opened in [each["location"]["line"] for each in result.findings[0]["related"]]
