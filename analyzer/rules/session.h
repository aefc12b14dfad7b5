// Takes one process through the model and the rules: advance it by each event, finish it, then grade it.
#pragma once

#include "analyzer/accesses/stage.h"
#include "analyzer/model/pieces.h"
#include "analyzer/rules/audience.h"
#include "analyzer/rules/circumstances.h"
#include "analyzer/rules/compiler_runs.h"
#include "analyzer/rules/reporter.h"
#include "analyzer/rules/rules.h"
#include "analyzer/rules/run_clock.h"

namespace cuvet::rules {

class Session : private model::Observer, private model::PieceObserver {
 public:
  Session(const trace::Definitions& definitions, accesses::KernelFacts& kernels, const Options& options);

  void advance(const trace::Event& event);
  void finish();
  // Gives each observation its final severity, and dismisses those that are no findings.
  std::deque<Observation> grade(Circumstances& circumstances);

  [[nodiscard]] const model::Model& model() const { return model_; }
  [[nodiscard]] const accesses::Stage& stage() const { return stage_; }
  Notices take_notices() { return std::move(reporter_.notices()); }
  [[nodiscard]] size_t observation_count() const { return reporter_.observations().size(); }
  [[nodiscard]] RunTimes run() const { return clock_.times(); }
  [[nodiscard]] const model::Pieces& pieces() const { return pieces_; }
  // If the process is a compiler, its one run.
  [[nodiscard]] const std::optional<CompilerRun>& compiler_run() const { return compiler_run_; }

 private:
  void inspect(const model::Step& step) override;
  void created(const model::Object& object) override;
  void ended(const model::Object& object) override;
  void inspect_piece(const trace::PieceEvent& event, const model::Site& site) override;
  void piece_began(const model::Piece& piece, const model::Site& site) override;
  void piece_ended(const model::Piece& piece, const model::Site& site) override;

  void grade_one(Observation& observation, Circumstances& circumstances);

  model::Model model_;
  model::Pieces pieces_{model_};
  accesses::Stage stage_;
  Reporter reporter_;
  Audience rules_{model_};
  std::map<std::string_view, Rule*> rules_by_name_;
  std::map<std::string_view, Rule*> piece_parts_;
  std::vector<model::PieceObserver*> piece_observers_;
  model::Site latest_call_;
  RunClock clock_;
  std::optional<CompilerRun> compiler_run_;
};

}  // namespace cuvet::rules
