// The hooks on the C library's functions that hand a buffer of the program's to the kernel.
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "interposer/watch/exclusive.h"
#include "interposer/watch/guards.h"

namespace cuvet::interposer {
namespace {

// What the call does to the buffer.
constexpr bool kFills = true;
constexpr bool kDrains = false;

// `transfer` returns how many items it has moved.
template <class Transfer>
auto with_buffer(const void* buffer, size_t items, size_t item_size, bool fills, Transfer transfer) {
  const auto begin = reinterpret_cast<uintptr_t>(buffer);
  const Loan loan({begin, begin + items * item_size});
  const auto moved = transfer();
  if (moved > 0) loan.note_use({begin, begin + std::min(static_cast<size_t>(moved), items) * item_size}, fills);
  return moved;
}

// One loan spans all the parts. A bad list must reach the kernel, and not crash here.
template <class Transfer>
ssize_t with_parts(const iovec* list, size_t count, bool fills, Transfer transfer) {
  HostMemory memory({}, 0);
  if (count > IOV_MAX || !memory.readable(reinterpret_cast<uintptr_t>(list), count * sizeof *list)) return transfer();
  const std::span parts(list, count);
  AddressRange all{};
  for (const iovec& part : parts) {
    const auto begin = reinterpret_cast<uintptr_t>(part.iov_base);
    if (part.iov_len != 0)
      all = {all.end == 0 ? begin : std::min(all.begin, begin), std::max(all.end, begin + part.iov_len)};
  }
  const Loan loan(all);
  const ssize_t moved = transfer();
  auto left = static_cast<size_t>(std::max<ssize_t>(moved, 0));
  for (const iovec& part : parts) {
    const auto begin = reinterpret_cast<uintptr_t>(part.iov_base);
    const size_t size = std::min(left, part.iov_len);
    if (size != 0) loan.note_use({begin, begin + size}, fills);
    left -= size;
  }
  return moved;
}

template <class Transfer>
ssize_t with_message(const msghdr* message, bool fills, Transfer transfer) {
  msghdr copy{};
  HostMemory({}, 0).read(reinterpret_cast<uintptr_t>(message), &copy, sizeof copy);
  return with_parts(copy.msg_iov, copy.msg_iovlen, fills, transfer);
}

}  // namespace
}  // namespace cuvet::interposer

using namespace cuvet::interposer;

// NOLINTBEGIN(bugprone-macro-parentheses): the lists of parameters and arguments bring their own.
// In each hook the buffer is `data`, and its length `size`, or `count` items of that size.
#define CUVET_BYTES(name, fills, parameters, arguments)                                   \
  ssize_t name parameters {                                                               \
    return with_buffer(data, size, 1, fills, [&] { return CUVET_NEXT(name) arguments; }); \
  }
#define CUVET_ITEMS(name, fills, parameters, arguments)                                       \
  size_t name parameters {                                                                    \
    return with_buffer(data, count, size, fills, [&] { return CUVET_NEXT(name) arguments; }); \
  }
#define CUVET_PARTS(name, fills, parameters, arguments)                                                     \
  ssize_t name parameters {                                                                                 \
    return with_parts(data, static_cast<size_t>(count), fills, [&] { return CUVET_NEXT(name) arguments; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#undef fread_unlocked
#undef fwrite_unlocked

#pragma GCC visibility push(default)
extern "C" {

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
CUVET_BYTES(read, kFills, (int file, void* data, size_t size), (file, data, size))
CUVET_BYTES(pread, kFills, (int file, void* data, size_t size, off_t at), (file, data, size, at))
CUVET_BYTES(pread64, kFills, (int file, void* data, size_t size, off64_t at), (file, data, size, at))
CUVET_BYTES(recv, kFills, (int file, void* data, size_t size, int flags), (file, data, size, flags))
CUVET_BYTES(recvfrom, kFills, (int file, void* data, size_t size, int flags, sockaddr* peer, socklen_t* length), (file, data, size, flags, peer, length))
CUVET_BYTES(getrandom, kFills, (void* data, size_t size, unsigned flags), (data, size, flags))
CUVET_BYTES(write, kDrains, (int file, const void* data, size_t size), (file, data, size))
CUVET_BYTES(pwrite, kDrains, (int file, const void* data, size_t size, off_t at), (file, data, size, at))
CUVET_BYTES(pwrite64, kDrains, (int file, const void* data, size_t size, off64_t at), (file, data, size, at))
CUVET_BYTES(send, kDrains, (int file, const void* data, size_t size, int flags), (file, data, size, flags))
CUVET_BYTES(sendto, kDrains, (int file, const void* data, size_t size, int flags, const sockaddr* peer, socklen_t length), (file, data, size, flags, peer, length))

CUVET_ITEMS(fread, kFills, (void* data, size_t size, size_t count, FILE* file), (data, size, count, file))
CUVET_ITEMS(fread_unlocked, kFills, (void* data, size_t size, size_t count, FILE* file), (data, size, count, file))
CUVET_ITEMS(fwrite, kDrains, (const void* data, size_t size, size_t count, FILE* file), (data, size, count, file))
CUVET_ITEMS(fwrite_unlocked, kDrains, (const void* data, size_t size, size_t count, FILE* file), (data, size, count, file))

CUVET_PARTS(readv, kFills, (int file, const iovec* data, int count), (file, data, count))
CUVET_PARTS(preadv, kFills, (int file, const iovec* data, int count, off_t at), (file, data, count, at))
CUVET_PARTS(preadv64, kFills, (int file, const iovec* data, int count, off64_t at), (file, data, count, at))
CUVET_PARTS(preadv2, kFills, (int file, const iovec* data, int count, off_t at, int flags), (file, data, count, at, flags))
CUVET_PARTS(preadv64v2, kFills, (int file, const iovec* data, int count, off64_t at, int flags), (file, data, count, at, flags))
CUVET_PARTS(writev, kDrains, (int file, const iovec* data, int count), (file, data, count))
CUVET_PARTS(pwritev, kDrains, (int file, const iovec* data, int count, off_t at), (file, data, count, at))
CUVET_PARTS(pwritev64, kDrains, (int file, const iovec* data, int count, off64_t at), (file, data, count, at))
CUVET_PARTS(pwritev2, kDrains, (int file, const iovec* data, int count, off_t at, int flags), (file, data, count, at, flags))
CUVET_PARTS(pwritev64v2, kDrains, (int file, const iovec* data, int count, off64_t at, int flags), (file, data, count, at, flags))

// What some of those become in a program that is compiled with _FORTIFY_SOURCE.
CUVET_BYTES(__read_chk, kFills, (int file, void* data, size_t size, size_t room), (file, data, size, room))
CUVET_BYTES(__pread_chk, kFills, (int file, void* data, size_t size, off_t at, size_t room), (file, data, size, at, room))
CUVET_BYTES(__pread64_chk, kFills, (int file, void* data, size_t size, off64_t at, size_t room), (file, data, size, at, room))
CUVET_BYTES(__recv_chk, kFills, (int file, void* data, size_t size, size_t room, int flags), (file, data, size, room, flags))
CUVET_ITEMS(__fread_chk, kFills, (void* data, size_t room, size_t size, size_t count, FILE* file), (data, room, size, count, file))
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

ssize_t recvmsg(int file, msghdr* message, int flags) {
  return with_message(message, kFills, [&] { return CUVET_NEXT(recvmsg)(file, message, flags); });
}

ssize_t sendmsg(int file, const msghdr* message, int flags) {
  return with_message(message, kDrains, [&] { return CUVET_NEXT(sendmsg)(file, message, flags); });
}
}
#pragma GCC visibility pop
