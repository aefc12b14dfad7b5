// An action with everything in it looked up. Rules see a step before the model applies it.
#pragma once

#include "analyzer/model/ordering.h"
#include "trace/reader/call.h"

namespace cuvet::model {

inline Site site_of(const trace::Call& call) {
  return {call.function, call.index, call.enter, call.stack, call.thread, call.result, call.returned};
}

// An address that a step names.
struct MemoryUse {
  uint64_t address = 0;
  const Object* block = nullptr;         // alive or dead; null if unknown
  const decode::Range* range = nullptr;  // null for a word among a kernel's arguments
  // Of such a word:
  uint32_t offset = 0;
  uint32_t parameter = 0;
  bool is_whole_parameter = false;
};

// Calls `visit(address, offset, parameter, is_whole_parameter)` for each aligned word among the launch's arguments.
template <class Visit>
void for_each_word(const trace::Kernel& kernel, const decode::Launch& launch, Visit visit) {
  const auto visit_words = [&](uint32_t begin, size_t size, uint32_t parameter, bool is_whole_parameter) {
    const size_t end = std::min(begin + size, launch.arguments.size());
    for (uint32_t offset = (begin + 7) & ~7U; offset + size_t{8} <= end; offset += 8) {
      uint64_t address = 0;
      std::memcpy(&address, &launch.arguments[offset], sizeof address);
      visit(address, offset, parameter, is_whole_parameter);
    }
  };
  if (kernel.parameters.empty()) visit_words(0, launch.arguments.size(), 0, false);
  for (uint32_t number = 0; const auto& [offset, size] : kernel.parameters)
    visit_words(offset, size, number++, size == 8);
}

struct StreamName {
  uint64_t number = 0;  // 0 for a default stream
  uint32_t thread = 0;  // set for a per-thread one
  ObjectId context{};
  bool operator==(const StreamName&) const = default;
};

struct Step;

// What is kept of a piece of device work for as long as a rule may still have to name it.
struct Work {
  explicit Work(const Step& step);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  Site site;
  Site node;
  StreamName stream;
  Epoch epoch;
  std::optional<decode::Launch> launch;  // use `kept` for a copy that outlives this
  bool is_tentative;
  bool is_staged_upload;

 private:
  std::vector<uint8_t> arguments_;  // of a launch that does not own them
};

struct Step {
  const trace::Call* call = nullptr;
  const decode::Action* action = nullptr;
  Site site;
  Site node;  // in a graph's replay, the call that captured, added or last changed the node

  const Object* current = nullptr;  // the thread's context, possibly a dead one
  const Object* stream = nullptr;
  const Object* context = nullptr;  // where the work runs: the stream's context, else the current one
  const Object* target = nullptr;   // what a Destroy or a Free releases, or the block that its address lies in
  std::vector<const Object*> handles;
  std::vector<MemoryUse> memory;
  std::vector<const Object*> unmapped;  // the live mappings that a Free of a range ends

  bool is_captured = false;  // it goes into a graph, and does not run now
  Queue* queue = nullptr;    // where it runs; null if it is no device work, or was refused
  Epoch epoch;
  // A graph's node that may not run, or not at this point or with these arguments. It cannot prove an error.
  bool is_tentative = false;
  // A synchronous copy from pageable memory to a device. It returns once the driver has its own copy of the bytes.
  bool is_staged_upload = false;

  template <class Operation>
  [[nodiscard]] const Operation* as() const {
    return std::get_if<Operation>(&action->operation);
  }
  [[nodiscard]] int device() const { return context != nullptr ? context->device : kNoDevice; }
  [[nodiscard]] bool is_refused() const { return call->failed(); }
  [[nodiscard]] bool failed_with(uint32_t result) const {
    return call->failed() && call->result == result && call->function->library == trace::Library::kDriver;
  }

  [[nodiscard]] StreamName stream_name() const {
    return stream == nullptr ? StreamName{} : StreamName{stream->name.number, stream->thread, stream->context};
  }

  // Made on first use and then shared.
  [[nodiscard]] const std::shared_ptr<const Work>& work() const {
    if (work_ == nullptr) work_ = std::make_shared<const Work>(*this);
    return work_;
  }

  mutable std::shared_ptr<const Work> work_;
};

inline Work::Work(const Step& step)
    : site(step.site),
      node(step.node),
      stream(step.stream_name()),
      epoch(step.epoch),
      is_tentative(step.is_tentative),
      is_staged_upload(step.is_staged_upload) {
  const auto* original = step.as<decode::Launch>();
  if (original == nullptr || launch.emplace(*original).own_bytes != nullptr) return;
  arguments_.assign(original->arguments.begin(), original->arguments.end());
  launch->arguments = arguments_;
}

}  // namespace cuvet::model
