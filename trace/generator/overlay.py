"""Reads overlay.txt, whose first lines explain its syntax."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Array:
    count: str
    count_is_pointer: bool
    is_output: bool


@dataclass
class Entry:
    call_class: str = "other"
    variant: str = "none"
    roles: dict[str, list[str]] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)


def add_item(entry: Entry, item: str) -> None:
    if item.startswith("as="):
        entry.variant = item[3:]
    elif role := re.fullmatch(r"(\w+)=([\w|]+)", item):
        entry.roles[role[1]] = role[2].split("|")
    elif array := re.fullmatch(r"(\w+)\[(\*?)(\w+)\](>?)", item):
        entry.arrays[array[1]] = Array(array[3], bool(array[2]), bool(array[4]))
    elif hint := re.fullmatch(
        r"(\w+):(address|in|in-out|in-unsigned|frontier|(?:out-)?image|out-text|flags-\w+)", item
    ):
        entry.hints[hint[1]] = hint[2]
    else:
        raise ValueError(f"cannot read '{item}'")


def read_overlay(path: Path) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    call_class = "other"
    for number, line in enumerate(path.read_text().splitlines(), 1):
        words = line.partition("#")[0].split()
        if words and words[0].startswith("["):
            call_class = words[0].strip("[]")
            continue
        entry = Entry(call_class)
        for word in words:
            try:
                if not word.isidentifier():
                    add_item(entry, word)
                elif entries.setdefault(word, entry) is not entry:
                    raise ValueError(f"{word} is listed twice")
            except ValueError as error:
                raise SystemExit(f"{path}:{number}: {error}") from error
    return entries
