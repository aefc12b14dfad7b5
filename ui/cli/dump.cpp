#include <fmt/core.h>

#include <algorithm>

#include "analyzer/findings/ownership.h"
#include "analyzer/findings/process_summary.h"
#include "analyzer/text/escape.h"
#include "ui/cli/commands.h"
#include "ui/cli/output.h"
#include "ui/cli/sources.h"
#include "ui/render/call_view.h"
#include "ui/render/names.h"

namespace cuvet::cli {
namespace {

using Names = std::vector<std::string>;

bool is_same_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

// An empty filter lets everything through.
bool allows(const Names& filter, std::span<const std::string> names) {
  return filter.empty() || std::ranges::find_first_of(filter, names, is_same_ignoring_case) != filter.end();
}

struct Dump {
  Names functions, threads, streams, objects, processes;
  std::string format = "text";
  bool no_getters = false;
  bool with_lines = false;
  bool with_stacks = false;

  [[nodiscard]] bool wants(const trace::Call& call, const trace::ProcessTrace& trace) const {
    if (no_getters && call.function->is_getter()) return false;
    if (!functions.empty() && !findings::matches_any(functions, call.function->name)) return false;
    const trace::ThreadInfo& thread = trace.thread(call.thread);
    return threads.empty() ||
           allows(threads, Names{fmt::format("T{}", call.thread), std::to_string(thread.id), thread.name});
  }

  // Null unless lines or stacks are wanted, and the call has a stack.
  [[nodiscard]] const findings::Place* place_of(const trace::Call& call, findings::Places& places) const {
    if (call.stack == 0 || (!with_lines && !with_stacks)) return nullptr;
    return &places.of_stack(call.stack, call.function->route).place;
  }

  void write_text(const render::CallView& view, findings::Places& places, std::ostream& out) const {
    const trace::Call& call = view.call;
    const std::string context = view.context.empty()              ? "-"
                                : view.device == model::kNoDevice ? view.context
                                                                  : fmt::format("{}/gpu{}", view.context, view.device);
    out << fmt::format("{:>6} T{:<2} {:<8} {}", call.index, call.thread, context, render::call_text(view));
    const findings::Place* found = place_of(call, places);
    if (found == nullptr) return void(out << '\n');
    const findings::Place& place = *found;
    out << (place.location ? "  at " + text::printable(render::position_of(*place.frame())) : "") << '\n';
    if (!with_stacks) return;
    for (const auto& frame : place.stack) {
      out << text::printable(fmt::format("{:12}{}  {}", "", render::function_of(*frame), render::position_of(*frame)))
          << '\n';
    }
  }

  // Returns how many calls it wrote.
  uint64_t write(const trace::TraceSource& source, bool is_one_of_many, symbols::ProgramFiles& files,
                 std::ostream& out) const {
    trace::ProcessTrace trace(source);
    if (!allows(processes, Names{std::to_string(trace.pid())})) return 0;
    findings::Places places(trace, 0, files);
    uint64_t written = 0;
    const auto visit = [&](const render::CallView& view) {
      if (!allows(streams, {&view.stream, 1}) || !allows(objects, view.objects)) return;
      if (written++ == 0 && is_one_of_many && format == "text") {
        const findings::ProcessSummary summary = findings::summarize(trace, files);
        out << text::printable(fmt::format("# {}: {}", render::process_name(summary), summary.command)) << '\n';
      }
      if (format == "text") write_text(view, places, out);
      if (format != "text") out << render::call_json(view, trace, place_of(view.call, places), with_stacks) << '\n';
    };
    render::view_calls(trace, [&](const trace::Call& call) { return wants(call, trace); }, visit);
    if (const findings::ProcessSummary summary = findings::summarize(trace, files); !summary.is_complete) {
      say(fmt::format("the trace of {} is incomplete; `cuvet check` says why", render::process_name(summary)));
    }
    return written;
  }
};

}  // namespace

int dump_command(Arguments& arguments) {
  Dump dump;
  std::string path;
  std::string output_path;
  std::string sources;
  arguments.required("TRACE", "", path, "A trace directory, one of its files, or a packed trace");
  arguments.choice("--format", {"text", "jsonl"}, dump.format, "How to write the calls");
  arguments.text("-o,--output", "FILE", output_path, "Where to write them");
  arguments.list("--function", "NAME", dump.functions, "Only these functions; * stands for any text");
  arguments.list("--thread", "THREAD", dump.threads, "Only this thread: T2, its id or its name");
  arguments.list("--stream", "STREAM", dump.streams, "Only calls on this stream: S3, legacy or per-thread");
  arguments.list("--object", "NAME", dump.objects, "Only calls that make, use or end this object, such as M4");
  arguments.list("--process", "PID", dump.processes, "Only this process");
  arguments.flag("--no-getters", dump.no_getters, "Leave out calls that only ask");
  arguments.flag("--lines", dump.with_lines, "Show the line that made each call; --object does too");
  arguments.flag("--stacks", dump.with_stacks, "Show each call's whole stack");
  arguments.text("--sources", "DIR", sources, "Write out what was compiled, and list no calls");
  arguments.parse();
  dump.with_lines = dump.with_lines || !dump.objects.empty();

  const trace::Trace trace = open_recorded(path);
  if (!sources.empty()) return write_sources(trace, sources), 0;
  refuse_to_overwrite(trace, output_path);
  symbols::ProgramFiles files(trace);
  Output output(output_path);
  uint64_t written = 0;
  for (const trace::TraceSource& source : trace.processes)
    written += dump.write(source, trace.processes.size() > 1, files, output.stream());
  output.finish();
  if (written == 0) say("no call matches");
  return 0;
}

}  // namespace cuvet::cli
