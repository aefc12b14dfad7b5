#include <gtest/gtest.h>

#include "tests/kernels/support.h"

namespace cuvet::kernels {
namespace {

class Compiled : public testing::TestWithParam<const char*> {
 protected:
  static Analysis kernel(const char* name) { return KernelCode::from_ptx(built_image(GetParam()), name); }
};

INSTANTIATE_TEST_SUITE_P(Nvcc, Compiled, testing::Values("optimised.ptx", "debug.ptx"));

TEST_P(Compiled, WordUses) {
  EXPECT_EQ(uses(kernel("chunk"), 2), "w r");
  EXPECT_EQ(uses(kernel("calls")), "w r r");
  EXPECT_EQ(uses(kernel("publish"), 2), "w e");
}

TEST_P(Compiled, OffsetsAndGuardsDecideWhatIsTouched) {
  EXPECT_EQ(touches(kernel("chunk"), {kA, kB, 1000, 10, kC}), "w0+4000:40 r1+4000:40");
  EXPECT_EQ(touches(kernel("chunk"), {kA, kB, 1000, 0, kC}), "");
  EXPECT_EQ(touches(kernel("window"), {kA, 64ULL << 32 | 30}), "w0+120:136");
  EXPECT_EQ(touches(kernel("_Z5bytesPcm"), {kA, 77}), "w0+77:1");
}

TEST_P(Compiled, LoopsCallsAndStructsAreFollowed) {
  EXPECT_EQ(touches(kernel("sum"), {kA, kA + 40'000, kC}), "r0+0:40000 a2+0:4");
  EXPECT_EQ(touches(kernel("calls"), {kA, kB, kC}), "w0+0:4 r1+4:4 r2+8:4");
  EXPECT_EQ(touches(kernel("views"), {kA, 3, kB, 5, kC, 7}), "w0+0:4x32/12 r2+0:4x32/20");
}

}  // namespace
}  // namespace cuvet::kernels
