#include "analyzer/rules/session.h"

#include "analyzer/rules/arguments.h"
#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {
namespace {

bool is_runtimes_own(const Observation& observation, const Caller& caller) {
  if (!caller.is_through_runtime) return false;
  const bool has_no_caller = caller.party == Party::kSystem && !caller.line_party;
  return has_no_caller || (observation.may_be_housekeeping && !caller.called_as.starts_with("cudaLibrary"));
}

}  // namespace

Session::Session(const trace::Definitions& definitions, accesses::KernelFacts& kernels, const Options& options)
    : model_(definitions), stage_(model_, kernels) {
  for (const RuleInfo& rule : all_rules()) {
    if (options.disabled.contains(rule.name) && !rule.explains_calls) continue;
    const Setting setting{rule, options, model_, kernels, stage_, reporter_, pieces_};
    rules_by_name_[rule.name] = &rules_.add(rule.make(setting));
    if (auto part = make_piece_part(setting)) piece_parts_[rule.name] = &rules_.add(std::move(part));
  }
  for (const auto& rule : rules_.all()) {
    if (auto* observer = dynamic_cast<model::PieceObserver*>(rule.get())) piece_observers_.push_back(observer);
  }
}

void Session::advance(const trace::Event& event) {
  if (const auto* edge = std::get_if<const trace::ScopeEdge*>(&event)) return model_.replay(**edge, *this);
  if (const auto* piece = std::get_if<const trace::PieceEvent*>(&event))
    return pieces_.apply(**piece, latest_call_.index, *this);
  const trace::Call& call = *std::get<const trace::Call*>(event);
  if (call.index >= latest_call_.index) latest_call_ = model::site_of(call);
  model_.replay(call, *this);
  if (call.function->library == trace::Library::kCompiler) compiler_run_ = compiler_run_of(call, model_.definitions());
}

void Session::inspect(const Step& step) {
  clock_.follow(step);
  pieces_.bind_inputs(step);
  stage_.begin(step);
  rules_.inspect(step);
  stage_.end(step);
}

void Session::created(const Object& object) {
  pieces_.block_changed(object, latest_call_, *this);
  stage_.created(object);
  rules_.created(object);
}

void Session::ended(const Object& object) {
  rules_.ended(object);
  stage_.ended(object);
  pieces_.block_changed(object, latest_call_, *this);
}

void Session::inspect_piece(const trace::PieceEvent& event, const Site& site) {
  for (model::PieceObserver* observer : piece_observers_) observer->inspect_piece(event, site);
}

void Session::piece_began(const Piece& piece, const Site& site) {
  for (model::PieceObserver* observer : piece_observers_) observer->piece_began(piece, site);
}

void Session::piece_ended(const Piece& piece, const Site& site) {
  for (model::PieceObserver* observer : piece_observers_) observer->piece_ended(piece, site);
}

void Session::finish() {
  for (const auto& rule : rules_.all()) rule->finish();
}

std::deque<Observation> Session::grade(Circumstances& circumstances) {
  for (const auto& rule : rules_.all()) rule->conclude(circumstances);
  for (Observation& observation : reporter_.observations()) {
    // What only follows from something that is no finding is none either.
    const bool is_groundless = observation.tie != Tie::kEffect && !observation.causes.empty() &&
                               reporter_[observation.causes.front()].tally.calls() == 0;
    if (is_groundless) observation.dismiss();
    if (observation.tally.calls() != 0) grade_one(observation, circumstances);
  }
  return std::move(reporter_.observations());
}

void Session::grade_one(Observation& observation, Circumstances& circumstances) {
  if (observation.bad_argument) grade_argument(observation, stage_.providers(), circumstances);
  if (observation.tally.calls() == 0) return;
  const Caller& caller = circumstances.caller_of(observation.site);
  if (is_runtimes_own(observation, caller) || (observation.was_accepted && caller.party != Party::kUser))
    return observation.dismiss();

  Claim& claim = observation.claim;
  claim.excuse = circumstances.excuse_for(observation);
  (observation.is_about_piece ? piece_parts_ : rules_by_name_).at(claim.rule)->grade(observation, circumstances);
  if (observation.is_tentative && !(observation.bad_argument && observation.bad_argument->fault_follows))
    observation.at_most(Severity::kWarning);
  if (claim.excuse) claim.severity = Severity::kNote;
  if (circumstances.lacks_calls && observation.needs_whole_trace)
    claim.severity = claim.severity == Severity::kError ? Severity::kWarning : Severity::kNote;
}

}  // namespace cuvet::rules
