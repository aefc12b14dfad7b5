#include "analyzer/findings/folding.h"

namespace cuvet::findings {
namespace {

using enum Standing::Kind;

Standing standing_of(const Candidate& candidate, std::span<const Candidate> all, std::span<const Standing> earlier) {
  Standing standing;
  for (const size_t index : candidate.causes) {
    const Candidate& cause = all[index];
    if (candidate.tie == rules::Tie::kEffect && cause.claim.severity < candidate.claim.severity) continue;
    if (earlier[index].kind == kFolded) return earlier[index];
    if (earlier[index].kind == kOwn && cause.filter == Filter::kNone) return {kFolded, index};
    if (earlier[index].kind == kGone || candidate.tie == rules::Tie::kSameBug || cause.hides_consequences)
      standing.kind = kGone;
  }
  return standing;
}

void fold_same_bugs(std::span<const Candidate> candidates, std::vector<Standing>& standings) {
  std::set<std::string_view> wanted;
  for (const Candidate& candidate : candidates) wanted.insert(candidate.same_bug_as);
  std::map<std::pair<std::string_view, uint64_t>, size_t> errors;  // by rule and path
  std::set<std::pair<std::string_view, uint64_t>> hidden_lines;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Candidate& each = candidates[index];
    if (!wanted.contains(each.claim.rule) || standings[index].kind != kOwn || each.filter == Filter::kDisabled)
      continue;
    if (each.claim.severity == Severity::kError) errors.try_emplace({each.claim.rule, each.place.path_id()}, index);
    if (each.hides_consequences) hidden_lines.emplace(each.claim.rule, each.place.line_id());
  }
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Candidate& each = candidates[index];
    if (each.same_bug_as.empty()) continue;
    if (hidden_lines.contains({each.same_bug_as, each.place.line_id()})) standings[index].kind = kGone;
    const auto error = errors.find({each.same_bug_as, each.place.path_id()});
    if (error != errors.end())
      standings[index] = {candidates[error->second].filter == Filter::kNone ? kFolded : kGone, error->second};
  }
}

}  // namespace

std::vector<Standing> fold(std::span<const Candidate> candidates) {
  std::vector<Standing> standings;
  standings.reserve(candidates.size());
  for (const Candidate& candidate : candidates) standings.push_back(standing_of(candidate, candidates, standings));
  fold_same_bugs(candidates, standings);
  return standings;
}

}  // namespace cuvet::findings
