#include <algorithm>

#include "ui/render/names.h"
#include "ui/render/stats.h"

namespace cuvet::render {
namespace {

using namespace profile;

template <class T>
Json if_known(bool is_known, const T& value) {
  return is_known ? Json(value) : Json();
}

Json json_of(const CallSite& site) {
  const findings::Frame frame = site.frame.value_or(findings::Frame());
  return {{"call", if_known(!site.call.empty(), site.call)},
          {"position", if_known(site.frame.has_value(), position_of(frame))},
          {"file", if_known(!frame.file.empty(), frame.file)},
          {"line", if_known(frame.line != 0, frame.line)},
          {"function", if_known(!frame.function.empty(), frame.function)},
          {"owner", if_known(!site.owner.empty(), site.owner)}};
}

template <class Rows, class Convert>
Json list_of(const Rows& rows, Convert convert) {
  Json list = Json::array();
  for (const auto& row : rows) list.push_back(convert(row));
  return list;
}

Json json_of(const std::vector<Holder>& holders) {
  return list_of(holders, [](const Holder& holder) -> Json {
    return {{"site", json_of(holder.site)}, {"bytes", holder.bytes}, {"blocks", holder.blocks}};
  });
}

Json json_of(const DeviceMemory& memory, uint64_t start) {
  const Json stacks = list_of(memory.stacks_at_peak, [](const FlameBox& box) -> Json {
    return {{"depth", box.depth},
            {"function", function_of(box.frame)},
            {"position", position_of(box.frame)},
            {"own", box.frame.party == findings::Party::kUser},
            {"bytes", box.bytes},
            {"count", box.count}};
  });
  return {{"noun", memory.noun},
          {"allocations", memory.allocations},
          {"peak_bytes", memory.peak_bytes},
          {"peak_call", memory.peak_call},
          {"peak_ns", std::max(memory.peak_time, start) - start},
          {"exit_bytes", memory.exit_bytes},
          {"at_peak", json_of(memory.at_peak)},
          {"at_exit", json_of(memory.at_exit)},
          {"stacks_at_peak", stacks}};
}

}  // namespace

Json to_json(const Profile& profile) {
  const findings::ProcessSummary& process = profile.process;
  Json json = {{"process", process.pid},
               {"host", process.host},
               {"rank", if_known(!process.rank.empty(), process.rank)},
               {"command", process.command},
               {"complete", process.is_complete},
               {"simulated", process.is_simulated},
               {"split_gpu", process.split_parts},
               {"gpu_timing", profile.has_gpu_timing},
               {"calls", process.calls},
               {"duration_ns", profile.end - profile.start},
               {"time_ns", profile.time}};
  json["functions"] = list_of(profile.functions, [](const FunctionTotal& function) -> Json {
    return {{"function", function.name},
            {"calls", function.calls},
            {"failed", function.failed},
            {"time_ns", if_known(function.is_timed, function.time)},
            {"longest_ns", if_known(function.is_timed, function.longest)}};
  });
  json["kernels"] = list_of(profile.kernels, [&](const KernelTotal& kernel) -> Json {
    return {{"kernel", kernel.name},
            {"symbol", kernel.symbol},
            {"launches", kernel.launches},
            {"time_ns", kernel.time},
            {"gpu_ns", if_known(profile.has_gpu_timing, kernel.gpu_time)}};
  });
  json["copies"] = list_of(profile.copies, [](const CopyTotal& total) -> Json {
    return {{"direction", total.direction},
            {"copies", total.copies},
            {"bytes", total.bytes},
            {"pageable_bytes", total.pageable_bytes},
            {"time_ns", total.time}};
  });
  json["devices"] = list_of(process.gpus, [&](const findings::Gpu& gpu) -> Json {
    const auto found = profile.gpu_times.find(gpu.device);
    const bool has_worked = found != profile.gpu_times.end();
    return {{"device", gpu.device},
            {"name", gpu.name},
            {"busy_ns", has_worked ? Json(found->second.busy) : Json()},
            {"idle_ns", has_worked ? Json(found->second.idle) : Json()}};
  });
  json["ranges"] = list_of(profile.ranges, [](const RangeTotal& range) -> Json {
    return {{"range", range.name}, {"count", range.count}, {"time_ns", range.time}};
  });
  json["memory"] = list_of(profile.memory, [&](const DeviceMemory& memory) -> Json {
    Json device = {{"device", if_known(memory.device != kHost, memory.device)},
                   {"name", device_name(profile, memory.device)}};
    device.update(json_of(memory, profile.start));
    const auto pieces = profile.pieces.find(memory.device);
    device["pieces"] = pieces == profile.pieces.end() ? Json() : json_of(pieces->second, profile.start);
    return device;
  });
  json["contexts"] = list_of(profile.contexts, [](const ContextUse& context) -> Json {
    return {{"context", context.name},       {"device", if_known(context.device != kHost, context.device)},
            {"primary", context.is_primary}, {"opened_by", context.opened_by ? json_of(*context.opened_by) : Json()},
            {"alive", context.is_alive},     {"work", context.work}};
  });
  json["contexts_left_out"] = profile.contexts_left_out;
  return json;
}

void write_stats_json(std::span<const Profile> profiles, std::ostream& out) {
  uint64_t calls = 0;
  for (const Profile& profile : profiles) calls += profile.process.calls;
  const Json processes = list_of(profiles, [](const Profile& profile) { return to_json(profile); });
  out << json_text({{"schema", 1}, {"calls", calls}, {"processes", processes}}, 1) << '\n';
}

}  // namespace cuvet::render
