// What a rule reports. It holds ids, not symbols: analyzer/findings looks those up and makes findings of it.
#pragma once

#include <map>

#include "analyzer/accesses/access.h"
#include "analyzer/rules/claim.h"

namespace cuvet::rules {

// The part that another call plays in a finding.
enum class Role : uint8_t {
  kHistory,     // it made, changed or ended something that the finding is about
  kOtherSide,   // it is as much to blame as the finding's own call, as in a race
  kSuspect,     // it may be to blame
  kSymptom,     // it showed the harm; it moves to the cause when the finding is folded under one
  kParentsInit  // the call with which the parent process initialised CUDA; it has no site in this process
};

struct Related {
  std::string about;  // a label for the object, such as "stream S3 (context C2, device 1)"
  std::string verb;   // a label for what the call did, such as "created"
  model::Site site;
  Role role = Role::kHistory;
};

// How often something happened. One call can be wrong in several ways that later become one finding, so a call is
// "own" only for the first observation of its rule.
struct Count {
  uint64_t calls = 0;
  uint64_t own = 0;
};

// Counts occurrences by the scopes that they were in.
class Tally {
 public:
  void add(model::ScopePath scopes, uint64_t calls = 1, bool is_own = true) {
    for (Count* count : {&total_, &by_scopes_[scopes]}) count->calls += calls, count->own += is_own ? calls : 0;
  }
  void take_back(model::ScopePath scopes, uint64_t calls) {
    for (Count* count : {&total_, &by_scopes_[scopes]})
      count->calls -= std::min(calls, count->calls), count->own -= std::min(calls, count->own);
  }
  // For when several occurrences turn out to stand for one call.
  void scale_to(uint64_t calls) {
    for (auto& [scopes, count] : by_scopes_)
      count.own = count.calls = (count.calls * calls + total_.calls - 1) / total_.calls;
    total_ = {calls, calls};
  }

  [[nodiscard]] uint64_t calls() const { return total_.calls; }
  [[nodiscard]] Count total() const { return total_; }
  [[nodiscard]] const std::map<model::ScopePath, Count>& by_scopes() const { return by_scopes_; }

 private:
  Count total_;
  std::map<model::ScopePath, Count> by_scopes_;
};

// A bad address among a kernel's arguments. It is evidence, not proof, and is graded before it is shown.
struct BadArgument {
  accesses::Operand operand;
  bool is_end_of_usable_block = false;
  model::Epoch latest;
  bool fault_follows = false;
};

using ObservationId = size_t;

// How an observation depends on what caused it.
enum class Tie : uint8_t {
  kEffect,     // it is folded under a cause that is shown and is at least as severe
  kAftermath,  // it is folded under any cause, and shown only if the user hides that
  kSameBug,    // it is folded under any cause, and hidden with it
};

struct Observation {
  Claim claim;
  model::Site site;
  std::vector<Related> related;
  Tally tally;  // it is no finding if this is empty
  // It counts calls of a library, each of which gives several observations. They count once when they are merged.
  bool shares_calls_with_its_line = false;

  // The driver took the call, so the dead handle may have been reused by a creation that was not recorded.
  bool was_accepted = false;
  // The CUDA runtime makes calls like this one for itself.
  bool may_be_housekeeping = false;
  // A call that is missing from the trace could explain it.
  bool needs_whole_trace = false;
  // It is about a graph's node that may not run, so it is no error unless the device then faults.
  bool is_tentative = false;

  // It is graded by its rule's part for pieces.
  bool is_about_piece = false;

  std::optional<BadArgument> bad_argument;

  std::vector<ObservationId> causes;  // earlier observations
  Tie tie = Tie::kEffect;
  // Another rule whose error on the same path of lines, in any process, is the same bug.
  std::string_view same_bug_as;

  void dismiss() { tally = {}; }
  void at_most(Severity most) { claim.severity = std::min(claim.severity, most); }
};

}  // namespace cuvet::rules
