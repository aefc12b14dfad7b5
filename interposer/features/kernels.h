// Knows each kernel handle's name and parameter layout, without which a launch's arguments cannot be read.
#pragma once

#include "interposer/features/bytes_slots.h"
#include "interposer/features/call.h"
#include "interposer/support/lock.h"
#include "interposer/support/table.h"

namespace cuvet::interposer {

struct KernelLayout {
  struct Parameter {
    uint32_t offset;
    uint32_t size;
  };
  uint32_t id;  // in the trace
  uint32_t size;
  uint32_t count;
  const Parameter* parameters;
};

class KernelTable {
 public:
  // Call this after a successful call that loads a module or hands out a kernel.
  void note_created(Call& call);

  // Call this before the module is unloaded. Afterwards the driver may give the same handles to another thread, and its
  // new entries would be erased too.
  void forget_module(uint64_t handle);
  void forget_context(uint64_t context);

  // Asks the driver for the layout the first time that a kernel is used. It gives an empty layout for a handle that it
  // does not know, since asking about a dead one could crash, unless a library launches it.
  [[gnu::cold, gnu::noinline]] KernelLayout layout_of(Call& call, uint64_t handle);

  // Rises whenever a handle may have changed its meaning.
  [[nodiscard]] uint32_t epoch() const { return epoch_.load(std::memory_order_relaxed); }
  [[nodiscard]] uint32_t context_endings() const { return context_endings_.load(std::memory_order_relaxed); }

 private:
  // The owner of a kernel that no recorded call handed out. It may belong to any module.
  static constexpr uint64_t kUnseenOwner = 1;

  enum class Kind : uint8_t { kUnknown, kModule, kFunction, kKernel };
  struct Entry {
    Kind kind;
    uint32_t image;
    uint32_t name;
    uint64_t owner;    // the module or library whose unloading ends it
    uint64_t context;  // 0 for libraries and their kernels
    KernelLayout layout;
  };

  void set(const Lock&, Call& call, uint64_t handle, const Entry& entry);
  Entry adopt(Call& call, uint64_t handle);
  void add_borrowed(Call& call, uint64_t handle, Kind kind, uint32_t name);
  const KernelLayout::Parameter* keep(const Lock&, std::span<const KernelLayout::Parameter> parameters);
  template <class Matches>
  void forget(Matches matches);

  Table<Entry> entries_;  // by handle
  Cache<const KernelLayout::Parameter*, 1 << 16> layouts_;
  std::span<KernelLayout::Parameter> free_parameters_;
  std::atomic<uint32_t> epoch_;
  std::atomic<uint32_t> context_endings_;
};

struct KernelCache {
  uint32_t epoch;
  Cache<KernelLayout, 4096> layouts;
  Cache<bool, 4096> borrowed;  // hashes of the handles that this thread has already added to the table
  Vector<KernelLayout::Parameter> parameters;
  PaddedBytes arguments;  // of the call in progress
  HostRegions host_regions;
};

void put_launch_arguments(Call& call, const trace::FieldSpec& field);
// Does the same for a launch that is described in a struct, such as a graph node's parameters.
void put_kernel_arguments(Call& call, const trace::FieldSpec& field);

}  // namespace cuvet::interposer
