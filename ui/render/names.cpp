#include "ui/render/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace cuvet::render {
namespace {

std::string ranges_of(const std::set<long>& numbers) {
  std::string text;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (std::next(last) != numbers.end() && *std::next(last) - 1 == *last) ++last;
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", *first, last == first ? "" : fmt::format("-{}", *last));
    first = std::next(last);
  }
  return text;
}

}  // namespace

std::string short_path(const std::string& path) {
  std::error_code error;
  static const std::string kHere = std::filesystem::current_path(error).string() + "/";
  return kHere.size() > 2 && path.starts_with(kHere) ? path.substr(kHere.size()) : path;
}

std::string position_of(const findings::Frame& frame) {
  if (!frame.file.empty()) return fmt::format("{}:{}", short_path(frame.file), frame.line);
  return fmt::format("{}+{:#x}", frame.module.substr(frame.module.rfind('/') + 1), frame.offset);
}

std::string function_of(const findings::Frame& frame) {
  return frame.function.empty() ? "??"
         : frame.function.ends_with('>') && (frame.is_python || frame.function.starts_with('<'))
             ? frame.function
             : frame.function + "()";
}

std::string call_name(const findings::CallInfo& call) {
  // cudaStreamCreate for cuStreamCreate needs no translation.
  if (call.called_as.starts_with("cuda") && call.function.starts_with("cu") &&
      call.called_as.substr(4) == call.function.substr(2))
    return call.called_as;
  return call.called_as.empty() || call.called_as == call.function
             ? call.function
             : fmt::format("{} ({})", call.called_as, call.function);
}

std::string_view library_of(const findings::Place& place) {
  const findings::Frame* caller = place.first_owned_frame();
  return caller != nullptr && caller->party != findings::Party::kUser ? caller->owner : std::string_view();
}

std::string process_name(const findings::ProcessSummary& process) {
  if (process.pid == 0) return "an unknown process";
  if (process.rank.empty()) return fmt::format("process {}", process.pid);
  return fmt::format("rank {} on {} (process {})", process.rank, process.host, process.pid);
}

std::string processes_name(const findings::Summary& summary, std::span<const size_t> processes) {
  if (processes.size() == 1) return process_name(summary.processes[processes.front()]);
  std::set<long> ranks;
  std::set<std::string> hosts;
  for (const size_t index : processes) {
    const findings::ProcessSummary& process = summary.processes[index];
    if (!process.rank.empty()) ranks.insert(std::strtol(process.rank.c_str(), nullptr, 10));
    hosts.insert(process.host);
  }
  const std::string where = hosts.size() == 1 ? *hosts.begin() : fmt::format("{} hosts", hosts.size());
  if (ranks.size() > 1) return fmt::format("ranks {} on {}", ranges_of(ranks), where);
  return fmt::format("{} processes{}", processes.size(), hosts.size() == 1 ? "" : " on " + where);
}

}  // namespace cuvet::render
