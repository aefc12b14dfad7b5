#include "analyzer/model/stack_marks.h"

#include <string_view>
#include <utility>

namespace cuvet::model {
namespace {

constexpr uint16_t kMarksKnown = 0x8000;

constexpr std::pair<std::string_view, StackMark> kMarkedNames[] = {
    {"/libtorch_cuda", StackMark::kPyTorchKernel},
    {"/libc10_cuda", StackMark::kPyTorchPool},
    {"/cupy/cuda/memory.", StackMark::kCuPyPool},
    {"/xla_cuda_plugin", StackMark::kJax},
    {"/torch/_inductor/cudagraph_trees.py", StackMark::kManagedGraphs},
    {"caching_allocator_alloc", StackMark::kBareAllocation},
    {"/cupy/cuda/function.", StackMark::kBareLaunch},
    {"/_ctypes.", StackMark::kBareLaunch},
    {"/libffi", StackMark::kBareLaunch},
    {"/cuda/bindings/", StackMark::kBareLaunch},
    {"/torch/nn/modules/", StackMark::kInModel},
    {"/torch/optim/", StackMark::kInModel},
    {"_call_impl", StackMark::kInForward},
    {"/torch/nn/modules/container.py", StackMark::kInContainer},
};

uint16_t bit_of(StackMark mark) { return static_cast<uint16_t>(1U << static_cast<unsigned>(mark)); }

uint16_t marks_of_name(std::vector<uint16_t>& cache, uint64_t id, std::string_view name) {
  // An id that the trace does not define has an empty name, and so cannot make the cache huge.
  if (name.empty()) return 0;
  if (id >= cache.size()) cache.resize(id + 1);
  if (cache[id] != 0) return cache[id];
  for (const auto& [part, mark] : kMarkedNames) cache[id] |= name.find(part) != name.npos ? bit_of(mark) : 0;
  return cache[id] |= kMarksKnown;
}

}  // namespace

bool StackMarks::has(uint32_t stack, StackMark mark) const {
  if (stack < by_stack_.size() && by_stack_[stack] != 0) return (by_stack_[stack] & bit_of(mark)) != 0;
  const trace::Stack& frames = definitions_.stacks[stack];
  if (frames.empty()) return false;
  if (stack >= by_stack_.size()) by_stack_.resize(size_t{stack} + 1);
  uint16_t& marks = by_stack_[stack];
  for (const trace::StackFrame& frame : frames) {
    if (frame.kind == trace::FrameKind::kNative) {
      marks |= marks_of_name(by_module_, frame.place, definitions_.modules[frame.place].path);
      continue;
    }
    for (const uint64_t string : {uint64_t{frame.place}, frame.detail})
      marks |= marks_of_name(by_string_, string, definitions_.strings[string]);
  }
  marks |= kMarksKnown;
  return (marks & bit_of(mark)) != 0;
}

}  // namespace cuvet::model
