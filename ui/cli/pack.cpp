#include "analyzer/findings/ownership.h"
#include "analyzer/symbols/kernel_catalog.h"
#include "trace/packed.h"
#include "ui/cli/checking.h"
#include "ui/cli/commands.h"
#include "ui/cli/scrub.h"

namespace cuvet::cli {

int pack_command(Arguments& arguments) {
  std::string path;
  std::string output_path;
  std::string disassembler;
  bool scrubs = false;
  arguments.required("TRACE", "", path, "A trace directory, one of its files, or a packed trace");
  arguments.required("-o,--output", "FILE", output_path, "The file to write");
  arguments.flag("--scrub", scrubs, "Replace host names, GPU ids and private directories");
  add_disassembler_option(arguments, disassembler);
  arguments.parse();
  const trace::Trace trace = open_recorded(path);
  refuse_to_overwrite(trace, output_path);
  Output output(output_path);

  // `files` remembers every look-up, and the pack stores the answers. So run a check, which analyzes the kernels and
  // looks up the source lines that it needs. Then look up the frames of every stack, and the PTX that `diff` compares.
  symbols::ProgramFiles files(trace);
  files.kernel_settings.disassembler = disassembler;
  if (!analyze(trace, files).summary.is_complete) say("the trace is incomplete; `cuvet check` says why");
  for (const trace::TraceSource& source : trace.processes) {
    const trace::ProcessTrace process(source);
    findings::Places(process, 0, files).resolve_all();
    for (uint32_t kernel = 1; kernel <= process.definitions().kernels.all().size(); ++kernel)
      symbols::ptx_of_kernel(process, files, kernel);
  }
  for (const std::string& module : files.stale_modules())
    say("no symbols for " + module + ": it has changed or gone since the run");

  Scrubber scrubber;
  const auto scrub = [&](std::string_view key, std::string_view text) { return scrubber.scrub(key, text); };
  const auto scrub_path = [&](std::string_view text) { return scrubber.scrub({}, text); };
  trace::pack(trace, scrubs ? files.save(scrub_path) : files.save({}), scrubs ? scrub : trace::Scrub(),
              output.stream());
  output.finish();
  return 0;
}

}  // namespace cuvet::cli
