#include <fmt/core.h>

#include "analyzer/text/escape.h"
#include "trace/reader/trace.h"
#include "ui/cli/commands.h"
#include "ui/cli/recording.h"

namespace cuvet::cli {

int record_command(Arguments& arguments) {
  Recording recording(arguments);
  bool allow_no_cuda = false;
  arguments.flag("--allow-no-cuda", allow_no_cuda, "Do not warn when no CUDA call was recorded");
  arguments.parse();
  TraceDirectory directory(recording.directory_pattern());
  Supervisor supervisor(directory, 0);
  const Ended ended = recording.record(directory, supervisor);
  directory.finish();

  bool is_empty = false;
  try {
    is_empty = trace::open_trace(directory.path(), directory.run()).processes.empty();
  } catch (const std::exception& error) {
    say(error.what());
    return ended.status != 0 ? ended.status : kCannotDoItsJob;
  }
  if (is_empty) {
    if (!allow_no_cuda) say("warning: " + recording.nothing_recorded());
  } else if (directory.is_temporary()) {
    directory.keep();
    say(fmt::format("recorded; try `cuvet check {}`", text::shell_word(directory.path())));
  }
  return ended.status;
}

}  // namespace cuvet::cli
