"""Finds every function of the driver and the runtime that takes or returns a device, and writes its wrapper.

A function that the given sources define by hand is used as it is. One whose devices are plain inputs is generated. Any
other is listed in unmapped.txt, which a test requires to be empty.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from pathlib import Path

from headers import Function, Parameter, read_toolkit

# The input structs that arguments.h can map, and for those that come as arrays, the argument with the length.
MAPPED_STRUCTS = {
    "CUmemLocation",
    "CUmemAllocationProp",
    "CUmemcpyAttributes",
    "CUDA_MEMCPY3D_BATCH_OP",
    "CUarrayMapInfo",
}
LENGTHS = {"attrs": "numAttrs", "opList": "numOps", "prefetchLocs": "numPrefetchLocs", "mapInfoList": "count"}

# Functions that name a device and are right as they are.
LEFT_ALONE = {
    # They answer with the real GPU, which is device 0.
    "cuGLGetDevices",
    "cuVDPAUGetDevice",
    "cudaChooseDevice",
    # No attribute that can be set is a device.
    "cuPointerSetAttribute",
    # The only nodes that name a device are allocations, whose parameters cannot be changed.
    "cuGraphNodeSetParams",
    "cuGraphExecNodeSetParams",
    # The runtime hands their device to the driver, in every version. CUDA 13 changed its type, but not their names.
    "cudaMemAdvise",
    "cudaMemPrefetchAsync",
}

DEVICE_MEMBER = re.compile(r"\bCUdevice\b|\bint\s+(?:device|srcDevice|deviceBitMask)\s*;|MemLocationType\b", re.I)
DEVICE_ARGUMENT = re.compile(r"(src|dst|peer)?device(_arr)?|ordinal", re.I)


def structs_with_devices(text: str) -> set[str]:
    """The names of all structs that hold a device or point to one, at any depth."""
    bodies = {new: old for old, new in re.findall(r"typedef\s+(?:struct\s+)?(\w+)\s+(\w+)\s*;", text)}
    for match in re.finditer(r"(typedef\s+)?(?:struct|union)\s+(?:__attribute__\(\(\w+\)\)\s*)?(\w*)\s*\{", text):
        end, depth = match.end(), 1
        while depth:
            depth += {"{": 1, "}": -1}.get(text[end], 0)
            end += 1
        names = [match[2], text[end : text.index(";", end)].strip() if match[1] else ""]
        bodies.update({name: text[match.end() : end] for name in names if name})
    found = {name for name, body in bodies.items() if "}" in body and DEVICE_MEMBER.search(body)}
    while more := {name for name, body in bodies.items() if found & set(re.findall(r"\w+", body))} - found:
        found |= more
    return found


def is_number(parameter: Parameter) -> bool:
    return parameter.type == "CUdevice" or (parameter.type == "int" and bool(DEVICE_ARGUMENT.fullmatch(parameter.name)))


def names_device(function: Function, parameter: Parameter, structs: set[str]) -> bool:
    # The runtime passes locations on to the driver as they are, so they are mapped there.
    if function.library == "Runtime":
        return is_number(parameter) or parameter.type in ("cudaMemcpy3DPeerParms", "cudaPointerAttributes")
    # What these attributes return has no type, and may be a device.
    return is_number(parameter) or parameter.type in {*structs, "CUpointer_attribute", "CUmem_range_attribute"}


def real_argument(parameter: Parameter) -> str | None:
    """The expression that maps an argument with a device in it, or None if that takes hand-written code."""
    if is_number(parameter):
        return None if parameter.stars else f"real_device({parameter.name})"
    if parameter.type not in MAPPED_STRUCTS:
        return None
    if not parameter.stars:
        return f"real_value({parameter.name})"
    if parameter.name in LENGTHS:
        return f"RealCopy({parameter.name}, {LENGTHS[parameter.name]}).get()"
    return f"RealCopy({parameter.name}).get()" if parameter.is_const else None


def declared(function: Function) -> str:
    return ", ".join(f"{'const ' * p.is_const}{p.type}{'*' * p.stars} {p.name}" for p in function.parameters)


def generated_call(function: Function, structs: set[str]) -> str | None:
    mapped = [real_argument(p) if names_device(function, p, structs) else p.name for p in function.parameters]
    arguments = [argument for argument in mapped if argument is not None]
    if len(arguments) < len(mapped):
        return None
    if function.library == "Runtime":
        return f'CALLERS_LIBRARY.call("{function.symbol}", {", ".join(arguments)})'
    call = f"REAL({function.symbol})({', '.join(arguments)})"
    if (function.parameters[0].type, function.parameters[0].stars) != ("CUcontext", 1):
        return call
    device = next(p.name for p in function.parameters if is_number(p))
    return f"note_context({call}, {function.parameters[0].name}, {device})"


def per_thread_call(function: Function, plain: str) -> str:
    """A per-thread variant is its plain function, with the null stream spelt out."""
    arguments = [
        f"{p.name} != nullptr ? {p.name} : CU_STREAM_PER_THREAD" if p.type == "CUstream" else p.name
        for p in function.parameters
    ]
    return f"api::{plain}({', '.join(arguments)})"


def write_wrappers(functions: list[Function], structs: set[str], by_hand: set[str]) -> tuple[str, list[str]]:
    declarations, definitions, table, unmapped = [], [], [], []
    for function in sorted(functions, key=lambda f: f.symbol):
        symbol, plain = function.symbol, re.sub("_ptsz$", "", function.symbol)
        is_driver = function.library == "Driver"
        if symbol in by_hand:
            if is_driver:
                declarations.append(f"CUresult {symbol}({declared(function)});")
                table.append(f'{{"{symbol}", reinterpret_cast<const void*>(api::{symbol})}}')
            continue
        if plain in by_hand and is_driver:
            call: str | None = per_thread_call(function, plain)
        elif function.name not in LEFT_ALONE and any(names_device(function, p, structs) for p in function.parameters):
            call = generated_call(function, structs)
        else:
            continue
        if call is None:
            unmapped.append(symbol)
        elif is_driver:
            definitions.append(f"static CUresult mapped_{symbol}({declared(function)}) {{ return {call}; }}")
            table.append(f'{{"{symbol}", reinterpret_cast<const void*>(mapped_{symbol})}}')
        else:
            definitions.append(f'int mapped_{symbol}({declared(function)}) asm("{symbol}");')
            definitions.append(f"int mapped_{symbol}({declared(function)}) {{ return {call}; }}")
    includes = [f'#include "interposer/split/{name}.h"' for name in ("arguments", "contexts", "exported", "wrappers")]
    lines = ['#include "toolkit.h"', *includes, "namespace cuvet::split {", "namespace api {", *declarations, "}"]
    lines += [*definitions, "std::span<const Wrapper> driver_wrappers() {", "static const Wrapper kAll[] = {"]
    lines += [",\n".join(table) + "};", "return kAll;", "}", "}"]
    return "\n".join(lines) + "\n", unmapped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True)
    parser.add_argument("--include", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="*")
    options = parser.parse_args()

    options.out.mkdir(parents=True, exist_ok=True)
    toolkit = read_toolkit(options.compiler, options.include, options.out)
    command = [options.compiler, "-E", "-P", f"-I{options.out}", f"-I{options.include}", options.out / "toolkit.h"]
    headers = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    sources = "".join(path.read_text() for path in options.sources)
    by_hand = set(re.findall(r"^(?:CUresult|int) (cu[A-Z]\w+|cuda\w+)\(", sources, re.MULTILINE))
    functions = [function for function in toolkit.functions if function.library in ("Driver", "Runtime")]
    text, unmapped = write_wrappers(functions, structs_with_devices(headers), by_hand)
    (options.out / "wrappers.cpp").write_text(text)
    (options.out / "unmapped.txt").write_text("".join(symbol + "\n" for symbol in unmapped))


if __name__ == "__main__":
    main()
