// The kernel's list of this process's memory mappings. Reading it touches none of that memory, but takes a while.
#pragma once

#include "interposer/support/host_memory.h"
#include "interposer/support/lock.h"

namespace cuvet::interposer {

struct Mapping {
  AddressRange range{};
  bool is_accessible = false;  // it may be read or written
  bool is_writable = false;
  bool is_executable = false;
  const char* path = "";  // of its file, or a name such as "[heap]"; valid until the list is read again
};

// The first mapping, in the order of addresses, for which `accept` holds; an empty one if there is none.
Mapping find_mapping(const Lock&, bool (*accept)(const Mapping&, uintptr_t), uintptr_t argument = 0);

// An empty one if nothing is mapped there.
Mapping mapping_at(const Lock&, uintptr_t address);

}  // namespace cuvet::interposer
