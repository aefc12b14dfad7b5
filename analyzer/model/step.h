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
  bool is_pageable = false;  // it lies in the host's own memory, and in no block
};

struct StreamName {
  uint64_t number = 0;  // 0 for a default stream
  uint32_t thread = 0;  // set for a per-thread one
  ObjectId context{};
  bool operator==(const StreamName&) const = default;
};

// What is kept of a piece of device work for as long as a rule may still have to name it.
struct Work {
  Site site;
  Site node;
  StreamName stream;
  Epoch epoch;
  std::optional<decode::Launch> launch;
  bool is_tentative = false;
  bool is_staged_upload = false;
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
    if (work_ == nullptr) {
      const auto* launch = as<decode::Launch>();
      work_ = std::make_shared<const Work>(Work{site, node, stream_name(), epoch,
                                                launch != nullptr ? std::optional(launch->kept()) : std::nullopt,
                                                is_tentative, is_staged_upload});
    }
    return work_;
  }

  mutable std::shared_ptr<const Work> work_;
};

}  // namespace cuvet::model
