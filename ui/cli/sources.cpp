#include "ui/cli/sources.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyzer/rules/compilations.h"
#include "analyzer/text/escape.h"
#include "trace/names.h"
#include "trace/reader/call_reader.h"
#include "ui/cli/commands.h"
#include "ui/cli/output.h"

namespace cuvet::cli {
namespace {

namespace fs = std::filesystem;

struct SourceFile {
  std::string name;
  std::string given_name;
  std::string text;
};

void write_file(const fs::path& path, std::string_view text) {
  Output output(path);
  output.stream() << text;
  output.finish();
}

std::vector<SourceFile> files_of(const rules::Compilation& compilation, const trace::ProcessTrace& trace) {
  std::vector<SourceFile> files;
  for (const rules::Input& input : compilation.inputs) {
    if (compilation.compiler == trace::Library::kNvrtc) {
      files.push_back({files.empty() ? "source.cu" : fmt::format("header-{}.h", files.size()), input.name,
                       trace.definitions().strings[input.text]});
      continue;
    }
    const std::vector<uint8_t> bytes = trace.stored_bytes(trace.definitions().images[input.image]);
    std::string image(bytes.begin(), bytes.end());
    if (image.empty()) continue;
    const bool is_ptx = rules::is_text(image);
    if (is_ptx && image.ends_with('\0')) image.pop_back();
    files.push_back({fmt::format("input-{}.{}", files.size() + 1, is_ptx ? "ptx" : "bin"), input.name, image});
  }
  return files;
}

std::string describe(const trace::Call& call, const std::vector<std::string>& words,
                     const std::vector<SourceFile>& files) {
  std::string text = call.function->library == trace::Library::kCompiler ? "command:" : "options:";
  for (const std::string& word : words) text += " " + text::shell_word(word);
  for (const SourceFile& file : files) {
    if (!file.given_name.empty()) text += fmt::format("\n{} is {}", file.name, text::quoted(file.given_name));
  }
  return text + "\n";
}

size_t write_process(const trace::TraceSource& source, size_t number, const fs::path& directory, std::ostream& list) {
  trace::ProcessTrace trace(source);
  rules::Compilations compilations(trace.definitions());
  trace::CallReader reader(trace, trace::Getters::kSkip);
  size_t written = 0;
  while (const trace::Call* call = reader.next()) {
    const bool is_subprocess = call->function->library == trace::Library::kCompiler;
    const rules::Compilation* compilation = compilations.follow(*call);
    // A link's inputs are written once, when it ends.
    if (call->succeeded() && rules::adds_link_input(*call)) continue;
    const std::vector<SourceFile> files =
        compilation != nullptr ? files_of(*compilation, trace) : std::vector<SourceFile>();
    if (files.empty() && !is_subprocess) continue;

    const fs::path folder = directory / fmt::format("process-{}-call-{}", number, call->index);
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) throw trace::Error(fmt::format("cannot make {}: {}", folder.string(), error.message()));
    for (const SourceFile& file : files) write_file(folder / file.name, file.text);
    const std::string outcome = text::printable(
        fmt::format("{}: {}", call->function->name,
                    call->returned ? trace::result_name(call->function->library, call->result) : "never returned"));
    const auto words =
        compilation != nullptr ? compilation->options : rules::command_of(*call, trace.definitions()).words;
    write_file(folder / "about.txt", outcome + "\n" + describe(*call, words, files));
    if (const std::string& log = rules::log_of(*call, trace.definitions()); !log.empty())
      write_file(folder / "log.txt", log);
    list << text::printable(folder.string()) << "  " << outcome << '\n';
    ++written;
  }
  if (!trace.health().is_whole())
    say(fmt::format("the trace of process {} is incomplete; `cuvet check` says why", trace.pid()));
  return written;
}

}  // namespace

void write_sources(const trace::Trace& trace, const std::string& directory) {
  Output list("");
  size_t written = 0;
  for (size_t i = 0; i < trace.processes.size(); ++i)
    written += write_process(trace.processes[i], i + 1, directory, list.stream());
  list.finish();
  if (written == 0) say("nothing was compiled at run time");
}

}  // namespace cuvet::cli
