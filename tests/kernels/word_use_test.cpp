#include <gtest/gtest.h>

#include "tests/kernels/support.h"

namespace cuvet::kernels {
namespace {

std::string uses_of(const std::string& body, const std::string& functions = "") {
  return uses(KernelCode::from_ptx(kernel_with(body, functions), "k"));
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int index = 0; index < count; ++index) result += text;
  return result;
}

TEST(Layout, FollowsAlignmentButNotThatOfAPointee) {
  const auto code = KernelCode::from_ptx(
      ".entry k(.param .u8 a, .param .u64 .ptr .global .align 128 b, .param .f32 c, .param .align 16 .b8 d[20]) {"
      ".reg .b64 %rd<2>; ld.param.u64 %rd0, [b]; st.u8 [%rd0], 0; ld.param.u64 %rd1, [d]; ld.u8 %rd0, [%rd1]; }",
      "k");
  EXPECT_EQ(uses(code, 5), "- w - - r");
}

TEST(Layout, AnOveralignedParameterNeedsTheDriversLayout) {
  const char* ptx = R"(.entry k(.param .align 64 .b8 map[16], .param .u64 out) {
    .reg .b64 %rd<3>; .reg .b32 %r<2>;
    mov.b64 %rd0, map; cvta.param.u64 %rd1, %rd0; ld.param.u64 %rd2, [out]; st.global.u32 [%rd2], 0;
    cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%r0], [%rd1, {%r1}], [%r0]; })";
  EXPECT_EQ(uses(KernelCode::from_ptx(ptx, "k")), "not understood");
  EXPECT_EQ(uses(KernelCode::from_ptx(ptx, "k", std::vector<ParameterSlot>{{16, 16}, {32, 8}}), 5), "- - r - w");
  EXPECT_EQ(uses(KernelCode::from_ptx(ptx, "k", std::vector<ParameterSlot>{{16, 8}, {32, 8}})), "not understood");
}

TEST(WordUse, KindsOfAccess) {
  EXPECT_EQ(uses_of("ldu.global.u32 %r0, [%a]; st.v2.u32 [%b+-8], {%r0, 1}; red.global.add.u32 [%c], 1;"), "r w a");
  EXPECT_EQ(uses_of("ld.acquire.gpu.u32 %r0, [%a]; st.volatile.u32 [%b], 1; prefetch.global.L2 [%c];"), "a a -");
  EXPECT_EQ(uses_of("cp.async.cg.shared.global [%r0], [%a], 16; cp.async.wait_all;"
                    "cp.async.bulk.global.shared::cta.bulk_group [%b], [%r0], 64;"
                    "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%c], [%r0], 64;"),
            "r w a");
  EXPECT_EQ(uses_of("wmma.load.a.sync.aligned.row.m16n16k16.global.s8 {%r0, %r1}, [%a], 16;"
                    "wmma.store.d.sync.aligned.row.m8n8k32.s32 [%b], {%r0, %r1}, 8;"
                    "tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [%c, {%r0}];"),
            "r w -");
}

TEST(WordUse, AnEndPointerIsUnused) {
  EXPECT_EQ(uses_of("sub.s64 %rd0, %b, %a; shr.s64 %rd1, %rd0, 2; setp.gt.s64 %p0, %rd1, 0; @%p0 ld.u8 %r0, [%a];"),
            "r - -");
}

TEST(WordUse, EveryPossibleBaseCounts) {
  EXPECT_EQ(uses_of("add.s64 %rd0, %a, %b; ld.u8 %r0, [%rd0];"), "r r -");
  EXPECT_EQ(uses_of("selp.b64 %rd0, %a, %b, %p0; st.u8 [%rd0], 0;"), "w w -");
  EXPECT_EQ(uses_of("shr.u64 %rd0, %a, 4; shl.b64 %rd1, %rd0, 4; st.u8 [%rd1], 0;"), "w - -");
}

TEST(WordUse, ARegisterCanBeUsedAgain) {
  EXPECT_EQ(uses_of("mov.b64 %rd0, %a; ld.u8 %r0, [%rd0]; mov.b64 %rd0, %b; st.u8 [%rd0], 0;"), "r w -");
}

TEST(WordUse, MasksAndNullKeepTheBase) {
  EXPECT_EQ(uses_of("and.b64 %rd0, %a, -16; ld.u8 %r0, [%rd0]; selp.b64 %rd1, %b, 0, %p0; st.u8 [%rd1], 0;"), "r w -");
  EXPECT_EQ(uses_of("and.b64 %rd0, %a, 15; add.s64 %rd1, %b, %rd0; ld.u8 %r0, [%rd1];"), "- r -");
}

TEST(WordUse, FollowsAPointerThatIsSplitAndRepacked) {
  EXPECT_EQ(uses_of("ld.param.v2.u32 {%r0, %r1}, [pb]; mov.b64 %rd0, {%r0, %r1}; ld.u8 %r2, [%rd0];"), "- r -");
  EXPECT_EQ(uses_of("mov.b64 {%r0, %r1}, %a; cvt.u64.u32 %rd0, %r0; cvt.u64.u32 %rd1, %r1; shl.b64 %rd2, %rd1, 32;"
                    "or.b64 %rd3, %rd2, %rd0; st.u8 [%rd3], 0;"),
            "w - -");
  EXPECT_EQ(uses_of("ld.param.v2.u8 {%r0, %r1}, [pc]; ld.param.u16 %r2, [pc+2]; ld.param.u32 %rd0, [pc+4];"
                    "prmt.b32 %r3, %r0, %r1, 0x7640; prmt.b32 %r4, %r3, %r2, 0x5410; cvt.u64.u32 %rd1, %r4;"
                    "bfi.b64 %rd2, %rd0, %rd1, 32, 32; ld.u8 %r5, [%rd2];"),
            "- - r");
}

TEST(WordUse, FollowsTheStackUntilItsAddressIsLost) {
  const std::string spill =
      ".local .align 8 .b8 depot[16]; cvta.local.u64 %rd0, depot; st.u64 [%rd0], %a;"
      "st.u64 [%rd0+8], %b; ld.u64 %rd1, [%rd0+8]; st.u8 [%rd1], 0;";
  EXPECT_EQ(uses_of(spill), "- w -");
  EXPECT_EQ(uses_of(spill + "st.global.u64 [%c], %rd0;"), "e we w");
}

TEST(WordUse, StoredPointersEscape) {
  EXPECT_EQ(uses_of("st.shared.u64 [%r0], %a; atom.exch.b64 %rd0, [%b], %c;"), "e a e");
}

TEST(WordUse, EachCallHasItsOwnCopyOfTheCallee) {
  const char* same = ".func (.reg .b64 out) same(.reg .b64 in) { mov.b64 out, in; ret; }";
  EXPECT_EQ(uses_of("call (%rd0), same, (%a); call (%rd1), same, (%b); ld.u8 %r0, [%rd0]; st.u8 [%rd1], 0;", same),
            "r w -");
}

TEST(WordUse, ArgumentsOfCallsThatAreNotFollowedEscape) {
  EXPECT_EQ(
      uses_of("{ .param .b64 x; st.param.b64 [x], %a; call.uni other, (x); }", ".extern .func other(.param .b64 p);"),
      "e - -");
  EXPECT_EQ(uses_of("call again, (%b);", ".func again(.reg .b64 p) { call again, (p); }"), "- e -");
  EXPECT_EQ(uses_of("shape: .callprototype ()_ (.reg .b64 _); call %rd0, (%c), shape;"), "- - e");
}

TEST(Parser, ReadsWhatOtherCompilersWrite) {
  EXPECT_EQ(uses_of(R"(.loc 1 20 3, function_name $L__name+4, inlined_at 1 9 2
      .pragma "nounroll"; /* .entry k() { */ mov.f32 %r1, 1.5e-3;
      { .reg .pred p; AGAIN: @!p bra AGAIN; } { .reg .pred p; AGAIN: @p bra AGAIN; }
      @%p0 ld.global.L1::evict_last.L2::cache_hint.b32 { %r0 }, [ %a + 0 ], %b;)"),
            "r - -");
}

TEST(Parser, RefusesWhatItDoesNotUnderstand) {
  for (const char* body : {"teleport.u64 %a;", "bra NOWHERE;", "add.s64 %rd0, %a;", "ld.u32 %r0, %a;", "{",
                           ".local .b8 huge[4294967296];", "st.u8 [%a], 0"}) {
    EXPECT_EQ(uses_of(body), "not understood") << body;
  }
  EXPECT_EQ(uses_of(repeated("{", 100'000)), "not understood");
  EXPECT_EQ(uses(KernelCode::from_ptx(".entry k(.param .b8 big[40000]) {}", "k")), "not understood");
}

TEST(Parser, StopsInliningCallsThatMultiply) {
  std::string functions = ".func f0(.reg .b64 p) { st.u8 [p], 0; }";
  for (int level = 1; level <= 40; ++level) {
    functions += ".func f" + std::to_string(level) + "(.reg .b64 p) {" + repeated(";", 1000) +
                 repeated("call f" + std::to_string(level - 1) + ", (p);", 2) + "}";
  }
  EXPECT_EQ(uses_of("call f40, (%a);", functions), "we - -");
}

TEST(Parser, RefusesEveryTruncationAndSurvivesCorruption) {
  const std::string ptx = kernel_with(
      ".local .align 8 .b8 depot[16]; L: st.local.v2.u64 [depot], {%a, %b}; ld.local.u64 %rd0, [depot+8];"
      "call (%rd1), f, (%rd0); mov.b64 {%r0, %r1}, %c; setp.lt.u32 %p0|%p1, %r0, 7; st.u8 [%rd1+1], 0;",
      ".func (.reg .b64 out) f(.reg .b64 in) { div.s64 out, in, 1; ret; }");
  size_t understood = 0;
  for (size_t at = 0; at < ptx.size(); ++at) {
    EXPECT_EQ(uses(KernelCode::from_ptx(ptx.substr(0, at), "k")), "not understood") << at;
    for (const char replacement : {'\0', '9', ' ', '{', ','}) {
      std::string damaged = ptx;
      damaged[at] = replacement;
      understood += touches(KernelCode::from_ptx(damaged, "k"), {kA, kB, kC}) != "not understood";
    }
  }
  EXPECT_GT(understood, 0U);
}

}  // namespace
}  // namespace cuvet::kernels
