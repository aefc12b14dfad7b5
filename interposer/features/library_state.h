// What a thread knows of the library call that it is in. See libraries/call.h.
#pragma once

#include "interposer/support/x86_64.h"
#include "interposer/writer/payload.h"

namespace cuvet::interposer {

struct LibraryState {
  struct Allocation {
    uint64_t address;
    uint64_t size;
  };

  const Frame* open_call;  // null outside any
  // The recorder itself is calling the library, to ask about a descriptor.
  bool is_asking;
  // No context has ended since the call's handle was made, so the kernels that the library launches are alive.
  bool has_live_kernels;
  Payload operands;
  Vector<Allocation> allocations;  // made inside the open call
};

}  // namespace cuvet::interposer
