#include "trace/reader/proc.h"

#include <ctime>
#include <fstream>
#include <sstream>

namespace cuvet::trace {

uint64_t monotonic_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string stat_field(std::string_view stat, StatField wanted) {
  std::istringstream fields{std::string(stat.substr(stat.rfind(')') + 1))};
  std::string field;
  for (int i = 3; i <= static_cast<int>(wanted); ++i) {
    if (!(fields >> field)) return {};
  }
  return field;
}

bool is_of_this_host(const Definitions& definitions) {
  return definitions.property("boot") == contents_of("/proc/sys/kernel/random/boot_id");
}

bool is_running(const Definitions& definitions) {
  using enum StatField;
  if (!is_of_this_host(definitions)) return false;
  const std::string now = contents_of("/proc/" + std::to_string(definitions.number_property("pid")) + "/stat");
  return !now.empty() && stat_field(now, kState) != "Z" &&
         stat_field(now, kStartTime) == stat_field(definitions.property("stat"), kStartTime);
}

}  // namespace cuvet::trace
