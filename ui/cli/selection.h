// The options that choose which findings a report holds.
#pragma once

#include "analyzer/findings/baseline.h"
#include "analyzer/findings/check.h"
#include "analyzer/findings/suppressions.h"
#include "ui/cli/arguments.h"

namespace cuvet::cli {

void add_disassembler_option(Arguments& arguments, std::string& path);

class Selection {
 public:
  explicit Selection(Arguments& arguments);

  // Reads the suppressions and baselines. Call it after parsing and before any long work, so that a bad file is
  // reported at once.
  void prepare();
  // Throws trace::Error if `output` is one of those files.
  void refuse_to_overwrite(const std::string& output) const;

  findings::Report analyze(const trace::Trace& trace, symbols::ProgramFiles& files);

  // The parts of analyze() that come before and after the check, for a caller that makes the report itself.
  const findings::CheckSettings& set_up(symbols::ProgramFiles& files) const;
  void add_remarks(findings::Summary& summary) const;

 private:
  std::string leaks_ = "all";
  std::string disassembler_;
  std::vector<std::string> enabled_;
  std::vector<std::string> disabled_;
  std::vector<std::string> suppression_files_;
  std::vector<std::string> baseline_files_;
  findings::CheckSettings settings_;
};

}  // namespace cuvet::cli
