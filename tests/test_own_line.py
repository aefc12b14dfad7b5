"""Findings point past vendored code and well-known layers, at the user's own line."""

import json

import pytest
from harness import SIMULATOR, check, cuvet, remarks, run, shown, succeed

HELPER = """\
using Block = unsigned long long;
extern "C" int cuInit(unsigned), cuDevicePrimaryCtxRetain(void**, int), cuCtxSetCurrent(void*),
    cuMemAlloc_v2(Block*, unsigned long), cuMemsetD8_v2(Block, unsigned char, unsigned long);
namespace SPACE {
inline Block make(unsigned long size) { Block block; cuMemAlloc_v2(&block, size); return block; }
inline void clear(Block block, unsigned long size) { cuMemsetD8_v2(block, 0, size); }
}
"""
MAIN = """\
int main() {
  void* context;
  cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
  Block block = SPACE::make(64);
  SPACE::clear(block, 65);
  SPACE::clear(block, 99);
}
"""
OWN_LINES = [("leak", "main.cpp", 4), ("out-of-bounds", "main.cpp", 5), ("out-of-bounds", "main.cpp", 6)]
HELPER_LINES = [("leak", "helper.h", 5), ("out-of-bounds", "helper.h", 6)]


def record(project, folder, space="util"):
    (project / folder).mkdir(parents=True)
    (project / folder / "helper.h").write_text(HELPER)
    (project / "main.cpp").write_text(MAIN)
    sources = ["-include", project / folder / "helper.h", project / "main.cpp", SIMULATOR / "libcuda.so.1"]
    succeed("g++", "-g", f"-DSPACE={space}", *sources, "-o", project / "app")
    return run(project, project / "app")


def position(place):
    return place["location"]["file"].rpartition("/")[2], place["location"]["line"]


def lines(report):
    return sorted((finding["rule"], *position(finding)) for finding in shown(report))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return record(tmp_path_factory.mktemp("plain"), "tools")


@pytest.fixture(scope="module")
def vendored(tmp_path_factory):
    return record(tmp_path_factory.mktemp("vendored"), "third_party/util")


def test_each_line_of_the_user_has_its_own_finding(vendored):
    assert lines(vendored.report) == OWN_LINES
    assert {finding["severity"] for finding in vendored.findings} == {"error"}
    assert len({finding["fingerprint"] for finding in vendored.findings}) == 3
    overrun = next(finding for finding in vendored.findings if finding["rule"] == "out-of-bounds")
    assert [position(row) for row in overrun["related"]] == [("main.cpp", 4)]
    assert [frame.get("own", False) for frame in overrun["stack"][:2]] == [False, True]
    assert "in   util::clear()" in vendored.stderr


@pytest.mark.parametrize(
    ("project", "folder", "space", "expected"),
    [
        ("app", "build/_deps/util-src", "util", OWN_LINES),
        ("app", "include", "Kokkos", OWN_LINES),
        ("external/app", "vendor", "util", OWN_LINES),
        ("external/app", "tools", "util", HELPER_LINES),
        ("app", "my_external_api", "util", HELPER_LINES),
    ],
)
def test_what_counts_as_a_library(tmp_path, project, folder, space, expected):
    assert lines(record(tmp_path / project, folder, space).report) == expected


@pytest.mark.parametrize("pattern", ["tools/", "^util::", "helper.?$"])
def test_the_option_adds_libraries(plain, pattern):
    assert lines(plain.report) == HELPER_LINES
    report = check(plain.trace, "--library", pattern)
    assert (lines(report), "--library" in remarks(report)) == (OWN_LINES, False)


def test_a_library_is_shown_if_no_other_frame_is_the_users(plain):
    assert lines(check(plain.trace, "--library", "*")) == HELPER_LINES


def test_a_pattern_that_matches_nothing_gives_a_note(plain):
    assert "--library `toosl/` matches no function" in remarks(check(plain.trace, "--library", "toosl/"))
    assert "--library" not in remarks(check(plain.trace, "--library", "tools/", "--disable", "all"))


def test_what_the_first_release_accepted_is_still_accepted(plain, vendored, tmp_path):
    # The first release pointed at the helper wherever it lay, as this one does when it is not vendored.
    findings = [{key: each[key] for key in ("fingerprint", "severity", "count")} for each in plain.findings]
    (tmp_path / "old.json").write_text(json.dumps({"findings": findings}))
    (tmp_path / "old.supp").write_text("leak:@^util::make$\nout-of-bounds:@^util::clear$\n")
    cuvet("check", vendored.trace, "--gen-suppressions", tmp_path / "new.supp")
    for option, file in [
        ("--baseline", tmp_path / "old.json"),
        ("--suppressions", tmp_path / "old.supp"),
        ("--baseline", vendored.trace.parent / "report.json"),
        ("--suppressions", tmp_path / "new.supp"),
    ]:
        report = check(vendored.trace, option, file)
        assert (lines(report), "did not occur" in remarks(report)) == ([], False)
