#include <fmt/core.h>

#include "analyzer/text/escape.h"
#include "trace/launchers.h"
#include "ui/cli/checking.h"
#include "ui/cli/commands.h"
#include "ui/cli/recording.h"

namespace cuvet::cli {

int run_command(Arguments& arguments) {
  // No argument can hold a zero byte, so even an empty value is told from none.
  const std::string kNoTimeout(1, '\0');
  Recording recording(arguments);
  Checking checking(arguments);
  std::string hang_timeout = kNoTimeout;
  arguments.text("--hang-timeout", "SECONDS", hang_timeout,
                 "Explain and end a program that has waited this long with no progress");
  arguments.parse();
  const double hang_seconds = hang_timeout == kNoTimeout ? 0 : hang_seconds_in(hang_timeout);
  TraceDirectory directory(recording.directory_pattern());
  checking.prepare(Standard::kError);
  const Ended ended = recording.record(directory, hang_seconds);
  directory.finish();

  bool is_worth_keeping = true;
  int status = kCannotDoItsJob;
  try {
    trace::Trace trace = trace::open_trace(directory.path(), directory.run());
    trace.is_one_rank = trace::own_place_in_job().size > 1;
    const findings::Report report = checking.check(trace);
    const findings::Summary& summary = report.summary;
    if (summary.calls == 0 && !checking.allows_no_cuda()) {
      say(summary.is_complete ? recording.nothing_recorded() + "; --allow-no-cuda accepts that"
                              : "nothing was checked, since recording stopped before it kept a call");
    }
    is_worth_keeping =
        summary.calls != 0 && (summary.errors + summary.warnings != 0 || ended.status != 0 || !summary.is_complete);
    status = checking.exit_status(report);
  } catch (const std::exception& error) {
    say(error.what());
  }
  if (directory.is_temporary() && is_worth_keeping) {
    directory.keep();
    say(fmt::format("the trace is kept; try `cuvet dump {}`", text::shell_word(directory.path())));
  }
  return ended.status != 0 ? ended.status : status;
}

}  // namespace cuvet::cli
