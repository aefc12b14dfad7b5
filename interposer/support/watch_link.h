// The contract between the recorder and libcuvet_watch.so. The recorder knows which memory unfinished work uses, and
// the library protects it.
#pragma once

#include <ucontext.h>

#include "interposer/support/host_memory.h"

namespace cuvet::interposer {

// How many uses of host memory are followed at once. With more, the oldest is given up.
inline constexpr size_t kHostUseSlots = 256;

// Called on the thread that touched guarded bytes, possibly inside a signal handler.
using NoteHostAccess = void (*)(AddressRange bytes, bool is_write, const ucontext_t& where);

struct Guard {
  AddressRange bytes;
  AddressRange pages;  // those that may be protected for the sake of these bytes
  bool forbids_reads;
  bool is_managed;
};

struct WatchLink {
  // Replaces the guard in the slot. Returns null, or the reason why the pages could not be protected.
  const char* (*guard)(size_t slot, const Guard&, NoteHostAccess);
  void (*release)(size_t slot);
  // Protects the pages again that had to be opened, so that an access could go on.
  void (*close_opened_pages)();
};

inline constexpr char kWatchLinkSymbol[] = "cuvet_watch_link";

}  // namespace cuvet::interposer
