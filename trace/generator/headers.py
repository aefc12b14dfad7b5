"""Reads functions, enums and structs from the toolkit's headers, through the C preprocessor."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

# The interop headers include other vendors' headers, of which only these few types are needed.
STAND_INS = {
    "GL/gl.h": "typedef unsigned int GLuint;\ntypedef unsigned int GLenum;\n",
    "EGL/egl.h": "typedef int EGLint;\n",
    "EGL/eglext.h": "typedef void* EGLImageKHR;\ntypedef void* EGLStreamKHR;\ntypedef void* EGLSyncKHR;\n",
    "vdpau/vdpau.h": (
        "typedef unsigned int VdpDevice;\ntypedef unsigned int VdpVideoSurface;\n"
        "typedef unsigned int VdpOutputSurface;\ntypedef void VdpGetProcAddress;\n"
    ),
}
OPTIONAL_HEADERS = (
    "cudaProfiler.h",
    "cudaProfilerTypedefs.h",
    "cudaGL.h",
    "cudaGLTypedefs.h",
    "cudaEGL.h",
    "cudaEGLTypedefs.h",
    "cudaVDPAU.h",
    "cudaVDPAUTypedefs.h",
    "nvJitLink.h",
)
RESULT_LIBRARIES = {
    "CUresult": "Driver",
    "nvrtcResult": "Nvrtc",
    "nvJitLinkResult": "JitLink",
    "cudaError_t": "Runtime",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # without const and stars
    stars: int
    is_const: bool


@dataclass
class Function:
    symbol: str
    library: str
    parameters: list[Parameter]
    version: int = 0

    @property
    def name(self) -> str:
        return re.sub(r"(_v\d+)?(_pt(sz|ds))?$", "", self.symbol)

    @property
    def per_thread(self) -> bool:
        return self.symbol.endswith(("_ptsz", "_ptds"))

    @property
    def revision(self) -> int:
        match = re.search(r"_v(\d+)", self.symbol)
        return int(match[1]) if match else 1


@dataclass
class Toolkit:
    version: int
    functions: list[Function] = field(default_factory=list)
    enums: dict[str, list[str]] = field(default_factory=dict)
    structs: dict[str, list[Parameter]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    macros: list[str] = field(default_factory=list)

    def resolve(self, type_name: str) -> str:
        while type_name not in self.enums and type_name not in self.structs and type_name in self.aliases:
            type_name = self.aliases[type_name]
        return type_name


def write_umbrella(include: Path, out: Path) -> Path:
    """Writes the header that includes the whole API, with every ABI version visible."""
    for name, text in STAND_INS.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("#pragma once\n" + text)
    optional = [name for name in OPTIONAL_HEADERS if (include / name).exists()]
    lines = ["#include <cuda_runtime_api.h>", "#define __CUDA_API_VERSION_INTERNAL", "#define NVJITLINK_NO_INLINE"]
    lines += [f"#include <{name}>" for name in ("vdpau/vdpau.h", "cuda.h", "cudaTypedefs.h", "nvrtc.h", *optional)]
    umbrella = out / "toolkit.h"
    umbrella.write_text("\n".join(lines) + "\n")
    return umbrella


def parse_declaration(text: str) -> Parameter | None:
    if "(" in text:
        callback = re.search(r"\(\s*\*\s*(\w+)", text)
        return Parameter(callback[1], "void", 1, False) if callback else None
    words = [word for word in re.findall(r"\w+", text) if word not in ("const", "struct", "enum")]
    if len(words) < 2:
        return None
    return Parameter(words[-1], " ".join(words[:-1]), text.count("*"), text.strip().startswith("const"))


def parse_functions(text: str) -> list[Function]:
    functions: dict[str, Function] = {}
    pattern = (
        r"\b(CUresult|nvrtcResult|nvJitLinkResult|cudaError_t|const char \*)\s*((?:cu|nv|__nv)\w+)\s*\(([^;{]*)\)\s*;"
    )
    for result, symbol, arguments in re.findall(pattern, text):
        if result not in RESULT_LIBRARIES and not symbol.startswith("nvrtc"):
            continue
        pieces = re.split(r",(?![^()]*\))", arguments)
        parameters = [parameter for parameter in map(parse_declaration, pieces) if parameter]
        plain = re.sub(r"^__(nvJitLink\w+?)_\d+_\d+$", r"\1", symbol)
        functions.setdefault(plain, Function(plain, RESULT_LIBRARIES.get(result, "Nvrtc"), parameters))
    return list(functions.values())


def assign_versions(functions: list[Function], text: str) -> None:
    """Pairs the revisions of a function, oldest first, with the versions in its PFN_ typedefs."""
    versions: dict[tuple[str, bool], set[int]] = {}
    for name, version, suffix in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d+)(_ptsz|_ptds)?\s*\)", text):
        versions.setdefault((name, bool(suffix)), set()).add(int(version))
    for (name, per_thread), numbers in versions.items():
        revisions = [f for f in functions if f.name == name and f.per_thread == per_thread]
        # From the newest back, since a header may keep a symbol whose typedef is gone.
        for function, number in zip(sorted(revisions, key=lambda f: -f.revision), sorted(numbers, reverse=True)):  # noqa: B905
            function.version = number


def top_level_members(body: str) -> list[Parameter]:
    while "{" in body:
        body = re.sub(r"(struct|union|enum)?\s*\w*\s*\{[^{}]*\}[^;]*;", "", body)
    members = [parse_declaration(text) for text in body.split(";") if "[" not in text and ":" not in text]
    return [member for member in members if member and not member.name.startswith("reserved")]


def parse_types(text: str, toolkit: Toolkit) -> None:
    for match in re.finditer(r"typedef\s+(enum|struct|union)\s*(?:__attribute__\(\(\w+\)\))?\s*\w*\s*\{", text):
        end, depth = match.end(), 1
        while depth:
            depth += {"{": 1, "}": -1}.get(text[end], 0)
            end += 1
        name = re.compile(r"\s*(\w+)\s*;").match(text, end)
        if not name or not name[1].startswith(("CU", "nv")):
            continue
        body = text[match.end() : end - 1]
        if match[1] == "enum":
            toolkit.enums[name[1]] = re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", body)
        else:
            toolkit.structs[name[1]] = top_level_members(body) if match[1] == "struct" else []
    # Of the runtime's types, only its results have to be named.
    for body in re.findall(r"enum\s+(?:__attribute__\(\(\w+\)\)\s*)?cudaError\s*\{([^}]*)\}", text):
        toolkit.enums["cudaError"] = re.findall(r"\bcuda\w+", body)
    # A few structs are declared first and named afterwards.
    for tag, alias in re.findall(r"typedef\s+struct\s+(\w+)\s+(CU\w+)\s*;", text):
        if re.search(rf"struct\s+{tag}\s*\{{", text):
            toolkit.structs.setdefault(alias, [])
    toolkit.aliases = {new: old for old, new in re.findall(r"typedef\s+([\w ]+?)\s+(\w+)\s*;", text) if new != old}


def read_toolkit(compiler: str, include: Path, out: Path) -> Toolkit:
    command = [compiler, "-E", "-P", f"-I{out}", f"-I{include}", "-x", "c", str(write_umbrella(include, out))]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    macros = subprocess.run([*command, "-dM"], check=True, stdout=subprocess.PIPE, text=True).stdout
    values = dict(re.findall(r"#define (\w+) (\w+)$", macros, re.MULTILINE))
    toolkit = Toolkit(int(values["CUDA_VERSION"]), parse_functions(text), macros=sorted(values))
    assign_versions(toolkit.functions, text)
    parse_types(text, toolkit)
    return toolkit
