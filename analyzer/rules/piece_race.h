// What stream-race says in the user's own terms: which piece was raced for, and the fix in the caller's API.
#pragma once

#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {

struct RacedPiece {
  PieceName name;
  uint64_t offset;
  bool is_reused;  // the earlier work used a piece that has since been freed

  // "byte 0 of a tensor of 4 MiB"
  [[nodiscard]] std::string place() const;
  // Explains a race across reuse, and replaces the advice.
  void add_reuse(Words& words, const std::string& earlier_stream) const;
};

// Adds the history of the pieces that had the address at the earlier call and have it now, if there are any.
std::optional<RacedPiece> add_raced_piece(Observation& observation, const model::Pieces& pieces, uint64_t address,
                                          const Site& earlier);

// How to make one stream wait for a call on another.
std::string waiting_advice(Dialect dialect, const std::string& earlier_stream, uint64_t earlier_call,
                           const std::string& later_stream);

}  // namespace cuvet::rules
