#include "analyzer/profile/flame.h"

#include <algorithm>
#include <tuple>

namespace cuvet::profile {
namespace {

using findings::Frame;
using findings::Party;

constexpr uint64_t kMostBoxesInARow = 400;
constexpr size_t kMostFlameRows = 48;

struct FlamePath {
  std::vector<const Frame*> frames;  // outermost first
  const HeldStack* held;
};

// Between the user's lines only Python's frames say much. These two stand around every one of PyTorch's modules.
bool is_worth_a_box(const Frame& frame) {
  if (frame.party == Party::kUser) return true;
  return frame.is_python && frame.party != Party::kSystem && frame.function != "_call_impl" &&
         frame.function != "_wrapped_call_impl";
}

void add_boxes(const std::vector<const FlamePath*>& paths, uint32_t depth, uint64_t least,
               std::vector<FlameBox>& boxes) {
  struct Branch {
    FlameBox box;
    std::vector<const FlamePath*> paths;
  };
  std::map<std::tuple<std::string_view, uint32_t, std::string_view>, Branch> by_frame;
  for (const FlamePath* path : paths) {
    if (depth >= std::min(path->frames.size(), kMostFlameRows)) continue;
    const Frame& frame = *path->frames[depth];
    Branch& branch = by_frame[{frame.file, frame.line, frame.function}];
    if (branch.paths.empty()) branch.box = {depth, frame};
    branch.box.bytes += path->held->bytes;
    branch.box.count += path->held->count;
    branch.paths.push_back(path);
  }
  std::multimap<uint64_t, const Branch*, std::greater<>> by_size;
  for (const auto& [key, branch] : by_frame) {
    if (branch.box.bytes >= least) by_size.emplace(branch.box.bytes, &branch);
  }
  for (const auto& [bytes, branch] : by_size) {
    boxes.push_back(branch->box);
    add_boxes(branch->paths, depth + 1, least, boxes);
  }
}

}  // namespace

std::vector<FlameBox> flame_of(std::span<const HeldStack> stacks) {
  std::vector<FlamePath> paths;
  paths.reserve(stacks.size());
  std::vector<const FlamePath*> all;
  uint64_t total = 0;
  for (const HeldStack& held : stacks) {
    FlamePath& path = paths.emplace_back(FlamePath{{}, &held});
    for (size_t i = held.frames->size(); i-- > 0;) {
      if (is_worth_a_box(*(*held.frames)[i])) path.frames.push_back((*held.frames)[i].get());
    }
    all.push_back(&path);
    total += held.bytes;
  }
  std::vector<FlameBox> boxes;
  add_boxes(all, 0, total / kMostBoxesInARow + 1, boxes);
  return boxes;
}

}  // namespace cuvet::profile
