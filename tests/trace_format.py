"""Parses and builds trace files by docs/contributing/trace-format.md alone, independently of cuvet's reader."""

import functools
import io
import struct
from dataclasses import dataclass

BLOCK = 4096
CHUNK_HEADER = struct.Struct("<4s7I")
CONTINUED, PROPERTY, FUNCTION, STRING, MODULE, STACK, KERNEL, IMAGE, DEVICE, GAP = range(1, 11)
THREAD, CONTEXT, GETTER, ENTER, EXIT, REMARK, REPEAT, CALLBACK = range(32, 40)
GPU_SPAN, RANGE_BEGIN, RANGE_END, DIGESTS, AGAIN = 48, 49, 50, 64, 0x80
LIBRARY_BEGIN, LIBRARY_END, RUNNING_TEST, PIECE = 51, 52, 56, 80
HOST_ACCESS, RUNTIME_FAILURE, CALLBACK_RETURN = 72, 73, 74
PROCESS, RESOLVED = 1, 2


def numbers(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def text(data):
    data = data.encode() if isinstance(data, str) else data
    return numbers(len(data)) + data


def record(kind, payload=b""):
    return bytes([kind]) + (text(payload) if kind < AGAIN else b"")


class Cursor(io.BytesIO):
    def at_end(self):
        return self.tell() >= len(self.getbuffer())

    def number(self):
        value = shift = 0
        while True:
            (byte,) = self.read(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value

    def text(self):
        return self.read(self.number())


def records(data):
    """Yields (kind, payload) for each record in `data`."""
    cursor = Cursor(data)
    while not cursor.at_end():
        (kind,) = cursor.read(1)
        yield kind, cursor.text() if kind < AGAIN else b""


@dataclass
class Chunk:
    offset: int
    lane: int
    records: bytes


def chunks(file):
    offset = BLOCK
    while file[offset : offset + 4] == b"CHNK":
        _, lane, _, size, _, _, used, _ = CHUNK_HEADER.unpack_from(file, offset)
        yield Chunk(offset, lane, file[offset + CHUNK_HEADER.size :][:used])
        offset += size


def lanes(file):
    """For each lane, the records of each of its chunks."""
    found = {}
    for chunk in chunks(file):
        found.setdefault(chunk.lane, []).append(chunk.records)
    return [found[lane] for lane in sorted(found)]


def properties(file):
    pairs = (Cursor(payload) for data in lanes(file)[0] for kind, payload in records(data) if kind == PROPERTY)
    return {pair.text().decode(): pair.text() for pair in pairs}


def sealed(value):
    return struct.pack("<Q", value | (0xA5 + sum(value.to_bytes(7, "little"))) % 256 << 56)


@functools.lru_cache(maxsize=4)
def checksum(data):
    # Each byte counts one more than its value, and the odd weights add up to a square.
    return (sum(byte * (2 * at + 1) for at, byte in enumerate(data.rstrip(b"\0"))) + len(data) ** 2) % 2**32


def chunk(lane, sequence, data):
    size = -(-(CHUNK_HEADER.size + len(data)) // BLOCK) * BLOCK
    check = (int.from_bytes(b"CHNK", "little") + 3 * lane + 5 * sequence + 7 * size) % 2**32
    header = CHUNK_HEADER.pack(b"CHNK", lane, sequence, size, check, 0, len(data), checksum(data))
    return (header + data).ljust(size, b"\0")


def file_of(lanes):
    """The file of a process that exited normally. The inverse of `lanes`."""
    body = b"".join(chunk(lane, n, data) for lane, each in enumerate(lanes) for n, data in enumerate(each))
    header = b"CUVETTRC" + struct.pack("<II", 1, 0) + b"".join(map(sealed, [BLOCK + len(body), len(lanes), 1, 0, 0]))
    return header.ljust(BLOCK, b"\0") + body


def decompress(packed):
    import zstandard  # Imported late, so that record_traces.py runs on a machine that lacks it.

    return zstandard.ZstdDecompressor().decompressobj().decompress(packed)


def compress(plain):
    import zstandard

    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(plain)


def entries(packed):
    """(kind, bytes) of each entry of a packed trace."""
    plain, offset = decompress(packed), 16
    while offset < len(plain):
        kind, _, size = struct.unpack_from("<IIQ", plain, offset)
        yield kind, plain[offset + 16 :][:size]
        offset += 16 + size


def unpacked(entries, version=1):
    """Builds the uncompressed contents of a packed trace, ready for `compress`."""
    body = b"".join(struct.pack("<IIQ", kind, 0, len(data)) + data for kind, data in entries)
    return b"CUVETPAK" + struct.pack("<II", version, 0) + body
