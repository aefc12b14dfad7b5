"""Markup, control characters and invalid UTF-8 in NVTX text and compiler logs. tests/web follows them into the page."""

import json
from xml.etree import ElementTree

import pytest
from harness import BUILD, cuvet, run

PROGRAM = BUILD / "tests/timing/odd_text"
MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp;]]>"
START = MARKUP + "\"`'\\"
RANGE_IN_JSON = f"range {START}\x1b]0;title\a\r\x9b\u202e\ufffd\ufffd"
RANGE_AS_SHOWN = rf"range {START}\x1b]0;title\x07\x0d\xc2\x9b\xe2\x80\xae\xff\xe2\x82"
LOG_AS_SHOWN = f"a.cu:1: log {START}?]0;title??????????"
SOURCE_LINE = f"1 | int `a` = 1; // source {START}"

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="needs NVTX's header")


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """Gives what a command writes, which must be UTF-8 that a terminal would not act on."""
    folder = tmp_path_factory.mktemp("odd")
    trace = run(folder, PROGRAM, cwd=folder).trace

    def of(command, *options):
        done = cuvet(command, trace, *options, "-o", folder / "output")
        assert done.returncode == (1 if command == "check" else 0), done.stderr
        text = (folder / "output").read_bytes().decode()
        assert {c for c in text if not c.isprintable()} <= {"\n"}
        return text

    return of


def test_terminal(output):
    text = output("check")
    for part in (RANGE_AS_SHOWN, LOG_AS_SHOWN, SOURCE_LINE):
        assert part in text
    assert RANGE_AS_SHOWN in output("stats")


def test_json(output):
    in_nvrtc, in_compiler = json.loads(output("check", "--format", "json"))["findings"]
    assert in_nvrtc["nvtx_ranges"] == [RANGE_IN_JSON]
    assert any(SOURCE_LINE in detail for detail in in_nvrtc["details"])
    assert in_compiler["message"].startswith(f"nvcc failed: log {START}")
    program, _ = json.loads(output("stats", "--format", "json"))["processes"]
    assert [row["range"] for row in program["ranges"]] == [RANGE_IN_JSON]


def test_formats_for_ci(output):
    results = json.loads(output("check", "--format", "sarif"))["runs"][0]["results"]
    assert ["onerror=alert" in result["message"]["text"] for result in results] == [True, True]
    text = "".join(ElementTree.fromstring(output("check", "--format", "junit")).itertext())
    assert RANGE_AS_SHOWN in text
    assert LOG_AS_SHOWN in text


def test_export(output):
    events = json.loads(output("export"))["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "range"] == [RANGE_AS_SHOWN]
    in_nvrtc, in_compiler = (event["args"]["details"] for event in events if event["ph"] == "i")
    assert f"in NVTX range `{RANGE_AS_SHOWN}`" in in_nvrtc
    assert LOG_AS_SHOWN in in_compiler


def test_no_text_ends_the_pages_data(output):
    data = output("report").split('<script type="application/json" id="data">')[1].split("</script>")[0]
    assert "<!--" not in data
    assert RANGE_AS_SHOWN in json.loads(data)["strings"]
