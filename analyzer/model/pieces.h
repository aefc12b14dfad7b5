// The pieces that the program's own allocators cut from the driver's blocks, such as tensors. A dead piece is
// remembered until any of its bytes is handed out again.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "analyzer/model/combine.h"
#include "analyzer/model/model.h"
#include "analyzer/model/stack_marks.h"

namespace cuvet::model {

struct Piece {
  uint64_t address = 0;
  uint64_t size = 0;  // as the allocator rounded it
  uint64_t pool = 0;
  int device = kNoDevice;  // none unless it lies in device memory
  trace::Allocator allocator{};
  uint8_t depth = 0;          // how many pieces it lies in
  bool holds_pieces = false;  // another pool draws on it
  bool is_doubtful = false;   // nothing can be concluded from its bounds or its end
  bool is_empty = false;      // it has a size of 1 only so as to have a place
  Site made;
  Site freed;

  [[nodiscard]] bool is_alive() const { return !freed; }
  [[nodiscard]] uint64_t end() const { return address + size; }
  [[nodiscard]] bool covers(uint64_t place) const { return place >= address && place < end(); }
  // Whether its bytes count as in use. Those of a piece that holds others count as reserved, like a block's.
  [[nodiscard]] bool is_counted() const { return device != kNoDevice && !holds_pieces; }
};
using PieceRef = std::shared_ptr<const Piece>;

// "tensor", "array", "pool allocation"
std::string_view noun_of(trace::Allocator allocator);

class PieceObserver {
 public:
  virtual ~PieceObserver() = default;
  // Before the event is applied.
  virtual void inspect_piece(const trace::PieceEvent& /*event*/, const Site& /*site*/) {}
  // When a piece's bytes begin to count as in use, and when they cease to.
  virtual void piece_began(const Piece& /*piece*/, const Site& /*site*/) {}
  virtual void piece_ended(const Piece& /*piece*/, const Site& /*site*/) {}
};

// It goes beside a Model, whose observer passes on what `block_changed` and `bind_inputs` need.
class Pieces {
 public:
  // Markers that make no sense. Each is counted and otherwise ignored.
  enum class Fault : uint8_t { kOverlap, kOutsideBlocks, kUnknownPiece, kTooDeep, kUnknownVersion };
  struct FaultCount {
    uint64_t count = 0;
    Site first;
  };

  explicit Pieces(Model& model) : model_(model), marks_(model.definitions()) {}

  void apply(const trace::PieceEvent& event, uint64_t last_call, PieceObserver& observer);
  // For each object that begins or ends.
  void block_changed(const Object& block, const Site& site, PieceObserver& observer);
  // Notes which pieces the step's work names, if it goes into a graph.
  void bind_inputs(const Step& step);

  [[nodiscard]] bool has_any() const { return !allocators_.empty(); }
  [[nodiscard]] bool follows(trace::Allocator allocator) const { return allocators_.contains(allocator); }
  // The innermost one. These give null if there is none.
  [[nodiscard]] PieceRef live_at(uint64_t address) const;
  [[nodiscard]] PieceRef dead_at(uint64_t address) const;
  [[nodiscard]] std::shared_ptr<Piece> named_by(const trace::PieceEvent& event) const;
  // The piece that had the address at an earlier call whose work is unfinished. This takes a long search.
  [[nodiscard]] PieceRef owner_at(uint64_t address, const Site& call) const;
  // In a graph's replay, the piece that had the address when the node was recorded, if that has been freed since.
  [[nodiscard]] PieceRef freed_input(const Step& step, uint64_t address) const;
  // Whether the piece lies at the start of a heap with NVTX markers, so that its address is also the whole heap's.
  [[nodiscard]] bool starts_heap(const Piece& piece) const;
  // Whether these bytes go from the start of a heap over all of it, or over several whole pieces.
  [[nodiscard]] bool is_sweep_of_heap(const Piece& first, uint64_t begin, uint64_t until) const;
  // The counted pieces that overlap the block, in no order.
  [[nodiscard]] std::vector<const Piece*> live_in(const Object& block) const;

  // A graph goes on using the pieces that it allocated and freed while it was captured, and so may their owners.
  [[nodiscard]] bool is_graph_pool(const Object& block) const { return graph_pools_.contains(block.id); }
  // Whether a framework whose pieces are followed made this object for its pool.
  [[nodiscard]] bool is_for_followed_pool(const Object& object) const;
  // Whether that framework's pool took blocks from the driver.
  [[nodiscard]] bool has_blocks_of(StackMark pool) const { return pools_with_blocks_.contains(pool); }
  [[nodiscard]] const StackMarks& marks() const { return marks_; }
  [[nodiscard]] const std::map<Fault, FaultCount>& faults() const { return faults_; }

 private:
  using Level = std::map<uint64_t, std::shared_ptr<Piece>>;
  struct Input {
    uint64_t address;
    PieceRef piece;
    bool is_added_by_hand;
  };

  static constexpr size_t kShortcuts = 4096;
  static size_t shortcut_of(uint64_t address) { return combine(0, address) % kShortcuts; }

  [[nodiscard]] Level::const_iterator entry_at(size_t depth, uint64_t address) const;
  void hand_out(const trace::PieceEvent& event, const Site& site, PieceObserver& observer);
  void resize(const trace::PieceEvent& event, const Site& site, PieceObserver& observer);
  void empty_pool(const trace::PieceEvent& event, const Site& site, PieceObserver& observer);
  void end(std::shared_ptr<Piece> piece, const Site& site, PieceObserver& observer);
  void end_overlapping(size_t depth, uint64_t begin, uint64_t until, const Site& site, PieceObserver& observer);
  void forget_dead(uint64_t begin, uint64_t until);
  void forget_oldest_dead();
  void count(Fault fault, const trace::PieceEvent& event, const Site& site);

  Model& model_;
  StackMarks marks_;
  std::array<Level, 4> live_;  // by depth
  // Entries of live_[0], by a hash of the address. Most pieces are handed back soon, and then need no search.
  std::vector<Level::iterator> shortcuts_{kShortcuts, live_[0].end()};
  Level dead_;  // those whose bytes have not been handed out again
  std::multiset<uint64_t>
      empty_inside_others_;  // the addresses of pieces of no bytes, which are still to be handed back
  bool has_had_empty_ = false;
  std::deque<std::shared_ptr<Piece>> freed_lately_;  // since the device was last idle, whoever has their bytes now
  std::map<uint64_t, std::pair<uint64_t, uint64_t>> heaps_;  // where each of NVTX's begins and ends
  std::unordered_set<ObjectId> graph_pools_;
  std::map<uint64_t, std::vector<Input>> inputs_;  // by the call that recorded the node
  std::vector<uint64_t> instantiations_;           // the calls that made or updated a graph from another
  std::set<trace::Allocator> allocators_;
  std::set<StackMark> pools_with_blocks_;
  std::map<Fault, FaultCount> faults_;
};

}  // namespace cuvet::model
