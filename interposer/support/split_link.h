// The contract between the recorder and the library of --split-gpu, which the recorder finds by one symbol.
#pragma once

#include "interposer/support/driver.h"

namespace cuvet::interposer {

struct SplitLink {
  // What to call in place of the driver's function of this name, or null if that needs no mapping.
  const void* (*driver_function)(const char* symbol);
  // The same for a function of the CUDA runtime or of NVML.
  void* (*exported_function)(const char* symbol);
  // Makes the recorder's own questions to the driver see the split devices.
  void (*show_parts)(Driver& driver);
  // Says whose call of a driver_function() comes next on this thread. The first time that the caller is a module that
  // cannot be split, it returns that module's file name, and otherwise null.
  const char* (*note_caller)(uintptr_t return_address);
  // Says that a library has been unloaded.
  void (*forget_addresses)();
};

inline constexpr char kSplitLinkSymbol[] = "cuvet_split_link";

}  // namespace cuvet::interposer
