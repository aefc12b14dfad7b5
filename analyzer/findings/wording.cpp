#include "analyzer/findings/wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analyzer/findings/callers.h"
#include "analyzer/findings/test_shares.h"

namespace cuvet::findings {
namespace {

void add_ranges(const Finding& finding, rules::Words& words) {
  if (finding.ranges.empty()) return;
  words.details.push_back(
      fmt::format("{}in NVTX range `{}`", finding.count > 1 ? "first " : "", fmt::join(finding.ranges, "` > `")));
}

// A finding shows the stack of its first call, which at a wrapper's line may be the least of its callers.
void add_main_way(const Group& members, const Finding& finding, rules::Words& words) {
  const uint64_t bytes = finding.bytes.value_or(0);
  for (const Way& way : ways_of(members)) {
    const bool is_most = bytes != 0 ? way.path.bytes > bytes / 2 : way.path.count > finding.count / 2;
    const Place& place = way.members.front()->place;
    const std::vector<const Frame*> callers = callers_of(place, place.location);
    const std::vector<const Frame*> shown = callers_of(finding.place, finding.place.location);
    const auto other = std::ranges::mismatch(callers, shown, [](const Frame* a, const Frame* b) {
                         return a->line == b->line && a->function == b->function;
                       }).in1;
    if (!is_most || other == callers.end()) continue;
    words.details.push_back(fmt::format(
        "most of this, {}, comes through another caller: {}{}",
        bytes != 0 ? rules::size_text(way.path.bytes) : rules::counted(way.path.count, "time"), (*other)->function,
        (*other)->line == 0 ? "" : fmt::format(" at {}:{}", base_name((*other)->file), (*other)->line)));
  }
}

void add_baseline_details(const Candidate& candidate, rules::Words& words) {
  if (candidate.has_new_caller)
    words.details.emplace_back("the baseline accepts this line only as it was called then, and this call is new");
  if (candidate.accepted_lines.empty()) return;
  words.details.push_back(
      fmt::format("this function has more of these than in the baseline; the new one may also be at line {}",
                  fmt::join(candidate.accepted_lines, ", ")));
}

class Wording {
 public:
  Wording(std::span<Candidate> candidates, std::span<const Standing> standings, Report& report) : report_(report) {
    for (size_t index = 0; index < candidates.size(); ++index) {
      Candidate& each = candidates[index];
      if (each.filter != Filter::kNone || standings[index].kind == Standing::Kind::kGone) continue;
      if (standings[index].kind == Standing::Kind::kOwn) own_.push_back(&each);
      if (standings[index].kind == Standing::Kind::kFolded)
        folded_[&candidates[standings[index].cause]].push_back(&each);
      if (!each.fingerprint.empty()) by_fingerprint_[each.fingerprint].push_back(&each);
    }
  }

  void add_findings() {
    for (const Group& each : group(own_)) {
      Finding& finding = report_.findings.emplace_back(finding_of(each));
      for (const TestShare& share : shares_by_test(each))
        finding.by_test.push_back(share.narrow(finding_of(share.members, /*with_callers=*/false)));
      if (each.size() > 1) add_repeats(each, finding);
    }
  }

 private:
  Finding finding_of(const Group& members, bool with_callers = true) {
    const Candidate& first = *members.front();
    const rules::Claim claim = claim_of(members);
    Finding finding{.rule = std::string(claim.rule),
                    .severity = claim.severity,
                    .fingerprint = first.fingerprint,
                    .count = count_of(members),
                    .place = first.place,
                    .related = first.related,
                    .scopes = scopes_of(members),
                    .ranges = first.ranges,
                    .bytes = claim.bytes,
                    .cost = claim.cost};
    rules::RunTimes run;
    for (const Candidate* member : members) {
      const size_t process = member->place.call.process;
      if (!finding.processes.empty() && finding.processes.back() == process) continue;
      finding.processes.push_back(process);
      run.whole += report_.summary.processes[process].run.whole;
      run.working += report_.summary.processes[process].run.working;
    }
    finding.share_of_run = rules::share(claim.cost.nanoseconds, run.whole);
    // Of all that has this fingerprint, folded or not, so that a baseline made from the report accepts all of it.
    if (with_callers && claim.severity != Severity::kNote) {
      for (Way& way : ways_of(by_fingerprint_.at(first.fingerprint))) finding.callers.push_back(std::move(way.path));
    }

    rules::Words words = claim.words(run);
    if (finding.callers.size() > 1) add_main_way(members, finding, words);
    add_consequences(members, finding, words);
    add_ranges(finding, words);
    add_baseline_details(first, words);
    finding.message = std::move(words.message);
    finding.help = std::move(words.help);
    finding.details = std::move(words.details);
    finding.names_devices = words.names_devices;
    if (claim.severity != Severity::kNote && !first.has_new_caller) finding.advice_if_minor = words.advice_if_minor;
    return finding;
  }

  void add_repeats(const Group& members, Finding& finding) {
    constexpr size_t kMaxRepeats = 32;
    const size_t most_of_a_process = std::max<size_t>(kMaxRepeats / finding.processes.size(), 1);
    std::map<size_t, size_t> taken;  // by process
    for (Candidate* member : members) {
      if (taken[member->place.call.process]++ < most_of_a_process)
        finding.repeats.push_back(finding_of({member}, /*with_callers=*/false));
    }
    finding.repeats_left_out = members.size() - finding.repeats.size();
  }

  void add_consequences(const Group& members, Finding& finding, rules::Words& words) {
    std::vector<Candidate*> listed;
    std::vector<Group> by_rule;
    for (const Candidate* member : members) {
      const auto consequences = folded_.find(member);
      if (consequences == folded_.end()) continue;
      for (Candidate* each : consequences->second) {
        const auto same =
            std::ranges::find(by_rule, each->claim.rule, [](const Group& of) { return of.front()->claim.rule; });
        (same != by_rule.end() ? *same : by_rule.emplace_back()).push_back(each);
        if (!each->fingerprint.empty() && each->fingerprint != finding.fingerprint &&
            each->claim.severity != Severity::kNote)
          listed.push_back(each);
      }
    }
    for (const Group& of_rule : by_rule) {
      claim_of(of_rule).facts.add_to_cause(words);
      std::ranges::copy_if(of_rule.front()->related, std::back_inserter(finding.related),
                           [](const RelatedPlace& related) { return related.role == rules::Role::kSymptom; });
    }
    for (const Group& each : group(listed)) finding.consequences.push_back(finding_of(each));
  }

  Report& report_;
  std::vector<Candidate*> own_;
  std::map<const Candidate*, std::vector<Candidate*>> folded_;  // by cause
  std::map<std::string_view, Group> by_fingerprint_;
};

}  // namespace

void add_findings(std::span<Candidate> candidates, std::span<const Standing> standings, Report& report) {
  Wording(candidates, standings, report).add_findings();
  Summary& summary = report.summary;
  for (const Finding& finding : report.findings) {
    ++(finding.severity == Severity::kError     ? summary.errors
       : finding.severity == Severity::kWarning ? summary.warnings
                                                : summary.notes);
    if (finding.is_minor() && std::ranges::count(summary.remarks, finding.advice_if_minor) == 0)
      summary.remarks.emplace_back(finding.advice_if_minor);
  }
}

}  // namespace cuvet::findings
