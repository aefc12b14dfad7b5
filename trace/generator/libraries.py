"""Reads libraries.txt, whose first lines explain its syntax, and turns it into the recorder's code."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

INTEGER_REGISTERS = 6
READERS = {"ptr": "pointer", "int": "integer", "enum": "int32", "long": "int64", "char": "int8", "real": ""}
PURPOSES = {
    "creates": "Create",
    "destroys": "Destroy",
    "sets-stream": "SetStream",
    "prepares": "Prepare",
    "starts-group": "StartGroup",
    "ends-group": "EndGroup",
    "may-be-grouped": "GroupableWork",
}
USES = {"reads": "Read", "writes": "Write", "updates": "Update", "scratch": "Scratch"}


@dataclass(frozen=True)
class Library:
    stem: str
    majors: tuple[int, ...]
    handle_type: str

    @property
    def handle_form(self) -> str:
        return "None" if not self.handle_type else "Number" if self.handle_type == "cufftHandle" else "Address"


@dataclass(frozen=True)
class Symbol:
    text: str
    type_letters: str = ""

    @property
    def name(self) -> str:
        return self.text.replace("_v2", "")

    @property
    def sizes(self) -> tuple[int, int]:
        """Of an element, and of its real part."""
        letters = set(self.type_letters.upper())
        real = 2 if "H" in letters else 8 if letters & {"D", "Z"} else 4
        return (2 * real if letters & {"C", "Z"} else real), real


@dataclass
class LibraryEntry:
    library: Library
    symbols: list[Symbol]
    parameters: list[tuple[str, str]]  # each a type and a name
    lines: list[tuple[str, str]] = field(default_factory=list)  # each a verb and the rest

    @property
    def purpose(self) -> str:
        verbs = [verb for verb, _ in self.lines]
        named = [PURPOSES[verb] for verb in verbs if verb in PURPOSES]
        return named[0] if named else "Work" if any(verb in (*USES, "declares") for verb in verbs) else "Setting"

    @property
    def in_words(self) -> list[tuple[str, str]]:
        """The parameters that are passed in integer registers and then on the stack."""
        return [parameter for parameter in self.parameters if parameter[0] != "real"]


def expand(symbol: Symbol) -> list[Symbol]:
    group = re.search(r"\{(.*?)\}|<(.*?)>", symbol.text)
    if not group:
        return [symbol]
    symbols = []
    for choice in group[0][1:-1].split(","):
        text = symbol.text.replace(group[0], choice, 1)
        symbols += expand(Symbol(text, choice if group[2] else symbol.type_letters))
    return symbols


def read_entry(library: Library, line: str) -> LibraryEntry:
    parts = re.fullmatch(r"([^(]+)\((.*)\)", line)
    if not parts:
        raise ValueError("expected names and then parameters in brackets")
    groups = [group.split() for group in parts[2].split(",") if group]
    if unknown := [group[0] for group in groups if group[0] not in READERS]:
        raise ValueError(f"there is no type '{unknown[0]}'")
    symbols = [symbol for pattern in parts[1].split() for symbol in expand(Symbol(pattern))]
    return LibraryEntry(library, symbols, [(group[0], name) for group in groups for name in group[1:]])


def read_libraries(path: Path) -> list[LibraryEntry]:
    entries: list[LibraryEntry] = []
    library = Library("", (), "")
    # A line that is indented by eight spaces continues the one before.
    for line in re.sub(r"\n {8}", " ", re.sub(r"(?m)^#.*", "", path.read_text())).splitlines():
        try:
            if section := re.fullmatch(r"\[(\w+) ([\d ]+?) ?([a-z]\w+)?\]", line):
                library = Library(section[1], tuple(map(int, section[2].split())), section[3] or "")
            elif line.startswith(" "):
                verb, _, rest = line.strip().partition(" ")
                if verb not in (*PURPOSES, *USES, "factors", "declares", "stream", "first", "then"):
                    raise ValueError(f"there is no verb '{verb}'")
                entries[-1].lines.append((verb, rest))
            elif line:
                entries.append(read_entry(library, line))
        except ValueError as error:
            raise SystemExit(f"{path}: {error}, in: {line.strip()}") from error
    return entries


def statements_before(entry: LibraryEntry) -> list[str]:
    """What runs before the call. Each factor is read once, ahead of the operands."""
    factor_size = dict(entry.lines).get("factors", "T")
    factors, statements = {}, []
    for verb, rest in entry.lines:
        if verb in ("first", "declares"):
            statements.append(f"{rest};")
        elif verb == "stream":
            statements.append(f"call.runs_on({rest});")
        elif verb in USES:
            name, _, rest = rest.partition(" ")
            shape, *factor = re.split(r" (?:times|plus) (?=\w+$)", rest)
            for each in factor:
                factors[each] = f'const Factor of_{each} = call.factor("{each}", {each}, {factor_size});'
            arguments = [f"Use::k{USES[verb]}", f'"{name}"', name, shape, *(f"of_{each}" for each in factor)]
            statements.append(f"call.declare({', '.join(arguments)});")
    return [*factors.values(), *statements]


def statements_after(entry: LibraryEntry) -> list[str]:
    return [f"{rest};" for verb, rest in entry.lines if verb == "then"]


MOMENTS = {"before": statements_before, "after": statements_after}


def case_of(number: int, entry: LibraryEntry, statements: list[str]) -> str:
    if not statements:
        return ""
    code = " ".join(statements)
    values = [f"{name} = call.{READERS[kind]}({word})" for word, (kind, name) in enumerate(entry.in_words)]
    values += ["T = call.element_size()", "R = call.real_size()"]
    used = [f"const auto {value};" for value in values if re.search(rf"(?<![\w.]){value.split()[0]}\b", code)]
    return f"case {number}: {{\n  " + "\n  ".join([*used, *statements, "return;"]) + "\n}\n"


def library_code(entries: list[LibraryEntry]) -> str:
    """The tables of trace/library_api.h, and the two functions of interposer/features/libraries/table.h."""
    libraries = list(dict.fromkeys(entry.library for entry in entries))
    rows = {}
    for number, entry in enumerate(entries):
        for symbol in entry.symbols:
            if symbol.text in rows:
                raise SystemExit(f"libraries.txt: {symbol.text} is listed twice")
            stack_words = max(0, len(entry.in_words) - INTEGER_REGISTERS)
            members = [number, libraries.index(entry.library), f"Purpose::k{entry.purpose}", *symbol.sizes]
            members += [
                json.dumps(symbol.text.endswith("_64")),
                stack_words,
                f"HandleForm::k{entry.library.handle_form}",
            ]
            members += [json.dumps(bool(statements(entry))) for statements in MOMENTS.values()]
            members += [json.dumps(symbol.text), json.dumps(symbol.name)]
            rows[symbol.text] = f"{{{', '.join(map(str, members))}}},\n"
    text = "namespace cuvet::trace {\nconstexpr LibrarySpec kLibraryRows[] = {\n"
    for each in libraries:
        text += f'{{"{each.stem}", "{each.handle_type}", {min(each.majors)}, {max(each.majors)}}},\n'
    text += "};\nconstexpr LibraryFunction kLibraryFunctionRows[] = {\n" + "".join(rows[key] for key in sorted(rows))
    text += "};\nconstinit const std::span<const LibrarySpec> kLibraries = kLibraryRows;\n"
    text += "constinit const std::span<const LibraryFunction> kLibraryFunctions = kLibraryFunctionRows;\n}\n"
    for moment, statements in MOMENTS.items():
        text += f"void cuvet::interposer::run_entry_{moment}(LibraryCall& call) {{\nswitch (call.function().entry) {{\n"
        text += "".join(case_of(number, entry, statements(entry)) for number, entry in enumerate(entries)) + "}\n}\n"
    return text
