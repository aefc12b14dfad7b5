"""Writes the API tables of trace/api.h and the interposer's exports into the build tree."""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path

from fields import NO_ARGUMENT, fields_of
from headers import Function, Toolkit, read_toolkit
from libraries import LibraryEntry, library_code, read_libraries
from overlay import Entry, read_overlay

# These libraries use their soname as a symbol version, which lets one wrapper stand in for each of them.
SONAMES = {
    "Nvrtc": ["libnvrtc.so.11.2", "libnvrtc.so.12", "libnvrtc.so.13"],
    "JitLink": ["libnvJitLink.so.12", "libnvJitLink.so.13"],
    "Runtime": ["libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13"],
}
MINOR_VERSIONS = range(10)
PREAMBLE = '#include <cstddef>\n#include "toolkit.h"\n#include "trace/api.h"\nnamespace cuvet::trace {\n'


def constant(word: str) -> str:
    return "k" + word.title().replace("-", "")


def role_names(api_header: Path) -> list[str]:
    body = api_header.read_text().partition("enum class Role ")[2].partition("}")[0]
    return [name.lower() for name in re.findall(r"^\s*k(\w+),", body, re.MULTILINE)]


class Source:
    """A C++ file of tables, in which equal arrays are written once."""

    def __init__(self) -> None:
        self.text = PREAMBLE
        self.scalar_sizes: set[str] = set()
        self.arrays: dict[tuple[str, ...], str] = {}

    def array(self, element: str, rows: list[str]) -> str:
        if not rows:
            return "{}"
        key = (element, *rows)
        if key not in self.arrays:
            self.arrays[key] = f"kArray{len(self.arrays)}"
            self.text += f"constexpr {element} {self.arrays[key]}[] = {{\n" + ",\n".join(rows) + "};\n"
        return self.arrays[key]

    def table(self, element: str, name: str, rows: list[str]) -> None:
        array = self.array(element, rows)
        self.text += f"constinit const std::span<const {element}> {name} = {array};\n"

    def finish(self) -> str:
        return self.text + "}\n"


def exports_of(functions: list[Function]) -> list[tuple[str, str, int]]:
    exports = []
    for index, function in enumerate(functions):
        for soname in SONAMES.get(function.library, [""]):
            exports.append((function.symbol, soname, index))
            if function.library == "JitLink":
                major = soname.rpartition(".")[2]
                exports += [(f"__{function.symbol}_{major}_{minor}", soname, index) for minor in MINOR_VERSIONS]
    return sorted(exports)


def function_row(function: Function, entry: Entry, toolkit: Toolkit, roles: list[str], source: Source) -> str:
    fields = fields_of(function, entry, toolkit)
    position = {field.name: index for index, field in enumerate(fields)}
    parameters = [
        "{8, false}" if p.stars else f"{{sizeof({p.type}), {json.dumps(p.type == 'float')}}}"
        for p in function.parameters
    ]
    field_rows = [
        f'{{"{f.name}", "{f.type}", Encoding::k{f.encoding}, Source::k{f.source}, {json.dumps(f.is_output)}, '
        f"{f.argument}, {f.count}, {f.size}}}"
        for f in fields
    ]
    role_fields = [
        next((position[name] for name in entry.roles.get(role, []) if name in position), NO_ARGUMENT) for role in roles
    ]
    # Versions of one function can name an argument differently. cuCtxSynchronize once had none.
    if "target" in entry.roles and role_fields[roles.index("target")] == NO_ARGUMENT and function.parameters:
        raise SystemExit(f"overlay.txt: {function.symbol} has no argument named {' or '.join(entry.roles['target'])}")
    for size in sorted({f.size for f in fields if f.source in ("Value", "Pointee")} - source.scalar_sizes):
        source.scalar_sizes.add(size)
        source.text += f'static_assert({size} <= 8, "taken for a scalar, which the recorder reads into one word");\n'
    stream = next((i for i, f in enumerate(fields) if f.type == "CUstream" and not f.is_output), NO_ARGUMENT)
    return (
        f'{{"{function.symbol}", "{function.name}", Library::k{function.library}, '
        f"CallClass::{constant(entry.call_class)}, Variant::{constant(entry.variant)}, "
        f"{json.dumps(function.per_thread)}, {function.version}, {source.array('ParameterSpec', parameters)}, "
        f"{source.array('FieldSpec', field_rows)}, {{{', '.join(map(str, role_fields))}}}, {stream}}}"
    )


def recorder_tables(functions: list[Function], overlay: dict[str, Entry], toolkit: Toolkit, roles: list[str]) -> str:
    source = Source()
    rows = [function_row(f, overlay.get(f.name, Entry()), toolkit, roles, source) for f in functions]
    source.table("FunctionSpec", "kFunctions", rows)
    exports = [f'{{"{s}", {json.dumps(v) if v else "nullptr"}, {i}}}' for s, v, i in exports_of(functions)]
    source.table("ExportSpec", "kExports", exports)
    source.text += f"constinit const int kToolkitVersion = {toolkit.version};\n"
    return source.finish()


def analyzer_tables(overlay: dict[str, Entry], toolkit: Toolkit) -> str:
    source = Source()
    meanings = []
    for name, entry in sorted(overlay.items()):
        roles = [f'{{Role::{constant(role)}, "{arg}"}}' for role, args in entry.roles.items() for arg in args]
        kinds = f"CallClass::{constant(entry.call_class)}, Variant::{constant(entry.variant)}"
        meanings.append(f'{{"{name}", {kinds}, {source.array("RoleSpec", roles)}}}')
    source.table("Meaning", "kMeanings", meanings)

    types = sorted({*toolkit.enums, *toolkit.structs, *toolkit.aliases})
    sets = {name: toolkit.enums[toolkit.resolve(name)] for name in types if toolkit.resolve(name) in toolkit.enums}
    for entry in overlay.values():
        for prefix in (hint[len("flags-") :] for hint in entry.hints.values() if hint.endswith("_")):
            sets[prefix] = [macro for macro in toolkit.macros if macro.startswith(prefix)]
    set_rows = []
    for name, constants in sorted(sets.items()):
        rows = [f'{{"{each}", static_cast<int64_t>({each})}}' for each in constants]
        set_rows.append(f'{{"{name}", {source.array("Constant", rows)}}}')
    source.table("ConstantSet", "kConstantSets", set_rows)

    layouts = []
    for name in (name for name in types if toolkit.resolve(name) in toolkit.structs):
        struct = toolkit.resolve(name)
        members = [
            f'{{"{m.name}", "{"void*" if m.stars else m.type}", '
            f"offsetof({struct}, {m.name}), sizeof({struct}::{m.name})}}"
            for m in toolkit.structs[struct]
        ]
        layouts.append(f'{{"{name}", sizeof({struct}), {source.array("Member", members)}}}')
    source.table("StructLayout", "kStructLayouts", layouts)
    return source.finish()


def meanings_of_handles(entries: list[LibraryEntry]) -> dict[str, Entry]:
    """To the analyzer, a library's handles are created and destroyed like the driver's."""
    return {
        symbol.name: Entry(entry.purpose.lower(), roles={"target": ["handle"]})
        for entry in entries
        for symbol in entry.symbols
        if entry.purpose in ("Create", "Destroy")
    }


def export_list(functions: list[Function]) -> str:
    lines = [
        f'VERSIONED_EXPORT {number}, "{symbol}@{version}"' if version else f"EXPORT {number}, {symbol}"
        for number, (symbol, version, _) in enumerate(exports_of(functions))
    ]
    return "\n".join(lines) + "\n"


# See interposer/features/pieces/pytorch.cpp.
PYTORCH_HOOKS = (
    "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE; _ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
)


def version_script() -> str:
    # The loader lets unversioned references bind to the first version, so that one exports no CUDA function.
    # It hides the standard library's objects, whose headers force them to be visible.
    versions = [soname for sonames in SONAMES.values() for soname in sonames]
    return f"CUVET {{ global: {PYTORCH_HOOKS}; local: _Z*; }};\n" + "".join(
        f"{version} {{ }};\n" for version in versions
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True)
    parser.add_argument("--include", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    folder = Path(__file__).parent.parent
    options.out.mkdir(parents=True, exist_ok=True)
    overlay = read_overlay(folder / "overlay.txt")
    toolkit = read_toolkit(options.compiler, options.include, options.out)
    functions = [f for f in toolkit.functions if f.library != "Runtime" or f.symbol in overlay]
    functions.sort(key=lambda f: (f.name, f.version, f.symbol))
    libraries = read_libraries(folder / "libraries.txt")
    files = {
        "recorder_tables.cpp": recorder_tables(functions, overlay, toolkit, role_names(folder / "api.h")),
        "analyzer_tables.cpp": analyzer_tables({**overlay, **meanings_of_handles(libraries)}, toolkit),
        "library_table.inc": library_code(libraries),
        "exports.inc": export_list(functions),
        "exports.map": version_script(),
        "unclassified.txt": "".join(sorted({f.name + "\n" for f in functions if f.name not in overlay})),
    }
    for name, text in files.items():
        (options.out / name).write_text(text)


if __name__ == "__main__":
    main()
