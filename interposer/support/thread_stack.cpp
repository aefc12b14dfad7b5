#include "interposer/support/thread_stack.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "interposer/support/mappings.h"
#include "interposer/support/pages.h"

namespace cuvet::interposer {

constinit thread_local uintptr_t program_stack_pointer;

// The part of the thread's stack in which the recorder has room to work. The trampoline reads it.
extern "C" {
[[gnu::used]] constinit thread_local AddressRange cuvet_roomy_stack{};
}

namespace {

constexpr size_t kNeededRoom = 32 << 10;
// The recorder asks the driver about kernels, which can make the driver compile them.
constexpr size_t kSpareStackSize = 8 << 20;

// Signals are blocked while the thread is on its spare stack. A handler that found itself there could mislead a garbage
// collector, or make the kernel start a second handler at the top of an alternate stack that is in use.
struct ThreadsStacks {
  bool has_looked;
  bool is_spare_in_use;
  AddressRange own;
  char* spare;
  sigset_t program_signals;
};
constinit thread_local ThreadsStacks threads_stacks{};

void block_signals() {
  static constexpr sigset_t kAll{{~0UL}};
  pthread_sigmask(SIG_SETMASK, &kAll, &threads_stacks.program_signals);
}

void restore_signals() { pthread_sigmask(SIG_SETMASK, &threads_stacks.program_signals, nullptr); }

template <class Work>
void call_on_stack(uintptr_t top, Work work) {
  cuvet_call_on_stack(&work, [](void* argument) { (*static_cast<Work*>(argument))(); }, top);
}

AddressRange stack_from_libc() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  // With no stack limit the main thread's range reaches down to the next mapping, and the heap may grow into it.
  constexpr size_t kLargestTrusted = size_t{1} << 30;
  const uintptr_t end = reinterpret_cast<uintptr_t>(lowest) + size;
  return {end - std::min(size, kLargestTrusted), end - sizeof(uint64_t)};
}

// This is slower, but does not call malloc.
AddressRange stack_from_kernel() {
  const Lock lock;
  if (syscall(SYS_gettid) != getpid()) {
    // The C library keeps a thread's descriptor at the top of its stack.
    const auto top = static_cast<uintptr_t>(pthread_self());
    const Mapping mapping = mapping_at(lock, top);
    return mapping.is_accessible ? AddressRange{mapping.range.begin, top} : AddressRange{};
  }
  const auto is_main_stack = [](const Mapping& each, uintptr_t) { return std::string_view(each.path) == "[stack]"; };
  const uintptr_t end = find_mapping(lock, is_main_stack).range.end;
  rlimit limit{};
  if (end == 0 || getrlimit(RLIMIT_STACK, &limit) != 0) return {};
  return {end - std::min<rlim_t>(limit.rlim_cur, kSpareStackSize), end - sizeof(uint64_t)};
}

void look_for_stack(bool may_be_in_handler) {
  if (std::exchange(threads_stacks.has_looked, true)) return;
  const KeepErrno keep;
  // A signal handler may have interrupted malloc.
  const AddressRange own = threads_stacks.own = may_be_in_handler ? stack_from_kernel() : stack_from_libc();
  cuvet_roomy_stack = {own.begin + kNeededRoom, own.end};
}

bool map_spare_stack() {
  const KeepErrno keep;
  threads_stacks.spare = static_cast<char*>(map_pages(kSpareStackSize));
  if (threads_stacks.spare != nullptr) mprotect(threads_stacks.spare, kPageSize, PROT_NONE);
  return threads_stacks.spare != nullptr;
}

}  // namespace

AddressRange thread_stack() { return look_for_stack(true), threads_stacks.own; }

void release_spare_stack() {
  const KeepErrno keep;
  if (threads_stacks.spare != nullptr) munmap(std::exchange(threads_stacks.spare, nullptr), kSpareStackSize);
}

Outcome cuvet_with_little_room(uint32_t number, const Frame* frame, Outcome (*handler)(uint32_t, const Frame*)) {
  ThreadsStacks& stacks = threads_stacks;
  // The spare stack is in use during a call that encloses this one, and for good after one that never returned.
  if (stacks.is_spare_in_use) return handler(number, frame);
  block_signals();
  if (stacks.spare == nullptr && !map_spare_stack()) return restore_signals(), handler(number, frame);
  const uintptr_t top = reinterpret_cast<uintptr_t>(stacks.spare) + kSpareStackSize;
  if (!stacks.has_looked) {
    call_on_stack(top, [] {
      const Unsanitized unsanitized;
      // A handler runs with its own signal blocked.
      look_for_stack(sigisemptyset(&threads_stacks.program_signals) == 0);
    });
    if (cuvet_roomy_stack.holds(reinterpret_cast<uintptr_t>(frame)))
      return release_spare_stack(), restore_signals(), handler(number, frame);
  }
  stacks.is_spare_in_use = true;
  Outcome outcome;
  constexpr uintptr_t kRoomForSwitching = 128;
  program_stack_pointer = own_stack_pointer() - kRoomForSwitching;
  call_on_stack(top, [&] { outcome = handler(number, frame); });
  program_stack_pointer = 0;
  stacks.is_spare_in_use = false;
  restore_signals();
  return outcome;
}

uint64_t invoke_on_program_stack(const void* function, const Frame& frame, uint64_t stack_words) {
  const uintptr_t top = std::exchange(program_stack_pointer, 0);
  uint64_t result = 0;
  call_on_stack(top, [&] {
    restore_signals();
    result = cuvet_invoke(function, &frame, stack_words);
    block_signals();
  });
  program_stack_pointer = top;
  return result;
}

}  // namespace cuvet::interposer
