"""trace/libraries.txt and the constants beside it, against the libraries' own headers where the toolkit has them."""

import re
import sys

import pytest
from harness import ROOT, cuda_include, execute, succeed

sys.path.insert(0, str(ROOT / "trace/generator"))
from libraries import library_code, read_libraries

HEADERS = {
    "libcublas": "cublas_v2.h",
    "libcublasLt": "cublasLt.h",
    "libcudnn": "cudnn.h",
    "libcufft": "cufftXt.h",
    "libcurand": "curand.h",
    "libcusolver": "cusolverDn.h",
    "libcusparse": "cusparse.h",
    "libnccl": "nccl.h",
}
ENTRIES = read_libraries(ROOT / "trace/libraries.txt")
# Where one entry stands for functions that name a parameter differently.
OTHER_NAMES = {"operationDesc": ".*Desc", "workSpaceSizeInBytes": "work[sS]paceSizeInBytes", "n": "n|num"}


def require_headers(*names):
    if missing := [name for name in names if not (cuda_include() / name).exists()]:
        pytest.skip(f"the toolkit has no {missing[0]}")


def type_in_table(declaration, is_wide):
    if re.search(r"[*\[]|(Handle|Desc|Descr|Descriptor|Layout|Stream|Generator|Comm|Params)_t\b", declaration):
        return {"ptr"}
    if re.search(r"\b(float|double)\b", declaration):
        return {"real"}
    if re.search(r"\b(int64_t|size_t|long)\b", declaration):
        return {"long", "int"} if is_wide else {"long"}
    return {"char"} if "char " in declaration else {"enum"} if is_wide else {"enum", "int"}


@pytest.mark.parametrize("library", HEADERS)
def test_parameters_are_those_of_the_header(library):
    require_headers(HEADERS[library])
    text = succeed("g++", "-x", "c++", "-E", "-P", f"-I{cuda_include()}", cuda_include() / HEADERS[library])
    declared = dict(re.findall(r"\b((?:cu|nccl)\w+)\s*\(([^()]*)\)\s*;", re.sub(r"return[^;]*;", "", text)))
    symbols = [(symbol.text, entry) for entry in ENTRIES if entry.library.stem == library for symbol in entry.symbols]
    wrong = []
    for symbol, entry in symbols:
        theirs = [each for each in declared.get(symbol, "absent").split(",") if each.strip() not in ("", "void")]
        is_right = len(theirs) == len(entry.parameters) and all(
            kind in type_in_table(declaration, symbol.endswith("_64"))
            and re.fullmatch(OTHER_NAMES.get(name, name), re.findall(r"\w+", declaration)[-1], re.IGNORECASE)
            for (kind, name), declaration in zip(entry.parameters, theirs, strict=True)
        )
        wrong += [] if is_right else [f"{symbol}({' '.join(declared.get(symbol, 'absent').split())})"]
    assert symbols and wrong == []


def test_constants_are_those_of_the_headers(tmp_path):
    """The recorder's sources give the library's name of each constant in a comment."""
    require_headers(*HEADERS.values())
    sources = "".join(path.read_text() for path in (ROOT / "interposer/features/libraries").iterdir())
    constants = re.findall(r"(?:= |\{)(\w+)[,;].*// (CU[A-Z0-9_]+)$", sources, re.MULTILINE)
    # The tensors of attention and some attributes are newer than the oldest libraries that the table holds for.
    text = "".join(f"#include <{header}>\n" for header in HEADERS.values())
    text += "".join(f'_Static_assert({name} == {value}, "{name}");\n' for value, name in constants)
    (tmp_path / "constants.c").write_text(text)
    done = execute("gcc", "-w", "-fsyntax-only", f"-I{cuda_include()}", tmp_path / "constants.c")
    assert len(constants) > 90 and "static assertion failed" not in done.stderr, done.stderr
    assert done.stderr.count("undeclared") < 10, done.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("f (word n)", "no type 'word'"),
        ("f (int n)\n    eats n", "no verb 'eats'"),
        ("f (int n)\nf ()", "listed twice"),
    ],
)
def test_a_mistake_in_the_table_stops_the_build(text, complaint, tmp_path):
    (tmp_path / "table").write_text(f"[libthing 1]\n{text}\n")
    with pytest.raises(SystemExit, match=complaint):
        library_code(read_libraries(tmp_path / "table"))
