// What the rules on pieces share. A rule that also applies to blocks has its part for pieces in a file of its own, such
// as piece_growth.cpp, and that part is listed in piece_rule.cpp.
#pragma once

#include "analyzer/model/pieces.h"
#include "analyzer/rules/rule.h"

namespace cuvet::rules {

using model::Piece;
using model::PieceRef;
using model::StackMark;

class PieceRule : public Rule, public model::PieceObserver {
 public:
  explicit PieceRule(const Setting& setting) : Rule(setting), pieces(setting.pieces) {}

 protected:
  // Like `report`, and the observation comes back to this part for grading.
  template <class Describe>
  ObservationId report_piece(const Step& step, uint64_t variant, Describe describe) {
    return report(step, ~variant, [&](Observation& observation) {
      observation.is_about_piece = observation.needs_whole_trace = true;
      return describe(observation);
    });
  }

  // PyTorch's own operations hold the tensors that they use, and leave old addresses in their unused slots.
  [[nodiscard]] bool is_pytorchs_own(const Step& step) const {
    return pieces.marks().has(step.node ? step.node.stack : step.site.stack, StackMark::kPyTorchKernel);
  }

  const model::Pieces& pieces;
};

// Null if the rule has no part for pieces.
std::unique_ptr<Rule> make_piece_part(const Setting& setting);

// A piece, as far as a sentence needs it.
struct PieceName {
  trace::Allocator allocator{};
  uint64_t size = 0;

  PieceName() = default;
  explicit PieceName(const Piece& piece) : allocator(piece.allocator), size(piece.size) {}

  // "tensor", "array", "pool allocation"
  [[nodiscard]] std::string_view noun() const;
  // "a tensor of 4 MiB"
  [[nodiscard]] std::string text() const;
  // Whether the framework that owns the piece made this call for itself.
  [[nodiscard]] bool is_owner(const Caller& caller) const;
};

// Adds where the piece was allocated and where it was freed. `which` goes before its noun, as in "new ".
void add_piece_history(Observation& observation, const Piece& piece, std::string_view which = "");

}  // namespace cuvet::rules
