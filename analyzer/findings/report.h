// The result of a check. Every output format renders this one value.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/accesses/coverage.h"
#include "analyzer/findings/place.h"
#include "analyzer/rules/describe.h"

namespace cuvet::findings {

using rules::Severity;
std::string_view name_of(Severity severity);

struct ScopeCount {
  trace::ScopeKind kind;
  std::string name;
  uint64_t count = 0;
};

// One sequence of the user's lines that leads to a finding's line.
struct CallerPath {
  std::vector<std::string> functions;  // innermost first, without the finding's own
  std::vector<std::string> against;    // the same for the other side of a race, with its own
  uint64_t count = 0;
  uint64_t bytes = 0;

  bool operator==(const CallerPath&) const = default;
};

struct Finding {
  std::string rule;
  Severity severity = Severity::kError;
  std::string message;
  std::string help;
  std::string fingerprint;
  uint64_t count = 0;
  Place place;
  std::vector<std::string> details;
  std::vector<RelatedPlace> related;
  std::vector<size_t> processes;  // all that had it
  std::vector<ScopeCount> scopes;
  std::vector<std::string> ranges;  // the NVTX ranges around its first call, outermost first
  std::vector<CallerPath> callers;
  std::vector<Finding> consequences;  // those that would be shown if this one were hidden
  // If it occurred in tests or fixtures, the share of each, with that one's stack and that one as its only scope. What
  // occurred outside them all is a share with no scope.
  std::vector<Finding> by_test;
  // If its occurrences differ, as in their process, stack or device, some of each process's.
  std::vector<Finding> repeats;
  size_t repeats_left_out = 0;
  std::optional<uint64_t> bytes;
  rules::Cost cost;
  double share_of_run = 0;
  bool names_devices = false;
  std::string_view advice_if_minor;

  // It is usually harmless, so people are shown it last and short.
  [[nodiscard]] bool is_minor() const { return !advice_if_minor.empty(); }
};

// The memory that a process had when it ended.
struct Holdings {
  struct Holder {
    Place place;
    rules::Thing first;
    uint64_t blocks = 0;
    uint64_t bytes = 0;
  };

  uint64_t blocks = 0;
  uint64_t bytes = 0;
  std::vector<Holder> holders;  // the few lines that held most
};

struct Gpu {
  int device = 0;
  std::string name;
  std::string uuid;
  std::string visible_as;  // its entry in CUDA_VISIBLE_DEVICES
};

struct ProcessSummary {
  uint64_t pid = 0;
  std::string host;
  std::string rank;
  std::string command;
  std::vector<Gpu> gpus;
  uint32_t world_size = 0;  // how many ranks its job has; 0 if that is unknown
  uint64_t job = 0;
  uint64_t calls = 0;
  rules::RunTimes run;
  uint64_t split_parts = 0;  // what --split-gpu was given
  bool is_simulated = false;
  bool needs_gpu = false;  // it uses the CUDA runtime, which does not start on the simulated driver
  bool is_running = false;
  bool is_complete = true;
  bool lacks_calls = false;  // at unknown points, not only at its end
  bool has_stopped_recording = false;
  bool is_checked_for_leaks = true;
  bool has_kernel_arguments = true;
  std::vector<std::string> remarks;  // what is missing and what was not checked
  std::vector<Place> unfinished;     // calls that had not returned
  std::vector<Place> polling;        // queries that a thread keeps making
  Holdings held;                     // only if it was killed or crashed
};

struct Summary {
  uint64_t errors = 0;
  uint64_t warnings = 0;
  uint64_t notes = 0;
  uint64_t suppressed = 0;
  uint64_t calls = 0;
  bool is_complete = true;
  accesses::Coverage coverage;
  std::vector<ProcessSummary> processes;
  std::vector<std::string> remarks;  // about the whole run
};

struct Report {
  std::vector<Finding> findings;  // the most severe first
  Summary summary;
  // The tests in which a baseline or a suppression hides a finding, each with that finding's rule.
  std::set<std::pair<std::string, std::string>> hidden_in_tests;
};

}  // namespace cuvet::findings
