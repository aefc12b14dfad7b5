#include "ui/render/comparison.h"

#include <fmt/core.h>

#include "analyzer/rules/describe.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "ui/render/formats.h"
#include "ui/render/json.h"
#include "ui/render/names.h"

namespace cuvet::render {
namespace {

using diff::Difference;
using diff::ProcessComparison;
using findings::Frame;
using findings::Place;

constexpr size_t kMaxFrames = 12;
constexpr size_t kMaxCounts = 12;

void line(std::ostream& out, std::string_view text) { out << text::printable(text) << '\n'; }

std::string call_text(const Place& place) {
  return fmt::format("call {} on thread T{}, {}{}", place.call.index, place.call.thread, call_name(place.call),
                     place.location ? " at " + position_of(*place.frame()) : "");
}

// Frames with no source line are left out, unless there are no others.
void write_stack(const Place& place, std::ostream& out) {
  const bool has_lines = place.location && place.frame()->line != 0;
  size_t shown = 0;
  for (const auto& shared : place.stack) {
    const Frame& frame = *shared;
    if (frame.party <= findings::Party::kConduit || (has_lines && frame.line == 0) || shown == kMaxFrames) continue;
    line(out, fmt::format("     {} {}  {}", shown++ == 0 ? "from" : "    ", function_of(frame), position_of(frame)));
  }
}

std::string buffer_text(const Difference::Location& buffer) {
  const std::string name = !buffer.parameter              ? "the buffer"
                           : buffer.parameter_offset == 0 ? fmt::format("the buffer of parameter {}", *buffer.parameter)
                                                          : fmt::format("the buffer at byte {} of parameter {}",
                                                                        buffer.parameter_offset, *buffer.parameter);
  return fmt::format("{} ({:#x} in the first run) first differs in bytes {} to {}", name, buffer.address,
                     text::with_commas(buffer.offset), text::with_commas(buffer.offset + buffer.size - 1));
}

void write_difference(const Difference& difference, std::ostream& out) {
  line(out, fmt::format("divergence[{}]: {}", difference.kind, difference.message));
  const auto& [first, second] = difference.places;
  const Place& place = first ? *first : *second;
  write_location(place, false, out);
  if (first) line(out, "   = first run:  " + call_text(*first));
  if (second) line(out, "   = second run: " + call_text(*second));
  write_stack(place, out);
  if (difference.buffer) line(out, "   = " + buffer_text(*difference.buffer));
  for (const std::string& detail : difference.details) line(out, "   = " + detail);
  if (difference.first_use) line(out, "     in " + call_text(*difference.first_use));
  line(out << '\n', "  help: " + difference.help);
  if (!difference.racecheck.empty()) line(out, "    " + text::shell_command(difference.racecheck));
  out << '\n';
}

void write_totals(const ProcessComparison& process, std::ostream& out) {
  const auto row = [&](std::string_view a, std::string_view b, std::string_view what) {
    line(out, fmt::format("{:>12} {:>12}  {}", a, b, what));
  };
  row("first run", "second run", "");
  row(text::with_commas(process.launches[0]), text::with_commas(process.launches[1]), "launches");
  row(rules::size_text(process.peak_memory[0]), rules::size_text(process.peak_memory[1]), "peak device memory");
  for (const diff::Count& count : std::span(process.counts).first(std::min(process.counts.size(), kMaxCounts)))
    row(text::with_commas(count.counts[0]), text::with_commas(count.counts[1]), count.call);
  if (process.counts.size() > kMaxCounts)
    row("", "", fmt::format("and {} more counts that differ", process.counts.size() - kMaxCounts));
  out << '\n';
}

Json place_json(const std::optional<Place>& place) {
  Json json;
  if (place) add_place(json, *place);
  return json;
}

Json difference_json(const Difference& difference) {
  Json json = {{"kind", difference.kind},
               {"message", difference.message},
               {"help", difference.help},
               {"kernel", or_null(difference.kernel)},
               {"symbol", or_null(difference.symbol)},
               {"code", or_null(difference.code)},
               {"racecheck", or_null(text::shell_command(difference.racecheck))},
               {"details", difference.details},
               {"buffer", nullptr}};
  if (const auto& buffer = difference.buffer) {
    json["buffer"] = {{"parameter", buffer->parameter ? Json(*buffer->parameter) : Json()},
                      {"parameter_offset", buffer->parameter_offset},
                      {"address", buffer->address},
                      {"offset", buffer->offset},
                      {"size", buffer->size}};
  }
  json["first"] = place_json(difference.places[0]);
  json["second"] = place_json(difference.places[1]);
  json["first_use"] = place_json(difference.first_use);
  return json;
}

}  // namespace

void write_comparison_text(const diff::Comparison& comparison, std::ostream& out) {
  uint64_t compared = 0;
  uint64_t launches = 0;
  for (const ProcessComparison& process : comparison.processes) {
    if (!process.name.empty()) line(out, "# " + process.name);
    if (process.difference) write_difference(*process.difference, out);
    write_totals(process, out);
    compared += process.compared_launches;
    launches += std::max(process.launches[0], process.launches[1]);
  }
  for (const std::string& remark : comparison.remarks) line(out, remark);
  line(out, fmt::format("{}. {}", comparison.diverges ? "The runs diverge" : "No divergence",
                        comparison.has_hashes
                            ? fmt::format("{} of {} launches have hashes in both runs.", text::with_commas(compared),
                                          text::with_commas(launches))
                            : "Only calls and peak memory were compared; --hash-buffers records data too."));
}

void write_comparison_json(const diff::Comparison& comparison, std::ostream& out) {
  Json json = {{"schema", 1},
               {"diverges", comparison.diverges},
               {"hashes", comparison.has_hashes},
               {"remarks", comparison.remarks}};
  Json& processes = json["processes"] = Json::array();
  for (const ProcessComparison& process : comparison.processes) {
    Json counts = Json::object();
    for (const diff::Count& count : process.counts) counts[count.call] = count.counts;
    processes.push_back({{"name", process.name},
                         {"divergence", process.difference ? difference_json(*process.difference) : Json()},
                         {"launches", process.launches},
                         {"compared_launches", process.compared_launches},
                         {"peak_memory", process.peak_memory},
                         {"counts", counts}});
  }
  out << json_text(json, 2) << '\n';
}

}  // namespace cuvet::render
