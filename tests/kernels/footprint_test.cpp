#include <gtest/gtest.h>

#include "tests/kernels/support.h"

namespace cuvet::kernels {
namespace {

std::string run(const std::string& body, const std::vector<uint64_t>& words = {kA, kB, kC}) {
  return touches(KernelCode::from_ptx(kernel_with(body), "k"), words);
}

TEST(Footprint, ArithmeticIsExact) {
  const std::pair<const char*, int> cases[] = {
      {"mov.u32 %r1, %nctaid.x; mov.u32 %r2, %ntid.y; mov.u32 %r3, %tid.z; mad.lo.s32 %r0, %r1, %r2, %r3;", 12},
      {"add.s32 %r0, 0x7fffffff, 1;", INT32_MIN},
      {"mul.hi.u32 %r0, 0x80000000, 6;", 3},
      {"mul.hi.s32 %r0, 0x80000000, 6;", -3},
      {"mul.wide.u32 %rd1, -1, 4; shr.u64 %rd1, %rd1, 32; cvt.u32.u64 %r0, %rd1;", 3},
      {"div.s32 %r0, -7, 2;", -3},
      {"rem.s32 %r0, -7, 2;", -1},
      {"div.s64 %rd1, 0x8000000000000000, -1; cvt.u32.u64 %r0, %rd1;", 0},
      {"shr.s32 %r0, -8, 99;", -1},
      {"shr.u32 %r0, -8, 28;", 15},
      {"shl.b32 %r0, 1, 32;", 0},
      {"min.u32 %r0, -1, 5;", 5},
      {"min.s32 %r0, -1, 5;", -1},
      {"bfe.s32 %r0, 0xF0, 4, 4;", -1},
      {"bfi.b32 %r0, 0xF, 0x100, 4, 2;", 0x130},
      {"prmt.b32 %r0, 0x11223344, 0x55, 0x7403;", 0x554411},
      {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
      {"lop3.b32 %r0, 12, 10, 1, 0xEA;", 9},
      {"clz.b32 %r0, 255;", 24},
      {"cvt.s32.s8 %r0, 0x1FE;", -2},
      {"setp.lt.and.s32 %p0|%p1, -1, 0, 1; selp.b32 %r1, 1, 0, %p0; selp.b32 %r0, 9, %r1, %p1;", 1},
      {"setp.eq.f32 %p0, 0f80000000, 0f00000000; selp.b32 %r0, 1, 0, %p0;", 1},
      {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000; selp.b32 %r0, 1, 0, %p0;", 0},
      {"setp.gt.ftz.f32 %p0, 0f00000001, 0f00000000; selp.b32 %r0, 1, 0, %p0;", 0},
      {"setp.ltu.f64 %p0, 0dC000000000000000, 0dBFF0000000000000; selp.b32 %r0, 1, 0, %p0;", 1},
      {"shfl.sync.idx.b32 %r0|%p0, 6, 0, 31, -1;", 6},
  };
  for (const auto& [code, expected] : cases) {
    EXPECT_EQ(run(code + std::string("cvt.s64.s32 %rd0, %r0; add.s64 %rd0, %a, %rd0; st.u8 [%rd0], 0;")),
              "w0+" + std::to_string(expected) + ":1")
        << code;
  }
}

TEST(Footprint, UnknownAddressesKeepTheirBases) {
  EXPECT_EQ(run("ld.u64 %rd0, [%a]; add.s64 %rd1, %b, %rd0; st.u8 [%rd1], 0; st.u8 [%c], 0;"), "r0+0:8 w1+* w2+0:1");
  EXPECT_EQ(run("div.u64 %rd0, 1, 0; add.s64 %rd1, %b, %rd0; st.u8 [%rd1], 0;"), "w1+*");
  EXPECT_EQ(run("ld.u64 %rd0, [%a]; selp.b64 %rd1, %rd0, %b, %p0; st.u8 [%rd1], 0;"), "r0+0:8 w1+* ...");
  EXPECT_EQ(run("st.u8 [%c], 0;", {kA}), "...");
}

TEST(Footprint, LanesThatAreNeverUsedAreNotRead) {
  const std::string load = "L: ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%a]; sin.approx.f32 %r4, %r0;";
  EXPECT_EQ(run(load + "st.shared.u8 [%r1], %r3;"), "r0+0:8 r0+12:1");
  EXPECT_EQ(run(load + "mov.u32 %r1, 0; sin.approx.f32 %r4, %r1;"), "r0+0:4");
  EXPECT_EQ(run(load + "@%p0 mov.u32 %r1, 0; sin.approx.f32 %r4, %r1;"), "r0+0:8");
  EXPECT_EQ(run("M: sin.approx.f32 %r4, %r1;" + load + "@%p0 bra M;"), "r0+0:8 r0+0:8?");
}

TEST(Footprint, SharedMemoryIsNoTouch) {
  EXPECT_EQ(run(".shared .b8 tile[8]; st.shared.u8 [tile], 0; cvta.shared.u64 %rd0, tile; st.u8 [%rd0+1], 0;"), "");
}

TEST(Footprint, UnknownConditionsMakeTouchesUncertain) {
  const std::string unknown = "ld.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0;";
  EXPECT_EQ(run(unknown + "@%p0 st.u8 [%b], 0; st.u8 [%c], 0;"), "r0+0:4 w1+0:1? w2+0:1");
  EXPECT_EQ(run(unknown + "@%p0 bra L; st.u8 [%b], 0; ret; L: st.u8 [%c], 0;"), "r0+0:4 w1+0:1? w2+0:1?");
  EXPECT_EQ(run(unknown + "@%p0 exit; st.u8 [%b], 0;"), "r0+0:4 w1+0:1?");
  EXPECT_EQ(run(unknown + "@%p0 mov.b64 %b, %c; st.u8 [%b], 0;"), "r0+0:4 w1+* w2+*");
  EXPECT_EQ(run(unknown + "@%p0 bra L; st.u8 [%b], 0; L: st.u8 [%c], 0;"), "r0+0:4 w1+0:1? w2+0:1");
  EXPECT_EQ(run(unknown + "@%p0 trap; st.u8 [%b], 0;"), "r0+0:4 w1+0:1");
  EXPECT_EQ(run(unknown + "@%p0 bra L; trap; L: st.u8 [%b], 0;"), "r0+0:4 w1+0:1");
  EXPECT_EQ(run(unknown + "@%p0 bra L; st.u8 [%b], 0; ret; L: trap;"), "r0+0:4 w1+0:1");
  EXPECT_EQ(run(unknown + "@%p0 bra L; st.u8 [%b], 0; ret; L: @%p1 trap;"), "r0+0:4 w1+0:1?");
  EXPECT_EQ(run(unknown + "and.pred %p1, %p0, 0; @%p1 bra L; st.u8 [%b], 0; L:"), "r0+0:4 w1+0:1");
}

TEST(Footprint, WhatFollowsAWaitOnAFlagIsMarked) {
  EXPECT_EQ(run("L: ld.volatile.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L; ld.u8 %r1, [%b];"),
            "R0+0:4 R0+0:4? after a wait r1+0:1 after a wait");
}

TEST(Footprint, AStoreAtAnUnknownIndexSpoilsTheStack) {
  const std::string spill = ".local .align 8 .b8 depot[16]; mov.u64 %rd0, depot; st.local.u64 [%rd0], %a;";
  const std::string use = "ld.local.u64 %rd2, [%rd0]; st.u8 [%rd2], 0;";
  EXPECT_EQ(run(spill + use), "w0+0:1");
  EXPECT_EQ(run(spill + "add.s64 %rd1, %rd0, %rd7; st.local.u64 [%rd1], %b;" + use), "w0+* w1+*");
}

TEST(Footprint, NamesTheWordThatIsTheBase) {
  EXPECT_EQ(run("add.s64 %rd0, %a, %b; st.u8 [%rd0], 0;", {64, kB, 0}), "w1+64:1");
  EXPECT_EQ(run("sub.s64 %rd0, %b, %a; add.s64 %rd1, %a, %rd0; st.u8 [%rd1+2], 0;"), "w1+2:1");
}

TEST(Footprint, AsynchronousCopiesHaveTheirSize) {
  EXPECT_EQ(run("cp.async.cg.shared.global [%r0], [%a], 16, 0; cp.async.ca.shared.global [%r0], [%b], 16, 8;"
                "cp.async.bulk.global.shared::cta.bulk_group [%c], [%r0], 512;"),
            "r1+0:8 w2+0:512");
  EXPECT_EQ(run("setp.eq.u32 %p0, 0, 0; cp.async.cg.shared.global [%r0], [%a], 16, %p0;"), "");
}

TEST(Footprint, FollowsABranchTable) {
  EXPECT_EQ(run("T: .branchtargets X, Y; brx.idx 1, T; X: st.u8 [%a], 0; ret; Y: st.u8 [%b], 0;"), "w1+0:1");
}

TEST(Footprint, EndlessLoopsRunOutOfBudget) { EXPECT_EQ(run("L: st.u8 [%a], 0; bra L;"), "w0+0:1 w0+0:1?"); }

TEST(Footprint, ALoopIsLeaptOverOnlyIfEachRoundAddsTheSame) {
  const auto loop = [](const std::string& step) {
    return run("mov.u64 %rd0, 1; L: add.s64 %rd1, %a, %rd0; st.u8 [%rd1], 0;" + step +
               "setp.lt.u64 %p0, %rd0, 20; @%p0 bra L;");
  };
  EXPECT_EQ(loop("add.s64 %rd0, %rd0, 3;"), "w0+1:1x7/3");
  EXPECT_EQ(loop("add.s64 %rd0, %rd0, %rd0;"), "w0+1:2 w0+4:1 w0+8:1 w0+16:1");
  EXPECT_EQ(loop("setp.lt.u64 %p1, %rd0, 6; selp.b64 %rd2, 1, 9, %p1; add.s64 %rd0, %rd0, %rd2;"), "w0+1:6 w0+15:1");
}

TEST(Footprint, AShuffleIsKnownOnlyIfTheWholeWarpAgrees) {
  const std::string use =
      "shfl.sync.idx.b32 %r2, %r1, 0, 31, -1; cvt.u64.u32 %rd0, %r2; add.s64 %rd1, %a, %rd0; st.u8 [%rd1], 0;";
  EXPECT_EQ(run("mov.u32 %r1, %tid.y;" + use), "w0+0:3");
  EXPECT_EQ(run("mov.u32 %r1, %tid.x;" + use), "w0+*");
  EXPECT_EQ(run("mov.u32 %r0, %tid.x; mov.u32 %r1, 0; setp.eq.u32 %p0, %r0, 0; @%p0 bra L; mov.u32 %r1, 1; L:" + use),
            "w0+*");
}

TEST(Storage, RefusesEveryTruncationAndSurvivesCorruption) {
  const Analysis analysis = KernelCode::from_ptx(
      kernel_with("L: st.u8 [%a], 0; add.s64 %a, %a, 1; ld.u32 %r0, [%b]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;"), "k");
  const std::string bytes = std::get<KernelCode>(analysis).save();
  EXPECT_EQ(touches(KernelCode::load(bytes).value(), {kA, kB}), touches(analysis, {kA, kB}));
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_FALSE(KernelCode::load(bytes.substr(0, at))) << at;
    std::string damaged = bytes;
    damaged[at] ^= 3;
    // Some of these never end, and take long to give up.
    if (const auto code = KernelCode::load(damaged); code && at % 8 == 0) touches(*code, {kA, kB});
  }
}

}  // namespace
}  // namespace cuvet::kernels
