#include <fmt/core.h>

#include "analyzer/text/escape.h"
#include "trace/launchers.h"
#include "ui/cli/checking.h"
#include "ui/cli/commands.h"
#include "ui/cli/live_checker.h"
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
  bool is_live = false;
  arguments.flag("--live", is_live, "Check while the program runs, and give back the disk space that has been read");
  arguments.parse();
  const double hang_seconds = hang_timeout == kNoTimeout ? 0 : hang_seconds_in(hang_timeout);
  TraceDirectory directory(recording.directory_pattern());
  checking.prepare(Standard::kError);
  std::optional<LiveChecker> live;
  if (is_live) live.emplace(directory, checking, recording.max_trace_size());
  Supervisor supervisor(directory, hang_seconds);
  if (live) supervisor.also_look_at = [&] { live->say_if_it_has_died(); };
  const Ended ended = recording.record(directory, supervisor);
  directory.finish();

  bool is_worth_keeping = true;
  int status = kCannotDoItsJob;
  try {
    std::optional<Verdict> verdict = live ? live->finish() : std::nullopt;
    if (!verdict) {
      trace::Trace trace = trace::open_trace(directory.path(), directory.run());
      trace.is_one_rank = trace::own_place_in_job().size > 1;
      verdict = checking.check(trace);
    }
    if (verdict->calls == 0 && !checking.allows_no_cuda()) {
      say(verdict->is_complete ? recording.nothing_recorded() + "; --allow-no-cuda accepts that"
                               : "nothing was checked, since recording stopped before it kept a call");
    }
    is_worth_keeping = verdict->calls != 0 && (verdict->has_findings || ended.status != 0 || !verdict->is_complete) &&
                       !(live && live->has_given_back());
    status = verdict->status;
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
