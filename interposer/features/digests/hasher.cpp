#include "interposer/features/digests/hasher.h"

#include "interposer/features/digests/hash_kernel.h"
#include "trace/digests.h"

namespace cuvet::interposer {
namespace {

constexpr size_t kStagingBytes = Hasher::kMaxPages * sizeof(uint64_t);
constexpr size_t kWordsLookedAt = 8;

// The driver's ids of every hasher's own memory. Hashing leaves these addresses on the stack, from where they get into
// the unused words of a kernel's arguments. Unlike an address, an id is not used again once its context is gone.
constinit Vector<uint64_t> own_buffer_ids{};

void note_own_buffer(const Driver& driver, CUdeviceptr address) {
  uint64_t id = 0;
  if (CUVET_DRIVER(driver, cuPointerGetAttribute)(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address) == CUDA_SUCCESS)
    own_buffer_ids.push(id);
}

// The number of bytes between the start of the first page and the buffer's own.
uint64_t head_of(const Buffer& buffer) { return buffer.address % trace::kPageAlignment; }

}  // namespace

bool Hasher::start(const Driver& driver) {
  driver_ = &driver;
  char name[64] = {};
  if (driver.get_device(&device_) != CUDA_SUCCESS) return false;
  driver.device_name(name, sizeof name - 1, device_);
  CUmodule module = nullptr;
  if (std::string_view(name).starts_with("cuvet simulated") ||
      CUVET_DRIVER(driver, cuMemAlloc)(&sums_, kStagingBytes) != CUDA_SUCCESS ||
      CUVET_DRIVER(driver, cuModuleLoadData)(&module, kHashKernel) != CUDA_SUCCESS ||
      CUVET_DRIVER(driver, cuModuleGetFunction)(&kernel_, module, "cuvet_hash") != CUDA_SUCCESS)
    kernel_ = nullptr;
  if (sums_ != 0) note_own_buffer(driver, sums_);
  if (CUVET_DRIVER(driver, cuMemAllocHost)(reinterpret_cast<void**>(&staging_), kStagingBytes) != CUDA_SUCCESS)
    return false;
  note_own_buffer(driver, reinterpret_cast<CUdeviceptr>(staging_));
  return CUVET_DRIVER(driver, cuEventCreate)(&event_, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
         CUVET_DRIVER(driver, cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
}

// 0 if nothing that this device may read is mapped there.
uint64_t Hasher::end_of_mapping(uint64_t address) const {
  CUdeviceptr base = 0;
  size_t size = 0;
  uint64_t access = 0;
  int device = -1;
  const auto get = CUVET_DRIVER(*driver_, cuPointerGetAttribute);
  const bool is_readable = CUVET_DRIVER(*driver_, cuMemGetAddressRange)(&base, &size, address) == CUDA_SUCCESS &&
                           get(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) == CUDA_SUCCESS &&
                           device == device_ &&
                           (get(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, address) != CUDA_SUCCESS || access != 0);
  return is_readable && base + size > address ? base + size : 0;
}

Buffer Hasher::locate(uint64_t address, uint64_t limit) const {
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                  CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                  CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_BUFFER_ID};
  uint64_t type = 0;
  uint64_t is_managed = 0;
  uint64_t for_device = 0;
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t id = 0;
  void* values[] = {&type, &is_managed, &for_device, &start, &size, &id};
  if (CUVET_DRIVER(*driver_, cuPointerGetAttributes)(std::size(wanted), wanted, values, address) != CUDA_SUCCESS ||
      type == 0 || for_device != address || address < start || address - start >= size ||
      std::ranges::count(own_buffer_ids, id) != 0)
    return {};
  limit = std::min(limit, start + size);
  if (type == CU_MEMORYTYPE_HOST || is_managed != 0) return {0, address, limit - address, trace::kHostCanWrite};
  // In virtual memory the range is the reservation, of which only parts are mapped.
  uint64_t end = address;
  for (uint64_t next = 0; end < limit && (next = end_of_mapping(end)) != 0;) end = next;
  return {0, address, std::min(end, limit) - address, 0};
}

bool Hasher::fetch(void* to, uint64_t from, size_t size) {
  return CUVET_DRIVER(*driver_, cuMemcpyAsync)(reinterpret_cast<CUdeviceptr>(to), from, size, stream_) ==
             CUDA_SUCCESS &&
         CUVET_DRIVER(*driver_, cuStreamSynchronize)(stream_) == CUDA_SUCCESS;
}

bool Hasher::hash_on_device(std::span<const Buffer> buffers, size_t pages, Vector<uint32_t>& digests) {
  bool is_queued = CUVET_DRIVER(*driver_, cuMemsetD8Async)(sums_, 0, pages * sizeof(uint64_t), stream_) == CUDA_SUCCESS;
  uint64_t sums = sums_;
  for (const Buffer& buffer : buffers) {
    uint64_t begin = head_of(buffer);
    uint64_t base = buffer.address - begin;
    uint64_t end = begin + buffer.size;
    void* arguments[] = {&base, &begin, &end, &sums};
    const auto blocks = static_cast<unsigned>((piece_count(end) + kWarpsInBlock - 1) / kWarpsInBlock);
    is_queued = is_queued && CUVET_DRIVER(*driver_, cuLaunchKernel)(kernel_, blocks, 1, 1, 32 * kWarpsInBlock, 1, 1, 0,
                                                                    stream_, arguments, nullptr) == CUDA_SUCCESS;
    sums += trace::page_count(buffer.address, buffer.size) * sizeof(uint64_t);
  }
  // Even after a failure, what was queued must end before the program may free the memory.
  if (!fetch(staging_, sums_, pages * sizeof(uint64_t)) || !is_queued) return false;
  for (size_t page = 0; page < pages; ++page) digests.push(trace::fold(staging_[page]));
  return true;
}

bool Hasher::hash_on_host(const Buffer& buffer, Vector<uint32_t>& digests) {
  const uint64_t head = head_of(buffer);
  const uint64_t end = head + buffer.size;
  auto* bytes = reinterpret_cast<uint8_t*>(staging_);
  size_t page = 0;
  uint64_t page_end = trace::page_start(1);
  uint64_t sum = 0;
  for (uint64_t start = 0; start < end; start += kStagingBytes) {
    const uint64_t skipped = start == 0 ? head : 0;
    const uint64_t size = std::min<uint64_t>(end - start, kStagingBytes);
    std::memset(bytes, 0, skipped);
    staging_[(size - 1) / 8] = 0;
    if (!fetch(bytes + skipped, buffer.address + start + skipped - head, size - skipped)) return false;
    for (uint64_t at = 0; at < size; at += 8) {
      if (start + at == page_end) digests.push(trace::fold(sum)), sum = 0, page_end = trace::page_start(++page + 1);
      sum += trace::hash_word(staging_[at / 8], start + at);
    }
  }
  digests.push(trace::fold(sum));
  return true;
}

bool Hasher::hash(std::span<const Buffer> buffers, Vector<uint32_t>& digests) {
  digests.clear();
  while (!buffers.empty()) {
    size_t count = 0;
    size_t pages = 0;
    for (; count < buffers.size(); ++count) {
      const size_t more = trace::page_count(buffers[count].address, buffers[count].size);
      if (pages + more > kMaxPages) break;
      pages += more;
    }
    const std::span<const Buffer> round = buffers.first(count);
    const size_t expected = digests.size() + pages;
    const bool is_done =
        kernel_ != nullptr
            ? hash_on_device(round, pages, digests)
            : std::ranges::all_of(round, [&](const Buffer& buffer) { return hash_on_host(buffer, digests); });
    if (!is_done || digests.size() != expected) return false;
    buffers = buffers.subspan(count);
  }
  return true;
}

bool Hasher::starts_with_addresses(const Buffer& buffer) {
  const size_t words = buffer.address % 8 != 0 ? 0 : std::min<uint64_t>(buffer.size / 8, kWordsLookedAt);
  return words != 0 && fetch(staging_, buffer.address, words * 8) &&
         std::any_of(staging_, staging_ + words, [&](uint64_t word) {
           return word >> trace::kHostRegionBits != 0 && word >> 56 == 0 && driver_->knows_address(word);
         });
}

}  // namespace cuvet::interposer
