// Hashes memory in one context, on a stream of its own. It calls the driver directly, so nothing of it is recorded.
#pragma once

#include "interposer/support/driver.h"
#include "interposer/support/host_memory.h"
#include "interposer/support/pages.h"

namespace cuvet::interposer {

// The driver functions that hashing needs.
struct HashDriver {
  CUresult (*stream_context)(uint64_t, CUcontext*);
  CUresult (*push_context)(CUcontext);
  CUresult (*pop_context)(CUcontext*);
  CUresult (*context_id)(CUcontext, unsigned long long*);
  CUresult (*query_stream)(uint64_t);
  CUresult (*create_stream)(uint64_t*, unsigned);
  CUresult (*create_event)(CUevent*, unsigned);
  CUresult (*record_event)(CUevent, uint64_t);
  CUresult (*query_event)(CUevent);
  CUresult (*allocate)(uint64_t*, size_t);
  CUresult (*allocate_host)(uint64_t**, size_t);
  CUresult (*load_module)(CUmodule*, const void*);
  CUresult (*get_function)(CUfunction*, CUmodule, const char*);
  CUresult (*launch)(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, uint64_t, void**,
                     void**);
  CUresult (*set_bytes)(uint64_t, unsigned char, size_t, uint64_t);
  CUresult (*copy)(void*, uint64_t, size_t, uint64_t);
  CUresult (*attribute)(void*, CUpointer_attribute, uint64_t);
  CUresult (*address_range)(uint64_t*, size_t*, uint64_t);
  const Driver* basic;

  // False if the driver lacks one of them.
  bool find(const Driver& driver);
};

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

  bool start(const HashDriver& driver);
  [[nodiscard]] bool is_ready() const { return stream_ != 0; }
  [[nodiscard]] CUevent event() const { return event_; }

  // The memory from `address` to the end of its allocation, or to `limit`. Empty unless a kernel may safely read it.
  [[nodiscard]] Buffer locate(uint64_t address, uint64_t limit) const;
  [[nodiscard]] bool is_known_address(uint64_t word) const;

  // Replaces `digests` with those of all the buffers' pages.
  bool hash(std::span<const Buffer> buffers, Vector<uint32_t>& digests);
  bool starts_with_addresses(const Buffer& buffer);

 private:
  bool hash_on_device(std::span<const Buffer> buffers, size_t pages, Vector<uint32_t>& digests);
  bool hash_on_host(const Buffer& buffer, Vector<uint32_t>& digests);
  bool fetch(void* to, uint64_t from, size_t size);
  [[nodiscard]] uint64_t end_of_mapping(uint64_t address) const;

  const HashDriver* driver_;
  CUdevice device_;
  uint64_t stream_;
  CUevent event_;
  CUfunction kernel_;  // null where no kernel runs, as on the simulated driver
  uint64_t sums_;      // on the device
  uint64_t* staging_;  // pinned
};

}  // namespace cuvet::interposer
