// The part of out-of-bounds for pieces.
#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {
namespace {

struct LeftPiece {
  Actor actor;
  bool writes;
  PieceName piece;
  uint64_t first;
  uint64_t excess;
  bool hits_another;
  bool is_declared;  // by the arguments of a library call

  [[nodiscard]] Words words() const {
    Words words{fmt::format("{} {} {} past the end of {}", actor.text(), writes ? "writes" : "reads",
                            counted(excess, "byte"), piece.text()),
                actor.form == Actor::Form::kKernel && !is_declared
                    ? "check the grid's size and the kernel's test of its index against the number of elements"
                    : "check the size and the offset; sizes are in bytes, not elements",
                {fmt::format("it covers bytes {} to {} of the {}, which has {} with the allocator's rounding", first,
                             piece.size + excess - 1, piece.noun(), piece.size)}};
    words.details.emplace_back(hits_another ? "the bytes after it belong to another, so the device does not fault"
                                            : "the bytes after it belong to the pool, so the device does not fault");
    return words;
  }
};

class PieceOutOfBounds : public PieceRule {
 public:
  using PieceRule::PieceRule;

  [[nodiscard]] Operations interests() const override { return only<decode::Launch, decode::Transfer>(); }

  void inspect(const Step& step) override {
    if (!pieces.has_any() || stage.operands().empty() || is_pytorchs_own(step)) return;
    for (const auto& [block, operand] : stage.operands()) {
      if (operand.form == accesses::Form::kAllocation || operand.form == accesses::Form::kFree) continue;
      // A graph's node may have been made for a tensor that had the address before.
      const PieceRef piece = pieces.live_at(operand.range.address);
      if (piece == nullptr || piece->is_doubtful || (step.node && piece->made.index >= step.node.index)) continue;
      if (pieces.is_graph_pool(*block) && !step.node) continue;
      touches_.clear();
      stage.providers().add_touches(operand, touches_);
      for (const accesses::Touch& touch : touches_) {
        if (leaves(touch.certain, *piece, *block)) report_touch(step, touch, *piece, operand.declared != nullptr);
      }
    }
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    auto& facts = observation.claim.facts.as<LeftPiece>();
    const Caller& caller = circumstances.caller_of(observation.site);
    if ((caller.party == Party::kNvidia && !facts.is_declared) || facts.piece.is_owner(caller))
      return observation.dismiss();
    facts.actor.operation = caller.operation;
  }

 private:
  // What leaves the block too is left to the part for blocks. What covers all of it is the pool's own business.
  [[nodiscard]] bool leaves(const decode::Range& bytes, const Piece& piece, const Object& block) const {
    if (bytes.empty() || !piece.covers(bytes.address)) return false;
    const uint64_t end = bytes.address + bytes.extent();
    // A stride may be the distance from one piece to another, by which correct code reaches both.
    const uint64_t stride = bytes.layers > 1 ? bytes.layer_pitch : bytes.rows > 1 ? bytes.pitch : 0;
    if (stride >= piece.end() - bytes.address || pieces.is_sweep_of_heap(piece, bytes.address, end)) return false;
    const bool is_whole_block = bytes.address == block.handle && end == block.end();
    return end > piece.end() && (end <= block.end() || block.memory == MemoryKind::kMapping) && !is_whole_block;
  }

  void report_touch(const Step& step, const accesses::Touch& touch, const Piece& piece, bool is_declared) {
    report_piece(step, 0, [&](Observation& observation) {
      const uint64_t end = touch.certain.address + touch.certain.extent();
      const PieceRef next = pieces.live_at(piece.end());
      const bool hits_another = next != nullptr && !next->holds_pieces;
      add_piece_history(observation, piece);
      if (hits_another) add_piece_history(observation, *next, "next ");
      return LeftPiece{Actor(model, step), touch.writes(), PieceName(piece), touch.certain.address - piece.address,
                       end - piece.end(),  hits_another,   is_declared};
    });
  }

  std::vector<accesses::Touch> touches_;
};

}  // namespace

std::unique_ptr<Rule> make_piece_out_of_bounds(const Setting& setting) { return make<PieceOutOfBounds>(setting); }

}  // namespace cuvet::rules
