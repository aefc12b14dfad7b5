#include "interposer/support/mappings.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

namespace cuvet::interposer {
namespace {

// A line is "BEGIN-END PERMISSIONS OFFSET DEVICE INODE PATH".
Mapping parse_mapping(const char* line) {
  constexpr int kFieldsBeforePath = 4;
  char* rest = nullptr;
  Mapping mapping;
  mapping.range.begin = std::strtoull(line, &rest, 16);
  mapping.range.end = std::strtoull(rest + 1, &rest, 16);
  mapping.is_accessible = rest[1] == 'r' || rest[2] == 'w';
  mapping.is_writable = rest[2] == 'w';
  mapping.is_executable = rest[3] == 'x';
  for (int field = 0; field < kFieldsBeforePath; ++field) {
    rest += std::strspn(rest, " ");
    rest += std::strcspn(rest, " ");
  }
  mapping.path = rest + std::strspn(rest, " ");
  return mapping;
}

}  // namespace

Mapping find_mapping(const Lock&, bool (*accept)(const Mapping&, uintptr_t), uintptr_t argument) {
  // It is guarded by the lock, and is not on the stack because the program's threads may have little to spare.
  static char buffer[2 * PATH_MAX];
  const int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  size_t kept = 0;
  for (ssize_t got = 0; (got = read(file, buffer + kept, sizeof buffer - kept)) > 0;) {
    char* line = buffer;
    char* const end = buffer + kept + got;
    while (auto* line_end = static_cast<char*>(std::memchr(line, '\n', static_cast<size_t>(end - line)))) {
      *line_end = 0;
      if (const Mapping mapping = parse_mapping(line); accept(mapping, argument)) return close(file), mapping;
      line = line_end + 1;
    }
    kept = static_cast<size_t>(end - line);
    std::memmove(buffer, line, kept);
  }
  close(file);
  return {};
}

Mapping mapping_at(const Lock& lock, uintptr_t address) {
  const auto ends_after = [](const Mapping& mapping, uintptr_t wanted) { return mapping.range.end > wanted; };
  const Mapping found = find_mapping(lock, ends_after, address);
  return found.range.holds(address) ? found : Mapping{};
}

}  // namespace cuvet::interposer
