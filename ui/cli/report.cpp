#include "ui/cli/commands.h"
#include "ui/cli/output.h"
#include "ui/cli/selection.h"
#include "ui/render/formats.h"
#include "ui/render/page.h"
#include "ui/render/summary.h"

namespace cuvet::cli {

int report_command(Arguments& arguments) {
  std::string path;
  std::string output_path;
  arguments.required("TRACE", "", path, "A trace directory, one of its files, or a packed trace");
  arguments.required("-o,--output", "FILE", output_path, "The HTML file to write");
  Selection selection(arguments);
  arguments.parse();
  selection.prepare();
  selection.refuse_to_overwrite(output_path);
  const trace::Trace trace = open_recorded(path);
  refuse_to_overwrite(trace, output_path);
  Output output(output_path);
  symbols::ProgramFiles files(trace);
  const findings::Report report = selection.analyze(trace, files);
  render::write_page(trace, files, report, output.stream());
  output.finish();
  say(render::summary_line(report.summary));
  return 0;
}

}  // namespace cuvet::cli
