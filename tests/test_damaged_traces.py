"""A truncated, altered or malicious trace must give each command an incomplete result or a clear error.

tests/reader tries every offset on the reader alone.
"""

import os
import random
import resource
import struct

import pytest
import trace_format as form
from harness import BUILD, IS_SANITIZED, READERS, ROOT, check, cuvet, dump, read_with, remarks, run
from trace_format import numbers, record, text

MIB = 1 << 20


@pytest.fixture(scope="module", params=["raw", "packed"])
def recorded(request, tmp_path_factory):
    """Returns the trace of a correct program, and the offsets of header fields and other used bytes to damage."""
    folder = tmp_path_factory.mktemp("sweep")
    (file,) = run(folder, BUILD / "samples/compile_failed", "fixed").trace.iterdir()
    headers = [0, 8, 16, 24, 32, 40, 48]
    if request.param == "packed":
        assert cuvet("pack", file, "-o", folder / "packed").returncode == 0
        file = folder / "packed"
    else:
        headers += [chunk.offset + at for chunk in form.chunks(file.read_bytes()) for at in range(0, 32, 4)]
    return file, headers + random.Random(0).sample([at for at, byte in enumerate(file.read_bytes()) if byte], 8)


def is_refused(done):
    return done.returncode == 2 and done.stderr.startswith("cuvet: ") and done.stderr.count("\n") == 1


def cut(data, offset):
    return data[:offset]


def changed(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1 << offset // 4 % 3]) + data[offset + 1 :]


@pytest.mark.parametrize("spoil", [cut, changed])
@pytest.mark.parametrize("reader", READERS)
def test_spoiled(reader, spoil, recorded, tmp_path):
    whole, offsets = recorded
    (path := tmp_path / "spoiled").write_bytes(whole.read_bytes())

    def read():
        done, written = read_with(reader, path, whole, tmp_path, timeout=60)
        # A packed copy may keep a changed byte that means nothing.
        return done, dump(tmp_path / "out/it") if "pack" in READERS[reader] and written and not done.stderr else written

    _, as_before = read()
    for offset in offsets:
        path.write_bytes(spoil(whole.read_bytes(), offset))
        done, written = read()
        is_marked = "incomplete" in done.stdout + done.stderr
        assert done.returncode in ((0, 1, 2) if reader == "diff" else (0, 2)), (offset, done.stdout, done.stderr)
        assert is_marked or is_refused(done) or (done.returncode, written) == (0, as_before), (offset, done.stderr)
        assert "unrelated" not in done.stderr


def test_a_cut_off_trace_is_read_as_far_as_it_goes(tmp_path):
    result = run(tmp_path, BUILD / "tests/programs/errno_kept")
    (file,) = result.trace.iterdir()
    file.write_bytes(file.read_bytes()[:40_000])
    assert cuvet("pack", file, "-o", tmp_path / "packed").returncode == 0
    for report in (check(file), check(tmp_path / "packed")):
        assert 100 < report["summary"]["calls"] < result.summary["calls"]
        assert "cut off" in remarks(report) and not report["summary"]["complete"] and report["summary"]["errors"] == 0


def with_changed_records(file, chance):
    """Changes bytes inside one chunk and repairs its checksum, so that the reader has to judge the records."""
    lanes = [[bytearray(records) for records in lane] for lane in form.lanes(file)]
    records = chance.choice(chance.choice(lanes))
    for _ in range(chance.randint(1, 3)):
        records[chance.randrange(len(records))] = chance.choice([0, 1, 2, 127, 255, chance.randrange(256)])
    return form.file_of([[bytes(records) for records in lane] for lane in lanes])


@pytest.mark.parametrize("sample", ["use_after_free_graph", "wrong_device_tasks", "jit_cache", "stream_race_staging"])
def test_wrong_records_with_right_checksums(sample, tmp_path):
    (file,) = run(tmp_path, BUILD / "samples" / sample, devices=4).trace.iterdir()
    for seed in range(int(os.environ.get("CUVET_TEST_MUTATIONS", 4))):
        (path := tmp_path / "changed").write_bytes(with_changed_records(file.read_bytes(), random.Random(seed)))
        for reader in READERS:
            done, _ = read_with(reader, path, file, tmp_path, timeout=60)
            assert done.returncode in (0, 1, 2), (seed, reader, done.stderr)


def function(number, name, *encodings):
    fields = b"".join(text(f"in{i}") + text("") + numbers(encoding, 0) for i, encoding in enumerate(encodings))
    return record(form.FUNCTION, numbers(number) + text(name) + text(name) + numbers(0, 0, 0, len(encodings)) + fields)


PLAIN, WITH_BLOCK, WITH_LIST, GETTER = 1, 2, 3, 4
DEFINITIONS = function(PLAIN, "plain") + function(WITH_BLOCK, "block", 6) + function(WITH_LIST, "list", 5)
DEFINITIONS += function(GETTER, "cuDriverGetVersion")
START = record(form.THREAD, numbers(1, 1, 1) + text(""))
EXIT = record(form.EXIT, numbers(1, 0))
GOES_ON = record(form.CONTINUED)


def enter(number, inputs=b""):
    return record(form.ENTER, numbers(number, 0) + inputs + numbers(1))


def block(size, slot=0):
    return enter(WITH_BLOCK, numbers(size, 2 * slot + 1) + bytes(-(-size // 64)))


def trace_of(calls, definitions=(), lanes=1):
    return form.file_of([[DEFINITIONS, *definitions], *[[START + enter(PLAIN) + EXIT + calls]] * lanes])


def under_caps(memory):
    def set_limits():
        # AddressSanitizer reserves terabytes of addresses.
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_FSIZE, (512 * MIB, 512 * MIB))
        resource.setrlimit(resource.RLIMIT_STACK, (MIB, MIB))

    return {"preexec_fn": set_limits, "timeout": 120}


def wide_call(blocks):
    inputs = (numbers(MIB, 1) + bytes(MIB // 64)) * blocks
    return trace_of(enter(9, inputs) + EXIT, [function(9, "wide", *[6] * blocks)])


def defining(kind, payload):
    return trace_of(b"", [record(kind, payload)])


# For each limit as the summary names it, a trace whose measure is the argument, and the most that is allowed.
SIZES = {
    "4,096 open calls": (lambda n: trace_of(enter(PLAIN) * n + EXIT * n), 4096),
    "1,048,576 bytes in a block": (lambda n: trace_of(block(n) + EXIT), MIB),
    "1,048,576 items in a list": (lambda n: trace_of(enter(WITH_LIST, numbers(n) + bytes(n)) + EXIT), MIB),
    "33,554,432 bytes in a call": (wide_call, 33),
    "4,096 operands": (lambda n: trace_of(record(form.LIBRARY_BEGIN, numbers(PLAIN, 0, 0, 1, 0) + bytes(9 * n))), 4096),
    "64 fields": (lambda n: trace_of(b"", [function(9, "wide", *[0] * n)]), 64),
    "65,535 functions": (lambda n: trace_of(b"", [function(n, "last")]), 65535),
    "1,024 frames": (lambda n: defining(form.STACK, bytes(4 * n)), 1024),
    "4,095 for a device": (lambda n: defining(form.DEVICE, numbers(n, 0, 0, 0)), 4095),
    "83,886,080 bytes in a chunk": (lambda n: defining(0x70, bytes(n - 40)), 80 * MIB),
    "65,535 threads": (lambda n: trace_of(b"", lanes=n), 65535),
}


@pytest.mark.parametrize("limit", SIZES)
def test_a_size_is_read_up_to_its_limit_and_no_further(limit, tmp_path):
    make, most = SIZES[limit]
    for size, outcome in ((most, "trace complete"), (most + max(1, most >> 16), f"the reader's limit of {limit}")):
        (tmp_path / "trace").write_bytes(make(size))
        done = cuvet("check", tmp_path / "trace", "--allow-no-cuda", **under_caps(256 * MIB))
        assert done.returncode == 0 and outcome in done.stdout, done.stdout + done.stderr
        assert ("trace incomplete" in done.stdout) == (size != most)
    (tmp_path / "trace").unlink()


def test_a_trace_may_take_nearly_all_memory_that_is_allowed(tmp_path):
    (tmp_path / "trace").write_bytes(trace_of(block(MIB) * 1000 + EXIT * 1000))
    done = cuvet("check", tmp_path / "trace", **under_caps(1536 * MIB))
    assert done.returncode == 0 and "trace complete" in done.stdout, done.stdout + done.stderr


def test_large_calls_are_not_kept_once_they_are_checked(tmp_path):
    # Each large call lands at another place in the batches that are read ahead.
    calls = b"".join((enter(PLAIN) + EXIT) * small + block(MIB) + EXIT for small in range(200, 0, -1) for _ in range(4))
    (tmp_path / "trace").write_bytes(trace_of(calls))
    done = cuvet("check", tmp_path / "trace", **under_caps(256 * MIB))
    assert done.returncode == 0 and "trace complete" in done.stdout, done.stdout + done.stderr


@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer reserves terabytes of addresses")
def test_a_check_needs_no_second_thread():
    def no_room_for_another_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (4096 * MIB, 4096 * MIB))
        resource.setrlimit(resource.RLIMIT_AS, (3072 * MIB, 3072 * MIB))

    command = ["check", ROOT / "tests/fixtures/golden/v1/raw", "--format", "json"]
    usual, limited = cuvet(*command), cuvet(*command, preexec_fn=no_room_for_another_stack)
    assert (limited.returncode, limited.stdout) == (1, usual.stdout), limited.stderr


# Each would need several GiB.
GREEDY = {
    "open blocks": lambda: trace_of(block(MIB) * 4000),
    "slots": lambda: trace_of(b"".join(block(MIB, slot) + EXIT for slot in range(1024)), lanes=3),
    "modules": lambda: trace_of(b"", [record(form.MODULE, bytes(4)) * 100_000] * 100),
    "lanes": lambda: trace_of(enter(PLAIN) * 1000, lanes=8000),
}


@pytest.mark.parametrize("shape", GREEDY)
def test_a_small_file_cannot_take_all_memory(shape, tmp_path):
    (tmp_path / "packed").write_bytes(form.compress(form.unpacked([(form.PROCESS, GREEDY[shape]())])))
    assert (tmp_path / "packed").stat().st_size < MIB
    done = cuvet("check", tmp_path / "packed", "--allow-no-cuda", **under_caps(1536 * MIB))
    assert done.returncode == 0 and "limit of 1024 MiB" in done.stdout and "incomplete" in done.stdout, done.stderr


def with_handles(number, name, **fields):
    """A function whose fields are handles of the given types. As in CUDA, a name that starts with ph is an output."""
    each = b"".join(text(field) + text(kind) + numbers(0, field.startswith("ph")) for field, kind in fields.items())
    return record(form.FUNCTION, numbers(number) + text(name) + text(name) + numbers(0, 0, 0, len(fields)) + each)


CREATE, ADD_CHILD, GET_CHILD, CLONE, DESTROY_NODE = range(11, 16)
GRAPH_FUNCTIONS = [
    with_handles(CREATE, "cuGraphCreate", phGraph="CUgraph"),
    with_handles(
        ADD_CHILD, "cuGraphAddChildGraphNode", phGraphNode="CUgraphNode", hGraph="CUgraph", childGraph="CUgraph"
    ),
    with_handles(GET_CHILD, "cuGraphChildGraphNodeGetGraph", hNode="CUgraphNode", phGraph="CUgraph"),
    with_handles(CLONE, "cuGraphClone", phGraphClone="CUgraph", originalGraph="CUgraph"),
    with_handles(DESTROY_NODE, "cuGraphDestroyNode", hNode="CUgraphNode"),
]


def call(number, output, *inputs):
    return enter(number, numbers(*inputs)) + record(form.EXIT, numbers(1, 0, output))


def graph_in_a_graph_in_a_graph():
    empty, first = 16, 32
    for graph in range(first, first + 16 * 100_000, 16):
        yield call(ADD_CHILD, graph + 8, graph, empty) + call(GET_CHILD, graph + 16, graph + 8)
    yield enter(DESTROY_NODE, numbers(7)) + EXIT  # An unknown node is looked for everywhere.


def copies_of_a_graph_that_holds_itself():
    yield from (call(ADD_CHILD, 1000 + 8 * n, 16, 16) for n in range(19))
    yield from (call(CLONE, 2000 + 16 * n, 16) for n in range(100))


@pytest.mark.parametrize(
    ("calls", "verdict"),
    [(graph_in_a_graph_in_a_graph, "trace incomplete"), (copies_of_a_graph_that_holds_itself, "trace complete")],
)
def test_graphs_cannot_take_all_memory(calls, verdict, tmp_path):
    (tmp_path / "trace").write_bytes(trace_of(call(CREATE, 16) + call(CREATE, 32) + b"".join(calls()), GRAPH_FUNCTIONS))
    done = cuvet("check", tmp_path / "trace", "--leaks", "none", **under_caps(1536 * MIB))
    assert done.returncode == 0 and verdict in done.stdout, done.stderr


def zeros_in_a_frame(start, size, window_bits=17):
    """A zstd frame that holds `start` and then zeros, in four bytes for each 128 KiB."""
    header = struct.pack("<IBB", 0xFD2FB528, 0, window_bits - 10 << 3)
    whole, rest = divmod(size, 128 << 10)
    zeros = struct.pack("<I", 128 << 10 << 3 | 2) * whole + struct.pack("<I", rest << 3 | 2) * (rest > 0)
    return header + (len(start) << 3).to_bytes(3, "little") + start + zeros + b"\1\0\0"


def one_entry(kind, size, start=b"", window_bits=17):
    """A packed file of 1 MiB, whose only entry is `start` and then zeros."""
    header = form.unpacked([]) + struct.pack("<IIQ", kind, 0, size)
    return zeros_in_a_frame(header + start, size - len(start), window_bits).ljust(MIB, b"\0")


def symbols_of_size(size):
    """One question with one long text, and an empty answer."""
    return one_entry(form.RESOLVED, size, numbers(1, size - 6))


def symbols_with_texts(count):
    """Each question and each answer counts as one text more."""
    sizes = [4096] * (count // 4096 - 1) + [4096 + count % 4096]
    return form.compress(form.unpacked([(form.RESOLVED, b"".join(numbers(n - 2) + bytes(n - 1) for n in sizes))]))


UNKNOWN_ENTRY = 99
# For each limit, a packed file whose measure is the argument, the most that is allowed, and the error beyond it.
PACKED_SIZES = {
    "unpacked": (lambda n: one_entry(UNKNOWN_ENTRY, n - 32), 320 * MIB, "the limit for a packed trace of its size"),
    "window": (lambda n: one_entry(UNKNOWN_ENTRY, MIB, window_bits=n), 27, "too much memory"),
    "entries": (lambda n: form.compress(form.unpacked([(UNKNOWN_ENTRY, b"")] * n)), 65536, "more processes than"),
    "symbols": (symbols_of_size, 256 * MIB, "more symbols than"),
    "texts": (symbols_with_texts, 4 * MIB, "symbols in the packed trace are damaged"),
}


@pytest.mark.parametrize("limit", PACKED_SIZES)
def test_a_packed_file_is_read_up_to_its_limit_and_refused_beyond(limit, tmp_path):
    make, most, message = PACKED_SIZES[limit]
    (tmp_path / "packed").write_bytes(make(most))
    done = cuvet("check", tmp_path / "packed", "--allow-no-cuda", **under_caps(1024 * MIB))
    assert done.returncode == 0 and "trace complete" in done.stdout, done.stderr
    (tmp_path / "packed").write_bytes(make(most + 1))
    done = cuvet("check", tmp_path / "packed", "--allow-no-cuda", **under_caps(256 * MIB))
    assert is_refused(done) and message in done.stderr


BOMBS = {
    "16 GiB": (lambda: zeros_in_a_frame(form.unpacked([]), 16 << 30), "the limit for a packed trace of its size"),
    "empty questions": (lambda: one_entry(form.RESOLVED, 60 * MIB), "symbols in the packed trace are damaged"),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_packed_file_far_past_a_limit_is_refused(bomb, tmp_path):
    make, message = BOMBS[bomb]
    (tmp_path / "packed").write_bytes(make())
    done = cuvet("check", tmp_path / "packed", "--allow-no-cuda", **under_caps(256 * MIB))
    assert is_refused(done) and message in done.stderr


def test_pack_makes_nothing_that_passes_for_a_bomb(tmp_path):
    spin = bytes([form.AGAIN]) * MIB
    lane = [START + record(form.GETTER, numbers(0, GETTER)) + GOES_ON, *[spin + GOES_ON] * 79, spin]
    (tmp_path / "trace").write_bytes(form.file_of([[DEFINITIONS], lane]))
    assert cuvet("pack", tmp_path / "trace", "-o", tmp_path / "packed").returncode == 0
    assert check(tmp_path / "packed")["summary"]["calls"] == 80 * MIB + 1
