#include <fmt/core.h>

#include "analyzer/text/escape.h"
#include "trace/launchers.h"
#include "ui/cli/checking.h"
#include "ui/cli/commands.h"
#include "ui/cli/recording.h"

namespace cuvet::cli {

int run_command(Arguments& arguments) {
  Recording recording(arguments);
  Checking checking(arguments);
  arguments.parse();
  TraceDirectory directory(recording.directory_pattern());
  checking.prepare(Standard::kError);
  const Ended ended = recording.record(directory);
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
