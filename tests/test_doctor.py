"""`cuvet doctor` on machines made of fake toolkits, compilers and drivers."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, CUVET, ROOT, SIMULATOR

FLOAT32_LOG = ROOT / "tests/toolchain/logs/nvcc12.0_gcc13_glibc2.39.txt"
CAT, SLEEP = shutil.which("cat"), shutil.which("sleep")

PRINT_FLOAT32_LOG = f"{CAT} {shlex.quote(str(FLOAT32_LOG))}; exit 1"
REFUSE_GCC = "echo 'host_config.h:132:2: error: #error -- unsupported GNU version! gcc versions'; exit 1"
OLD_TOOLKIT_NEW_GCC = f"""case "$*" in
  *g++-12*) ;;
  *-allow-unsupported-compiler*) {PRINT_FLOAT32_LOG} ;;
  *) {REFUSE_GCC} ;;
esac"""


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def cached_path(name):
    """A path that CMake found."""
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return Path(next(line for line in lines if line.startswith(f"{name}:")).partition("=")[2])


class Report:
    def __init__(self, process):
        self.status = process.returncode
        self.json = json.loads(process.stdout)

    def check(self, subject, mentioning=""):
        (check,) = [c for c in self.json["checks"] if c["subject"] == subject and mentioning in json.dumps(c["facts"])]
        return check

    @property
    def problems(self):
        return [(p["severity"], p["name"]) for check in self.json["checks"] for p in check["problems"]]


class Machine:
    """Starts with a healthy driver and toolkit, and with nothing of the real machine on PATH."""

    def __init__(self, folder):
        self.folder = folder
        self.cuvet = CUVET
        self.bin, self.lib, self.tmp = folder / "bin", folder / "lib", folder / "tmp"
        for path in (self.bin, self.lib, self.tmp):
            path.mkdir()
        self.env = {"PATH": str(self.bin), "LD_LIBRARY_PATH": str(self.lib), "TMPDIR": str(self.tmp)}
        self.driver()
        self.cuda = self.toolkit()

    def driver(self, name="libcuda.so.1", **definitions):
        flags = [f"-D{key}={value}" for key, value in definitions.items()]
        source = ROOT / "tests/toolchain/fake_driver.c"
        subprocess.run(["gcc", "-shared", "-fPIC", *flags, source, "-o", self.lib / name], check=True)

    def nvrtc(self, source):
        (self.cuda / "lib").mkdir()
        command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", self.cuda / "lib/libnvrtc.so.13"]
        subprocess.run(command, input=source, text=True, check=True)

    def toolkit(self, name="the toolkit", version="13.0", architectures=(75, 80, 90), gcc=12, on_compile=""):
        root = self.folder / name
        write_script(
            root / "bin/nvcc",
            f"""case "$*" in
              --version) echo "Cuda compilation tools, release {version}, V{version}.1" ;;
              --list-gpu-arch) printf 'compute_%s\\n' {" ".join(map(str, architectures))} ;;
              --dryrun*) echo '#$ _HERE_={root}/bin' ;;
              *"-E "*) printf 'cuvet_gcc {gcc} 2\\ncuvet_glibc 2 39\\n' ;;
              *) {on_compile} ;;
            esac""",
        )
        return root

    def gcc(self, major):
        write_script(self.bin / f"g++-{major}", f"echo cuvet_gcc {major} 1")

    def run(self, *arguments):
        command = [self.cuvet, "doctor", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=300)

    def doctor(self, *arguments):
        return Report(self.run("--format", "json", "--toolkit", self.cuda, *arguments))

    def doctor_searching(self):
        """Lets doctor search for toolkits. It also finds the real machine's, so check only the fake ones."""
        return Report(self.run("--format", "json"))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_healthy_machine(machine):
    report = machine.doctor()
    assert (report.status, report.problems) == (0, [])
    assert report.json["summary"] == {"problems": 0, "warnings": 0}
    assert report.check("driver")["summary"] == "supports CUDA 13.0"
    assert report.check("gpus")["facts"] == {"device 0": "Fake GPU, sm_90, 8192 MiB"}
    assert report.check("toolkit")["facts"]["host compiler"] == "GCC 12.2 with glibc 2.39 headers"
    assert report.check("system")["facts"]["glibc"] == os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    assert report.check("cuvet")["status"] == "ok"
    assert report.check("nvrtc")["status"] == "absent"
    assert list(machine.tmp.iterdir()) == []


def test_real_toolkit_on_the_simulated_driver(machine):
    machine.cuda = cached_path("CUVET_NVCC").parent.parent
    machine.env.update(PATH=os.environ["PATH"], LD_LIBRARY_PATH=str(SIMULATOR), CUVET_SIMULATE="3")
    report = machine.doctor("--host-compiler", cached_path("CMAKE_CXX_COMPILER"))
    assert (report.status, report.problems) == (0, [])
    assert report.check("gpus")["facts"]["device 2"] == "cuvet simulated GPU, sm_90, 16384 MiB"
    assert "glibc 2." in report.check("toolkit")["facts"]["host compiler"]
    nvrtc = next(check for check in report.json["checks"] if check["subject"] == "nvrtc")
    for check in (report.check("toolkit"), nvrtc):
        assert check["facts"]["test compile"] == "passed"
        assert "90" in check["facts"]["architectures"].split()
    assert list(machine.tmp.iterdir()) == []


def test_no_gpu_is_no_problem_even_with_an_old_driver(machine):
    machine.driver(INIT=100, VERSION=11000)
    machine.env["CUDA_VISIBLE_DEVICES"] = ""
    report = machine.doctor()
    assert (report.status, report.problems) == (0, [])
    assert report.check("gpus")["status"] == "absent"
    assert report.check("gpus")["facts"] == {"CUDA_VISIBLE_DEVICES": "''"}


@pytest.mark.parametrize(
    ("init", "name", "cause"),
    [
        (803, "driver-mismatch", "different driver versions"),
        (804, "forward-compatibility", "(804)"),
        (999, "driver-failed", "cuInit failed"),
        ("raise(SIGSEGV)", "driver-broken", "crashed (Segmentation fault) in cuInit"),
        ("(_exit(0),0)", "driver-broken", "exited with status 0 in cuInit"),
    ],
)
def test_failing_driver(machine, init, name, cause):
    machine.driver(INIT=init)
    report = machine.doctor()
    assert (report.status, report.problems) == (1, [("problem", name)])
    assert cause in report.check("driver")["problems"][0]["cause"]
    assert report.check("toolkit")["status"] == "ok"


def test_hanging_driver(machine):
    machine.driver(INIT="pause()")
    report = machine.doctor("--time-limit", "2")
    assert report.check("driver")["problems"][0]["cause"] == "the driver did not finish within 2 s in cuInit"


def test_damaged_driver(machine):
    (machine.lib / "libcuda.so.1").write_text("not a library")
    assert machine.doctor().problems == [("problem", "driver-unloadable")]


@pytest.mark.parametrize(("name", "severity"), [("libcuda.so.1", "problem"), ("libcuda.so", "warning")])
def test_stub_on_the_library_path(machine, name, severity):
    shutil.copy(cached_path("CUVET_CUDA_STUB"), machine.lib / name)
    report = machine.doctor()
    assert report.problems == [(severity, "stub-driver")]
    assert str(machine.lib) in report.check("driver")["problems"][0]["fix"]


@pytest.mark.parametrize(
    ("toolkit", "driver", "expected", "fix"),
    [
        ("13.0", {"VERSION": 12080}, ("problem", "driver-too-old"), "580.65.06"),
        ("12.8", {"VERSION": 12040}, ("warning", "ptx-too-new"), "570.26"),
        ("14.0", {}, ("problem", "driver-too-old"), "supports CUDA 14.0"),
        ("13.0", {"ARCHITECTURE": 70}, ("problem", "no-code-for-gpu"), "sm_70"),
        ("13.0", {"ARCHITECTURE": 120}, ("warning", "unsupported-architecture"), "newer toolkit"),
    ],
)
def test_toolkit_against_driver_and_gpu(machine, toolkit, driver, expected, fix):
    machine.driver(**driver)
    machine.toolkit(version=toolkit)
    report = machine.doctor()
    assert report.problems == [expected]
    assert report.status == (1 if expected[0] == "problem" else 0)
    assert fix in report.check("toolkit")["problems"][0]["fix"]


def test_a_later_gpu_of_a_known_family_is_fine(machine):
    machine.driver(ARCHITECTURE=89)
    assert machine.doctor().problems == []


def test_host_compiler_too_new(machine):
    machine.toolkit(version="12.0", gcc=13, on_compile=OLD_TOOLKIT_NEW_GCC)
    report = machine.doctor()
    assert report.status == 1
    assert report.problems == [("problem", "host-compiler-unsupported"), ("problem", "host-headers-float32")]
    error = {"file": "/usr/include/stdlib.h", "line": 141, "message": 'identifier "_Float32" is undefined'}
    assert report.check("toolkit")["problems"][1]["errors"][0] == error


def test_the_fix_names_an_installed_compiler_that_works(machine):
    machine.toolkit(version="12.0", gcc=13, on_compile=OLD_TOOLKIT_NEW_GCC)
    for major in (11, 12, 13):
        machine.gcc(major)
    assert f"-ccbin {machine.bin}/g++-12" in machine.doctor().check("toolkit")["problems"][0]["fix"]
    assert machine.doctor("--host-compiler", machine.bin / "g++-12").status == 0


def test_the_toolkits_own_limit_comes_before_the_table(machine):
    machine.toolkit(version="12.0", gcc=13)
    assert machine.doctor().problems == [("warning", "host-compiler-unsupported")]
    header = machine.cuda / "include/crt/host_config.h"
    header.parent.mkdir(parents=True)
    header.write_text("#error -- gcc versions later than 13 are not supported")
    assert machine.doctor().problems == []


def test_hpc_compiler(machine):
    write_script(machine.bin / "nvc++", f'[ "$1" = --version ] && echo nvc++ 22.11-0 && exit\n{PRINT_FLOAT32_LOG}')
    report = machine.doctor()
    assert report.problems == [("problem", "host-headers-float32")]
    assert report.check("hpc-compiler")["summary"] == "nvc++ 22.11"


def test_hanging_compiler(machine):
    machine.toolkit(on_compile=f"{SLEEP} 600")
    report = machine.doctor("--time-limit", "2")
    assert report.check("toolkit")["problems"][0]["cause"] == "the compiler did not finish within 2 s"


def test_a_folder_that_is_no_toolkit(machine):
    machine.cuda = os.fsencode(machine.folder) + b"/not \xff here"
    report = machine.doctor()
    assert (report.status, report.problems) == (1, [("problem", "compiler-failed")])
    assert "not ? here/bin/nvcc: No such file" in report.check("toolkit")["problems"][0]["errors"][0]["message"]


def test_search_counts_a_wrapped_toolkit_once_and_spares_an_unused_one(machine):
    write_script(machine.bin / "nvcc", f"exec '{machine.cuda}/bin/nvcc' \"$@\"")
    unused = machine.toolkit("unused", on_compile=REFUSE_GCC)
    machine.env.update(CUDA_HOME=str(machine.cuda), PATH=f"{machine.bin}:{unused}/bin")
    report = machine.doctor_searching()
    ours = [c for c in report.json["checks"] if c["subject"] == "toolkit" and str(machine.folder) in c["summary"]]
    assert [(c["summary"], c["facts"]["in use"], c["status"]) for c in ours] == [
        (f"CUDA 13.0 in {machine.cuda}", "yes", "ok"),
        (f"CUDA 13.0 in {unused}", "no", "warning"),
    ]


def test_path_and_cuda_home_disagree(machine):
    machine.env.update(PATH=f"{machine.cuda}/bin", CUDA_HOME=str(machine.toolkit("other", version="12.8")))
    assert machine.doctor_searching().check("toolkit", "CUDA_HOME")["problems"][0]["name"] == "toolkit-mismatch"


def test_nvrtc_in_a_python_environment(machine):
    wheel = machine.folder / "venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"
    wheel.mkdir(parents=True)
    (wheel / "libnvrtc.so.12").write_text("cut short")
    machine.env["VIRTUAL_ENV"] = str(machine.folder / "venv")
    assert machine.doctor_searching().check("nvrtc", "VIRTUAL_ENV")["problems"][0]["name"] == "nvrtc-unloadable"


@pytest.mark.parametrize(
    ("body", "name"), [("__builtin_trap();", "nvrtc-broken"), ("return 7;", "nvrtc-builtins-missing")]
)
def test_failing_nvrtc(machine, body, name):
    machine.nvrtc(f"""int nvrtcCreateProgram() {{ return 0; }}
        int nvrtcCompileProgram() {{ {body} }}
        const char* nvrtcGetErrorString() {{ return "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"; }}""")
    assert machine.doctor().problems == [("problem", name)]


def test_unwinder_that_does_not_load(machine):
    (machine.lib / "libunwind-x86_64.so.8").write_text("not a library")
    assert machine.doctor().problems == [("problem", "unwinder-missing")]


def test_program_without_its_libraries(machine):
    machine.cuvet = shutil.copy(machine.cuvet, machine.bin)
    assert machine.doctor().problems == [("problem", "interposer-missing")]


def test_text_goes_to_a_file(machine):
    machine.toolkit(on_compile=PRINT_FLOAT32_LOG)
    process = machine.run("--toolkit", machine.cuda, "-o", machine.folder / "out.txt")
    assert (process.returncode, process.stdout) == (1, "")
    text = (machine.folder / "out.txt").read_text()
    assert "problem[host-headers-float32]: the host compiler is newer" in text
    assert f"$ '{machine.cuda}/bin/nvcc' -c test.cu -o test.o\n" in text
    assert '/usr/include/stdlib.h:141: identifier "_Float32" is undefined\n' in text
    assert "fix: use GCC 12" in text
    assert text.endswith("\n1 problem, 0 warnings.\n")


@pytest.mark.parametrize("arguments", [["--format", "sarif"], ["--time-limit", "0"], ["-o", "/no/such/folder/out"]])
def test_bad_usage(machine, arguments):
    assert machine.run("--toolkit", machine.cuda, *arguments).returncode == 2


def test_no_temporary_folder(machine):
    machine.tmp.rmdir()
    process = machine.run()
    assert process.returncode == 2
    assert "TMPDIR" in process.stderr
