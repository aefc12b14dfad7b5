#include "ui/render/json.h"

#include "ui/render/formats.h"

namespace cuvet::render {
namespace {

using namespace findings;

constexpr int kSchema = 1;

Json identity_of(const ProcessSummary& process) {
  return {{"process", process.pid}, {"host", process.host}, {"rank", or_null(process.rank)}};
}

std::string_view kind_name(trace::ScopeKind kind) {
  switch (kind) {
    case trace::ScopeKind::kLibraryCall: return "library";
    case trace::ScopeKind::kTest: return "test";
    case trace::ScopeKind::kNvtxRange: break;
  }
  return "nvtx";
}

Json scope_json(const ScopeCount& scope) {
  // The trace tells a fixture from a test by the start of its name.
  constexpr std::string_view kFixture = "fixture:";
  if (scope.kind == trace::ScopeKind::kTest && scope.name.starts_with(kFixture))
    return {{"kind", "fixture"}, {"name", scope.name.substr(kFixture.size())}, {"count", scope.count}};
  return {{"kind", kind_name(scope.kind)}, {"name", scope.name}, {"count", scope.count}};
}

// What a baseline reads.
Json gist_of(const Finding& finding) {
  Json json = {{"rule", finding.rule},       {"severity", name_of(finding.severity)},
               {"message", finding.message}, {"help", finding.help},
               {"count", finding.count},     {"fingerprint", finding.fingerprint},
               {"details", finding.details}, {"callers", Json::array()}};
  for (const CallerPath& path : finding.callers) {
    Json& entry = json["callers"].emplace_back(Json{{"functions", path.functions}, {"count", path.count}});
    if (!path.against.empty()) entry["against"] = path.against;
    if (path.bytes != 0) entry["bytes"] = path.bytes;
  }
  return json;
}

Json finding_json(const Finding& finding, const Summary& summary) {
  Json json = gist_of(finding);
  const rules::Cost& cost = finding.cost;
  if (cost.nanoseconds != 0) {
    json.update({{"time_ns", cost.nanoseconds},
                 {"share_of_run", finding.share_of_run},
                 {"saving_ns", cost.saving},
                 {"saving_of", cost.saves_only_processor_time ? "processor time" : "run time"}});
  }
  if (cost.gpu.watched != 0) json["gpu"] = {{"idle_ns", cost.gpu.idle}, {"watched_ns", cost.gpu.watched}};
  if (!finding.ranges.empty()) json["nvtx_ranges"] = finding.ranges;
  if (finding.bytes) json["bytes"] = *finding.bytes;
  json["scopes"] = Json::array();
  json["consequences"] = Json::array();
  for (const ScopeCount& scope : finding.scopes) json["scopes"].push_back(scope_json(scope));
  for (const Finding& consequence : finding.consequences) {
    Json& entry = json["consequences"].emplace_back(gist_of(consequence));
    entry["location"] = consequence.place.location ? to_json(*consequence.place.frame()) : Json();
  }
  add_place(json, finding.place);
  json["related"] = Json::array();
  for (const RelatedPlace& related : finding.related) {
    Json entry = {{"label", related.verb + " here"}, {"about", related.about}};
    add_place(entry, related.place);
    json["related"].push_back(std::move(entry));
  }
  for (const size_t process : finding.processes) json["processes"].push_back(identity_of(summary.processes[process]));
  return json;
}

Json held_json(const Holdings& held) {
  Json json = {{"blocks", held.blocks}, {"bytes", held.bytes}};
  for (const Holdings::Holder& holder : held.holders) {
    Json entry = {{"kind", holder.first.noun()}, {"blocks", holder.blocks}, {"bytes", holder.bytes}};
    add_place(entry, holder.place);
    json["holders"].push_back(std::move(entry));
  }
  return json;
}

Json process_json(const ProcessSummary& process) {
  Json json = identity_of(process);
  json.update({{"command", process.command},
               {"calls", process.calls},
               {"complete", process.is_complete},
               {"running", process.is_running},
               {"simulated", process.is_simulated},
               {"split_gpu", process.split_parts},
               {"leaks_checked", process.is_checked_for_leaks},
               {"kernel_arguments_checked", process.has_kernel_arguments},
               {"remarks", process.remarks},
               {"devices", Json::array()},
               {"unfinished", Json::array()},
               {"polling", Json::array()}});
  for (const Gpu& gpu : process.gpus) {
    json["devices"].push_back(
        {{"device", gpu.device}, {"name", gpu.name}, {"uuid", gpu.uuid}, {"visible_as", or_null(gpu.visible_as)}});
  }
  for (const Place& place : process.unfinished) add_place(json["unfinished"].emplace_back(), place);
  for (const Place& place : process.polling) add_place(json["polling"].emplace_back(), place);
  if (process.held.blocks != 0) json["held"] = held_json(process.held);
  return json;
}

}  // namespace

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json to_json(const Frame& frame) {
  Json json = {{"function", or_null(frame.function)},
               {"file", or_null(frame.file)},
               {"line", frame.line == 0 ? Json() : Json(frame.line)},
               {"module", or_null(frame.module)}};
  if (frame.is_python) json["language"] = "python";
  if (!frame.is_python) json["offset"] = frame.offset;
  if (frame.is_inferred) json["inferred"] = true;
  if (!frame.owner.empty()) json["owner"] = frame.owner;
  if (frame.party == Party::kUser) json["own"] = true;
  return json;
}

void add_place(Json& json, const Place& place) {
  const CallInfo& call = place.call;
  json["location"] = place.location ? to_json(*place.frame()) : Json();
  json["call"] = {{"function", call.function},
                  {"index", call.index},
                  {"process", call.pid},
                  {"thread", call.thread_id},
                  {"result", or_null(call.result)},
                  {"called_as", or_null(call.called_as)},
                  {"thread_name", call.thread_name},
                  {"time_ns", call.time}};
  Json& stack = json["stack"] = Json::array();
  for (const auto& frame : place.stack) {
    stack.push_back(to_json(*frame));
    if (!place.is_own(*frame)) stack.back().erase("own");
  }
}

Json to_json(const accesses::Coverage& coverage) {
  Json json = {{"launches", coverage.launches},
               {"checked", coverage.launches - coverage.unchecked()},
               {"unchecked", Json::array()}};
  for (const accesses::Coverage::Gap& gap : coverage.gaps)
    json["unchecked"].push_back(
        {{"kernel", gap.kernel}, {"count", gap.count}, {"reason", words_for(gap.reason).reason}});
  return json;
}

Json to_json(const Report& report) {
  const Summary& summary = report.summary;
  Json json = {{"schema", kSchema}, {"findings", Json::array()}};
  for (const Finding& finding : report.findings) json["findings"].push_back(finding_json(finding, summary));
  json["summary"] = {{"errors", summary.errors},   {"warnings", summary.warnings},
                     {"notes", summary.notes},     {"suppressed", summary.suppressed},
                     {"calls", summary.calls},     {"complete", summary.is_complete},
                     {"remarks", summary.remarks}, {"processes", Json::array()}};
  json["summary"]["coverage"] = to_json(summary.coverage);
  for (const ProcessSummary& process : summary.processes) json["summary"]["processes"].push_back(process_json(process));
  return json;
}

std::string json_text(const Json& json, int indent) {
  // ASCII only, since JSON would otherwise hold C1 controls as they are, and may go to a terminal.
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void write_json(const Report& report, const Style&, std::ostream& out) { out << json_text(to_json(report), 1) << '\n'; }

}  // namespace cuvet::render
