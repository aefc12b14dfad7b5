#include "interposer/support/host_memory.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "interposer/support/lock.h"

namespace cuvet::interposer {
namespace {

// Tests a page by passing it to a system call that is certain to fail. The kernel reads the signal set before it
// rejects the first argument, so the error is EINVAL for a readable page and EFAULT for any other.
bool page_is_readable(uintptr_t page) {
  constexpr size_t kSignalSetSize = 8;
  const KeepErrno keep;
  return page != 0 && syscall(SYS_rt_sigprocmask, -1, page, nullptr, kSignalSetSize) == -1 && errno == EINVAL;
}

}  // namespace

[[gnu::hot]] bool HostMemory::probe(uintptr_t address, size_t size) {
  if (address == 0 || address + size < address) return false;
  if (size == 0 || checked_.holds(address, size)) return true;
  const uintptr_t first = address & ~(kPageSize - 1);
  uintptr_t page = first;
  for (; page < address + size; page += kPageSize) {
    if (!checked_.holds(page) && !page_is_readable(page)) return false;
  }
  checked_ = {first, page};
  return true;
}

std::string_view HostMemory::text(uintptr_t address, size_t limit) {
  size_t length = 0;
  while (length < limit) {
    const size_t rest_of_page = std::min(kPageSize - (address + length) % kPageSize, limit - length);
    if (!readable(address + length, 1)) return {};
    const size_t found = strnlen(reinterpret_cast<const char*>(address + length), rest_of_page);
    length += found;
    if (found < rest_of_page) break;
  }
  return {reinterpret_cast<const char*>(address), length};
}

}  // namespace cuvet::interposer
