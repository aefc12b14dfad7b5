// ui/web/data.js describes the data that this writes.
#include "ui/render/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analyzer/findings/ownership.h"
#include "analyzer/profile/timeline.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "trace/names.h"
#include "ui/render/call_view.h"
#include "ui/render/formats.h"
#include "ui/render/names.h"
#include "ui/render/stats.h"
#include "ui/render/summary.h"

namespace cuvet::render {

extern const std::string_view kPage;

namespace {

using findings::Finding;
using findings::Place;
using profile::since;
using profile::Timeline;

// For all processes together. They keep the file under 20 MB.
constexpr uint64_t kCallBudget = 40'000;
constexpr size_t kBinBudget = 1'000'000;
constexpr size_t kArgumentBytesBudget = 6'000'000;
constexpr size_t kMaxFindings = 500;
constexpr size_t kRepeatBudget = 1500;
constexpr size_t kCallerBudget = 500'000;

constexpr size_t kMaxTextBytes = 2000;
constexpr size_t kMaxNameBytes = 400;
constexpr uint64_t kMaxPeriods = 128;
constexpr float kFullBin = 40;

std::string shortened(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  return std::string(text::first_bytes(text, most)) + "...";
}

// The page shows odd bytes the way the terminal does.
void make_printable(Json& json) {
  if (json.is_string()) json = text::printable(shortened(json.get_ref<const std::string&>(), kMaxTextBytes));
  if (!json.is_structured()) return;
  for (Json& part : json) make_printable(part);
}

std::string with_spaces_for_tabs(std::string_view line) {
  std::string text;
  for (const char c : line) text.append(c == '\t' ? 4 - text.size() % 4 : 1, c == '\t' ? ' ' : c);
  return text;
}

// Gives equal values one number.
template <class T>
class Pool {
 public:
  size_t id_of(const T& value) {
    const auto [entry, is_new] = ids_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(value);
    return entry->second;
  }
  [[nodiscard]] const Json& values() const { return values_; }

 private:
  std::map<T, size_t> ids_;
  Json values_ = Json::array();
};

class PageData {
 public:
  PageData(const trace::Trace& trace, symbols::ProgramFiles& files, const findings::Report& report)
      : trace_(trace),
        files_(files),
        summary_(report.summary),
        findings_(in_reading_order(report)),
        findings_left_out_(findings_.size() - std::min(findings_.size(), kMaxFindings)),
        origins_(profile::time_origins(trace)) {
    findings_.resize(findings_.size() - findings_left_out_);
    size_t spare = kRepeatBudget;
    for (const Finding* each : findings_) {
      repeats_[each] = std::span(each->repeats).first(std::min(each->repeats.size(), spare));
      spare -= repeats_[each].size();
    }
  }

  Json build() {
    Json data = {{"summary", summary()}, {"findings", Json::array()}};
    for (const Finding* each : findings_) data["findings"].push_back(finding(*each));
    make_printable(data);
    for (size_t index = 0; index < trace_.processes.size(); ++index) data["processes"].push_back(process(index));
    data["duration"] = duration_;
    data["frames"] = frames_.values();
    data["callers"] = callers_.values();
    data["strings"] = strings_.values();
    data["categories"] = profile::kCategoryNames;
    return data;
  }

 private:
  size_t text(std::string_view value) { return strings_.id_of(text::printable(shortened(value, kMaxNameBytes))); }

  [[nodiscard]] Json summary() const {
    std::vector<std::string> remarks = remarks_of(summary_);
    if (findings_left_out_ != 0) {
      remarks.insert(remarks.begin(), fmt::format("the {} least severe findings are left out; cuvet check lists all",
                                                  text::with_commas(findings_left_out_)));
    }
    return {{"errors", summary_.errors},
            {"warnings", summary_.warnings},
            {"notes", summary_.notes},
            {"suppressed", summary_.suppressed},
            {"calls", summary_.calls},
            {"complete", summary_.is_complete},
            {"coverage", coverage_text(summary_.coverage)},
            {"simulated", std::ranges::any_of(summary_.processes, &findings::ProcessSummary::is_simulated)},
            {"split", std::ranges::any_of(summary_.processes, &findings::ProcessSummary::split_parts)},
            {"findings_left_out", findings_left_out_},
            {"remarks", remarks}};
  }

  size_t frame_id(const Place& in, const findings::Frame& frame) {
    return frames_.id_of({text(function_of(frame)), text(position_of(frame)), text(frame.owner), in.is_own(frame)});
  }

  // A call in the table keeps only the frames that a user is likely to look for: their own, and those of Python.
  size_t callers_id(const Place& of) {
    std::vector<size_t> callers;
    for (const auto& frame : of.stack) {
      if (caller_count_ < kCallerBudget && (frame->is_python || frame->party == findings::Party::kUser))
        callers.push_back(frame_id(of, *frame));
    }
    caller_count_ += callers.size();
    return callers_.id_of(callers);
  }

  Json place(const Place& of) {
    std::vector<size_t> stack;
    stack.reserve(of.stack.size());
    for (const auto& frame : of.stack) stack.push_back(frame_id(of, *frame));
    auto [first_line, lines] = of.source != nullptr ? *of.source : symbols::SourceLines{};
    for (std::string& line : lines) line = with_spaces_for_tabs(line);
    return {{"process", of.call.process},
            {"index", of.call.index},
            {"thread", of.call.thread},
            {"time", of.call.time == 0 ? 0 : since(origins_[of.call.process], of.call.time)},
            {"call", call_name(of.call)},
            {"result", of.call.result},
            {"stack", stack},
            {"location", of.location ? Json(*of.location) : Json()},
            {"source", {{"first", first_line}, {"line", of.location ? of.frame()->line : 0}, {"lines", lines}}}};
  }

  // Short pauses are left out.
  [[nodiscard]] Json periods(const Finding& of) const {
    const uint64_t origin = origins_[of.place.call.process];
    std::vector<std::pair<uint64_t, uint64_t>> joined;
    for (const rules::Period period : of.cost.periods) {
      const uint64_t shortest_pause = (of.cost.periods.back().end - of.cost.periods.front().start) / kMaxPeriods;
      const uint64_t from = since(origin, period.start);
      if (joined.empty() || from > joined.back().second + shortest_pause) joined.emplace_back(from, from);
      joined.back().second = since(origin, period.end);
    }
    return joined;
  }

  // What a finding has in common with its repeats.
  Json occurrence(const Finding& of) {
    // Of a graph's node, the timeline shows the launch of the graph, which is listed after the node.
    const auto other_side = std::ranges::find(of.related.rbegin(), of.related.rend(), rules::Role::kOtherSide,
                                              &findings::RelatedPlace::role);
    Json related = Json::array();
    for (const findings::RelatedPlace& each : of.related) {
      related.push_back({{"about", each.about},
                         {"verb", each.verb},
                         {"place", place(each.place)},
                         {"races", other_side != of.related.rend() && &each == &*other_side}});
    }
    return {{"message", of.message},
            {"help", of.help},
            {"count", of.count},
            {"time_ns", of.cost.nanoseconds},
            {"periods", periods(of)},
            {"library", library_of(of.place)},
            {"processes", processes_name(summary_, of.processes)},
            {"details", of.details},
            {"place", place(of.place)},
            {"related", related}};
  }

  Json finding(const Finding& of) {
    Json json = occurrence(of);
    // The fingerprint keeps a link good when the report is made again.
    const size_t number = ++fingerprints_[of.fingerprint];
    json["id"] = number == 1 ? of.fingerprint : fmt::format("{}-{}", of.fingerprint, number);
    json["rule"] = of.rule;
    json["severity"] = findings::name_of(of.severity);
    json["in_processes"] = of.processes;
    json["repeats"] = Json::array();
    for (const Finding& repeat : repeats_.at(&of)) json["repeats"].push_back(occurrence(repeat));
    json["repeats_left_out"] = of.repeats_left_out + of.repeats.size() - json["repeats"].size();
    return json;
  }

  [[nodiscard]] std::set<uint64_t> calls_of_findings(size_t process) const {
    std::set<uint64_t> calls;
    const auto add_call = [&](const findings::CallInfo& call) {
      if (call.process == process && call.index != 0) calls.insert(call.index);
    };
    const auto add = [&](const Finding& each) {
      add_call(each.place.call);
      for (const findings::RelatedPlace& related : each.related) add_call(related.place.call);
    };
    for (const Finding* each : findings_) {
      add(*each);
      std::ranges::for_each(repeats_.at(each), add);
    }
    return calls;
  }

  Json process(size_t index) {
    trace::ProcessTrace trace(trace_.processes[index]);
    const uint64_t origin = origins_[index];
    const uint64_t calls = summary_.processes[index].calls;
    // A fifth is shared out evenly, so that a small process beside a huge one keeps its calls.
    const double share = static_cast<double>(calls) / static_cast<double>(std::max<uint64_t>(summary_.calls, 1));
    const size_t budget = kCallBudget / 5 / origins_.size() + static_cast<size_t>(share * kCallBudget * 4 / 5);
    Timeline timeline(trace.definitions().number_property("start_time"), calls, calls_of_findings(index), budget);
    const profile::Profile profile = profile::profile_of(trace_.processes[index], files_, timeline);
    timeline.limit_bins(kBinBudget / origins_.size());
    duration_ = std::max(duration_, since(origin, profile.end));
    const bool has_getters = timeline.is_whole() && calls <= budget;

    Json json = {{"name", process_name(profile.process)},
                 {"command", profile.process.command},
                 {"stats", to_json(profile)},
                 {"start", since(origin, profile.start)},
                 {"first_call", since(origin, std::max(profile.first_call, profile.start))},
                 {"bin_width", timeline.bin_width()},
                 {"calls_kept", has_getters           ? "all"
                                : timeline.is_whole() ? "timed"
                                                      : "some"}};
    for (Json& kernel : json["stats"]["kernels"]) kernel.erase("symbol");
    make_printable(json);
    for (const auto& [key, curves] :
         {std::pair("curves", &timeline.curves()), {"piece_curves", &timeline.piece_curves()}}) {
      json[key] = Json::array();
      for (const auto& [device, curve] : *curves) {
        auto points = curve.points;
        for (auto& [time, bytes] : points) time = since(origin, time);
        json[key].push_back({{"device", device}, {"points", points}});
      }
    }
    json["tracks"] = tracks(timeline, origin);
    json["calls"] = call_rows(trace, origin, [&](const trace::Call& call) {
      return (call.is_timed || has_getters) && timeline.has_call(call.index);
    });
    return json;
  }

  Json tracks(const Timeline& timeline, uint64_t origin) {
    std::map<uint32_t, std::vector<std::array<uint64_t, 5>>> slices;
    for (const Timeline::Kept& slice : timeline.slices()) {
      slices[slice.track].push_back({since(origin, slice.start), slice.end - slice.start, text(*slice.name),
                                     static_cast<uint64_t>(slice.category), slice.call});
    }
    constexpr std::array kKinds = {"thread", "ranges", "stream"};
    Json list = Json::array();
    for (const auto& [id, summary] : timeline.tracks()) {
      std::string busy;
      std::string categories;
      for (const Timeline::Bin& bin : std::span(summary.bins).first(timeline.is_whole() ? 0 : summary.bins.size())) {
        const float share = std::min(bin.busy / static_cast<float>(timeline.bin_width()), 1.0F);
        busy += static_cast<char>('0' + static_cast<int>(std::ceil(share * kFullBin)));
        categories += static_cast<char>('0' + static_cast<int>(bin.category));
      }
      std::vector<std::pair<uint64_t, uint64_t>> detail;
      detail.reserve(summary.detail.size());
      for (const auto& [window, times] : summary.detail)
        detail.emplace_back(since(origin, times.from), since(origin, times.to));
      list.push_back({{"kind", kKinds[static_cast<size_t>(summary.track.kind)]},
                      {"name", text::printable(summary.track.name)},
                      {"thread", summary.track.thread},
                      {"device", summary.track.device},
                      {"slices", slices[id]},
                      {"detail", detail},
                      {"busy", busy},
                      {"categories", categories}});
    }
    return list;
  }

  Json call_rows(trace::ProcessTrace& trace, uint64_t origin,
                 const std::function<bool(const trace::Call&)>& is_wanted) {
    findings::Places places(trace, 0, files_);
    std::map<const Place*, size_t> callers;
    Json rows = Json::array();
    view_calls(trace, is_wanted, [&](const CallView& view) {
      const trace::Call& call = view.call;
      const Place& from = places.of_stack(call.stack, call.function->route).place;
      const findings::Frame* frame = from.frame();
      if (!callers.contains(&from)) callers[&from] = callers_id(from);
      const std::string arguments = shortened(arguments_text(view), kMaxNameBytes);
      const size_t strings_before = strings_.values().size();
      const size_t arguments_id = text(argument_bytes_ < kArgumentBytesBudget ? arguments : "...");
      if (strings_.values().size() != strings_before) argument_bytes_ += arguments.size();
      const uint64_t length = call.returned ? std::max(call.exit, call.enter) - call.enter : 0;
      rows.push_back(Json::array(
          {call.index, call.is_timed ? since(origin, call.enter) : 0, call.is_timed ? Json(length) : Json(),
           call.thread, text(call.function->name), arguments_id,
           text(call.returned ? trace::result_name(call.function->library, call.result) : "did not return"),
           profile::is_failure(call) || !call.returned ? 1 : 0, text(view.stream),
           text(frame != nullptr ? position_of(*frame) : ""), call.count, text(from.call.called_as), callers[&from]}));
    });
    return rows;
  }

  const trace::Trace& trace_;
  symbols::ProgramFiles& files_;
  const findings::Summary& summary_;
  std::vector<const Finding*> findings_;
  size_t findings_left_out_;
  std::map<const Finding*, std::span<const Finding>> repeats_;  // those that the page has room for
  std::vector<uint64_t> origins_;
  Pool<std::string> strings_;
  Pool<std::tuple<size_t, size_t, size_t, bool>> frames_;
  Pool<std::vector<size_t>> callers_;
  std::map<std::string, size_t> fingerprints_;
  size_t caller_count_ = 0;
  size_t argument_bytes_ = 0;
  uint64_t duration_ = 1;
};

}  // namespace

void write_page(const trace::Trace& trace, symbols::ProgramFiles& files, const findings::Report& report,
                std::ostream& out) {
  constexpr std::string_view kSlot = "<!--DATA-->";
  const std::string data = json_text(PageData(trace, files, report).build());
  const size_t slot = kPage.find(kSlot);
  out << kPage.substr(0, slot) << R"(<script type="application/json" id="data">)";
  // Only "</" and "<!" can end a script element or change how it is read.
  size_t written = 0;
  for (size_t at = 0; (at = data.find('<', at)) != std::string::npos; ++at) {
    if (data[at + 1] != '/' && data[at + 1] != '!') continue;
    out << std::string_view(data).substr(written, at - written) << "\\u003c";
    written = at + 1;
  }
  out << std::string_view(data).substr(written) << "</script>" << kPage.substr(slot + kSlot.size());
}

}  // namespace cuvet::render
