// The words that rules share, and small values from which rules' facts are built.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/rules/observation.h"

namespace cuvet::rules {

std::string size_text(uint64_t bytes);
// "1 stream", "3 streams"
std::string counted(uint64_t count, std::string_view noun);

// An object of the model, as far as a sentence needs it.
struct Thing {
  model::Name name;
  model::MemoryKind memory = model::MemoryKind::kDevice;

  Thing() = default;
  explicit Thing(const model::Object& object) : name(object.name), memory(object.memory) {}

  // "S3"
  [[nodiscard]] std::string label() const { return model::short_name(name); }
  [[nodiscard]] std::string_view noun() const { return model::noun_of(name.kind, memory); }
  // Whether its noun is "memory" of some kind, which has no plural and takes no article.
  [[nodiscard]] bool is_uncountable() const;
  // "a stream", "an event", "device memory"
  [[nodiscard]] std::string with_article() const;
  // "3 streams", "3 blocks of device memory"
  [[nodiscard]] std::string counted(uint64_t count) const;
};

// Who acts in a step.
struct Actor {
  enum class Form : uint8_t { kCall, kKernel, kCopyNode, kMemsetNode, kOtherNode };
  Form form = Form::kCall;
  std::string name;  // of the function, or the kernel's symbol
  bool is_in_graph = false;
  std::string operation;  // see Caller; a rule sets it when it grades

  Actor() = default;
  Actor(const model::Model& model, const model::Step& step);
  Actor(const model::Model& model, const decode::Launch& launch);

  // "kernel `blur`", "cuMemcpyHtoD", "a copy in the graph"
  [[nodiscard]] std::string text() const;
};

// What a step does with an address; nothing is known yet for a kernel's argument.
decode::Access access_of(const model::MemoryUse& use);
// "is given", "writes to", "reads from"
std::string_view verb_of(decode::Access access);
std::string stream_text(const model::StreamName& stream);
std::string result_text(const model::Site& site);

// "stream S3 (context C2, device 1)"
std::string title(const model::Model& model, const model::Object& object);
// Adds where it was created and where it ended.
void add_history(Observation& observation, const model::Model& model, const model::Object& object);
void add_context_setter(Observation& observation, const model::Model& model, const model::Step& step);

struct ReleaseCalls {
  std::string_view driver;
  std::string_view runtime;
};
ReleaseCalls release_calls(const model::Object& object);

}  // namespace cuvet::rules
