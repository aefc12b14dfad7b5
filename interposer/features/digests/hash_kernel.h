// The hash of trace/digests.h on the GPU. It is PTX, so that the driver compiles it for whatever GPU there is.
#pragma once

#include <algorithm>
#include <cstdint>

namespace cuvet::interposer {

// A warp takes one piece, which lies within one page: 512 bytes in the first 256 KiB, and 16 KiB from there on.
constexpr uint64_t piece_count(uint64_t end) {
  constexpr uint64_t kFinePart = 256 << 10;
  return (std::min(end, kFinePart) + 511) / 512 + (std::max(end, kFinePart) - kFinePart + 16383) / 16384;
}
inline constexpr unsigned kWarpsInBlock = 8;

// hash(base, begin, end, sums) adds the words between base + begin and base + end to their pages' sums.
inline constexpr char kHashKernel[] = R"(
.version 6.0
.target sm_52
.address_size 64

// The word at this offset, without its bytes outside [begin, end). A shift by 64 or more gives 0.
.func (.reg .b64 kept) clip(.reg .b64 word, .reg .b64 offset, .reg .b64 begin, .reg .b64 end)
{
  .reg .b64 bytes, mask;
  .reg .b32 bits;
  sub.s64 bytes, begin, offset;
  max.s64 bytes, bytes, 0;
  cvt.u32.u64 bits, bytes;
  shl.b32 bits, bits, 3;
  shl.b64 mask, -1, bits;
  and.b64 kept, word, mask;
  sub.s64 bytes, end, offset;
  max.s64 bytes, bytes, 0;
  min.s64 bytes, bytes, 8;
  cvt.u32.u64 bits, bytes;
  shl.b32 bits, bits, 3;
  shl.b64 mask, -1, bits;
  not.b64 mask, mask;
  and.b64 kept, kept, mask;
  ret;
}

.visible .entry cuvet_hash(.param .u64 p_base, .param .u64 p_begin, .param .u64 p_end, .param .u64 p_sums)
{
  .reg .pred yes, fine;
  .reg .b32 thread, block, lane, warp, low, high, step, shift;
  .reg .b64 base, begin, end, sums, piece, start, stop, offset, next, at, first, second, key, key2, sum, other;

  ld.param.u64 base, [p_base];
  ld.param.u64 begin, [p_begin];
  ld.param.u64 end, [p_end];
  ld.param.u64 sums, [p_sums];
  mov.u32 thread, %tid.x;
  mov.u32 block, %ctaid.x;
  and.b32 lane, thread, 31;
  shr.u32 warp, thread, 5;
  mad.lo.u32 warp, block, 8, warp;
  cvt.u64.u32 piece, warp;
  setp.lt.u64 fine, piece, 512;
  @fine mul.lo.u64 start, piece, 512;
  // 256 KiB + (piece - 512) * 16 KiB
  @!fine mad.lo.s64 start, piece, 16384, -8126464;
  selp.b64 stop, 512, 16384, fine;
  add.u64 stop, stop, start;
  min.u64 stop, stop, end;
  setp.ge.u64 yes, start, end;
  @yes ret;

  mad.wide.u32 offset, lane, 16, start;
  // The key of a word 8 bytes on, or 512, is this one plus that many times the factor.
  mad.lo.u64 key, offset, 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9;
  mov.u64 sum, 0;
  // Only a piece at either end of the buffer has bytes to leave out.
  setp.ge.u64 fine, start, begin;
  setp.lt.and.u64 fine, stop, end, fine;
NEXT:
  setp.ge.u64 yes, offset, stop;
  @yes bra GATHER;
  add.u64 at, base, offset;
  ld.global.nc.v2.u64 {first, second}, [at];
  @fine bra MIX;
  add.u64 next, offset, 8;
  call (first), clip, (first, offset, begin, end);
  call (second), clip, (second, next, begin, end);
MIX:
  add.u64 key2, key, 0xf1bbcdcbfa53e0a8;
  shr.u64 other, first, 32;
  xor.b64 first, first, other;
  mul.lo.u64 first, first, key;
  shr.u64 other, first, 32;
  xor.b64 first, first, other;
  mul.lo.u64 first, first, 0x94d049bb133111eb;
  shr.u64 other, first, 32;
  xor.b64 first, first, other;
  add.u64 sum, sum, first;
  shr.u64 other, second, 32;
  xor.b64 second, second, other;
  mul.lo.u64 second, second, key2;
  shr.u64 other, second, 32;
  xor.b64 second, second, other;
  mul.lo.u64 second, second, 0x94d049bb133111eb;
  shr.u64 other, second, 32;
  xor.b64 second, second, other;
  add.u64 sum, sum, second;
  add.u64 key, key, 0x6ef372fe94f82a00;
  add.u64 offset, offset, 512;
  bra NEXT;

GATHER:
  mov.u32 step, 16;
HALVE:
  mov.b64 {low, high}, sum;
  shfl.sync.bfly.b32 low, low, step, 31, -1;
  shfl.sync.bfly.b32 high, high, step, 31, -1;
  mov.b64 other, {low, high};
  add.u64 sum, sum, other;
  shr.u32 step, step, 1;
  setp.ne.u32 yes, step, 0;
  @yes bra HALVE;
  setp.ne.u32 yes, lane, 0;
  @yes ret;

  shr.u64 at, start, 9;
  bfind.u64 shift, at;
  sub.s32 shift, shift, 4;
  max.s32 shift, shift, 0;
  shr.u64 at, at, shift;
  mad.wide.u32 at, shift, 16, at;
  mad.lo.u64 at, at, 8, sums;
  red.global.add.u64 [at], sum;
  ret;
}
)";

}  // namespace cuvet::interposer
