"""SARIF and JUnit, checked by the validators that `./dev test` installs."""

import json
import shutil
from urllib.parse import unquote

import old_code
import pytest
from harness import BUILD, ROOT, SIMULATOR, cuvet, execute, run, succeed
from old_code import GROWS, line_of

VALIDATORS = ROOT / ".deps/validators/node_modules"
MULTITOOL = VALIDATORS / "@microsoft/sarif-multitool-linux"
JUNIT_SCHEMA = VALIDATORS / "mocha-junit-reporter/test/resources/jenkins-junit.xsd"
needs_validators = pytest.mark.skipif(not VALIDATORS.exists(), reason="needs the validators; run ./dev test")

# The second free comes from code that has no file, and that an unwinder cannot get past.
FROM_GENERATED_CODE = "#include <sys/mman.h>\n" + old_code.SOURCE.replace(
    "failures += cuMemFree_v2(block);",
    """auto* code = (char*)mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  __builtin_memcpy(code, "\\x55\\x31\\xed\\xff\\xd6\\x5d\\xc3", 7);  // push rbp; clear it; call rsi; pop; ret
  ((int (*)(Block, int (*)(Block)))code)(block, cuMemFree_v2);""",
)
ODD_NAME = 'src/a <b> & "c" {d} 100% #é\x01.cpp'


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A folder with NAME.sarif and NAME.xml for several kinds of run, each made in one go with --also."""
    folder = tmp_path_factory.mktemp("reports")
    plain = old_code.build(folder / "my checkout")
    runs = {
        "plain": (plain,),
        "notes": (plain, "--notes"),
        "clean": (plain, "--disable", "all"),
        "nothing": (shutil.which("true"),),
        "runtime": (BUILD / "tests/simulator/uses_runtime",),
        "odd": (old_code.build(folder / "odd", name=ODD_NAME),),
        "stripped": (old_code.build(folder / "stripped", flags=("-s",)),),
        "generated": (old_code.build(folder / "generated", FROM_GENERATED_CODE),),
        "warns": (grows := old_code.build(folder / "grows", GROWS), "--enable", "growth"),
        "strict": (grows, "--enable", "growth", "--fail-on", "warning"),
    }
    for name, (program, *options) in runs.items():
        (folder / f"{name}.run").mkdir()
        also = ("--also", f"sarif={name}.sarif", "--also", f"junit={name}.xml")
        run(folder / f"{name}.run", program, options=(*also, *options), cwd=folder)
    return folder


def sarif_run(path):
    (only,) = json.loads(path.read_text())["runs"]
    return only


def place(location):
    physical = location["physicalLocation"]
    return unquote(physical["artifactLocation"]["uri"]), physical["region"]["startLine"]


def test_every_sarif_result_names_a_file(reports):
    results = [result for path in reports.glob("*.sarif") for result in sarif_run(path)["results"]]
    assert all(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results)
    (generated,) = (r for r in sarif_run(reports / "generated.sarif")["results"] if r["ruleId"] == "double-free")
    assert generated["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("app")


@needs_validators
def test_sarif_follows_the_schema(reports):
    # The Multitool passes over a log that it cannot load, so the schema is checked apart.
    jsonschema = pytest.importorskip("jsonschema")
    validator = jsonschema.Draft4Validator(json.loads((MULTITOOL / "sarif-2.1.0.json").read_text(encoding="utf-8-sig")))
    for path in reports.glob("*.sarif"):
        validator.validate(json.loads(path.read_text()))
    assert not validator.is_valid(json.loads((reports / "plain.sarif").read_text().replace('"error"', '"fatal"')))


@needs_validators
def test_sarif_passes_the_multitool(reports, tmp_path):
    # The validator must be seen to object to something.
    broken = json.loads((reports / "plain.sarif").read_text())
    broken["runs"][0]["results"][0]["ruleIndex"] = 999
    (tmp_path / "broken.sarif").write_text(json.dumps(broken))
    # SARIF2006 would fetch every address in the logs.
    (tmp_path / "policy.xml").write_text(
        '<Properties><Properties Key="SARIF2006.UrisShouldBeReachable.Options">'
        '<Property Key="RuleEnabled" Value="Disabled" Type="Driver.RuleEnabledState" /></Properties></Properties>'
    )
    done = execute(
        *(MULTITOOL / "Sarif.Multitool", "validate", *reports.glob("*.sarif"), tmp_path / "broken.sarif"),
        *("--json-schema", MULTITOOL / "sarif-2.1.0.json", "--config", tmp_path / "policy.xml"),
        *("--output", tmp_path / "verdict.sarif"),
        env={"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_BUNDLE_EXTRACT_BASE_DIR": str(tmp_path)},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    errors = [result for result in sarif_run(tmp_path / "verdict.sarif")["results"] if result.get("level") == "error"]
    files = {error["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].split("/")[-1] for error in errors}
    assert files == {"broken.sarif"}, done.stdout


def test_sarif_has_relative_paths_stacks_and_fingerprints(reports):
    log = sarif_run(reports / "plain.sarif")
    findings = json.loads((reports / "plain.run/report.json").read_text())["findings"]
    errors = [finding["fingerprint"] for finding in findings if finding["severity"] == "error"]
    assert [result["partialFingerprints"]["cuvet/v1"] for result in log["results"]] == errors
    assert log["originalUriBaseIds"]["SRCROOT"]["uri"] == (reports / "my checkout").as_uri() + "/"
    (result,) = (result for result in log["results"] if result["ruleId"] == "double-free")
    assert log["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "double-free"
    assert place(result["locations"][0]) == ("src/app.cpp", line_of("frees twice"))
    frames = result["stacks"][0]["frames"]
    assert [place(frame["location"])[1] for frame in frames[:2]] == [line_of("frees twice"), line_of("  shut_down();")]
    assert [place(each)[1] for each in result["relatedLocations"]] == [line_of(", 64)"), line_of("  cuMemFree_v2(b")]
    assert len(sarif_run(reports / "notes.sarif")["results"]) == len(findings) > len(errors)
    assert place(sarif_run(reports / "odd.sarif")["results"][0]["locations"][0])[0] == ODD_NAME


def test_sarif_paths_from_a_subfolder_a_link_and_a_given_root(reports, tmp_path):
    def path(*options, cwd):
        done = cuvet("check", reports / "plain.run/trace", "--format", "sarif", *options, cwd=cwd)
        return place(json.loads(done.stdout)["runs"][0]["results"][0]["locations"][0])[0]

    (tmp_path / "link").symlink_to(reports / "my checkout")
    assert path(cwd=reports / "my checkout/src") == "src/app.cpp"
    assert path(cwd=reports / "odd") == "src/app.cpp"
    assert path("--source-root", "link/", cwd=tmp_path) == "src/app.cpp"
    assert path("--source-root", ".", cwd=reports) == "my checkout/src/app.cpp"
    assert path("--source-root", ".", cwd=tmp_path) == f"file://{reports}/my checkout/src/app.cpp"


def test_sarif_paths_of_a_build_that_maps_its_prefix(tmp_path):
    old_code.build(tmp_path)
    (tmp_path / "build").mkdir()
    flags = ("-g", f"-ffile-prefix-map={tmp_path}=.")
    succeed("g++", *flags, tmp_path / "src/app.cpp", SIMULATOR / "libcuda.so.1", cwd=tmp_path / "build")
    run(tmp_path, tmp_path / "build/a.out", options=("--also", "sarif=a.sarif"), cwd=tmp_path)
    assert {place(each["locations"][0])[0] for each in sarif_run(tmp_path / "a.sarif")["results"]} == {"src/app.cpp"}


def test_sarif_tells_a_clean_run_from_one_that_saw_nothing(reports):
    for name, is_successful in [("clean", True), ("nothing", False), ("runtime", False)]:
        log = sarif_run(reports / f"{name}.sarif")
        assert (log["results"], log["invocations"][0]["executionSuccessful"]) == ([], is_successful)


@needs_validators
def test_junit_is_valid(reports):
    done = execute("xmllint", "--noout", "--nonet", "--schema", JUNIT_SCHEMA, *reports.glob("*.xml"))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("plain", (4, 3, 0)),
        ("odd", (4, 3, 0)),
        ("clean", (1, 0, 0)),
        ("nothing", (1, 0, 1)),
        ("runtime", (1, 0, 1)),
        ("warns", (2, 0, 0)),
        ("strict", (2, 1, 0)),
    ],
)
def test_junit_counts(reports, name, counts):
    junitparser = pytest.importorskip("junitparser")
    (suite,) = junitparser.JUnitXml.fromfile(str(reports / f"{name}.xml"))
    assert (suite.tests, suite.failures, suite.errors) == counts
    suite.update_statistics()
    assert (suite.tests, suite.failures, suite.errors) == counts
    assert len({case.name for case in suite}) == suite.tests


def test_junit_names_hold_no_address(reports):
    assert "double-free in app [" in (reports / "stripped.xml").read_text()


def test_junit_holds_the_finding(reports):
    junitparser = pytest.importorskip("junitparser")
    (suite,) = junitparser.JUnitXml.fromfile(str(reports / "odd.xml"))
    (case,) = (case for case in suite if case.classname == "cuvet.double-free")
    shown_name = ODD_NAME.replace("\x01", "\\x01")
    assert case.name.startswith(f"double-free in shut_down of {shown_name} [")
    assert f"{shown_name}:{line_of('frees twice')} in shut_down()" in case.result[0].text
    assert case.result[0].text.rstrip().endswith("`cuvet explain double-free`")


@pytest.mark.parametrize("options", [("-o", "a", "--also", "sarif=./a"), ("--also", "junit=-")])
def test_two_formats_cannot_share_an_output(reports, tmp_path, options):
    done = cuvet("check", reports / "plain.run/trace", *options, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "two outputs" in done.stderr
