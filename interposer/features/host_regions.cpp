#include "interposer/features/host_regions.h"

#include "interposer/support/mappings.h"

namespace cuvet::interposer {
namespace {

// The kernel names shared memory after /dev/zero, and /dev/shm holds ordinary files.
bool is_device_file(std::string_view path) {
  return path.starts_with("/dev/") && !path.starts_with("/dev/zero") && !path.starts_with("/dev/shm/") &&
         !path.starts_with("/dev/hugepages/");
}

}  // namespace

bool is_host_memory(const Driver* driver, uint64_t address) {
  unsigned char residence = 0;
  const bool is_mapped = mincore(reinterpret_cast<void*>(address & ~(kPageSize - 1)), 1, &residence) == 0;
  if (!is_mapped) return false;
  if ((residence & 1) != 0) return true;
  // Nearly all that is mapped and not resident is live device memory, which the driver rules out fastest.
  if (driver != nullptr && driver->knows_address(address)) return false;
  // The driver holds the addresses of freed device memory with mappings that allow no access, or of its own files.
  const Lock lock;
  const Mapping mapping = mapping_at(lock, address);
  return mapping.is_accessible && !is_device_file(mapping.path);
}

}  // namespace cuvet::interposer
