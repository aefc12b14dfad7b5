#include "ui/cli/commands.h"
#include "ui/cli/output.h"
#include "ui/cli/selection.h"
#include "ui/render/formats.h"
#include "ui/render/perfetto.h"
#include "ui/render/summary.h"

namespace cuvet::cli {

int export_command(Arguments& arguments) {
  std::string path;
  std::string output_path;
  arguments.required("TRACE", "", path, "A trace directory, one of its files, or a packed trace");
  arguments.required("-o,--output", "FILE", output_path, "The JSON file to write, for the Perfetto viewer");
  Selection selection(arguments);
  arguments.parse();
  selection.prepare();
  selection.refuse_to_overwrite(output_path);
  const trace::Trace trace = open_recorded(path);
  refuse_to_overwrite(trace, output_path);
  Output output(output_path);
  symbols::ProgramFiles files(trace);
  const findings::Report report = selection.analyze(trace, files);
  render::write_perfetto(trace, files, report, output.stream());
  const bool is_huge = output.stream().tellp() > std::streamoff{1} << 30;
  output.finish();
  if (is_huge) say(output_path + " is over 1 GiB, which a browser may not open; `cuvet report` summarizes long runs");
  say(render::summary_line(report.summary));
  return 0;
}

}  // namespace cuvet::cli
