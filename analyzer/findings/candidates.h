// A candidate is an observation that has been graded and given its symbols. It may still be filtered out, folded under
// its cause or merged with others before it becomes a finding.
#pragma once

#include "analyzer/findings/ownership.h"
#include "analyzer/findings/report.h"
#include "analyzer/rules/session.h"

namespace cuvet::findings {

// How the user has asked not to see it.
enum class Filter : uint8_t { kNone, kDisabled, kSuppressed, kAccepted };

struct CountInScope {
  trace::ScopeKind kind;
  std::string name;
  rules::Count count;
};

struct Candidate {
  rules::Claim claim;
  Place place;
  std::vector<RelatedPlace> related;

  rules::Count count;
  // Candidates of one process that have the same number here may have counted the same calls.
  uint32_t siblings = 0;
  std::vector<CountInScope> scopes;
  std::vector<std::string> ranges;  // the NVTX ranges around its first call, outermost first

  std::vector<size_t> causes;  // earlier candidates
  rules::Tie tie = rules::Tie::kEffect;
  std::string_view same_bug_as;

  Filter filter = Filter::kNone;
  size_t suppression = 0;  // the entry that hides it
  // It is hidden by a file of the first release, whose findings included their consequences without listing them.
  bool hides_consequences = false;
  std::string fingerprint;
  std::string first_release_fingerprint;
  bool has_new_caller = false;           // a baseline accepts its line, but only from other callers
  std::vector<uint32_t> accepted_lines;  // like findings of its function that a baseline accepts
};

// Grades the observations of a finished session.
std::vector<Candidate> candidates_of(rules::Session& session, trace::ProcessTrace& trace, const ProcessSummary& process,
                                     Places& places, bool is_interim);

}  // namespace cuvet::findings
