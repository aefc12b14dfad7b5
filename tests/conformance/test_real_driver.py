"""The facts that CTest checks on the simulated driver hold on the real one."""

from harness import BUILD, needs_gpu, succeed


@needs_gpu
def test_conformance():
    succeed(BUILD / "tests/conformance_test")
