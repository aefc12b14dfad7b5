// The report for a terminal: the user's line first, then the history, then one thing to do.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "analyzer/findings/callers.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "ui/render/formats.h"
#include "ui/render/names.h"
#include "ui/render/summary.h"

namespace cuvet::render {
namespace {

using namespace findings;

constexpr size_t kMaxCallers = 6;
constexpr size_t kMaxShownGpus = 8;
constexpr size_t kMaxShownUnfinished = 32;

std::string painted(bool with_color, const char* color, std::string_view text) {
  return with_color ? fmt::format("\x1b[{}m{}\x1b[0m", color, text::printable(text)) : text::printable(text);
}

class TextWriter {
 public:
  TextWriter(const Summary& summary, const Style& style, std::ostream& out)
      : summary_(summary), style_(style), out_(out) {}

  void write(const Finding& finding) {
    const char* color = finding.severity == Severity::kError     ? "1;31"
                        : finding.severity == Severity::kWarning ? "1;33"
                                                                 : "1;36";
    out_ << paint(color, fmt::format("{}[{}]", name_of(finding.severity), finding.rule))
         << paint("1", ": " + finding.message) << '\n';
    if (finding.is_minor() && finding.place.location) return write_short(finding);
    write_location(finding.place, style_.with_color, out_);
    write_call(finding.place);
    write_details(finding);
    if (finding.names_devices || !process_of(finding.place).rank.empty()) write_gpus(process_of(finding.place));
    write_history(finding.related);
    out_ << '\n';
    write_help(finding);
    const std::string times =
        finding.count > 1 ? fmt::format("{} times from this line; ", text::with_commas(finding.count)) : "";
    line(fmt::format("  {}see `cuvet explain {}`", times, finding.rule));
    out_ << '\n';
  }

  void write_summary() {
    size_t shown = 0;
    for (const ProcessSummary& process : summary_.processes) {
      for (const Place& place : process.unfinished) {
        if (shown++ < kMaxShownUnfinished)
          write_unfinished(process, place, process.is_running ? "is inside" : "ended inside");
      }
      for (const Place& place : process.polling) {
        if (shown++ < kMaxShownUnfinished) write_unfinished(process, place, "is polling with");
      }
    }
    for (const std::string& remark : remarks_of(summary_)) line(remark);
    out_ << paint("1", summary_line(summary_)) << '\n';
  }

 private:
  [[nodiscard]] std::string paint(const char* color, std::string_view text) const {
    return painted(style_.with_color, color, text);
  }
  void line(std::string_view text) { out_ << text::printable(text) << '\n'; }
  [[nodiscard]] const ProcessSummary& process_of(const Place& place) const {
    return summary_.processes[place.call.process];
  }

  [[nodiscard]] std::string thread_of(const Place& place) const {
    const CallInfo& call = place.call;
    // A thread is born with the program's name, which says nothing.
    const bool is_named = !call.thread_name.empty() && call.thread_id != call.pid &&
                          process_of(place).command.find(call.thread_name) == std::string::npos;
    return is_named ? fmt::format("T{} \"{}\"", call.thread, call.thread_name) : fmt::format("T{}", call.thread);
  }

  void write_short(const Finding& finding) {
    const Frame& frame = *finding.place.frame();
    std::string where = fmt::format("{} in {}", position_of(frame), function_of(frame));
    if (const std::vector<const Frame*> callers = callers_of(finding.place, finding.place.location); !callers.empty())
      where += ", called from " + position_of(*callers.front());
    out_ << paint("1;34", "  --> ") << text::printable(where) << '\n';
    write_details(finding);
    write_help(finding);
    out_ << '\n';
  }

  void write_details(const Finding& finding) {
    for (const std::string& detail : finding.details) line("   = " + detail);
    if (summary_.processes.size() > 1 || !process_of(finding.place).rank.empty())
      line("   = in " + processes_name(summary_, finding.processes));
  }

  void write_help(const Finding& finding) {
    out_ << "  " << paint("1;32", "help:") << ' ' << text::printable(finding.help) << '\n';
    const Frame* frame = finding.place.frame();
    if (frame != nullptr && frame->file.empty())
      line("  build with -g, and do not strip the program, to see source lines");
  }

  void write_call(const Place& place) {
    const CallInfo& call = place.call;
    const std::string outcome = !call.result.empty()           ? "returned " + call.result
                                : process_of(place).is_running ? "has not returned"
                                                               : "never returned: the process died inside it";
    line(fmt::format("   = call {} on thread {}: {} {}", call.index, thread_of(place), call_name(call), outcome));
    if (const std::string_view library = library_of(place); !library.empty())
      line(fmt::format("     made by {}", library));
    if (place.inner_location && place.inner_location != place.location) {
      const Frame& inner = *place.stack[*place.inner_location];
      line(fmt::format("     in   {}  {}", function_of(inner), position_of(inner)));
    }
    write_callers(place);
  }

  void write_callers(const Place& place) {
    std::vector<const Frame*> callers;
    bool is_at_exit = false;
    for (size_t i = place.location ? *place.location + 1 : 0; i < place.stack.size(); ++i) {
      const Frame& frame = *place.stack[i];
      is_at_exit = is_at_exit || frame.symbol == "exit";
      const bool is_worth_showing = place.location
                                        ? place.is_own(frame) && (frame.line != 0 || place.frame()->line == 0)
                                        : frame.party != Party::kSystem;
      if (is_worth_showing && callers.size() < kMaxCallers) callers.push_back(&frame);
    }
    size_t width = 0;
    for (const Frame* frame : callers) width = std::max(width, std::min<size_t>(function_of(*frame).size(), 48));
    for (const Frame* frame : callers) {
      line(fmt::format("     {} {:<{}}  {}", frame == callers.front() ? "from" : "    ", function_of(*frame), width,
                       position_of(*frame)));
    }
    if (is_at_exit) line("     while the process exits");
  }

  void write_gpus(const ProcessSummary& process) {
    for (const Gpu& gpu : std::span(process.gpus).first(std::min(process.gpus.size(), kMaxShownGpus))) {
      if (!gpu.visible_as.empty())
        line(fmt::format("   = device {} of {} is {} in CUDA_VISIBLE_DEVICES: {}", gpu.device, process_name(process),
                         gpu.visible_as, gpu.uuid));
    }
  }

  void write_history(const std::vector<RelatedPlace>& related) {
    const auto deed_of = [](const RelatedPlace& each) {
      return fmt::format("{} by {}", each.verb, call_name(each.place.call));
    };
    size_t index_width = 0;
    size_t deed_width = 0;
    for (const RelatedPlace& each : related) {
      index_width = std::max(index_width, std::to_string(each.place.call.index).size());
      deed_width = std::max(deed_width, deed_of(each).size());
    }
    if (!related.empty()) out_ << '\n';
    for (size_t i = 0; i < related.size(); ++i) {
      const Place& place = related[i].place;
      if (i == 0 || related[i].about != related[i - 1].about) line(fmt::format("  {}:", related[i].about));
      const std::string call =
          place.call.index == 0 ? ""
                                : fmt::format("call {:>{}}  T{}  ", place.call.index, index_width, place.call.thread);
      const std::string position = place.location ? position_of(*place.frame()) : "";
      line(position.empty() ? fmt::format("    {}{}", call, deed_of(related[i]))
                            : fmt::format("    {}{:<{}}  {}", call, deed_of(related[i]), deed_width, position));
    }
  }

  void write_unfinished(const ProcessSummary& process, const Place& place, std::string_view doing) {
    const std::string where = place.location ? " at " + position_of(*place.frame()) : "";
    line(fmt::format("thread {} of {} {} {}{}", thread_of(place), process_name(process), doing, call_name(place.call),
                     where));
  }

  const Summary& summary_;
  const Style& style_;
  std::ostream& out_;
};

}  // namespace

void write_location(const Place& place, bool with_color, std::ostream& out) {
  const Frame* frame = place.frame();
  if (frame == nullptr) return;
  const std::string inferred =
      frame->is_inferred ? " (inferred: this line waits for the thread that made the call)" : "";
  out << painted(with_color, "1;34", "  --> ")
      << text::printable(fmt::format("{} in {}{}", position_of(*frame), function_of(*frame), inferred)) << '\n';
  if (place.source == nullptr) return;
  const size_t index = frame->line - place.source->first;
  if (index >= place.source->lines.size()) return;
  const std::string number = fmt::format("{:>2}", frame->line);
  const std::string margin = painted(with_color, "1;34", std::string(number.size(), ' ') + " |");
  out << margin << '\n'
      << painted(with_color, "1;34", number + " | ") << text::printable(place.source->lines[index]) << '\n'
      << margin << '\n';
}

std::string finding_text(const Finding& finding, const Summary& summary) {
  std::ostringstream out;
  TextWriter(summary, {}, out).write(finding);
  return out.str();
}

std::string summary_text(const Summary& summary) {
  std::ostringstream out;
  TextWriter(summary, {}, out).write_summary();
  return out.str();
}

void write_text(const Report& report, const Style& style, std::ostream& out) {
  TextWriter writer(report.summary, style, out);
  for (const Finding* finding : in_reading_order(report)) {
    if (finding->severity != Severity::kNote || style.with_notes) writer.write(*finding);
  }
  writer.write_summary();
}

}  // namespace cuvet::render
