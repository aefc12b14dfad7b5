#include "tests/fuzz/commands.h"

#include <sys/mman.h>
#include <unistd.h>

#include <sstream>

#include "analyzer/findings/check.h"
#include "analyzer/findings/ownership.h"
#include "analyzer/findings/suppressions.h"
#include "trace/packed.h"
#include "ui/render/call_view.h"
#include "ui/render/comparison.h"
#include "ui/render/formats.h"
#include "ui/render/page.h"
#include "ui/render/perfetto.h"
#include "ui/render/stats.h"

namespace cuvet::fuzz {
namespace {

using symbols::ProgramFiles;
using trace::Trace;

void check(const Trace& trace, ProgramFiles& files, std::ostream& out) {
  const findings::Report report = findings::check(trace, files, {});
  for (const render::Format& format : render::formats())
    format.write(report, {.with_notes = true, .source_root = "/"}, out);
  out << findings::suppressions_for(report);
}

void dump(const Trace& trace, ProgramFiles& files, std::ostream& out) {
  for (const trace::TraceSource& source : trace.processes) {
    trace::ProcessTrace process(source);
    findings::Places places(process, 0, files);
    const auto visit = [&](const render::CallView& view) {
      const findings::Place& place = places.of_stack(view.call.stack, view.call.function->route).place;
      out << render::call_text(view) << render::call_json(view, process, &place);
    };
    render::view_calls(process, [](const trace::Call&) { return true; }, visit);
  }
}

void stats(const Trace& trace, ProgramFiles& files, std::ostream& out) {
  profile::Sink no_timeline;
  std::vector<profile::Profile> profiles;
  profiles.reserve(trace.processes.size());
  for (const trace::TraceSource& source : trace.processes)
    profiles.push_back(profile::profile_of(source, files, no_timeline));
  render::write_stats_json(profiles, out);
  render::write_stats_text(profiles, 0, out);
}

void report(const Trace& trace, ProgramFiles& files, std::ostream& out) {
  render::write_page(trace, files, findings::check(trace, files, {}), out);
}

void export_timeline(const Trace& trace, ProgramFiles& files, std::ostream& out) {
  render::write_perfetto(trace, files, findings::check(trace, files, {}), out);
}

void pack(const Trace& trace, ProgramFiles& files, std::ostream& out) {
  const auto as_it_is = [](std::string_view, std::string_view text) { return std::string(text); };
  trace::pack(trace, files.save({}), as_it_is, out);
}

// Compares the first process with the last.
void diff(const Trace& trace, ProgramFiles&, std::ostream& out) {
  const Trace first{.processes = {trace.processes.front()}, .is_packed = true, .resolved = trace.resolved};
  const Trace last{.processes = {trace.processes.back()}, .is_packed = true, .resolved = trace.resolved};
  const diff::Comparison comparison = diff::compare(first, last, {});
  render::write_comparison_text(comparison, out);
  render::write_comparison_json(comparison, out);
}

}  // namespace

std::shared_ptr<trace::File> file_in_memory(std::string_view bytes) {
  const int descriptor = memfd_create("input", 0);
  if (write(descriptor, bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size())) std::abort();
  return std::make_shared<trace::File>(descriptor);
}

void run_command(uint8_t choice, const Trace& trace) {
  // tests/fuzz/seeds.py knows this order.
  static constexpr std::array kCommands = {check, dump, stats, report, export_timeline, pack, diff};
  if (trace.processes.empty()) return;
  ProgramFiles files(trace);
  std::ostringstream out;
  kCommands[choice % kCommands.size()](trace, files, out);
}

}  // namespace cuvet::fuzz
