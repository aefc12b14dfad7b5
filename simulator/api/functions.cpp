// Function queries, occupancy and launches.
#include <algorithm>
#include <span>

#include "simulator/address_space.h"
#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/dispatch.h"
#include "simulator/module.h"
#include "simulator/work.h"

namespace cuvet::simulator::api {
namespace {

constexpr int kWarpSize = 32;

Function& function_of(CUfunction handle) {
  require(handle != nullptr);
  Function& function = lookup<Function>(handle);
  function.module->context->device->error.check();
  return function;
}

int resident_blocks(const Callable& callable, int threads, std::size_t dynamic_shared) {
  require(threads > 0);
  const auto most_shared =
      static_cast<std::size_t>(callable.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  if (threads > callable.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) || dynamic_shared > most_shared) return 0;
  const std::size_t shared = dynamic_shared + callable.code->static_shared_bytes + kReservedSharedPerBlock;
  return std::min({kBlocksPerMultiprocessor, static_cast<int>(kThreadsPerMultiprocessor / round_up(threads, kWarpSize)),
                   static_cast<int>(kSharedPerMultiprocessor / shared)});
}

void check_cooperative(const Launch& launch) {
  const auto threads = static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2]);
  const int most =
      kMultiprocessors * resident_blocks(function_or_kernel(launch.function), threads, launch.shared_bytes);
  require(std::int64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2] <= most,
          CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

void check_cluster(const Launch& launch, const Dimensions& cluster) {
  for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
    require(cluster[axis] > 0 && launch.grid[axis] % cluster[axis] == 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);
  }
}

void launch_kernel(Launch launch, CUstream handle, void** parameters, void** extra,
                   std::span<const CUlaunchAttribute> attributes = {}) {
  Stream& stream = stream_of(handle);
  launch.context = stream.context;
  try {
    prepare_launch(launch, parameters, extra);
  } catch (const Failure&) {
    if (stream.is_capturing()) stream.captured.capture->invalidated = true;
    throw;
  }
  Event* at_start = nullptr;
  Event* at_end = nullptr;
  for (const auto& [id, padding, value] : attributes) {
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && value.cooperative != 0) check_cooperative(launch);
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      check_cluster(launch, {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z});
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) at_end = &event_of(value.programmaticEvent.event);
    if (id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) at_start = &event_of(value.launchCompletionEvent.event);
  }
  if (at_start != nullptr && !stream.is_capturing()) enqueue(stream, RecordEvent{handle_of(at_start)});
  enqueue(stream, std::move(launch));
  if (at_end != nullptr && !stream.is_capturing()) record_event(*at_end, stream);
  // In a graph both make an ordinary edge here.
  for (Event* event : {at_start, at_end}) {
    if (event != nullptr && stream.is_capturing()) capture_record(*event, stream);
  }
}

void join_streams(std::span<const CUDA_LAUNCH_PARAMS> launches) {
  Points points;
  for (const CUDA_LAUNCH_PARAMS& each : launches) {
    for (Point& point : unfinished_work(stream_of(each.hStream))) points.push_back(std::move(point));
  }
  for (const CUDA_LAUNCH_PARAMS& each : launches) submit(stream_of(each.hStream), {.after = points});
}

}  // namespace

void cuFuncGetName(const char** name, CUfunction function) {
  required(name) = function_of(function).code->name.c_str();
}

void cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset, std::size_t* size) {
  function_of(function).parameter_info(index, offset, size);
}

void cuFuncGetModule(CUmodule* module, CUfunction function) {
  required(module) = handle_of(function_of(function).module);
}

void cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  required(value) = function_of(function).attribute(attribute);
}

void cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  function_of(function).set_attribute(attribute, value);
}

void cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  function_of(function);
  require(static_cast<unsigned>(config) <= CU_FUNC_CACHE_PREFER_EQUAL);
}

void cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  function_of(function);
  required(state) = CU_FUNCTION_LOADING_STATE_LOADED;
}

void cuFuncLoad(CUfunction function) { function_of(function); }

void cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                 std::size_t dynamic_shared) {
  required(blocks) = resident_blocks(function_or_kernel(function), threads, dynamic_shared);
}

void cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                          std::size_t dynamic_shared, unsigned flags) {
  require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  api::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_shared);
}

void cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction function,
                                      CUoccupancyB2DSize shared_for, std::size_t dynamic_shared, int limit) {
  const int most_threads = function_or_kernel(function).attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  require(limit >= 0);
  required(grid_size) = required(block_size) = 0;
  int most_resident_threads = 0;
  for (int threads = limit > 0 ? std::min(limit, most_threads) : most_threads; threads > 0;
       threads = (threads - 1) / kWarpSize * kWarpSize) {
    if (shared_for != nullptr) {
      const Unlocked unlocked;  // it is the program's code
      dynamic_shared = shared_for(threads);
    }
    const int blocks = resident_blocks(function_or_kernel(function), threads, dynamic_shared);
    if (blocks * threads > most_resident_threads) {
      most_resident_threads = blocks * threads;
      *grid_size = blocks * kMultiprocessors;
      *block_size = threads;
    }
  }
}

void cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid_size, int* block_size, CUfunction function,
                                               CUoccupancyB2DSize shared_for, std::size_t dynamic_shared, int limit,
                                               unsigned flags) {
  require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  api::cuOccupancyMaxPotentialBlockSize(grid_size, block_size, function, shared_for, dynamic_shared, limit);
}

void cuOccupancyAvailableDynamicSMemPerBlock(std::size_t* bytes, CUfunction function, int blocks, int threads) {
  const Callable& callable = function_or_kernel(function);
  require(blocks > 0 && blocks <= resident_blocks(callable, threads, 0));
  const int share = kSharedPerMultiprocessor / blocks - kReservedSharedPerBlock - callable.code->static_shared_bytes;
  required(bytes) = std::min(share, callable.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
}

void cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** parameters,
                    void** extra) {
  launch_kernel({function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, stream, parameters,
                extra);
}

void cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                               unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                               void** parameters) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  launch_kernel({function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, stream, parameters,
                nullptr, {&cooperative, 1});
}

void cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS* list, unsigned count, unsigned flags) {
  constexpr unsigned kNoWaitBefore = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC;
  constexpr unsigned kNoWaitAfter = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC;
  require(count > 0 && flags <= (kNoWaitBefore | kNoWaitAfter));
  const auto launches = array_argument(list, count);
  DeviceSet devices;
  for (const CUDA_LAUNCH_PARAMS& each : launches) {
    require(each.hStream != nullptr && each.hStream != CU_STREAM_LEGACY && each.hStream != CU_STREAM_PER_THREAD,
            CUDA_ERROR_INVALID_HANDLE);
    refuse_while_capturing(stream_of(each.hStream));
    devices.set(stream_of(each.hStream).context->device->ordinal);
  }
  require(devices.count() == count);
  if ((flags & kNoWaitBefore) == 0) join_streams(launches);
  for (const CUDA_LAUNCH_PARAMS& each : launches) {
    api::cuLaunchCooperativeKernel(each.function, each.gridDimX, each.gridDimY, each.gridDimZ, each.blockDimX,
                                   each.blockDimY, each.blockDimZ, each.sharedMemBytes, each.hStream,
                                   each.kernelParams);
  }
  if ((flags & kNoWaitAfter) == 0) join_streams(launches);
}

void cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void** extra) {
  require(config != nullptr);
  launch_kernel({function,
                 {config->gridDimX, config->gridDimY, config->gridDimZ},
                 {config->blockDimX, config->blockDimY, config->blockDimZ},
                 config->sharedMemBytes},
                config->hStream, parameters, extra, array_argument(config->attrs, config->numAttrs));
}

}  // namespace cuvet::simulator::api
