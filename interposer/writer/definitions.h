// Writes the definition lane. It holds whatever calls refer to by number, such as functions, strings and stacks.
#pragma once

#include "interposer/support/table.h"
#include "interposer/writer/hook.h"
#include "interposer/writer/lane.h"

namespace cuvet::interposer {

// Every id starts at 1; 0 stands for none.
class Definitions {
 public:
  void open(const Lock& lock, TraceFile& file) { lane_.open(lock, file); }

  // Writes a record that has no id, without looking for an earlier copy.
  void add(const Lock&, trace::RecordKind kind, const Payload& payload);
  // The id of the record with this payload, which is written if it is new.
  uint32_t intern(const Lock&, trace::RecordKind kind, const Payload& payload);

  void property(const Lock&, std::string_view key, std::string_view value);
  void gap(const Lock&, trace::GapKind kind, std::string_view subject, uint32_t module = 0);
  uint32_t string(const Lock&, std::string_view text);
  uint32_t module(const Lock&, const LoadedObject& object);
  uint32_t file(const Lock&, const char* path, std::span<const uint8_t> build_id = {});

  void describe_function(const Lock&, uint32_t id, const trace::FunctionSpec& function,
                         trace::Route route = trace::Route::kLinked);
  uint32_t function(const Hook& hook) {
    const uint32_t id = hook.number + 1;
    if (!function_defined_[id - 1].load(std::memory_order_acquire)) define_function(hook);
    return id;
  }

  // An empty payload for the caller to build a definition in. The other functions of this class do not use it, so they
  // can be called meanwhile.
  Payload& payload(const Lock&) { return callers_payload_.trim(), callers_payload_.start(); }

 private:
  [[gnu::cold]] void define_function(const Hook& hook);
  void note_unknown_imports(const Lock&, const LoadedObject& object);

  Lane lane_;
  Payload payload_;
  Payload callers_payload_;
  Cache<uint32_t, 1 << 18> ids_;  // what it forgets is written a second time, under a new id
  Cache<uint32_t, 1 << 16> modules_;
  uint32_t counts_[static_cast<size_t>(trace::RecordKind::kThread)];
  std::atomic<bool> function_defined_[kThunkCount];
};

}  // namespace cuvet::interposer
