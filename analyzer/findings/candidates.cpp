#include "analyzer/findings/candidates.h"

#include <algorithm>

#include "analyzer/findings/gpu_use.h"
#include "analyzer/findings/known.h"
#include "trace/names.h"

namespace cuvet::findings {
namespace {

using rules::Observation;

constexpr size_t kMaxRanges = 8;

bool has_frame(const Stack& stack, const Patterns& patterns) {
  return std::ranges::any_of(stack, [&](const auto& frame) {
    return matches_any(patterns, frame->function) ||
           matches_any(patterns, frame->is_python ? frame->file : frame->module);
  });
}

class ProcessCircumstances : public rules::Circumstances {
 public:
  ProcessCircumstances(trace::ProcessTrace& trace, const ProcessSummary& process, Places& places)
      : places_(places), gpu_times_(trace) {
    run = process.run;
    reached_exit = process.is_checked_for_leaks;
    ended_well = reached_exit && trace.definitions().exit_status() == 0;
    lacks_calls = process.lacks_calls;
  }

  const rules::Caller& caller_of(const model::Site& site) override { return owned(site).caller; }
  rules::GpuUse gpu_use_during(const rules::Cost& cost) override { return gpu_times_.use_during(cost); }

  std::optional<rules::Excuse> excuse_for(const Observation& observation) override {
    const rules::Caller& caller = caller_of(observation.site);
    if (caller.party == Party::kUser) return std::nullopt;
    for (const Intended& entry : known().intended) {
      if (matches_any(entry.owners, caller.owner) && describes(entry, observation))
        return rules::Excuse{caller.owner, entry.reason};
    }
    return std::nullopt;
  }

 private:
  const OwnedPlace& owned(const model::Site& site) { return places_.of_stack(site.stack, site.function->route); }

  bool describes(const Intended& entry, const Observation& observation) {
    const auto allows = [](const Patterns& patterns, std::string_view text) {
      return patterns.empty() || matches_any(patterns, text);
    };
    const model::Site& site = observation.site;
    if (!matches_any(entry.rules, observation.claim.rule) || !allows(entry.calls, site.function->name)) return false;
    if (!allows(entry.results, site.returned ? trace::result_name(site.function->library, site.result) : ""))
      return false;
    if (!entry.frames.empty() && !has_frame(owned(site).place.stack, entry.frames)) return false;
    return entry.related_frames.empty() || std::ranges::any_of(observation.related, [&](const rules::Related& other) {
             return other.role == rules::Role::kOtherSide &&
                    has_frame(owned(other.site).place.stack, entry.related_frames);
           });
  }

  Places& places_;
  GpuTimes gpu_times_;
};

std::vector<CountInScope> scopes_of(const rules::Tally& tally, const model::Model& model) {
  std::vector<CountInScope> scopes;
  std::map<model::Scopes::Label, size_t> positions;
  for (const auto& [path, count] : tally.by_scopes()) {
    // A call counts once for a scope, even if recursion has put it inside several of that name.
    std::set<model::Scopes::Label> counted;
    for (const model::Scopes::Label& label : model.scopes().labels_of(path)) {
      const trace::Definitions& definitions = model.definitions();
      const std::string& name = label.kind == trace::ScopeKind::kLibraryCall ? definitions.functions.at(label.name).name
                                                                             : definitions.strings[label.name];
      if (name.empty() || count.calls == 0 || !counted.insert(label).second) continue;
      const auto [position, is_new] = positions.try_emplace(label, scopes.size());
      if (is_new) scopes.push_back({label.kind, name});
      scopes[position->second].count.calls += count.calls;
      scopes[position->second].count.own += count.own;
    }
  }
  return scopes;
}

std::vector<std::string> ranges_around(const model::Site& site, const model::Model& model) {
  std::vector<std::string> ranges;
  for (const auto& [kind, name] : model.scopes().labels_of(site.scopes)) {
    const std::string& text = model.definitions().strings[name];
    if (kind == trace::ScopeKind::kNvtxRange && !text.empty()) ranges.push_back(text);
  }
  if (ranges.size() > kMaxRanges) ranges.erase(ranges.begin(), ranges.end() - kMaxRanges);
  return ranges;
}

Candidate candidate_of(Observation& observation, const model::Model& model, Places& places) {
  Candidate candidate{std::move(observation.claim), places.of(observation.site)};
  if (const auto& compiled = candidate.claim.compiled_line) places.point_at(candidate.place, *compiled);
  for (rules::Related& related : observation.related) {
    candidate.related.push_back({std::move(related.about), std::move(related.verb),
                                 related.site ? places.of(related.site) : Place(), related.role});
  }
  candidate.count = observation.tally.total();
  candidate.scopes = scopes_of(observation.tally, model);
  candidate.ranges = ranges_around(observation.site, model);
  candidate.siblings = observation.site.stack;
  if (observation.shares_calls_with_its_line) {
    candidate.siblings = 0;
    candidate.count.own = 0;
    for (CountInScope& scope : candidate.scopes) scope.count.own = 0;
  }
  candidate.tie = observation.tie;
  candidate.same_bug_as = observation.same_bug_as;
  return candidate;
}

}  // namespace

std::vector<Candidate> candidates_of(rules::Session& session, trace::ProcessTrace& trace, const ProcessSummary& process,
                                     Places& places, bool is_interim) {
  ProcessCircumstances circumstances(trace, process, places);
  circumstances.is_interim = is_interim && process.is_running;
  std::deque<Observation> observations = session.grade(circumstances);
  std::vector<Candidate> candidates;
  candidates.reserve(observations.size());
  std::vector<std::optional<size_t>> positions;  // by observation
  for (; !observations.empty(); observations.pop_front()) {
    Observation& observation = observations.front();
    positions.push_back(observation.tally.calls() != 0 ? std::optional(candidates.size()) : std::nullopt);
    if (!positions.back()) continue;
    Candidate& candidate = candidates.emplace_back(candidate_of(observation, session.model(), places));
    for (const rules::ObservationId cause : observation.causes) {
      if (const std::optional<size_t> position = positions[cause]) candidate.causes.push_back(*position);
    }
  }
  return candidates;
}

}  // namespace cuvet::findings
