#include "interposer/features/compilers/jit_log.h"

#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::CallClass;
using trace::Role;

constexpr size_t kMaxInputs = 64;
constexpr size_t kLogSize = 64 << 10;

struct Input {
  uint64_t owner;  // a link state or a library
  CUjitInputType type;
  bool is_path;
  const char* bytes;
  size_t size;
};

// The inputs are copied, since the program may free them as soon as the driver has taken them. The lock guards this
// list.
Vector<Input> kept;

// What this call gives to the JIT; empty for a module in any form but PTX.
Input input_of(Call& call) {
  const bool is_link = call.function.call_class == CallClass::kCompile;
  const trace::FieldSpec* path = call.function.field(Role::kPath);
  const trace::FieldSpec* field = path != nullptr ? path : call.function.field(Role::kImage);
  if (field == nullptr) return {};
  const uint64_t address = call.argument(field->argument);
  Input input{0, is_link ? static_cast<CUjitInputType>(call.argument(1)) : CU_JIT_INPUT_PTX, path != nullptr,
              reinterpret_cast<const char*>(address), call.value(Role::kSize)};
  if (input.type != CU_JIT_INPUT_PTX && path == nullptr)
    return input.size <= trace::kMaxTextSize && call.memory.readable(address, input.size) ? input : Input{};
  const std::string_view text = call.memory.text(address, trace::kMaxTextSize);
  input.size = text.size() + 1;
  const bool is_text = path != nullptr ? !text.empty() : text.find(".version") != std::string_view::npos;
  return is_text && call.memory.readable(address, input.size) ? input : Input{};
}

void link_into_log(const Driver& driver, std::span<const Input> inputs, char* log) {
  const auto add_data = CUVET_DRIVER(driver, cuLinkAddData);
  const auto add_file = CUVET_DRIVER(driver, cuLinkAddFile);
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(kLogSize - 1)};
  CUlinkState state = nullptr;
  if (CUVET_DRIVER(driver, cuLinkCreate)(std::size(options), options, values, &state) != CUDA_SUCCESS) return;
  const auto add = [&](const Input& input) {
    return CUDA_SUCCESS == (input.is_path ? add_file(state, input.type, input.bytes, 0, nullptr, nullptr)
                                          : add_data(state, input.type, const_cast<char*>(input.bytes), input.size,
                                                     nullptr, 0, nullptr, nullptr));
  };
  void* image = nullptr;
  size_t size = 0;
  if (std::ranges::all_of(inputs, add)) CUVET_DRIVER(driver, cuLinkComplete)(state, &image, &size);
  CUVET_DRIVER(driver, cuLinkDestroy)(state);
}

void keep_jit_input(Call& call) {
  const std::string_view type = call.type(Role::kTarget);
  if (type != "CUlinkState" && type != "CUlibrary") return;
  Input input = input_of(call);
  void* copy = input.size == 0 ? nullptr : map_pages(input.size);
  if (copy == nullptr) return;
  input.bytes = static_cast<const char*>(std::memcpy(copy, input.bytes, input.size));
  input.owner = call.value(Role::kTarget);
  const Lock lock;
  kept.push(input);
}

void forget_jit_inputs(Call& call) {
  const std::string_view type = call.type(Role::kTarget);
  if (type != "CUlinkState" && type != "CUlibrary") return;
  const uint64_t owner = call.value(Role::kTarget);
  const Lock lock;
  for (const Input& input : kept) {
    if (input.owner == owner) munmap(const_cast<char*>(input.bytes), input.size);
  }
  kept.erase_if([&](const Input& input) { return input.owner == owner; });
}

void remark_jit_log(Call& call, int result) {
  const bool has_log = result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                       result == CUDA_ERROR_INVALID_SOURCE;
  if (!has_log || call.thread.process().captures.any()) return;
  Input inputs[kMaxInputs] = {input_of(call)};
  size_t count = inputs[0].size != 0 ? 1 : 0;
  if (count == 0) {
    const uint64_t owner = call.value(call.function.call_class == CallClass::kCompile ? Role::kTarget : Role::kFrom);
    const Lock lock;
    for (const Input& input : kept) {
      if (input.owner != owner) continue;
      // Compiling only some of the inputs would give errors that the program did not have.
      if (count == kMaxInputs) return;
      inputs[count++] = input;
    }
  }
  char* log = count == 0 ? nullptr : map_zeroed<char>(kLogSize);
  if (log == nullptr) return;
  link_into_log(*call.hook.driver, {inputs, count}, log);
  if (log[0] != 0) call.thread.remark(trace::RemarkKind::kCompilerLog, call.thread.string_id(log));
  munmap(log, kLogSize);
}

}  // namespace

void jit_log_before(Call& call) {
  if (call.function.call_class == CallClass::kDestroy) forget_jit_inputs(call);
}

void jit_log_after(Call& call, int result) {
  if (call.hook.driver == nullptr) return;
  if (result != CUDA_SUCCESS) return remark_jit_log(call, result);
  const CallClass call_class = call.function.call_class;
  if (call_class == CallClass::kCreate || call_class == CallClass::kCompile) keep_jit_input(call);
}

}  // namespace cuvet::interposer
