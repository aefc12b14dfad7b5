#include "analyzer/accesses/variables.h"

#include <algorithm>

namespace cuvet::accesses {

void Variables::add(const model::Object& block, const model::Object* module) {
  if (block.kind() == model::Kind::kMemory && block.is_borrowed && block.label != 0 && module != nullptr)
    blocks_.emplace(definitions_.strings[block.label], std::pair(&block, module->image));
}

void Variables::remove(const model::Object& block) {
  if (block.kind() != model::Kind::kMemory || block.label == 0) return;
  auto [entry, end] = blocks_.equal_range(definitions_.strings[block.label]);
  while (entry != end) entry = entry->second.first == &block ? blocks_.erase(entry) : std::next(entry);
}

const model::Object* Variables::find(const model::Step& step, uint32_t kernel, std::string_view name) const {
  const model::Object* found = nullptr;
  for (auto [entry, end] = blocks_.equal_range(name); entry != end; ++entry) {
    const auto [block, image] = entry->second;
    // The call that loads a file names no image, but the launched function shows its module.
    const auto has_same_module = [parent = block->parent](const model::Object* handle) {
      return handle != nullptr && handle->parent == parent;
    };
    const bool is_own =
        image != 0 ? image == definitions_.kernels[kernel].image : std::ranges::any_of(step.handles, has_same_module);
    if (!is_own || step.context == nullptr || block->context != step.context->context) continue;
    if (found != nullptr) return nullptr;
    found = block;
  }
  return found;
}

}  // namespace cuvet::accesses
