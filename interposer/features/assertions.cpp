#include "interposer/features/assertions.h"

#include <cstdio>

#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

// Where the driver's code lies. The end is 0 until the driver is known, and again once a message has been kept.
std::atomic<uintptr_t> driver_code_begin;
std::atomic<uintptr_t> driver_code_end;

// The driver prints a line in several pieces. The lock guards these two.
char printed_line[8192];
size_t printed_size;

}  // namespace

void listen_for_assertions(const Driver& driver) {
  if (const auto* segment = driver.object.segment_of(reinterpret_cast<uintptr_t>(driver.get_current))) {
    driver_code_begin = driver.object.base() + segment->p_vaddr;
    driver_code_end = driver_code_begin + segment->p_memsz;
  }
}

void note_printed(uintptr_t caller, const char* format, va_list arguments) {
  Process* process = this_process();
  if (caller >= driver_code_end || caller < driver_code_begin || process == nullptr) return;
  const Lock lock;
  va_list copy;
  va_copy(copy, arguments);
  const int added = std::vsnprintf(printed_line + printed_size, sizeof printed_line - printed_size, format, copy);
  va_end(copy);
  printed_size = std::min(printed_size + static_cast<size_t>(std::max(added, 0)), sizeof printed_line - 1);
  const std::string_view line(printed_line, printed_size);
  if (!line.ends_with('\n') && printed_size < sizeof printed_line - 1) return;
  printed_size = 0;
  if (line.find("] Assertion `") == std::string_view::npos || !process->file.recording()) return;
  process->definitions.property(lock, "device_assertion", line);
  driver_code_end = 0;
}

}  // namespace cuvet::interposer
