"""The file through which the recorded session passes its reports to the pytest that launched it.

Each entry is written at once, so a crash loses nothing. Entries hold only built-in types, since reading any other could
import the user's code.
"""

from __future__ import annotations

import marshal
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Location = tuple[str, Any, str]


def plain(value: object) -> object:
    if isinstance(value, dict):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    # The join gives an exact str, where str() alone may return an instance of a subclass.
    return value if value is None or type(value) in (bool, int, float, str, bytes) else "".join(str(value))


class Writer:
    def __init__(self, path: Path) -> None:
        self.file = path.open("wb", buffering=0)

    def write(self, kind: str, value: object) -> None:
        try:
            entry = marshal.dumps((kind, value))  # type: ignore[arg-type]
        except ValueError:
            entry = marshal.dumps((kind, plain(value)))  # type: ignore[arg-type]
        self.file.write(len(entry).to_bytes(8, "little") + entry)


@dataclass
class Journal:
    """What has been read of the file so far."""

    path: Path
    offset: int = 0
    settings: dict[str, Any] | None = None  # how to publish the reports
    collection: list[dict[str, Any]] = field(default_factory=list)  # the collectors that failed or were skipped
    deselected: int = 0
    collected: int = 0
    properties: list[tuple[str, object]] = field(default_factory=list)  # those of the JUnit suite
    running: dict[str, Location] = field(default_factory=dict)
    reports: list[dict[str, Any]] = field(default_factory=list)
    status: int | None = None  # the session's exit status, if it reached its end

    def read(self) -> None:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self.offset)
            while len(header := file.read(8)) == 8:
                size = int.from_bytes(header, "little")
                if len(entry := file.read(size)) < size:
                    break
                self.offset += 8 + size
                self.add(*marshal.loads(entry))

    def add(self, kind: str, value: Any) -> None:
        if kind == "started":
            self.running[value[0]] = value[1]
        elif kind == "reports":
            self.reports.append(value)
            # pytest-xdist reports the crash of a worker with the phase "???".
            if value["when"] not in ("setup", "call"):
                self.running.pop(value["nodeid"], None)
        elif kind in ("collection", "properties"):
            getattr(self, kind).append(value)
        elif kind == "deselected":
            self.deselected += value
        else:
            setattr(self, kind, value)
