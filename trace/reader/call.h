// One recorded call. The reader reuses it, so it and its bytes last until the next one is read.
#pragma once

#include <cstring>
#include <optional>

#include "trace/reader/library_calls.h"

namespace cuvet::trace {

// A field's value. Strings and images are ids; a list of strings is bytes that hold 32-bit ids.
struct Value {
  uint64_t number = 0;
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct KernelArguments {
  uint32_t kernel;
  Value bytes;
};

struct Remark {
  RemarkKind kind;
  uint64_t value;
};

struct Call {
  const Function* function = nullptr;
  uint64_t index = 0;  // counted from 1 in each process
  uint64_t count = 1;  // above 1 for the repeats of a spin; 0 for the start of a host function
  uint64_t enter = 0;  // nanoseconds; for a plain getter, the last time known on its thread
  uint64_t exit = 0;
  uint64_t context = 0;
  int device = -1;
  uint32_t thread = 0;  // counted from 1 in each process
  uint32_t stack = 0;
  uint32_t result = 0;
  bool returned = true;
  bool is_timed = true;
  bool has_inputs = true;  // not so for a plain getter that never returned
  std::vector<Value> values;
  std::vector<KernelArguments> launches;
  std::vector<Remark> remarks;
  std::vector<uint8_t> storage;
  std::shared_ptr<const LibraryCall> library_call;  // the one that it was made inside, if any
  size_t memory_paid = 0;                           // to the reader's budget

  [[nodiscard]] bool succeeded() const { return returned && result == 0; }
  [[nodiscard]] bool failed() const { return returned && result != 0; }
  [[nodiscard]] bool has(Role role) const { return function->field_of(role) != kNoField; }

  // These give zeros for a field that the function lacks, and for the outputs of a call that did not succeed.
  [[nodiscard]] Value value(int field) const {
    return field == kNoField ? Value{} : values[static_cast<size_t>(field)];
  }
  [[nodiscard]] uint64_t number(Role role) const { return value(function->field_of(role)).number; }
  [[nodiscard]] Bytes bytes(const Value& of) const { return Bytes(storage).subspan(of.offset, of.size); }
  [[nodiscard]] Bytes bytes(Role role) const { return bytes(value(function->field_of(role))); }

  [[nodiscard]] std::optional<uint64_t> remark(RemarkKind kind) const {
    for (const Remark& each : remarks) {
      if (each.kind == kind) return each.value;
    }
    return std::nullopt;
  }
};

// The `index`th T in `bytes`, filled up with zeros where they end early.
template <class T>
T read_as(Bytes bytes, size_t index = 0) {
  T value{};
  const size_t offset = index * sizeof(T);
  // A copy of a size that is known when compiling is far quicker.
  if (offset + sizeof(T) <= bytes.size()) {
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
  } else if (offset < bytes.size()) {
    std::memcpy(&value, bytes.data() + offset, std::min(sizeof(T), bytes.size() - offset));
  }
  return value;
}

template <class T>
std::vector<T> read_all(Bytes bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) values[i] = read_as<T>(bytes, i);
  return values;
}

}  // namespace cuvet::trace
