"""What the tests of every package do with it."""

import re

from harness import BUILD, ROOT, expected_findings, outline, run, succeed

SAMPLES = {"wrong_device_tasks": 4, "jit_cache": 1}  # The second uses NVRTC. The numbers are of devices.


def assert_reports_its_bug(prefix, name, folder, program=None, **options):
    """Also requires whole stacks, which need the unwinder, and silence about the fixed sample."""
    program = program or BUILD / "samples" / name
    options = {"devices": SAMPLES[name], "prefix": prefix, "cwd": folder, **options}
    for each in ("buggy", "fixed"):
        (folder / each).mkdir()
    buggy = run(folder / "buggy", program, **options)
    assert outline(buggy.findings) == expected_findings(ROOT / f"samples/{name}.cpp"), buggy.stderr
    assert (buggy.status, buggy.summary["complete"]) == (1, True), buggy.stderr
    assert all(len(finding["stack"]) > 1 for finding in buggy.findings)
    fixed = run(folder / "fixed", program, "fixed", **options)
    assert (fixed.status, fixed.findings, fixed.summary["complete"]) == (0, [], True), fixed.stderr
    return buggy


def environment_with(folder, *install_arguments, **options):
    """A virtual environment of Python 3.9 with a space in its path. It sees pytest and the build back end."""
    environment = folder / "an environment"
    succeed(ROOT / ".deps/wheel/bin/python", "-m", "venv", "--without-pip", "--system-site-packages", environment)
    pip = [environment / "bin/python", "-m", "pip", "install", "--no-index", "--no-cache-dir"]
    succeed(*pip, *install_arguments, cwd=folder, **options)
    return environment


def package_in(environment):
    (package,) = environment.glob("lib/python*/site-packages/cuvet")
    return package


def files_of(prefix):
    return sorted(path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink())


def elf_files(prefix):
    return [path for path in files_of(prefix) if path.read_bytes().startswith(b"\x7fELF")]


def dynamic(file, *tags):
    """The texts of these entries of an ELF file's dynamic section."""
    return re.findall(rf"\((?:{'|'.join(tags)})\).*\[(.*)\]", succeed("readelf", "--dynamic", "--wide", file))
