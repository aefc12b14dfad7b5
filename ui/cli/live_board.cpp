#include "ui/cli/live_board.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "trace/reader/error.h"

namespace cuvet::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, status, calls, is_complete, has_findings, last_line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveReport::Announcement, key, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveReport, is_final, verdict, outputs, announcements)

LiveBoard::LiveBoard() : file_(memfd_create("cuvet-live", MFD_CLOEXEC)) {
  if (file_.descriptor() < 0) throw trace::Error(fmt::format("cannot start the live check: {}", std::strerror(errno)));
}

// MessagePack, unlike JSON, takes text that is not valid UTF-8.
void LiveBoard::post(const LiveReport& report) const {
  const std::vector<uint8_t> bytes = nlohmann::json::to_msgpack(report);
  if (ftruncate(file_.descriptor(), 0) != 0 ||
      pwrite(file_.descriptor(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size()))
    throw trace::Error(fmt::format("cannot keep the live report: {}", std::strerror(errno)));
}

std::optional<LiveReport> LiveBoard::latest() const {
  std::vector<uint8_t> bytes(file_.size());
  file_.read(0, bytes.data(), bytes.size());
  const nlohmann::json json = nlohmann::json::from_msgpack(bytes, true, false);
  return json.is_discarded() ? std::nullopt : std::optional(json.get<LiveReport>());
}

}  // namespace cuvet::cli
