// What the processor and the kernel tell a signal handler, and how code moves to another stack.
#pragma once

#include <ucontext.h>

#include "interposer/support/x86_64.h"

namespace cuvet::interposer {

// These two read the error code of a page fault.
inline bool fault_is_write(const ucontext_t& where) { return (where.uc_mcontext.gregs[REG_ERR] & 2) != 0; }
inline bool fault_is_fetch(const ucontext_t& where) { return (where.uc_mcontext.gregs[REG_ERR] & 16) != 0; }

inline uintptr_t stack_pointer_at(const ucontext_t& where) {
  return static_cast<uintptr_t>(where.uc_mcontext.gregs[REG_RSP]);
}

// The registers as if the interrupted instruction were a call, so that the unwinder starts inside that instruction.
inline Frame frame_at(const ucontext_t& where) {
  const auto saved = [&](int number) { return static_cast<uint64_t>(where.uc_mcontext.gregs[number]); };
  return {.rbx = saved(REG_RBX),
          .r12_to_r15 = {saved(REG_R12), saved(REG_R13), saved(REG_R14), saved(REG_R15)},
          .rbp = saved(REG_RBP),
          .return_address = saved(REG_RIP) + 1};
}

// `top` must be a multiple of 16.
inline void call_on_stack(void* top, void* argument, void (*function)(void*)) {
  asm volatile("mov %%rsp, %%rbx; mov %[top], %%rsp; call *%[function]; mov %%rbx, %%rsp"
               : [top] "+S"(top), "+D"(argument), [function] "+a"(function)
               :
               : "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
                 "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

}  // namespace cuvet::interposer
