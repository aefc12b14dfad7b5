"""Each way to get cuvet, as a prefix outside the checkout. `./dev test-package` makes the packages and runs these."""

import pytest
from harness import BUILD, ROOT, succeed
from use import environment_with, package_in


def only_package(pattern):
    found = list((BUILD / "packages").glob(pattern))
    assert len(found) == 1, f"expected one {pattern} from ./dev package, found {found}"
    return found[0]


@pytest.fixture(scope="session")
def deb_file():
    return only_package("*.deb")


@pytest.fixture(scope="session")
def deb(deb_file, tmp_path_factory):
    root = tmp_path_factory.mktemp("deb")
    succeed("dpkg-deb", "--extract", deb_file, root)
    return root / "usr"


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    succeed("tar", "-xf", only_package("*.tar.gz"), "-C", folder)
    (prefix,) = folder.iterdir()
    return prefix


@pytest.fixture(scope="session")
def wheel_file():
    return only_package("*.whl")


@pytest.fixture(scope="session")
def wheel_environment(wheel_file, tmp_path_factory):
    return environment_with(tmp_path_factory.mktemp("wheel"), wheel_file)


@pytest.fixture(scope="session")
def wheel(wheel_environment):
    return package_in(wheel_environment)


@pytest.fixture(scope="session")
def cuda12_build(clone_environment):
    return clone_environment.parent / "build with spaces"


@pytest.fixture(scope="session")
def clone_environment(tmp_path_factory):
    """pip's build of the last commit, in paths with spaces, against the oldest toolkit that cuvet accepts."""
    folder = tmp_path_factory.mktemp("git")
    (folder / "clone with spaces").mkdir()
    settings = {
        "build-dir": folder / "build with spaces",
        "cmake.build-type": "None",  # Unoptimised, which saves CI time.
        "cmake.define.CUVET_BUILD_SAMPLES": "ON",
        "build.targets": "cuvet_product;sample_jit_cache;sample_wrong_device_tasks",
    }
    variables = {"CUDA_HOME": str((ROOT / ".deps/cuda12.4").resolve()), "TMPDIR": str(folder / "clone with spaces")}
    options = ["--no-build-isolation", *(f"-C{name}={value}" for name, value in settings.items())]
    return environment_with(folder, *options, f"git+{ROOT.as_uri()}", env=variables, timeout=3600)
