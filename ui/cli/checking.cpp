#include "ui/cli/checking.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <mutex>

#include "ui/cli/commands.h"
#include "ui/cli/patterns.h"
#include "ui/render/summary.h"

namespace cuvet::cli {
namespace {

class ProgressBar {
 public:
  ~ProgressBar() {
    if (is_shown_) std::cerr << "\r\x1b[K";
  }

  void show(std::string_view activity, double share) {
    const std::scoped_lock lock(mutex_);
    if (std::chrono::steady_clock::now() < next_) return;
    next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    is_shown_ = true;
    std::cerr << fmt::format("\rcuvet: {} [{:<30}] {:3.0f}%\x1b[K", activity,
                             std::string(static_cast<size_t>(share * 30), '#'), share * 100);
  }

 private:
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  bool is_shown_ = false;
  std::mutex mutex_;
};

constexpr render::Format kSuppressionsFormat = {
    "suppressions", [](const findings::Report& report, const render::Style&, std::ostream& out) {
      out << findings::suppressions_for(report);
    }};

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const render::Format& format : render::formats()) names.emplace_back(format.name);
  return names;
}

}  // namespace

findings::Report analyze(const trace::Trace& trace, symbols::ProgramFiles& files, findings::CheckSettings settings) {
  ProgressBar bar;
  if (isatty(STDERR_FILENO) == 1) {
    settings.progress = [&](double share) { bar.show("checking", share); };
    files.kernel_settings.progress = [&](double share) { bar.show("analyzing kernels", share); };
  }
  findings::Report report = findings::check(trace, files, settings);
  files.kernel_settings.progress = nullptr;
  return report;
}

Checking::Checking(Arguments& arguments) : selection_(arguments) {
  arguments.choice("--format", format_names(), format_, "How to write the findings");
  arguments.text("-o,--output", "FILE", output_, "Where to write them");
  arguments.list("--also", "FORMAT=FILE", also_, "A further output");
  arguments.flag("--notes", notes_, "Show notes; JSON always holds them");
  arguments.text("--gen-suppressions", "FILE", generated_path_, "Write suppressions that would hide the findings");
  arguments.text("--source-root", "DIR", source_root_,
                 "What SARIF's paths are relative to (default: the Git checkout)");
  arguments.choice("--fail-on", {"error", "warning", "never"}, fail_on_, "The least severity that fails");
  arguments.number("--error-exitcode", 0, 255, error_status_, "The exit status for such findings (default: 1)");
  arguments.flag("--allow-no-cuda", demands_.allows_no_calls, "Do not fail when no CUDA call was recorded");
  arguments.flag("--require-complete", demands_.requires_complete, "Fail when the trace is incomplete");
}

void Checking::add_destination(const render::Format* format, const std::string& pattern, Standard standard) {
  const std::string path = expand_pattern(pattern);
  const auto identity = [standard](const std::string& name) {
    std::error_code ignored;
    if (name.empty()) return std::string(standard == Standard::kOut ? "-" : "");
    return name == "-" ? name : std::filesystem::absolute(name, ignored).lexically_normal().string();
  };
  for (const Destination& other : destinations_) {
    if (identity(other.path) == identity(path))
      throw trace::Error(fmt::format("two outputs would be written to {}", path == "-" ? "standard output" : path));
  }
  selection_.refuse_to_overwrite(path);
  destinations_.emplace_back(format, path, standard);
}

void Checking::prepare(Standard standard) {
  selection_.prepare();
  add_destination(render::find_format(format_), output_, standard);
  for (const std::string& also : also_) {
    const size_t equals = also.find('=');
    const render::Format* format = render::find_format(std::string_view(also).substr(0, equals));
    if (format == nullptr || equals == std::string::npos || equals + 1 == also.size()) {
      throw trace::Error(fmt::format("--also takes FORMAT=FILE, such as json=report.json, not `{}`", also));
    }
    add_destination(format, also.substr(equals + 1), standard);
  }
  if (!generated_path_.empty()) add_destination(&kSuppressionsFormat, generated_path_, standard);
}

void Checking::render(const findings::Report& report, const Destination& destination, std::ostream& out) const {
  const render::Style style{
      .with_notes = notes_,
      .with_color = destination.output.wants_color(),
      .source_root = source_root_,
      .version = CUVET_VERSION,
      .least_failing = fail_on_ == "warning" ? findings::Severity::kWarning : findings::Severity::kError,
      .never_fails = fail_on_ == "never",
      .demands = demands_};
  destination.format->write(report, style, out);
}

void Checking::say_last_lines(const Verdict& verdict) const {
  // The last line is always shown, so that a run that saw nothing cannot look clean.
  if (destinations_.front().output.is_file()) say(verdict.last_line);
  if (demands_.requires_complete && !verdict.is_complete)
    say("the trace is incomplete, which --require-complete does not accept");
}

Verdict Checking::check(const trace::Trace& trace) {
  for (const Destination& destination : destinations_) refuse_to_overwrite(trace, destination.path);
  symbols::ProgramFiles files(trace);
  const findings::Report report = selection_.analyze(trace, files);
  for (Destination& destination : destinations_) {
    render(report, destination, destination.output.stream());
    destination.output.finish();
  }
  Verdict verdict = verdict_on(report);
  say_last_lines(verdict);
  return verdict;
}

std::vector<std::string> Checking::outputs_for(const findings::Report& report) const {
  std::vector<std::string> outputs;
  for (const Destination& destination : destinations_) {
    std::ostringstream out;
    render(report, destination, out);
    outputs.push_back(std::move(out).str());
  }
  return outputs;
}

void Checking::write(const std::vector<std::string>& outputs, const Verdict& verdict) {
  for (size_t index = 0; Destination & destination : destinations_) {
    destination.output.stream() << outputs.at(index++);
    destination.output.finish();
  }
  say_last_lines(verdict);
}

Verdict Checking::verdict_on(const findings::Report& report) const {
  const findings::Summary& summary = report.summary;
  const bool fails = fail_on_ != "never" && (summary.errors != 0 || (fail_on_ == "warning" && summary.warnings != 0));
  const bool is_unchecked = !render::why_unchecked(summary, demands_).empty();
  return {.status = is_unchecked ? kCannotDoItsJob
                    : fails      ? error_status_
                                 : 0,
          .calls = summary.calls,
          .is_complete = summary.is_complete,
          .has_findings = summary.errors + summary.warnings != 0,
          .last_line = render::summary_line(summary)};
}

}  // namespace cuvet::cli
