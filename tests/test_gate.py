"""Suppressions, baselines, the choice of rules and CUVET_OPTIONS."""

import json

import old_code
import pytest
from harness import check, cuvet, remarks, run, shown
from old_code import ALL, SOURCE, named

DOUBLE_FREE, STREAM_LEAK, BLOCK_LEAK = ALL


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    result = old_code.record(tmp_path_factory.mktemp("old"))
    assert named(result.report) == ALL
    return result


@pytest.fixture
def baseline(old):
    return old.trace.parent / "report.json"


def saved(folder, content, name="cuvet.supp"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("leak:model::allocate", [DOUBLE_FREE, STREAM_LEAK]),
        ("leak:alloc", [DOUBLE_FREE, STREAM_LEAK]),
        ("leak:_ZN5model8allocateEv", [DOUBLE_FREE, STREAM_LEAK]),
        ("leak:^load_*s$", [DOUBLE_FREE, STREAM_LEAK]),
        ("leak:^allocate", ALL),
        ("leak:model$", ALL),
        ("leak:Model", ALL),
        ("leak:^main$", [DOUBLE_FREE]),
        ("leak:@^main$", [DOUBLE_FREE, BLOCK_LEAK]),
        ("leak:@/app.cpp:main$", [DOUBLE_FREE, BLOCK_LEAK]),
        ("leak:@/other.cpp:main$", ALL),
        ("leak:src/*.cpp", [DOUBLE_FREE]),
        ("double-free:/app$", [STREAM_LEAK, BLOCK_LEAK]),
        ("*:shut_down", [STREAM_LEAK, BLOCK_LEAK]),
        ("use-after-free:*", ALL),
        ("*:*", []),
    ],
)
def test_patterns(old, tmp_path, line, left):
    report = check(old.trace, "--suppressions", saved(tmp_path, line))
    assert named(report) == left
    assert (report["summary"]["errors"], report["summary"]["suppressed"]) == (len(left), len(ALL) - len(left))


@pytest.mark.parametrize(("hidden", "other"), [("load_weights", "load_biases"), ("load_biases", "load_weights")])
def test_suppressing_one_caller_leaves_the_other(old, tmp_path, hidden, other):
    report = check(old.trace, "--suppressions", saved(tmp_path, f"leak:{hidden}"))
    (leak,) = (finding for finding in shown(report) if finding["location"]["function"] == "model::allocate")
    assert leak["count"] == 1
    assert other in [frame["function"] for frame in leak["stack"]]


def test_a_suppressed_leak_does_not_return_as_growth(tmp_path):
    program = old_code.build(tmp_path, old_code.GROWS)
    result = run(tmp_path, program, "leak", options=("--enable", "leak,growth"))
    assert {finding["rule"] for finding in result.findings} == {"leak"}
    assert named(check(result.trace, "--enable", "growth")) == [("growth", "main")]
    assert named(check(result.trace, "--enable", "leak,growth", "--suppressions", saved(tmp_path, "leak:main"))) == []


def test_either_side_of_a_race_can_be_suppressed(tmp_path):
    source = SOURCE.replace(
        "int main",
        """extern "C" int cuMemsetD8Async(Block, unsigned char, unsigned long, void*);
KEEP void early(void* stream) { failures += cuMemsetD8Async(block, 1, 64, stream); }
KEEP void late(void* stream) { failures -= cuMemsetD8Async(block, 2, 64, stream); }
int main""",
    ).replace("  shut_down();", "early(stream);\ncuStreamCreate(&stream, 1);\nlate(stream);")
    trace = old_code.record(tmp_path, source=source).trace
    for pattern, left in [("early", []), ("late", []), ("load_biases", [("stream-race", "late")])]:
        entries = saved(tmp_path, f"stream-race:^{pattern}$")
        assert named(check(trace, "--enable", "stream-race", "--suppressions", entries)) == left


def test_the_summary_counts_hits_and_names_unused_entries(old, tmp_path):
    saved(tmp_path, "# old\nleak:main\nleak:gone\n")
    saved(tmp_path, "double-free:*\n", "more.supp")
    done = cuvet("check", old.trace, "--suppressions", "cuvet.supp", "--suppressions", "more.supp", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.splitlines()[:3] == [
        "suppression `leak:main` (cuvet.supp:2) hid 2 findings",
        "unused suppression `leak:gone` (cuvet.supp:3)",
        "suppression `double-free:*` (more.supp:1) hid 1 finding",
    ]
    assert "3 suppressed" in done.stdout


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "dos end": lambda text: text.encode() + b"\x1a",
    "no-break spaces": lambda text: text.replace("\n", "\u00a0\n").encode(),
    **{name: lambda text, name=name: text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")},
    "utf-16-be with a mark": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
}
CLEAN = "double-free:shut_down\n# café 🙂\nleak:model::allocate\n"


@pytest.mark.parametrize(
    "content",
    [pytest.param(save(CLEAN), id=name) for name, save in SAVINGS.items()]
    + [
        "\n\n  DOUBLE_FREE : shut_down \t\n \n\tLeak:  model::allocate  # since 2019\n\n",
        "\ufeffdouble-free:shut_down\n\ufeffleak:model::allocate\n",
        b"# caf\xe9\ndouble-free:shut_down\nleak:model::allocate\n",
    ],
)
def test_suppressions_as_people_save_them(old, tmp_path, content):
    assert named(check(old.trace, "--suppressions", saved(tmp_path, content))) == [STREAM_LEAK]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# one\r\n\r\ndubble-free:x\r\n", "cuvet.supp:3: there is no rule `dubble-free`; did you mean `double-free`?"),
        ("leak:x\nload_weights\n", "cuvet.supp:2: expected RULE:PATTERN"),
        ("leak:  # later\n", "cuvet.supp:1: expected RULE:PATTERN"),
        (":x\n", "cuvet.supp:1: expected RULE:PATTERN"),
        (b"\x7fELF\x02\x01\x01\x00", "cuvet.supp:1: this is not a line of text"),
    ],
)
def test_bad_suppressions_stop_the_run_before_it_starts(tmp_path, content, message):
    done = cuvet("run", "--suppressions", saved(tmp_path, content), "--", "echo", "started")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("option", ["--suppressions", "--baseline"])
def test_a_file_that_cannot_be_read(old, tmp_path, option):
    for path, reason in [(tmp_path / "absent", "No such file"), (tmp_path, "Is a directory")]:
        done = cuvet("check", old.trace, option, path)
        assert done.returncode == 2
        assert f"{path}: {reason}" in done.stderr


def test_generated_suppressions_hide_what_was_found_and_no_more(old, tmp_path):
    generated = tmp_path / "new.supp"
    assert cuvet("check", old.trace, "--gen-suppressions", generated).returncode == 1
    source = SOURCE.replace("int main", "KEEP void fresh() { cuMemAlloc_v2(&block, 8); }\nint main")
    program = old_code.build(tmp_path / "new", source.replace("// last", "fresh();"))
    result = run(tmp_path, program, options=("--suppressions", generated))
    assert named(result.report) == [("leak", "fresh")]
    assert "unused" not in remarks(result.report)


@pytest.mark.parametrize("flags", [("-s",), ("-g", "-O2")])
def test_generated_suppressions_with_odd_names_and_with_none(tmp_path, flags):
    source = SOURCE.replace("// last", "[] { cuMemAlloc_v2(&block, 8); }();").replace("shut_down", "arrêt")
    result = old_code.record(tmp_path, source=source, flags=flags)
    cuvet("check", result.trace, "--gen-suppressions", tmp_path / "new.supp")
    (tmp_path / "new.supp").write_bytes((tmp_path / "new.supp").read_text().encode("utf-16"))
    assert result.findings
    assert shown(check(result.trace, "--suppressions", tmp_path / "new.supp")) == []


def test_inputs_are_never_written_over(old, baseline, tmp_path):
    entries = saved(tmp_path, "leak:main\n")
    copy = saved(tmp_path, baseline.read_bytes(), "copy.json")
    for options in [("--suppressions", entries, "--gen-suppressions", entries), ("--baseline", copy, "-o", copy)]:
        done = cuvet("check", old.trace, *options)
        assert done.returncode == 2
        assert "will not write over" in done.stderr
    assert (entries.read_text(), copy.read_bytes()) == ("leak:main\n", baseline.read_bytes())


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({}, id="another checkout"),
        pytest.param({"flags": ("-g", "-O2", "-no-pie")}, id="other code addresses"),
        pytest.param({"source": "\n" * 9 + "int added() { return 1; }\n" + SOURCE}, id="lines above"),
        pytest.param(
            {
                "source": SOURCE.replace("// first", "Block kept;\ncuMemAlloc_v2(&kept, 1 << 22);\n// first")
                .replace("// last", "cuMemFree_v2(kept);")
                .replace("4096", "8192")
            },
            id="other device addresses and sizes",
        ),
    ],
)
def test_fingerprints_survive(old, baseline, tmp_path, change):
    program = old_code.build(tmp_path / "other checkout", **change)
    result = run(tmp_path, program, options=("--baseline", baseline))
    assert (result.status, result.findings, result.summary["suppressed"]) == (0, [], 3)
    assert {f["fingerprint"] for f in shown(check(result.trace))} == {f["fingerprint"] for f in old.findings}


# Compilers name each of these differently once they inline it, and a template by the instance that ran first.
NAMELESS = SOURCE.replace(
    "int main",
    """#define LEAK failures += cuMemAlloc_v2(&block, __LINE__)  // Identical functions would be merged.
template <class T> struct Buffer {
  Buffer() { LEAK; }
  bool operator<(int) { return LEAK; }
};
template <class F> void apply(F) { LEAK; }
namespace { struct Pool { void grow() { LEAK; } }; }
namespace model { static void warm_up() { LEAK; } }
int main""",
).replace(
    "// last",
    """// above
  failures += Buffer<int>() < 1;
  Buffer<float>();
  apply([] {});
  Pool().grow();
  model::warm_up();
  [] { LEAK; }();
  [](auto) { LEAK; }(1);""",
)


@pytest.mark.parametrize("option", ["--baseline", "--suppressions"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_what_is_accepted_survives_inlining_new_lambdas_and_new_instances(tmp_path, option, level):
    before = old_code.record(tmp_path / "before", source=NAMELESS)
    assert len(before.findings) == len(ALL) + 7
    accepted = {"--baseline": tmp_path / "before/report.json", "--suppressions": tmp_path / "new.supp"}
    cuvet("check", before.trace, "--gen-suppressions", accepted["--suppressions"])
    source = NAMELESS.replace("// above", "[] { ++failures; }();\nBuffer<char>();\nfresh();")
    source = source.replace("int main", "void fresh() { LEAK; }\nint main")
    program = old_code.build(tmp_path / "after", source, flags=("-g", level))
    result = run(tmp_path, program, options=(option, accepted[option]))
    assert named(result.report) == [("leak", "fresh")]
    assert "unused" not in remarks(result.report) and "did not occur" not in remarks(result.report)


def test_fingerprints_keep_their_values_between_releases(old):
    assert sorted(finding["fingerprint"] for finding in old.findings) == [
        "1f5f3334dce156c7",
        "282ef99aece24ed9",
        "58b4c51b98bf117d",
    ]


@pytest.mark.parametrize("place", ["// first", "// last"])
def test_a_baseline_fails_one_more_finding_in_the_same_function(baseline, tmp_path, place):
    source = SOURCE.replace(place, "cuStreamCreate(&stream, 0);  // new")
    result = run(tmp_path, old_code.build(tmp_path / "new", source), options=("--baseline", baseline))
    (finding,) = result.findings
    lines = {finding["location"]["line"], int(finding["details"][-1].split()[-1])}
    assert (result.status, lines) == (1, {old_code.line_of(text, source) for text in ("// new", "leaks a stream")})


def test_a_baseline_says_what_is_fixed(baseline, tmp_path):
    source = SOURCE.replace("failures += cuMemFree_v2(block);", "")
    result = run(tmp_path, old_code.build(tmp_path / "new", source), options=("--baseline", baseline))
    assert "the baseline accepts 2 findings, and holds 1 that did not occur" in result.stderr


def test_a_baseline_says_what_has_become_more_frequent(old, baseline, tmp_path):
    source = SOURCE.replace("  load_biases();", "  for (int i = 0; i < 2; ++i) load_biases();")
    result = run(tmp_path, old_code.build(tmp_path / "new", source), options=("--baseline", baseline))
    assert result.status == 0
    assert "the accepted leak in model::allocate() occurs 3 times, up from 2 in the baseline" in result.stderr
    assert "up from" not in remarks(check(old.trace, "--baseline", baseline))


@pytest.mark.parametrize("option", ["--baseline", "--suppressions"])
def test_a_new_caller_of_an_accepted_wrapper_fails(old, baseline, tmp_path, option):
    accepted = {"--baseline": baseline, "--suppressions": tmp_path / "new.supp"}
    cuvet("check", old.trace, "--gen-suppressions", accepted["--suppressions"])
    feature = "KEEP void feature() { for (int i = 0; i < 9; ++i) model::allocate(); }\nint main"
    source = SOURCE.replace("int main", feature).replace("// last", "feature();")
    result = run(tmp_path, old_code.build(tmp_path / "new", source), options=(option, accepted[option]))
    (leak,) = result.findings
    assert (result.status, leak["count"], leak["stack"][1]["function"]) == (1, 9, "feature")
    assert leak["fingerprint"] in {finding["fingerprint"] for finding in old.findings}


@pytest.mark.parametrize("call", ["model::allocate();", "load_biases();"])
def test_a_baseline_fails_one_more_call_from_a_known_function(baseline, tmp_path, call):
    program = old_code.build(tmp_path / "new", SOURCE.replace("// last", call))
    result = run(tmp_path, program, options=("--baseline", baseline))
    assert (named(result.report), result.findings[0]["count"]) == ([BLOCK_LEAK], 1)
    assert "this call is new" in result.stderr


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("[] { model::allocate(); }();", "[] { for (int i = 0; i < 2; ++i) model::allocate(); }();"),
        ("for (int i = 0; i < 9; ++i) model::allocate();", "for (int i = 0; i < 2; ++i) model::allocate();"),
        ("fill<int>(1);", "fill<char>(2);"),
    ],
)
def test_a_baseline_knows_which_of_two_like_callers_is_new(tmp_path, before, added):
    template = "template <class T> KEEP void fill(int n) { while (n--) model::allocate(); }\nint main"
    source = SOURCE.replace("int main", template).replace("// last", f"// added\n{before}")
    old_code.record(tmp_path / "before", source=source)
    program = old_code.build(tmp_path / "after", source.replace("// added", added))
    (leak,) = run(tmp_path, program, options=("--baseline", tmp_path / "before/report.json")).findings
    assert leak["count"] == 2


def test_a_baseline_survives_a_renamed_caller(baseline, tmp_path):
    program = old_code.build(tmp_path / "new", SOURCE.replace("load_biases", "read_biases"))
    assert run(tmp_path, program, options=("--baseline", baseline)).status == 0


def test_a_finding_names_the_caller_that_most_of_it_comes_from(tmp_path):
    source = SOURCE.replace("// last", "for (int i = 0; i < 9; ++i) model::allocate();  // most")
    expected = (
        f"most of this, 36 KiB, comes through another caller: main at app.cpp:{old_code.line_of('// most', source)}"
    )
    assert expected in old_code.record(tmp_path, source=source).stderr


def test_a_baseline_of_the_first_release_accepts_any_caller(old, tmp_path):
    findings = [{key: each[key] for key in ("fingerprint", "severity", "count")} for each in old.findings]
    first = saved(tmp_path, json.dumps({"findings": findings}), "first.json")
    program = old_code.build(tmp_path / "new", SOURCE.replace("// last", "model::allocate();"))
    assert run(tmp_path, program, options=("--baseline", first)).status == 0


@pytest.mark.parametrize("option", ["--baseline", "--suppressions"])
def test_what_is_accepted_survives_a_tail_call(tmp_path, option):
    source = SOURCE.replace("model::allocate(); --failures;", "model::allocate();")
    before = old_code.record(tmp_path / "before", source=source)
    accepted = {"--baseline": tmp_path / "before/report.json", "--suppressions": tmp_path / "new.supp"}
    cuvet("check", before.trace, "--gen-suppressions", accepted["--suppressions"])
    after = old_code.record(tmp_path / "after", source=source, flags=("-g", "-O2"))
    assert ["main"] in [path["functions"] for finding in after.findings for path in finding["callers"]]
    assert named(check(after.trace, option, accepted[option])) == []


def test_a_note_in_a_baseline_accepts_no_error(old, tmp_path):
    lenient = saved(tmp_path, json.dumps(check(old.trace, "--leaks", "repeated")), "lenient.json")
    assert STREAM_LEAK in named(check(old.trace, "--baseline", lenient))


@pytest.mark.parametrize("saving", SAVINGS)
def test_baselines_as_people_save_them(old, baseline, tmp_path, saving):
    assert named(check(old.trace, "--baseline", saved(tmp_path, SAVINGS[saving](baseline.read_text())))) == []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "it is empty"),
        ('{\n"findings": [\n<<<<<<< HEAD', "line 3"),
        ('{"version": "2.1.0", "runs": []}', "no list of findings"),
        ("[]", "no list of findings"),
        ('{"schema": 2, "findings": []}', "schema 2, and this cuvet reads 1"),
        ('{"findings": [7]}', "finding 1 has no fingerprint"),
        ('{"findings": [{"fingerprint": "0123456789abcdef", "callers": 7}]}', "`callers` of finding 1 is no list"),
        ('{"findings": [{"fingerprint": "0123456789abcdef", "callers": [7]}]}', "must hold lists of function names"),
    ],
)
def test_bad_baselines(old, tmp_path, content, reason):
    done = cuvet("check", old.trace, "--baseline", saved(tmp_path, content, "old.json"))
    assert done.returncode == 2
    assert "old.json as a baseline" in done.stderr
    assert reason in done.stderr


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("--disable leak", [DOUBLE_FREE]),
        ("--disable Double_Free", [STREAM_LEAK, BLOCK_LEAK]),  # And the failed call does not return as api-error.
        ("--disable leak,double-free", []),
        ("--disable leak --disable double-*", []),
        ("--disable DOUBLE_*", [STREAM_LEAK, BLOCK_LEAK]),
        ("--enable leak", [STREAM_LEAK, BLOCK_LEAK]),
        ("--disable all --enable double-free", [DOUBLE_FREE]),
        ("--enable all --disable leak", [DOUBLE_FREE]),
    ],
)
def test_choosing_rules(old, options, left):
    report = check(old.trace, *options.split())
    assert named(report) == left
    assert "rules" in remarks(report)


@pytest.mark.parametrize(
    ("rules", "message"), [("leek", "did you mean `leak`?"), ("x*", "no rule matches `x*`"), (",", "names no rule")]
)
def test_unknown_rules(old, rules, message):
    done = cuvet("check", old.trace, "--enable", rules)
    assert done.returncode == 2
    assert message in done.stderr


def test_one_value_of_cuvet_options_serves_every_command(old, tmp_path):
    saved(tmp_path, "leak:*", "my rules.supp")
    options = "--simulate 1 --format sarif\n--suppressions 'my rules.supp' --error-exitcode=9 --no-getters --top 1"
    where = {"env": {"CUVET_OPTIONS": options + ' --function "cuMemFree"'}, "cwd": tmp_path}
    ran = cuvet("run", "--trace", "first", "-o", "-", old.trace.parent / "app", **where)
    checked = cuvet("check", old.trace, **where)
    for done in (ran, checked):
        assert done.returncode == 9, done.stderr
        assert [result["ruleId"] for result in json.loads(done.stdout)["runs"][0]["results"]] == ["double-free"]
    assert cuvet("record", "--trace", "second", old.trace.parent / "app", **where).returncode == 0
    assert named(check(tmp_path / "second")) == ALL
    dumped = cuvet("dump", old.trace, **where).stdout
    assert (dumped.count("cuMemFree"), dumped.count("cuMemAlloc")) == (2, 0)
    assert cuvet("stats", old.trace, **where).stdout == cuvet("stats", old.trace, "--top", 1, cwd=tmp_path).stdout
    assert cuvet("explain", "leak", **where).returncode == 0


def test_cuvet_options_gives_a_required_option(old, tmp_path):
    assert cuvet("pack", old.trace, env={"CUVET_OPTIONS": r"-oa\ b.cuvet"}, cwd=tmp_path).returncode == 0
    assert named(check(tmp_path / "a b.cuvet")) == ALL


def test_the_command_line_overrides_cuvet_options(old):
    env = {"CUVET_OPTIONS": "--fail-on never --disable leak"}
    assert cuvet("check", old.trace, env=env).returncode == 0
    assert cuvet("check", old.trace, "--fail-on", "error", env=env).returncode == 1
    assert cuvet("check", old.trace, "--fail-on", "error", "--disable", "double-free", env=env).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fail-onn never", "no command has the option --fail-onn"),
        ("--format yaml", "not `yaml`"),
        ("--baseline", "--baseline needs a value"),
        ("--baseline my file", "`file` is no option"),
        ("--baseline 'my", "is not closed"),
        ("--error-exitcode 999", "999"),
    ],
)
def test_mistakes_in_cuvet_options(old, options, message):
    done = cuvet("check", old.trace, env={"CUVET_OPTIONS": options})
    assert done.returncode == 2
    assert "CUVET_OPTIONS" in done.stderr
    assert message in done.stderr
    assert cuvet("check", "--help", env={"CUVET_OPTIONS": options}).returncode == 0


@pytest.mark.parametrize("size", ["1", "12KiB"])
def test_a_size_limit_that_leaves_no_call_is_not_blamed_on_the_program(old, size):
    done = cuvet("run", "--simulate", 1, "--max-trace-size", size, "--", old.trace.parent / "app")
    assert done.returncode == 2
    assert "--max-trace-size" in done.stderr and "made none" not in done.stderr
    assert done.stderr.endswith("nothing was checked, since recording stopped before it kept a call\n")
