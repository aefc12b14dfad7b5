// Leads the program's calls of cuBLAS, NCCL and the other libraries through hooks.
//
// libcuvet.so does not export these functions, as it does the driver's. That would make a weak reference to an absent
// library non-null, and would leave it to the recorder to choose among several versions of one library. Instead the
// loader binds each import as it always does, and the recorder then puts a stub for that very function in its place.
#pragma once

#include "interposer/support/loaded_objects.h"
#include "trace/library_api.h"

namespace cuvet::interposer {

// What to give `caller`, which has looked up the function and found `real`.
void* stub_for_library_function(const trace::LibraryFunction& function, void* real, const LoadedObject& caller);

}  // namespace cuvet::interposer
