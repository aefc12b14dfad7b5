// The adapter for pools that describe themselves with NVTX's memory markers (nvToolsExtMem.h). Without a tool the
// markers do nothing, so a bad pointer in one must do no harm here either.
#include <algorithm>
#include <atomic>

#include "interposer/features/pieces/adapters.h"
#include "interposer/features/pieces/recording.h"
#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::PieceAction;

// The binary interface of NVTX's extensions, and of its memory module.
struct ExtensionSegment {
  size_t id;
  size_t slot_count;
  const void** slots;
};
struct ExtensionModule {
  uint16_t nvtx_version, size, id, compatibility;
  size_t segment_count;
  ExtensionSegment* segments;
};
struct MarkedRange {
  uint64_t size;
  uint64_t address;
};
struct HeapDescription {
  uint32_t header[2];
  uint32_t usage;
  uint32_t type;
  uint64_t range_size;
  uintptr_t range;
};
struct MarkedList {
  uint64_t count;
  uint64_t stride;
  uintptr_t first;
};
struct RegisterBatch {
  uint32_t header;
  uint32_t type;
  uint64_t heap;
  MarkedList ranges;
  uintptr_t handles_out;
};
// Both for resizing, which lists ranges, and for unregistering, which lists addresses or handles.
struct ChangeBatch {
  uint32_t header;
  uint32_t type;
  MarkedList list;
};

constexpr uint16_t kMemoryModule = 1;
constexpr uint16_t kKnownCompatibility = 0x0102;
constexpr uint32_t kVirtualAddresses = 1;
constexpr uint32_t kLayoutUsage = 2;
// The handle of each heap that is not followed. The regions of a layout are the fields of a struct, not allocations.
constexpr uint64_t kIgnoredHeap = UINT64_MAX - 1;

std::atomic<uint64_t> last_heap;

[[gnu::always_inline]] inline HostMemory marker_memory() {
  return {this_thread != nullptr ? this_thread->stack : AddressRange{}, own_stack_pointer()};
}

void record_marker(PieceAction action, uint64_t heap, MarkedRange range = {}) {
  if (heap != kIgnoredHeap) record_piece({action, trace::Allocator::kNvtx, heap, range.address, range.size});
}

template <class Element, class Visit>
void for_each_marked(HostMemory& memory, const MarkedList& list, Visit visit) {
  // A stride that was left at 0 must not make a huge count read one element forever.
  const uint64_t stride = std::max<uint64_t>(list.stride, sizeof(Element));
  Element element{};
  for (uint64_t i = 0; i < list.count && memory.read(list.first + i * stride, &element, sizeof element); ++i)
    visit(element, i);
}

uint64_t register_heap(uintptr_t, uintptr_t description) {
  const Unsanitized unsanitized;
  HostMemory memory = marker_memory();
  HeapDescription heap{};
  MarkedRange range{};
  if (!memory.read(description, &heap, sizeof heap) || heap.usage == kLayoutUsage || heap.type != kVirtualAddresses ||
      !memory.read(heap.range, &range, sizeof range))
    return kIgnoredHeap;
  const uint64_t handle = ++last_heap;
  record_marker(PieceAction::kOpenPool, handle, range);
  return handle;
}

void unregister_heap(uintptr_t, uint64_t heap) { record_marker(PieceAction::kClosePool, heap); }
void reset_heap(uintptr_t, uint64_t heap) { record_marker(PieceAction::kEmptyPool, heap); }

void register_regions(uintptr_t, uintptr_t description) {
  const Unsanitized unsanitized;
  HostMemory memory = marker_memory();
  RegisterBatch batch{};
  if (!memory.read(description, &batch, sizeof batch) || batch.type != kVirtualAddresses) return;
  for_each_marked<MarkedRange>(memory, batch.ranges, [&](const MarkedRange& range, uint64_t index) {
    record_marker(PieceAction::kHandOut, batch.heap, range);
    // A region's handle is its address, so the two ways to name it need no table.
    const uint64_t handle = batch.heap == kIgnoredHeap ? 0 : range.address;
    const uintptr_t out = batch.handles_out + index * sizeof handle;
    if (batch.handles_out != 0 && memory.readable(out, sizeof handle))
      std::memcpy(reinterpret_cast<void*>(out), &handle, sizeof handle);
  });
}

void resize_regions(uintptr_t, uintptr_t description) {
  const Unsanitized unsanitized;
  HostMemory memory = marker_memory();
  ChangeBatch batch{};
  if (!memory.read(description, &batch, sizeof batch) || batch.type != kVirtualAddresses) return;
  for_each_marked<MarkedRange>(
      memory, batch.list, [](const MarkedRange& range, uint64_t) { record_marker(PieceAction::kResize, 0, range); });
}

void unregister_regions(uintptr_t, uintptr_t description) {
  const Unsanitized unsanitized;
  HostMemory memory = marker_memory();
  ChangeBatch batch{};
  if (!memory.read(description, &batch, sizeof batch)) return;
  for_each_marked<uint64_t>(memory, batch.list, [](uint64_t address, uint64_t) {
    if (address != 0) record_marker(PieceAction::kHandBack, 0, {0, address});
  });
}

// NVTX turns off every function that is given no pointer here.
int initialize_extension(const ExtensionModule* module) {
  if (module->id != kMemoryModule) return 1;
  if (module->compatibility != kKnownCompatibility) return record_marker(PieceAction::kUnknownVersion, 0), 1;
  const auto slot = [](auto* function) { return reinterpret_cast<const void*>(function); };
  const void* const functions[] = {slot(register_heap),    slot(unregister_heap), slot(reset_heap),
                                   slot(register_regions), slot(resize_regions),  slot(unregister_regions)};
  if (module->segment_count != 0 && module->segments[0].slot_count >= std::size(functions))
    std::ranges::copy(functions, module->segments[0].slots);
  return 1;
}

}  // namespace

void* nvtx_memory_entry() { return reinterpret_cast<void*>(&initialize_extension); }

}  // namespace cuvet::interposer
