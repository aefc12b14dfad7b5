"""The installed tree, used from outside the checkout after it has been moved."""

import json
import re
import shutil

import old_code
import pytest
from harness import BUILD, cuvet, execute, succeed

pytestmark = pytest.mark.skipif(not (BUILD / "cmake_install.cmake").exists(), reason="needs a whole build folder")

PROJECT = """\
cmake_minimum_required(VERSION 3.18)
project(user CXX)
find_package(cuvet 0.1 REQUIRED)
enable_testing()
cuvet_add_test(NAME finds COMMAND app SIMULATE 1 REPORTS sarif junit json)
add_executable(app src/app.cpp)
target_link_libraries(app "${DRIVER}")
cuvet_add_test(NAME suppressed COMMAND app "two words" "" "a;b" --notes SIMULATE 1 SUPPRESSIONS leaks.supp rest.supp)
cuvet_add_test(NAME accepted COMMAND app SIMULATE 1 BASELINE baseline.json)
cuvet_add_test(NAME lenient COMMAND env $<TARGET_FILE:app> SIMULATE 1 FAIL_ON never)
cuvet_add_test(NAME split COMMAND app SPLIT_GPU 2 FAIL_ON never)
get_filename_component(simulator "${DRIVER}" DIRECTORY)
set_tests_properties(split PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=${simulator}")
cuvet_add_test(NAME options COMMAND app SIMULATE 1 OPTIONS --disable all --no-pools -o here.txt WORKING_DIRECTORY
               "${CMAKE_SOURCE_DIR}")
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix") / "first place"
    succeed("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


@pytest.fixture(params=["plain", "with some spaces"])
def prefix(installed, tmp_path, request):
    moved = installed.rename(tmp_path / request.param)
    yield moved
    moved.rename(installed)


def options_by_command():
    commands = re.findall(r"^  cuvet (\w+)", cuvet("--help").stdout, re.MULTILINE)
    assert {"run", "check", "explain"} <= set(commands)
    pattern = re.compile(r"^  (?:-\w,)?(--[\w-]+)", re.MULTILINE)
    return {command: set(pattern.findall(cuvet(command, "--help").stdout)) for command in commands}


def test_a_separate_project_uses_the_package(prefix, tmp_path):
    source, build = tmp_path / f"{prefix.name}-source", tmp_path / f"{prefix.name}-build"
    old_code.record(source)
    (source / "report.json").rename(source / "baseline.json")
    (source / "CMakeLists.txt").write_text(PROJECT)
    (source / "leaks.supp").write_text("leak:*\n")
    (source / "rest.supp").write_text("double-free:shut_down\n")
    driver = prefix / "lib/cuvet/simulator/libcuda.so.1"
    definitions = (f"-DCMAKE_PREFIX_PATH={prefix}", f"-DDRIVER={driver}", "-DCMAKE_BUILD_TYPE=Debug")
    succeed("cmake", "-S", source, "-B", build, "-G", "Ninja", *definitions)
    succeed("cmake", "--build", build)
    output = execute("ctest", "--verbose", "-L", "cuvet", cwd=build, env={"TMPDIR": str(tmp_path)}).stdout
    outcomes = dict(re.findall(r"Test +#\d+: (\w+) \.+[ *]*(\w+)", output))
    passing = dict.fromkeys(["suppressed", "accepted", "lenient", "split", "options"], "Passed")
    assert outcomes == {"finds": "Failed", **passing}, output
    assert f"{prefix}/bin/cuvet" in output.replace("\\ ", " ")
    assert "2: two words\n2: \n2: a;b\n2: --notes\n" in output
    assert "on a simulated GPU split in 2" in output
    assert "0 errors" in (source / "here.txt").read_text()
    reports = build / "cuvet-reports"
    assert old_code.named(json.loads((reports / "finds.json").read_text())) == old_code.ALL
    assert '"uri": "src/app.cpp"' in (reports / "finds.sarif").read_text()
    assert 'failures="3"' in (reports / "finds.xml").read_text()


def test_the_installed_program_loads_only_its_own_libraries(prefix, tmp_path):
    command = (prefix / "bin/cuvet", "run", "--simulate", 1, "--allow-no-cuda", "--", "cat", "/proc/self/maps")
    maps = succeed(*command, cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    assert f"{prefix}/lib/libcuvet.so" in maps
    assert str(BUILD) not in maps


def test_every_built_library_is_installed(installed):
    def files(root):
        return {path.relative_to(root) for path in (root / "lib").rglob("*") if "__pycache__" not in path.parts}

    assert files(installed) == files(BUILD)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("NAME a", "needs a NAME and a COMMAND"),
        ("a COMMAND b", "unexpected arguments: a"),
        ("NAME a COMMAND b REPORTS xml", "REPORTS takes"),
        ("NAME a COMMAND b SIMULATE 1 SPLIT_GPU 2", "SPLIT_GPU needs a real GPU"),
    ],
)
def test_mistakes_in_cuvet_add_test(installed, tmp_path, call, message):
    start = "cmake_minimum_required(VERSION 3.18)\nproject(user NONE)\nfind_package(cuvet REQUIRED)\n"
    (tmp_path / "CMakeLists.txt").write_text(f"{start}cuvet_add_test({call})\n")
    done = execute("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={installed}")
    assert done.returncode != 0
    assert message in done.stderr


@pytest.mark.skipif(not shutil.which("mandoc"), reason="needs mandoc")
def test_the_man_page_has_every_option_and_rule(installed):
    page = installed / "share/man/man1/cuvet.1"
    # It has no date, so that builds are reproducible.
    complaints = execute("mandoc", "-T", "lint", "-W", "warning", page).stdout.splitlines()
    assert [line for line in complaints if "date" not in line] == []
    text = re.sub(".\b", "", succeed("mandoc", "-T", "ascii", "-O", "width=200", page))
    sections = dict(re.findall(r"^   cuvet (\w+)(.*?)(?=^ {0,3}\S)", text, re.MULTILINE | re.DOTALL))
    for command, options in options_by_command().items():
        assert set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", sections[command], re.MULTILINE)) == options - {"--help"}
    for line in cuvet("explain").stdout.splitlines():
        assert "{} ({})".format(*line.split()) in text


def complete(installed, *words):
    script = (
        'source "$1"; shift; COMP_WORDS=(cuvet "$@"); COMP_CWORD=$#; '
        '[[ $(complete -p cuvet) =~ -F\\ ([^ ]+) ]] && ${BASH_REMATCH[1]} && printf "%s\\n" "${COMPREPLY[@]}"'
    )
    file = installed / "share/bash-completion/completions/cuvet"
    return succeed("bash", "-c", script, "bash", file, *words, cwd=installed).split()


def test_completion_offers_every_command_and_option(installed):
    commands = options_by_command()
    assert set(complete(installed, "")) == {*commands, "--help", "--version"}
    for command, options in commands.items():
        assert set(complete(installed, command, "--")) == options


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["check", "--format", "j"], ["json", "junit"]),
        (["dump", "--format", "j"], ["jsonl"]),
        (["check", "--fail-on", "=", "w"], ["warning"]),
        (["check", "--fail-on", "="], ["error", "warning", "never"]),
        (["check", "--disable", "leak,double-f"], ["leak,double-free"]),
        (["run", "--also", "s"], ["sarif="]),
        (["run", "--also", "sarif", "=", "out", "--fail-"], ["--fail-on"]),
        (["run", "--trace", "sh"], ["share"]),
        (["run", "--simulate", "2", "--", "_cuvet_val"], ["_cuvet_value"]),
        (["run", "--", "app", "--"], []),
        (["run", "app", "--"], []),
        (["explain", "wrong-d"], ["wrong-device"]),
        (["check", "file"], []),
    ],
)
def test_completion_of_values(installed, words, offered):
    assert complete(installed, *words) == offered
