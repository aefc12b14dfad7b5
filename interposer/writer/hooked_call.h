// One intercepted call: its function, and safe access to its arguments.
#pragma once

#include "interposer/support/hash.h"
#include "interposer/support/host_memory.h"
#include "interposer/writer/hook.h"

namespace cuvet::interposer {

struct HookedCall {
  const Hook& hook;
  const trace::FunctionSpec& function;
  const Frame& frame;
  HostMemory memory;
  uint64_t time = 0;
  uint64_t kernel = 0;  // the handle, if it is an argument

  [[nodiscard]] uint64_t argument(size_t index) const { return *hook.argument(frame, index); }

  // The value of a scalar field, or 0 if it cannot be read. Bits above its size are cleared.
  uint64_t scalar(const trace::FieldSpec& field) {
    uint64_t value = argument(field.argument);
    if (field.source == trace::Source::kValue)
      return field.size == 8 ? value : value & ((uint64_t{1} << 8 * field.size) - 1);
    if (!memory.readable(value, field.size)) return 0;
    const auto* pointee = reinterpret_cast<const void*>(value);
    if (field.size == 8) return load_word(pointee);
    value = 0;
    if (field.size == 4) return __builtin_memcpy(&value, pointee, 4), value;
    return std::memcpy(&value, pointee, field.size), value;
  }

  uint64_t value(trace::Role role) {
    const trace::FieldSpec* field = function.field(role);
    return field == nullptr ? 0 : scalar(*field);
  }

  [[nodiscard]] std::string_view type(trace::Role role) const {
    const trace::FieldSpec* field = function.field(role);
    return field == nullptr ? "" : field->type;
  }

  // The length of an array or an image, which another of the call's arguments gives.
  uint64_t count(const trace::FieldSpec& field) {
    uint64_t count = argument(field.count);
    if (field.source == trace::Source::kArrayCountedBy) return memory.read(count, &count, sizeof count) ? count : 0;
    return function.parameters[field.count].size == 8 ? count : static_cast<uint32_t>(count);
  }
};

}  // namespace cuvet::interposer
