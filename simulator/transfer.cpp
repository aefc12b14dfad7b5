// Copies, memsets and value operations: the work that really moves bytes.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "simulator/array.h"
#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/memory.h"
#include "simulator/work.h"

namespace cuvet::simulator {
namespace {

constexpr std::size_t kChunk = std::size_t{16} << 10;

Nanoseconds transfer_duration(std::size_t bytes) { return 2'000 + static_cast<Nanoseconds>(bytes / 50); }

// a * b + c, for sizes that the program chose.
std::size_t multiply_add(std::size_t a, std::size_t b, std::size_t c) {
  std::size_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result));
  return result;
}

enum class Place { kDevice, kPinned, kPageable };

// One end of a transfer.
struct Region {
  Span span;
  Place place = Place::kDevice;
  std::size_t size = 0;
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;
  const Block* block = nullptr;  // valid only during the call
};

Region resolve(CUdeviceptr address, std::size_t size, CUmemorytype type, bool for_graph) {
  Region region{.size = size};
  Block* block = find_block(address);
  if (block == nullptr && type != CU_MEMORYTYPE_DEVICE && address != 0) {
    // The real driver takes freed device memory for the host's, and touches it.
    require(!is_device_address(address), kCrash);
    region.place = Place::kPageable;
    region.span.append_host(reinterpret_cast<const void*>(address), size);
    return region;
  }
  region.block = block;
  // Only adjacent mappings form one range.
  for (std::size_t done = 0; done < size; block = find_block(address + done)) {
    const bool usable = block != nullptr && (block->live || for_graph) &&
                        (block->kind == BlockKind::kMapping ? block->readable_from.any() : done == 0);
    const std::size_t offset = usable ? address + done - block->start : 0;
    if (!usable || (block->kind != BlockKind::kMapping && size > block->size - offset)) {
      fail(CUDA_ERROR_INVALID_VALUE, "The %zu bytes at %#llx do not lie in one allocation", size, address);
    }
    const std::size_t count = std::min(size - done, block->size - offset);
    if (block->storage) {
      region.span.append(block->storage, offset, count);
    } else {
      // A host pool's memory is no better than pageable until a device is given access to it.
      const bool is_closed = block->placement == Placement::kHost && block->pool_state->accessible_from.none();
      region.place = is_closed ? Place::kPageable : Place::kPinned;
      region.span.append_host(reinterpret_cast<const void*>(address), count);
    }
    done += count;
  }
  return region;
}

// The fields of a Copy that describe one of its ends.
struct End {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  std::size_t x, y, z, pitch, height;
};

Region resolve(const End& end, const Copy& copy, bool for_graph) {
  require(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED);
  const Array* array = end.type == CU_MEMORYTYPE_ARRAY ? &lookup<Array>(end.array) : nullptr;
  const std::size_t row_end = multiply_add(1, end.x, copy.WidthInBytes);
  const std::size_t rows_end = multiply_add(1, end.y, copy.Height);
  const std::size_t pitch = array ? array->row_bytes() : end.pitch != 0 ? end.pitch : row_end;
  const std::size_t rows = array ? array->rows() : end.height != 0 ? end.height : rows_end;
  if ((array != nullptr || copy.Height > 1 || copy.Depth > 1) && row_end > pitch) {
    fail(CUDA_ERROR_INVALID_VALUE, "Rows of the copy end at byte %zu, past the pitch of %zu", row_end, pitch);
  }
  if (array != nullptr || copy.Depth > 1) require(rows_end <= rows);
  if (array != nullptr) require(multiply_add(1, end.z, copy.Depth) <= array->slices());

  const std::size_t slice_pitch = multiply_add(pitch, rows, 0);
  const std::size_t offset = multiply_add(end.z, slice_pitch, multiply_add(end.y, pitch, end.x));
  const std::size_t size =
      multiply_add(copy.Depth - 1, slice_pitch, multiply_add(copy.Height - 1, pitch, copy.WidthInBytes));
  Region region{.size = size};
  if (array != nullptr) {
    region.span.append(array->storage, offset, size);
  } else {
    const CUdeviceptr base = end.type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(end.host) : end.device;
    region = resolve(base + offset, size, end.type, for_graph);
  }
  region.pitch = pitch;
  region.slice_pitch = slice_pitch;
  return region;
}

Region source_of(const Copy& copy, bool for_graph) {
  return resolve({copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcXInBytes, copy.srcY,
                  copy.srcZ, copy.srcPitch, copy.srcHeight},
                 copy, for_graph);
}

Region target_of(const Copy& copy, bool for_graph) {
  return resolve({copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstXInBytes, copy.dstY,
                  copy.dstZ, copy.dstPitch, copy.dstHeight},
                 copy, for_graph);
}

Region target_of(const Memset& memset, bool for_graph) {
  require(memset.elementSize == 1 || memset.elementSize == 2 || memset.elementSize == 4);
  require(memset.dst % memset.elementSize == 0);
  const std::size_t row_bytes = multiply_add(memset.width, memset.elementSize, 0);
  if (memset.height > 1) require(memset.pitch >= row_bytes && memset.pitch % memset.elementSize == 0);
  return resolve(memset.dst, multiply_add(memset.height - 1, memset.pitch, row_bytes), CU_MEMORYTYPE_DEVICE, for_graph);
}

bool is_empty(const Copy& copy) { return copy.WidthInBytes == 0 || copy.Height == 0 || copy.Depth == 0; }
bool is_empty(const Memset& memset) { return memset.width == 0 || memset.height == 0; }

void move_bytes(const Region& from, const Region& to, const Copy& copy) {
  std::byte buffer[kChunk];
  for (std::size_t z = 0; z < copy.Depth; ++z) {
    for (std::size_t y = 0; y < copy.Height; ++y) {
      for (std::size_t x = 0; x < copy.WidthInBytes; x += kChunk) {
        const std::size_t count = std::min(kChunk, copy.WidthInBytes - x);
        from.span.read(z * from.slice_pitch + y * from.pitch + x, buffer, count);
        to.span.write(z * to.slice_pitch + y * to.pitch + x, buffer, count);
      }
    }
  }
}

void fill_bytes(const Region& to, const Memset& memset) {
  const std::size_t row_bytes = memset.width * memset.elementSize;
  std::byte pattern[kChunk];
  for (std::size_t x = 0; x < std::min(kChunk, row_bytes); x += memset.elementSize) {
    std::memcpy(pattern + x, &memset.value, memset.elementSize);
  }
  for (std::size_t y = 0; y < memset.height; ++y) {
    for (std::size_t x = 0; x < row_bytes; x += kChunk) {
      to.span.write(y * memset.pitch + x, pattern, std::min(kChunk, row_bytes - x));
    }
  }
}

// The size of the value that the operation waits for or writes; 0 for a barrier or a flush.
std::size_t value_size(const CUstreamBatchMemOpParams& operation) {
  switch (operation.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32: return 4;
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64: return 8;
    case CU_STREAM_MEM_OP_BARRIER:
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: return 0;
    default: fail(CUDA_ERROR_INVALID_VALUE);
  }
}

bool is_satisfied(const Region& region, const CUstreamBatchMemOpParams& operation) {
  // Shifted to the top of 64 bits, both widths compare alike.
  const std::size_t shift = 64 - 8 * region.size;
  std::uint64_t actual = 0;
  region.span.read(0, reinterpret_cast<std::byte*>(&actual), region.size);
  actual <<= shift;
  const std::uint64_t wanted = operation.waitValue.value64 << shift;
  switch (operation.waitValue.flags & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_EQ: return actual == wanted;
    case CU_STREAM_WAIT_VALUE_AND: return (actual & wanted) != 0;
    case CU_STREAM_WAIT_VALUE_NOR: return (~(actual | wanted) >> shift) != 0;
    default: return static_cast<std::int64_t>(actual - wanted) >= 0;
  }
}

// A graph replays addresses that were checked long ago. The device faults only if their pages are gone.
template <class Submit>
void submit_unless_freed(Stream& stream, std::initializer_list<CUdeviceptr> addresses, Submit submit_work) {
  try {
    submit_work();
  } catch (const Failure& failure) {
    if (failure.result == CUDA_ERROR_OUT_OF_MEMORY) throw;
    if (std::any_of(addresses.begin(), addresses.end(), is_unmapped)) {
      stream.context->device->error.raise_at(submit(stream, {}), CUDA_ERROR_ILLEGAL_ADDRESS);
    }
  }
}

bool has_deferred_work(Stream& stream) {
  const Points points = unfinished_work(stream);
  return std::any_of(points.begin(), points.end(), [](const Point& point) { return point.is_deferred(); });
}

bool must_finish_in_call(const Stream& stream, const Region& region) {
  return region.place != Place::kDevice || (stream.context->home().flags & CU_CTX_SYNC_MEMOPS) != 0 ||
         (region.block != nullptr && region.block->sync_memops);
}

// The other contexts whose device memory a copy on the legacy stream touches. It takes a place in theirs too.
std::vector<Context*> other_owners(Stream& stream, std::initializer_list<const Region*> ends) {
  std::vector<Context*> owners;
  for (const Region* end : ends) {
    Context* owner = end->block != nullptr && end->place == Place::kDevice ? end->block->context : nullptr;
    if (stream.is_legacy() && owner != nullptr && owner != &stream.context->home()) owners.push_back(owner);
  }
  return owners;
}

}  // namespace

void check(const Copy& copy, bool for_graph) {
  require(!is_empty(copy));
  source_of(copy, for_graph);
  target_of(copy, for_graph);
}

void check(const Memset& memset, bool for_graph) {
  require(!is_empty(memset));
  target_of(memset, for_graph);
}

void check(const MemoryOperations& operations, bool for_graph) {
  for (const CUstreamBatchMemOpParams& operation : operations) {
    const std::size_t size = value_size(operation);
    if (size == 0) continue;
    require(operation.waitValue.address % size == 0);
    resolve(operation.waitValue.address, size, CU_MEMORYTYPE_DEVICE, for_graph);
  }
}

void execute_copy(Stream& stream, const Copy& copy, bool stage_source) {
  submit_unless_freed(stream, {copy.srcDevice, copy.dstDevice}, [&] {
    Region from = source_of(copy, false);
    if (stage_source) {
      const auto staged = std::make_shared<Storage>(from.size);
      from.span.read(0, staged->data(), from.size);
      from.span = {};
      from.span.append(staged, 0, from.size);
    }
    submit(stream, {.duration = transfer_duration(from.size),
                    .action = [from, to = target_of(copy, false), copy] { move_bytes(from, to, copy); }});
  });
}

void execute_memset(Stream& stream, const Memset& memset) {
  submit_unless_freed(stream, {memset.dst}, [&] {
    const Region to = target_of(memset, false);
    submit(stream, {.duration = transfer_duration(to.size), .action = [to, memset] { fill_bytes(to, memset); }});
  });
}

void execute_memory_operations(Stream& stream, const MemoryOperations& operations) {
  for (const CUstreamBatchMemOpParams& operation : operations) {
    if (value_size(operation) == 0) continue;
    const bool waits =
        operation.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 || operation.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    submit_unless_freed(stream, {operation.waitValue.address}, [&] {
      const Region region = resolve(operation.waitValue.address, value_size(operation), CU_MEMORYTYPE_DEVICE, false);
      const auto action = [region, operation, waits] {
        if (!waits)
          region.span.write(0, reinterpret_cast<const std::byte*>(&operation.writeValue.value64), region.size);
        while (waits && !is_satisfied(region, operation)) std::this_thread::sleep_for(std::chrono::microseconds(100));
      };
      submit(stream, {.action = action, .may_block = waits});
    });
  }
}

bool has_pageable_source(const Copy& copy) { return source_of(copy, false).place == Place::kPageable; }

void copy_on(Stream& stream, const Copy& copy, Blocking blocking) {
  if (is_empty(copy)) return;
  const Region source = source_of(copy, stream.is_capturing());
  const Region target = target_of(copy, stream.is_capturing());
  const Place from = source.place;
  const Place to = target.place;
  if (blocking == Blocking::kAsynchronous && stream.is_capturing()) return capture_work(stream, copy);
  refuse_while_capturing(stream);

  const bool between_hosts = from != Place::kDevice && to != Place::kDevice;
  const bool waits = blocking == Blocking::kSynchronous
                         ? must_finish_in_call(stream, source) || must_finish_in_call(stream, target)
                         : to == Place::kPageable || (between_hosts && from == Place::kPageable);
  const std::vector<Context*> owners = other_owners(stream, {&source, &target});
  for (Context* owner : owners) submit(stream, {.after = unfinished_work(owner->legacy_stream)});
  // The program may change pageable memory as soon as the call returns.
  execute_copy(stream, copy, !waits && from == Place::kPageable && has_deferred_work(stream));
  for (Context* owner : owners) submit(owner->legacy_stream, {.after = {stream.lane->tail()}});
  if (waits) wait_for(unfinished_work(stream), *stream.context);
}

void memset_on(Stream& stream, const Memset& memset, Blocking blocking) {
  if (is_empty(memset)) return;
  // The real driver captures a memset unchecked, and refuses to instantiate it.
  if (stream.is_capturing()) return capture_work(stream, memset);
  const bool must_finish = must_finish_in_call(stream, target_of(memset, false));
  enqueue(stream, memset);
  if (blocking == Blocking::kSynchronous && must_finish) {
    wait_for(unfinished_work(stream), *stream.context);
  }
}

}  // namespace cuvet::simulator
