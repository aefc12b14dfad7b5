// The part of double-free for pieces. Only a pool with NVTX markers lets the program hand one back itself.
#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {
namespace {

struct HandedBackTwice {
  PieceName piece;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} is freed twice", piece.text()),
            "give it one owner, and set the pointer to null once it is freed"};
  }
};

class PieceDoubleFree : public PieceRule {
 public:
  using PieceRule::PieceRule;

  [[nodiscard]] Operations interests() const override { return {}; }

  void inspect_piece(const trace::PieceEvent& event, const Site& site) override {
    if (event.action != trace::PieceAction::kHandBack || event.allocator != trace::Allocator::kNvtx) return;
    const PieceRef dead = pieces.dead_at(event.address);
    if (dead == nullptr || dead->address != event.address || pieces.named_by(event) != nullptr) return;
    reporter.report(info, site, 0, [&](Observation& observation) {
      observation.claim.facts = HandedBackTwice{PieceName(*dead)};
      observation.is_about_piece = true;
      add_piece_history(observation, *dead);
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_piece_double_free(const Setting& setting) { return make<PieceDoubleFree>(setting); }

}  // namespace cuvet::rules
