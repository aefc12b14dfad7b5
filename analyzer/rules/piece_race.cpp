#include "analyzer/rules/piece_race.h"

namespace cuvet::rules {

std::string RacedPiece::place() const { return fmt::format("byte {} of {}", offset, name.text()); }

void RacedPiece::add_reuse(Words& words, const std::string& earlier_stream) const {
  if (!is_reused) return;
  words.details.push_back(fmt::format("that {} has been freed and handed out again, while {} may still be using it",
                                      name.noun(), earlier_stream));
  words.help = name.allocator == trace::Allocator::kPyTorch
                   ? fmt::format(
                         "call `tensor.record_stream(stream)` with {} before the tensor is freed; without it "
                         "PyTorch allows only for the stream that allocated the tensor",
                         earlier_stream)
                   : fmt::format("keep the {} until {} has finished with it, or wait for that stream before freeing it",
                                 name.noun(), earlier_stream);
}

std::optional<RacedPiece> add_raced_piece(Observation& observation, const model::Pieces& pieces, uint64_t address,
                                          const Site& earlier) {
  const PieceRef first = pieces.owner_at(address, earlier);
  if (first == nullptr) return std::nullopt;
  add_piece_history(observation, *first);
  const PieceRef second = pieces.live_at(address);
  const bool is_reused = !first->is_alive() && second != nullptr && !second->holds_pieces;
  if (is_reused) add_piece_history(observation, *second, "new ");
  return RacedPiece{PieceName(*first), address - first->address, is_reused};
}

std::string waiting_advice(Dialect dialect, const std::string& earlier_stream, uint64_t earlier_call,
                           const std::string& later_stream) {
  if (dialect == Dialect::kPyTorch || dialect == Dialect::kCuPy) {
    return fmt::format(
        "before this line, make {} wait for {}: `{}`", later_stream, earlier_stream,
        dialect == Dialect::kPyTorch ? "later.wait_stream(earlier)" : "later.wait_event(earlier.record())");
  }
  return fmt::format(
      "record an event on {0} after call {1}, and make {2} wait for it before this call ({3}EventRecord, "
      "{3}StreamWaitEvent)",
      earlier_stream, earlier_call, later_stream, dialect == Dialect::kRuntime ? "cuda" : "cu");
}

}  // namespace cuvet::rules
