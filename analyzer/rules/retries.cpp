#include "analyzer/rules/retries.h"

namespace cuvet::rules {
namespace {

constexpr size_t kMaxWaiting = 65536;

uint64_t key_of_kind(const Step& step) {
  const auto* create = step.as<decode::Create>();
  const bool is_memory = create != nullptr && create->handle.kind == Kind::kPhysicalMemory;
  const auto call_class = is_memory ? trace::CallClass::kAllocate : step.call->function->call_class;
  const Kind made = create == nullptr || is_memory          ? Kind::kMemory
                    : create->handle.kind == Kind::kLibrary ? Kind::kModule
                                                            : create->handle.kind;
  return static_cast<uint64_t>(call_class) << 8 | static_cast<uint64_t>(made);
}

uint64_t key_of_call(const Step& step) {
  const trace::Call& call = *step.call;
  std::string text = call.function->name;
  const auto add = [&](uint64_t number) { text.append(reinterpret_cast<const char*>(&number), sizeof number); };
  add(call.thread);
  for (size_t i = 0; i < call.values.size(); ++i) {
    const trace::Bytes bytes = call.bytes(call.values[i]);
    if (!call.function->fields[i].is_output) add(call.values[i].number), text.append(bytes.begin(), bytes.end());
  }
  return std::hash<std::string>()(text);
}

size_t class_of(const Step& step) { return static_cast<size_t>(step.call->function->call_class); }

}  // namespace

void Retries::expect(const Step& step, ObservationId id, bool any_of_its_kind) {
  if (waiting_.size() == kMaxWaiting) return;
  ++waiting_[any_of_its_kind ? key_of_kind(step) : key_of_call(step)][{id, step.site.scopes}];
  is_class_awaited_[class_of(step)] = is_class_awaited_[class_of(step)] || !any_of_its_kind;
}

void Retries::follow(const Step& step) {
  if (waiting_.empty() || step.node || !step.call->succeeded()) return;
  take_back(key_of_kind(step));
  if (is_class_awaited_[class_of(step)]) take_back(key_of_call(step));
}

void Retries::take_back(uint64_t key) {
  const auto found = waiting_.extract(key);
  if (!found) return;
  for (const auto& [failure, count] : found.mapped()) reporter_[failure.first].tally.take_back(failure.second, count);
}

}  // namespace cuvet::rules
