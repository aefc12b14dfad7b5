// What `run` and `check` share: the options of a check, its outputs and its exit status.
#pragma once

#include <list>

#include "analyzer/findings/check.h"
#include "ui/cli/arguments.h"
#include "ui/cli/output.h"
#include "ui/cli/selection.h"
#include "ui/render/formats.h"

namespace cuvet::cli {

class Checking {
 public:
  explicit Checking(Arguments& arguments);

  // Opens the outputs. Call it after parsing and before any long work, so that a bad path is reported at once.
  void prepare(Standard standard);

  // Analyzes, and writes the outputs.
  findings::Report check(const trace::Trace& trace);
  [[nodiscard]] int exit_status(const findings::Report& report) const;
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
