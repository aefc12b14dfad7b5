// What `run` and `check` share: the options of a check, its outputs and its exit status.
#pragma once

#include <list>

#include "analyzer/findings/check.h"
#include "ui/cli/arguments.h"
#include "ui/cli/output.h"
#include "ui/cli/selection.h"
#include "ui/render/formats.h"

namespace cuvet::cli {

// What a command needs to know of a report once the outputs are written.
struct Verdict {
  int status = 0;
  uint64_t calls = 0;
  bool is_complete = true;
  bool has_findings = false;  // errors or warnings
  std::string last_line;
};

class Checking {
 public:
  explicit Checking(Arguments& arguments);

  // Opens the outputs. Call it after parsing and before any long work, so that a bad path is reported at once.
  void prepare(Standard standard);

  // Analyzes, and writes the outputs.
  Verdict check(const trace::Trace& trace);

  // The same in steps, for a report that another process makes.
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] Verdict verdict_on(const findings::Report& report) const;
  [[nodiscard]] std::vector<std::string> outputs_for(const findings::Report& report) const;
  void write(const std::vector<std::string>& outputs, const Verdict& verdict);

  [[nodiscard]] bool allows_no_cuda() const { return demands_.allows_no_calls; }

 private:
  struct Destination {
    const render::Format* format;
    std::string path;
    Output output;
    Destination(const render::Format* form, const std::string& file, Standard standard)
        : format(form), path(file), output(file, standard) {}
  };

  void add_destination(const render::Format* format, const std::string& pattern, Standard standard);
  void render(const findings::Report& report, const Destination& destination, std::ostream& out) const;
  void say_last_lines(const Verdict& verdict) const;

  std::string format_ = "text";
  std::string output_;
  std::vector<std::string> also_;
  std::string generated_path_;
  std::string source_root_;
  std::string fail_on_ = "error";
  int error_status_ = 1;
  bool notes_ = false;
  render::Demands demands_;
  Selection selection_;
  std::list<Destination> destinations_;
};

// Checks a trace, showing a progress bar if that takes long and standard error is a terminal.
findings::Report analyze(const trace::Trace& trace, symbols::ProgramFiles& files,
                         findings::CheckSettings settings = {});

}  // namespace cuvet::cli
