// What the launcher does to a process's trace because the process itself cannot. If it fails, the report only lacks the
// length of a wait, or the recorder stops and says so.
#pragma once

#include <cstdint>
#include <string>

namespace cuvet::cli {

// It does nothing if the process has exited normally. `time` is in nanoseconds.
void write_last_sighting(const std::string& path, uint64_t time, bool has_timed_out);

// Lengthens the hole at the end of the file, if the recorder has asked for one and used up half of it.
void keep_room_ahead(const std::string& path);

}  // namespace cuvet::cli
