#include "ui/cli/checking.h"
#include "ui/cli/commands.h"

namespace cuvet::cli {

int check_command(Arguments& arguments) {
  std::string path;
  arguments.required("TRACE", "", path, "A trace directory, one of its files, or a packed trace");
  Checking checking(arguments);
  arguments.parse();
  const trace::Trace trace = checking.allows_no_cuda() ? trace::open_trace(path) : open_recorded(path);
  checking.prepare(Standard::kOut);
  const Verdict verdict = checking.check(trace);
  if (verdict.calls == 0 && !checking.allows_no_cuda()) say(path + " holds no CUDA call");
  return verdict.status;
}

}  // namespace cuvet::cli
