// Gives each call the id of its stack: native and Python frames, merged in call order.
#pragma once

#include <ucontext.h>

#include "interposer/stacks/python.h"
#include "interposer/stacks/remembered.h"
#include "interposer/writer/hooked_call.h"
#include "interposer/writer/writers.h"

namespace cuvet::interposer {

struct ThreadStacks;

struct SharedStacks {
  Unwinder unwinder;
  uint32_t shares_taken;  // by all threads' RememberedStacks, under the lock
  Python python;
  // The Python thread that launched a kernel most recently. A thread without Python frames most likely works for it.
  std::atomic<ThreadStacks*> waiter;
  std::atomic<bool> waiter_has_launched;

  // Call this when a thread ends, since its state will be reused for a new one.
  void forget(ThreadStacks& ended);
};

struct ThreadStacks {
  // Other threads read these two while this one is the waiter.
  std::atomic<uintptr_t> python_state;
  const Lane* lane;

  PythonStack own;

  PythonStack inferred;
  uint64_t inferred_from;  // the waiter and its progress at the time
  uint64_t inferred_at;
  uint64_t inferred_last_used;

  Cache<uint32_t, 1 << 15> ids;
  Unwound unwound;
  RememberedStacks remembered;
};

uint32_t stack_id(HookedCall& call, ThreadWriter& writer, ThreadStacks& stacks, SharedStacks& shared);
// The id of a stack that has only the call's Python frames; 0 if there are none.
uint32_t python_stack_id(HookedCall& call, ThreadWriter& writer, ThreadStacks& stacks, SharedStacks& shared);
// The same if that takes no lock and no system call, and otherwise 0.
uint32_t known_python_stack_id(ThreadStacks& stacks, const SharedStacks& shared, uint64_t now);

// The id for a place that is no hooked call, such as an instruction that faulted. It is slow, since it always
// unwinds. The frames through which cuvet and CUPTI got there are left out.
uint32_t stack_id_at(const ucontext_t& where, ThreadWriter& writer, ThreadStacks& stacks, SharedStacks& shared);

}  // namespace cuvet::interposer
