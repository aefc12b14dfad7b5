// What the files of the decoder share.
#pragma once

#include "analyzer/decode/decoder.h"

namespace cuvet::decode {

template <class T>
uint64_t word(T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

inline uint64_t named_stream(uint64_t handle, const trace::Function& function) {
  return handle != 0 ? handle : function.per_thread ? kPerThreadStream : kLegacyStream;
}

inline std::string_view type_of(const trace::Call& call, trace::Role role) {
  const int field = call.function->field_of(role);
  return field == trace::kNoField ? std::string_view() : call.function->fields[static_cast<size_t>(field)].type;
}

inline trace::Bytes bytes_named(const trace::Call& call, std::string_view name) {
  return call.bytes(call.value(call.function->field_named(name)));
}

inline Handle handle_of(const trace::Call& call, trace::Role role) {
  const auto kind = kind_of_type(type_of(call, role));
  return kind ? Handle{*kind, call.number(role)} : Handle{};
}

// objects.cpp
void decode_create(const trace::Call& call, std::vector<Action>& actions);
Operation decode_allocate(const trace::Call& call);
Operation decode_free(const trace::Call& call);
Operation decode_set_access(const trace::Call& call);
Operation decode_set_pool(const trace::Call& call);
Allocate decode_allocation_node(const trace::Call& call, trace::Bytes parameters);

// transfers.cpp; these add the arrays that they name to `handles`.
Transfer decode_copy(const trace::Call& call, std::vector<Handle>& handles);
Transfer decode_copy_3d(trace::Bytes parameters, std::vector<Handle>& handles);
Transfer decode_memset(const trace::Call& call);
Transfer decode_advice(const trace::Call& call);

// launches.cpp
void decode_launch(const trace::Call& call, int grid_field, std::vector<Action>& actions);
Launch decode_kernel_node(const trace::Call& call, trace::Bytes parameters);

// graphs.cpp
Operation decode_graph_call(const trace::Call& call, Action& action);

}  // namespace cuvet::decode
