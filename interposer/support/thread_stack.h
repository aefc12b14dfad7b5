// The stacks that a thread runs on. A coroutine may have only a few kilobytes, which the recorder's slow paths would
// overflow. So unless a call comes on the thread's own stack with room to spare, the recorder works on one of its own.
#pragma once

#include "interposer/support/host_memory.h"
#include "interposer/support/x86_64.h"

namespace cuvet::interposer {

// The calling thread's stack, or an empty range if it is unknown. The last word is left out, so that a whole word can
// be read at any address in the range.
AddressRange thread_stack();

// Where the program's stack goes on, while the recorder works on its own; otherwise 0.
extern constinit thread_local uintptr_t program_stack_pointer;
[[gnu::cold]] uint64_t invoke_on_program_stack(const void* function, const Frame& frame, uint64_t stack_words);

// Makes the real call, always on the stack and with the signal mask that the program made it with.
inline uint64_t invoke_real(const void* function, const Frame& frame, uint64_t stack_words) {
  if (program_stack_pointer != 0) [[unlikely]]
    return invoke_on_program_stack(function, frame, stack_words);
  return cuvet_invoke(function, &frame, stack_words);
}

// Call this when a thread ends.
void release_spare_stack();

}  // namespace cuvet::interposer
