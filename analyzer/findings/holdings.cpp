#include "analyzer/findings/holdings.h"

#include <algorithm>

namespace cuvet::findings {
namespace {

constexpr size_t kMaxHolders = 5;
// Looking up symbols takes time, so only the stacks that hold most are given lines.
constexpr size_t kMaxStacks = 1024;

struct HeldByStack {
  const model::Object* first = nullptr;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
};

// Address ranges and mappings only show memory that another object holds.
bool takes_memory(const model::Object& object) {
  if (!object.created || object.is_borrowed || object.size == 0) return false;
  return object.kind() != model::Kind::kMemory ||
         (object.memory != model::MemoryKind::kReservation && object.memory != model::MemoryKind::kMapping &&
          object.memory != model::MemoryKind::kAlias && object.memory != model::MemoryKind::kIpc);
}

}  // namespace

Holdings holdings_of(const model::Model& model, Places& places) {
  Holdings holdings;
  std::map<uint32_t, HeldByStack> by_stack;
  for (const model::Object* object : model.objects().alive()) {
    if (!takes_memory(*object)) continue;
    HeldByStack& held = by_stack.try_emplace(object->created.stack, HeldByStack{object}).first->second;
    ++held.blocks, ++holdings.blocks;
    held.bytes += object->size, holdings.bytes += object->size;
  }
  std::vector<HeldByStack> largest;
  largest.reserve(by_stack.size());
  for (const auto& [stack, held] : by_stack) largest.push_back(held);
  std::ranges::stable_sort(largest, std::greater(), &HeldByStack::bytes);
  largest.resize(std::min(largest.size(), kMaxStacks));

  std::map<std::pair<uint64_t, std::string_view>, size_t> positions;
  for (const HeldByStack& held : largest) {
    Place place = places.of(held.first->created);
    const rules::Thing thing(*held.first);
    const auto [position, is_new] = positions.try_emplace({place.line_id(), thing.noun()}, holdings.holders.size());
    if (is_new) holdings.holders.push_back({std::move(place), thing});
    holdings.holders[position->second].blocks += held.blocks;
    holdings.holders[position->second].bytes += held.bytes;
  }
  std::ranges::stable_sort(holdings.holders, std::greater(), &Holdings::Holder::bytes);
  holdings.holders.resize(std::min(holdings.holders.size(), kMaxHolders));
  return holdings;
}

}  // namespace cuvet::findings
