#include "ui/render/perfetto.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analyzer/profile/profile.h"
#include "analyzer/text/escape.h"
#include "ui/render/names.h"
#include "ui/render/summary.h"

namespace cuvet::render {
namespace {

using profile::Slice;
using profile::Track;

constexpr size_t kMaxLanes = 64;

// The viewer lists a process's tracks in the order of their ids.
enum class Rank : uint8_t { kFindings = 1, kRanges, kThread, kStream };
constexpr uint64_t kIdsOfEachRank = 1'000'000;

Rank rank_of(Track::Kind kind) {
  return kind == Track::Kind::kRanges ? Rank::kRanges : kind == Track::Kind::kThread ? Rank::kThread : Rank::kStream;
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : text::printable(text)) {
    if (c == '"' || c == '\\') json += '\\';
    json += c;
  }
  return json + '"';
}

std::string microseconds(uint64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

class Events {
 public:
  explicit Events(std::ostream& out) : out_(out) { out_ << R"({"displayTimeUnit":"ns","traceEvents":[)"; }

  void write(char phase, size_t process, uint64_t lane, std::string_view fields) {
    out_ << fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},{}}})", std::exchange(separator_, ",\n"), phase, process,
                        lane, fields);
  }
  uint64_t new_flow() { return ++flows_; }
  // The viewer takes a thread id to be unique on the whole machine.
  uint64_t new_lane(Rank rank) { return static_cast<uint64_t>(rank) * kIdsOfEachRank + ++lanes_; }
  void finish() { out_ << "\n]}\n"; }

 private:
  std::ostream& out_;
  const char* separator_ = "\n";
  uint64_t flows_ = 0;
  uint64_t lanes_ = 0;
};

class ProcessWriter : public profile::Sink {
 public:
  // Processes are numbered from 1, since their own ids repeat across hosts and after an exec.
  ProcessWriter(Events& events, size_t index, uint64_t origin) : events_(events), id_(index + 1), origin_(origin) {}

  void name(const findings::ProcessSummary& process) {
    const std::string split = process.split_parts != 0 ? devices_text(process) : "";
    describe(0, "process_name", "name",
             json_string(fmt::format("{}{}: {}", process_name(process), split, process.command)));
  }

  void add(const Slice& slice) override {
    const uint64_t lane = lane_of(slice);
    const std::string call = slice.call == 0 ? "" : fmt::format(R"(,"args":{{"call":{}}})", slice.call);
    events_.write(
        'X', id_, lane,
        fmt::format(R"("ts":{},"dur":{},"cat":"{}","name":{}{})", time(slice.start),
                    microseconds(slice.end - slice.start), profile::kCategoryNames[static_cast<size_t>(slice.category)],
                    json_string(slice.name), call));
    if (slice.track->kind == Track::Kind::kThread) {
      cause_ = {slice.call, lane, slice.start};
    } else if (slice.call != 0 && slice.call == cause_.call) {
      const std::string flow = fmt::format(R"("cat":"submit","name":"submit","id":{})", events_.new_flow());
      events_.write('s', id_, cause_.lane, fmt::format(R"("ts":{},{})", time(cause_.start), flow));
      events_.write('f', id_, lane, fmt::format(R"("ts":{},{},"bp":"e")", time(slice.start), flow));
    }
  }

  void memory_changed(int device, uint64_t at, uint64_t bytes) override {
    const std::string name = device == profile::kHost ? "pinned host memory" : fmt::format("device {} memory", device);
    events_.write('C', id_, 0, fmt::format(R"("ts":{},"name":"{}","args":{{"bytes":{}}})", time(at), name, bytes));
  }

  void pieces_changed(int device, uint64_t at, uint64_t bytes) override {
    events_.write(
        'C', id_, 0,
        fmt::format(R"("ts":{},"name":"device {} in use from pools","args":{{"bytes":{}}})", time(at), device, bytes));
  }

  void mark(const findings::Finding& finding) {
    if (findings_lane_ == 0) findings_lane_ = new_lane(Rank::kFindings, "Findings");
    const findings::Place& place = finding.place;
    std::string details;
    for (const std::string& detail : finding.details) details += (details.empty() ? "" : ",") + json_string(detail);
    const std::string arguments =
        fmt::format(R"("message":{},"details":[{}],"help":{},"at":{},"call":{},"count":{})",
                    json_string(finding.message), details, json_string(finding.help),
                    json_string(place.location ? position_of(*place.frame()) : ""), place.call.index, finding.count);
    events_.write('i', id_, findings_lane_,
                  fmt::format(R"("ts":{},"s":"t","cat":"finding","name":"{}[{}]","args":{{{}}})", time(place.call.time),
                              findings::name_of(finding.severity), finding.rule, arguments));
  }

 private:
  struct Lane {
    uint64_t id;
    uint64_t busy_until;
  };
  struct Cause {
    uint64_t call = 0;
    uint64_t lane = 0;
    uint64_t start = 0;
  };

  [[nodiscard]] std::string time(uint64_t at) const { return microseconds(profile::since(origin_, at)); }

  void describe(uint64_t lane, std::string_view what, std::string_view key, std::string_view value) {
    events_.write('M', id_, lane, fmt::format(R"("name":"{}","args":{{"{}":{}}})", what, key, value));
  }

  uint64_t new_lane(Rank rank, std::string_view name) {
    const uint64_t lane = events_.new_lane(rank);
    describe(lane, "thread_name", "name", json_string(name));
    return lane;
  }

  // The viewer wants the slices of one track to nest. Started ranges and the branches of a graph only overlap.
  uint64_t lane_of(const Slice& slice) {
    const Track& track = *slice.track;
    std::vector<Lane>& lanes = lanes_[{track.id, slice.nests}];
    auto lane =
        std::ranges::find_if(lanes, [&](const Lane& each) { return slice.nests || each.busy_until <= slice.start; });
    if (lane == lanes.end() && lanes.size() == kMaxLanes) lane = std::ranges::min_element(lanes, {}, &Lane::busy_until);
    if (lane == lanes.end()) {
      const bool has_device = track.kind == Track::Kind::kStream && track.device != profile::kHost;
      const size_t number = ++lane_counts_[track.id];
      const std::string name = fmt::format("{}{}{}", has_device ? fmt::format("device {}: ", track.device) : "",
                                           track.name, number == 1 ? "" : fmt::format(" ({})", number));
      lane = lanes.insert(lane, {new_lane(rank_of(track.kind), name), 0});
    }
    lane->busy_until = std::max(lane->busy_until, slice.end);
    return lane->id;
  }

  Events& events_;
  size_t id_;
  uint64_t origin_;
  std::map<std::pair<uint32_t, bool>, std::vector<Lane>> lanes_;  // by track, and whether their slices nest
  std::map<uint32_t, size_t> lane_counts_;
  uint64_t findings_lane_ = 0;
  Cause cause_;
};

}  // namespace

void write_perfetto(const trace::Trace& trace, symbols::ProgramFiles& files, const findings::Report& report,
                    std::ostream& out) {
  const std::vector<uint64_t> origins = profile::time_origins(trace);
  Events events(out);
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    ProcessWriter writer(events, index, origins[index]);
    writer.name(report.summary.processes[index]);
    profile::profile_of(trace.processes[index], files, writer);
    for (const findings::Finding& finding : report.findings) {
      if (finding.place.call.process == index) writer.mark(finding);
    }
  }
  events.finish();
}

}  // namespace cuvet::render
