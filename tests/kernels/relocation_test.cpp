// A footprint that is taken from an earlier launch must be the very one that the kernel gives when it is run again.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analyzer/accesses/footprints.h"
#include "tests/kernels/support.h"

namespace cuvet::kernels {
namespace {

// Launches the kernel with pointers that are often equal, adjacent or overlapping. Returns the share of the footprints
// that were moved instead of being worked out.
double share_moved(const std::string& body, std::optional<uint64_t> fixed_third = std::nullopt) {
  const std::string own_offset = "mov.u32 %r0, %tid.x; mul.wide.u32 %rd0, %r0, 32; add.s64 %rd1, %a, %rd0;";
  const auto code = std::get<KernelCode>(KernelCode::from_ptx(kernel_with(own_offset + body), "k"));
  constexpr int kLaunches = 400;
  std::mt19937 random(1);
  accesses::Footprints footprints;
  int moved = 0;
  for (int count = 0; count < kLaunches; ++count) {
    const auto pointer = [&] { return kA + random() % 48 * 256 + (random() % 16 == 0 ? 4 : 0); };
    const std::array<uint64_t, 3> words{pointer(), pointer(), fixed_third.value_or(pointer())};
    const decode::Launch launch{
        .kernel = 1, .arguments = {reinterpret_cast<const uint8_t*>(words.data()), sizeof words}, .block = {32, 1, 1}};
    Footprint found = *footprints.of(code, launch);
    Footprint truth = code.footprint({std::as_bytes(std::span(words)), launch.grid, launch.block});
    moved += found.steps == 0 ? 1 : 0;
    found.steps = truth.steps = 0;
    EXPECT_TRUE(found == truth) << body << std::hex << " with " << words[0] << ' ' << words[1] << ' ' << words[2];
  }
  return static_cast<double>(moved) / kLaunches;
}

TEST(Footprints, FollowThePointersOfAnOrdinaryKernel) {
  EXPECT_GT(share_moved("and.b64 %rd2, %rd1, -16; st.u8 [%rd2], 0;"), 0.7);
  EXPECT_GT(share_moved("setp.ne.u64 %p0, %b, 0; @%p0 st.u8 [%b], 0; st.u8 [%rd1], 0;"), 0.7);
  EXPECT_GT(share_moved("ld.u32 %r1, [%rd1]; add.s64 %rd2, %b, %rd0; st.u32 [%rd2], %r1;"), 0.7);
  EXPECT_GT(share_moved("ld.u32 %r1, [%rd1]; st.u32 [%rd1], %r1; ld.u64 %rd2, [%b]; add.s64 %rd3, %c, %rd2;"
                        "st.u8 [%rd3], 0;"),
            0.5);
  EXPECT_GT(share_moved("and.b64 %rd2, %a, 15; setp.eq.u64 %p0, %rd2, 0; @%p0 st.u64 [%rd1], 0; st.u8 [%rd1], 0;"),
            0.7);
}

TEST(Footprints, DoNotFollowPointersThatAKernelComparesOrRounds) {
  for (const char* body : {
           "setp.lt.u64 %p0, %rd1, %c; @%p0 st.u8 [%rd1], 0;",
           "setp.ge.u64 %p0, %rd1, %c; @%p0 st.u8 [%rd1], 0;",
           "setp.ne.u64 %p0, %a, %c; @%p0 st.u8 [%rd1], 0;",
           "setp.lt.u64 %p0, %a, %b; @%p0 st.u8 [%rd1], 0; st.u8 [%a], 0; st.u8 [%b], 0;",
           "setp.ne.u64 %p0, %a, %b; @%p0 st.u8 [%rd1], 0; st.u8 [%b], 0;",
           "sub.s64 %rd2, %b, %a; setp.lt.u64 %p0, %rd0, %rd2; @%p0 st.u8 [%rd1], 0; st.u8 [%b], 0;",
           "sub.s64 %rd2, %c, %a; setp.lt.u64 %p0, %rd0, %rd2; @%p0 st.u8 [%rd1], 0;",
           "add.s64 %rd2, %a, 2048; setp.lt.u64 %p0, %rd2, %c; @%p0 st.u8 [%rd1], 0;",
           "add.s64 %rd2, %a, 2048; setp.ne.u64 %p0, %rd2, %c; @%p0 st.u8 [%rd1], 0;",
           "add.s64 %rd2, %a, 2048; setp.ne.u64 %p0, %rd2, %b; @%p0 st.u8 [%rd1], 0; st.u8 [%b], 0;",
           "sub.s64 %rd2, %a, %c; setp.ge.s64 %p0, %rd2, 4096; @!%p0 st.u8 [%b], 0; st.u8 [%rd1], 0;",
           "sub.s64 %rd2, %c, %a; setp.eq.s64 %p0, %rd2, 0; @!%p0 st.u8 [%rd1], 0;",
           "and.b64 %rd2, %a, 4095; setp.eq.u64 %p0, %rd2, 0; @!%p0 st.u8 [%rd1], 0;",
           "shr.u64 %rd2, %a, 9; and.b64 %rd2, %rd2, 7; setp.eq.u64 %p0, %rd2, 0; @!%p0 st.u8 [%rd1], 0;",
           "xor.b64 %rd2, %a, 4096; st.u8 [%rd2], 0;",
           "and.b64 %rd2, %a, -4096; and.b64 %rd3, %rd1, 4095; or.b64 %rd2, %rd2, %rd3; st.u8 [%rd2], 0;",
           ("sub.s64 %rd2, %a, %c; cvt.u32.u64 %r1, %rd2; shr.u32 %r1, %r1, 12; cvt.u64.u32 %rd2, %r1;"
            "add.s64 %rd2, %b, %rd2; st.u8 [%rd2], 0; ld.u8 %r2, [%a];"),
           "add.s64 %rd2, %a, 511; and.b64 %rd2, %rd2, -512; st.u8 [%rd2], 0;",
           "add.s64 %rd2, %a, 4095; and.b64 %rd2, %rd2, -4096; st.u8 [%rd2], 0; st.u8 [%b], 0;",
       }) {
    share_moved(body);
    for (const uint64_t limit : {kA + 1024, kA + 6144, kA + 11264}) share_moved(body, limit);
  }
}

TEST(Footprints, DoNotTakeTwoIntsForAPointer) {
  // The upper half of the second word is added to an address from memory, and its lower half is a count.
  const auto code = std::get<KernelCode>(KernelCode::from_ptx(
      kernel_with("mov.u32 %r0, %tid.x; cvt.u32.u64 %r1, %b; setp.lt.u32 %p0, %r0, %r1; cvt.u64.u32 %rd0, %r0;"
                  "add.s64 %rd0, %a, %rd0; @%p0 st.u8 [%rd0], 0;"
                  "ld.u64 %rd1, [%c]; shr.u64 %rd2, %b, 32; add.s64 %rd1, %rd1, %rd2; ld.u8 %r2, [%rd1];"),
      "k"));
  accesses::Footprints footprints;
  for (const uint64_t count : {1024, 512, 256}) {
    const std::array<uint64_t, 3> words{kA + 256, uint64_t{16} << 32 | count, kC + 256};
    const decode::Launch launch{.kernel = 1,
                                .arguments = {reinterpret_cast<const uint8_t*>(words.data()), sizeof words},
                                .block = {1024, 1, 1}};
    const auto footprint = footprints.of(code, launch);
    EXPECT_EQ(pointers_in(*footprint), (std::vector<uint32_t>{0, 8, 16}));
    EXPECT_EQ(footprint->reaches.at(0).certain.at(0).width, count);
  }
}

// Launches the kernel with `b` counting up. Each footprint must be the launch's own. Returns how many were distinct.
size_t footprints_while_counting(const std::string& body) {
  const auto code = std::get<KernelCode>(KernelCode::from_ptx(kernel_with(body), "k"));
  accesses::Footprints footprints;
  std::set<uint64_t> identities;
  for (uint64_t count = 0; count < 100; ++count) {
    const std::array<uint64_t, 3> words{kA, count, kC};
    const auto found =
        footprints.of(code, {.kernel = 1, .arguments = {reinterpret_cast<const uint8_t*>(words.data()), sizeof words}});
    const Footprint own = code.footprint({std::as_bytes(std::span(words)), {1, 1, 1}, {1, 1, 1}});
    EXPECT_TRUE(found->reaches == own.reaches && found->reads_elsewhere == own.reads_elsewhere &&
                found->writes_elsewhere == own.writes_elsewhere && found->reads_long_values == own.reads_long_values &&
                found->updated == own.updated)
        << body << " at " << count;
    identities.insert(found->identity);
  }
  return identities.size();
}

TEST(Footprints, KeepFollowingACounterThatDecidesSomething) {
  for (const char* body : {
           "add.s64 %rd0, %a, %b; st.u8 [%rd0], 0;",
           "setp.eq.u64 %p0, %b, 70; @%p0 st.u8 [%c], 0; st.u8 [%a], 0;",
           "setp.ne.u64 %p0, %b, 70; @%p0 st.u8 [%c], 0; st.u8 [%a], 0;",
           "setp.gt.u64 %p0, %b, 70; @%p0 st.u8 [%b], 0; st.u8 [%a], 0;",
           // Until the counter reaches 70, these two give the same bytes as if it were unknown.
           ("ld.u32 %r0, [%c]; setp.ne.u32 %p0, %r0, 0; setp.ge.or.u64 %p0, %b, 70, %p0; @%p0 st.u8 [%a], 0;"),
           ("ld.u64 %rd0, [%c]; setp.ge.u64 %p0, %b, 70; selp.b64 %rd1, %a, %rd0, %p0; st.u8 [%rd1], 0;"),
           "shr.u64 %rd0, %b, 6; add.s64 %rd0, %a, %rd0; st.u8 [%rd0], 0;",
       }) {
    EXPECT_EQ(footprints_while_counting(body), 100U) << body;
  }
}

TEST(Footprints, IgnoreACounterThatDecidesNothing) {
  // Like the state of a random generator, it is kept on the stack beside something that an address needs.
  EXPECT_LT(footprints_while_counting(".local .align 8 .b8 state[16]; st.local.u64 [state], %b;"
                                      "st.local.u64 [state+8], %a; ld.local.u64 %rd0, [state+8]; st.u8 [%rd0], 0;"),
            20U);
}

TEST(Footprints, ACostlyKernelLeavesTimeForTheOthers) {
  // The addresses are no linear function of the round, so each round is run.
  const auto code = std::get<KernelCode>(KernelCode::from_ptx(
      kernel_with("mov.u64 %rd0, 0; again: mul.lo.u64 %rd1, %rd0, %rd0; add.s64 %rd1, %a, %rd1; st.u8 [%rd1], 0;"
                  "add.u64 %rd0, %rd0, 1; setp.lt.u64 %p0, %rd0, %b; @%p0 bra again;"),
      "k"));
  accesses::Footprints footprints;
  const auto affordable_launches = [&](uint32_t kernel) {
    for (uint64_t count = 0;; ++count) {
      const std::array<uint64_t, 3> words{kA, 1'000'000 + count, 0};
      const decode::Launch launch{.kernel = kernel,
                                  .arguments = {reinterpret_cast<const uint8_t*>(words.data()), sizeof words}};
      if (footprints.if_affordable(code, launch) == nullptr) return count;
    }
  };
  const uint64_t of_first = affordable_launches(1);
  EXPECT_GT(of_first, 10U);
  EXPECT_GT(affordable_launches(2), of_first / 3);
}

}  // namespace
}  // namespace cuvet::kernels
