// Checks launches, and guesses which ones fault. docs/simulator.md describes the guess.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "simulator/context.h"
#include "simulator/memory.h"
#include "simulator/module.h"
#include "simulator/work.h"

namespace cuvet::simulator {
namespace {

constexpr Nanoseconds kLaunchDuration = 25'000;

void check_dimensions(const char* what, const Dimensions& value, const Dimensions& limit) {
  for (std::size_t axis = 0; axis < value.size(); ++axis) {
    if (value[axis] == 0 || value[axis] > limit[axis]) {
      fail(CUDA_ERROR_INVALID_VALUE, "%s dimensions (%u,%u,%u) are not between (1,1,1) and (%u,%u,%u)", what, value[0],
           value[1], value[2], limit[0], limit[1], limit[2]);
    }
  }
}

void check_shape(const Launch& launch, const Callable& callable) {
  check_dimensions("Grid", launch.grid, {0x7fffffff, 65535, 65535});
  check_dimensions("Block", launch.block, {kThreadsPerBlock, kThreadsPerBlock, 64});
  const unsigned threads = launch.block[0] * launch.block[1] * launch.block[2];
  const unsigned most_threads = callable.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (threads > most_threads) {
    fail(CUDA_ERROR_INVALID_VALUE, "Block of %u threads exceeds the kernel's maximum of %u", threads, most_threads);
  }
  const unsigned most_shared = callable.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (launch.shared_bytes > most_shared) {
    fail(CUDA_ERROR_INVALID_VALUE, "Dynamic shared memory of %u bytes exceeds the kernel's maximum of %u",
         launch.shared_bytes, most_shared);
  }
}

void read_packed_parameters(Launch& launch, void** extra) {
  const void* buffer = nullptr;
  std::size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      size = required(static_cast<std::size_t*>(extra[1]));
    }
  }
  if (launch.parameters.empty()) return;
  require(buffer != nullptr && size > 0);
  if (size > launch.parameters.size()) {
    fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "The parameter buffer has %zu bytes, but the kernel takes %zu", size,
         launch.parameters.size());
  }
  std::memcpy(launch.parameters.data(), buffer, size);
}

bool is_pageable_or_null(CUdeviceptr address) {
  if (address == 0) return true;
  if (is_driver_address(address)) return false;
  const auto page = static_cast<CUdeviceptr>(getpagesize());
  return msync(reinterpret_cast<void*>(address / page * page), page, MS_ASYNC) == 0;
}

bool access_faults(CUdeviceptr address, Context& context) {
  const auto usable = [&](const Block* block) { return block != nullptr && block->is_accessible_from(context); };
  const Block* block = find_block(address);
  // The end of a usable block may be read backwards from.
  if (usable(block) || usable(find_block(address - 1))) return false;
  return block != nullptr || is_unmapped(address) || is_pageable_or_null(address);
}

// The real driver prints a failed assertion in pieces, with this function.
[[gnu::format(printf, 1, 2)]] void print_piece(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
}

CUresult predicted_fault(const Launch& launch) {
  if (launch.code->always_asserts) {
    print_piece("simulated.cu:1: %s", launch.code->name.c_str());
    print_piece(": block: [0,0,0], thread: [0,0,0] Assertion `%s` failed.\n", "false");
    return CUDA_ERROR_ASSERT;
  }
  if (launch.code->always_traps) return CUDA_ERROR_LAUNCH_FAILED;
  CUresult result = CUDA_SUCCESS;
  for (const Parameter& parameter : launch.code->parameters) {
    if (!parameter.is_compared && !parameter.is_dereferenced) continue;
    CUdeviceptr value = 0;
    std::memcpy(&value, &launch.parameters[parameter.offset], std::min(parameter.size, sizeof value));
    // A count of zero, a cleared flag or a null that the kernel tests for may keep it from touching anything.
    if (parameter.is_compared && value == 0) return CUDA_SUCCESS;
    if (parameter.is_dereferenced && access_faults(value, *launch.context)) result = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  return result;
}

}  // namespace

void prepare_launch(Launch& launch, void** parameters, void** extra) {
  const Callable& callable = function_or_kernel(launch.function);
  const Function* function = find_live<Function>(launch.function);
  if (function != nullptr && function->module->context != &launch.context->home()) {
    fail(CUDA_ERROR_INVALID_HANDLE, "The function belongs to another context than the stream");
  }
  check_shape(launch, callable);
  launch.context_id = launch.context->id;
  launch.code = callable.code.get();
  launch.parameters.resize(launch.code->parameter_bytes);

  require(parameters == nullptr || extra == nullptr);
  if (extra != nullptr) return read_packed_parameters(launch, extra);
  for (const Parameter& parameter : launch.code->parameters) {
    const auto* value = static_cast<const std::byte*>(required(parameters));
    std::copy_n(&required(value), parameter.size, launch.parameters.data() + parameter.offset);
    ++parameters;
  }
}

void execute_launch(Stream& stream, const Launch& launch) {
  require(launch.context->id == launch.context_id, kCrash);
  Point end = submit(stream, {.duration = kLaunchDuration});
  if (const CUresult fault = predicted_fault(launch); fault != CUDA_SUCCESS) {
    launch.context->device->error.raise_at(std::move(end), fault);
  }
}

}  // namespace cuvet::simulator
