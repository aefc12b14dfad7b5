// Hashes memory in one context, on a stream of its own. It calls the driver directly, so nothing of it is recorded.
#pragma once

#include "interposer/support/driver.h"
#include "interposer/support/host_memory.h"
#include "interposer/support/pages.h"

namespace cuvet::interposer {

struct Buffer {
  uint64_t place;
  uint64_t address;
  uint64_t size;
  uint64_t flags;
};

// Its context must be current for every call.
class Hasher {
 public:
  // The most pages in one round on the device. One buffer has under a thousand.
  static constexpr size_t kMaxPages = size_t{1} << 17;

  bool start(const Driver& driver);
  [[nodiscard]] bool is_ready() const { return stream_ != nullptr; }
  [[nodiscard]] CUevent event() const { return event_; }

  // The memory from `address` to the end of its allocation, or to `limit`. Empty unless a kernel may safely read it.
  [[nodiscard]] Buffer locate(uint64_t address, uint64_t limit) const;

  // Replaces `digests` with those of all the buffers' pages.
  bool hash(std::span<const Buffer> buffers, Vector<uint32_t>& digests);
  bool starts_with_addresses(const Buffer& buffer);

 private:
  bool hash_on_device(std::span<const Buffer> buffers, size_t pages, Vector<uint32_t>& digests);
  bool hash_on_host(const Buffer& buffer, Vector<uint32_t>& digests);
  bool fetch(void* to, uint64_t from, size_t size);
  [[nodiscard]] uint64_t end_of_mapping(uint64_t address) const;

  const Driver* driver_;
  CUdevice device_;
  CUstream stream_;
  CUevent event_;
  CUfunction kernel_;  // null where no kernel runs, as on the simulated driver
  CUdeviceptr sums_;   // on the device
  uint64_t* staging_;  // pinned
};

}  // namespace cuvet::interposer
