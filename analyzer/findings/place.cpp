#include "analyzer/findings/place.h"

#include "analyzer/model/combine.h"

namespace cuvet::findings {
namespace {

uint64_t hash_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

uint64_t id_of(const Frame& frame) {
  return frame.line != 0 ? model::combine(hash_of_text(frame.file), frame.line)
                         : model::combine(hash_of_text(base_name(frame.module)), frame.offset);
}

}  // namespace

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

const Frame* Place::first_owned_frame() const {
  for (const auto& each : stack) {
    if (each->party > Party::kConduit) return each.get();
  }
  return nullptr;
}

uint64_t Place::line_id() const {
  const Frame* own = frame();
  if (own == nullptr)
    return model::combine(hash_of_text(call.function), stack.empty() ? 0 : hash_of_text(stack.front()->module));
  // A frame with no name may lie in a statically linked runtime, and then says nothing about the caller.
  return own->line != 0 || !own->symbol.empty() ? id_of(*own) : path_id();
}

uint64_t Place::path_id() const {
  uint64_t id = 0;
  for (const auto& each : stack) {
    if (each->party >= Party::kPackage) id = model::combine(id, id_of(*each));
  }
  return id;
}

}  // namespace cuvet::findings
