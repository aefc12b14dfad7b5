"""A small code base with known bugs, which the tests of the CI gate edit, move and rebuild."""

from pathlib import Path

import harness

# It declares the driver itself, so that building it needs no toolkit.
SOURCE = """\
using Block = unsigned long long;
extern "C" int cuInit(unsigned), cuDevicePrimaryCtxRetain(void**, int), cuCtxSetCurrent(void*),
    cuMemAlloc_v2(Block*, unsigned long), cuMemFree_v2(Block), cuStreamCreate(void**, unsigned), puts(const char*);
#define KEEP __attribute__((noinline))
Block block;
int failures;
namespace model {
KEEP void allocate() { failures += cuMemAlloc_v2(&block, 4096); }  // leaks a block
}
KEEP void load_weights() { model::allocate(); ++failures; }
KEEP void load_biases() { model::allocate(); --failures; }
KEEP void shut_down() {
  cuMemAlloc_v2(&block, 64);
  cuMemFree_v2(block);
  failures += cuMemFree_v2(block);  // frees twice
}
int main(int count, char** words) {
  void *context, *stream;
  for (int i = 1; i < count; ++i) puts(words[i]);
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  // first
  cuStreamCreate(&stream, 1);  // leaks a stream
  load_weights();
  load_biases();
  shut_down();
  // last
}
"""
GROWS = SOURCE.replace("puts(const char*)", "puts(const char*), cuCtxSynchronize()").replace(
    "// last",
    """Block all[256];
  for (Block& each : all) cuMemAlloc_v2(&each, 256), cuCtxSynchronize();
  if (count == 1) for (Block each : all) cuMemFree_v2(each);""",
)
ALL = [("double-free", "shut_down"), ("leak", "main"), ("leak", "model::allocate")]


def line_of(text, source=SOURCE):
    (number,) = (n for n, line in enumerate(source.splitlines(), 1) if text in line)
    return number


def build(checkout, source=SOURCE, flags=("-g",), name="src/app.cpp"):
    """Makes a checkout with the source in it, and returns the program."""
    checkout = Path(checkout)
    (checkout / ".git").mkdir(parents=True)
    (checkout / name).parent.mkdir(exist_ok=True)
    (checkout / name).write_text(source)
    done = harness.execute("g++", *flags, checkout / name, harness.SIMULATOR / "libcuda.so.1", "-o", checkout / "app")
    assert done.returncode == 0, done.stderr
    return checkout / "app"


def record(checkout, **options):
    """Builds and runs the program, leaving the trace and report.json in the checkout."""
    return harness.run(checkout, build(checkout, **options))


def named(report):
    return sorted((finding["rule"], finding["location"]["function"]) for finding in harness.shown(report))
