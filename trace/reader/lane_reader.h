// Turns the records of one lane into calls.
#pragma once

#include <deque>
#include <utility>

#include "trace/reader/event.h"
#include "trace/reader/lane_chunks.h"
#include "trace/reader/process_trace.h"

namespace cuvet::trace {

class LaneReader {
 public:
  enum class Item : uint8_t {
    kGetter,  // has no place in time of its own: it follows the lane's previous item
    kCall,
    kScopeEdge,
    kPiece,
    kThreadStart,
    kStalled,  // in a followed trace, there is no more for now
    kEnd,
    kBroken,  // the lane had more, but it is lost
  };

  // `functions` is a table by id that the lanes of a process share and fill in.
  LaneReader(ProcessTrace& trace, uint32_t lane, std::vector<const Function*>& functions, Budget& budget,
             bool with_getters)
      : trace_(trace),
        chunks_(trace.file_, lane, budget),
        functions_(functions),
        budget_(budget),
        with_getters_(with_getters) {}

  Item advance();

  [[nodiscard]] Call& call() const { return *current_; }
  [[nodiscard]] const ScopeEdge& scope_edge() const { return scope_edge_; }
  [[nodiscard]] const PieceEvent& piece() const { return piece_; }
  // The key by which the items of all lanes are merged: twice the latest item's time, plus 1 for a call's entry, so
  // that an exit comes first on a tie.
  [[nodiscard]] uint64_t order() const { return order_; }
  uint64_t take_skipped_getters() { return std::exchange(skipped_getters_, 0); }
  [[nodiscard]] uint64_t bytes_read() const { return chunks_.bytes_read(); }

  // If a stalled lane is in the middle of a call or a spin, the order that this will have.
  [[nodiscard]] std::optional<uint64_t> order_of_unfinished() const;
  void give_back() { chunks_.give_back(); }

 private:
  std::optional<Item> read_record(RecordKind kind, Cursor in);
  Item read_range_edge(bool begins, Cursor in);
  Item read_library_edge(bool begins, Cursor in);
  Item read_piece(Cursor in);
  Item read_host_access(Cursor in);
  Item read_runtime_failure(Cursor in);
  Call& start_lone_call(const Function& function, uint64_t time, uint32_t stack);
  Item finish();
  Item give_up();
  bool read_more();
  void skip_getters();

  [[nodiscard]] const Function& function(uint64_t id) const;
  void start_call(Call& call, const Function& function) const;
  void read_fields(Cursor& in, Call& call, bool outputs);
  Value read_bytes(Cursor& in, Call& call);
  std::optional<Item> getter(size_t slot, uint64_t count);
  std::optional<Item> continue_repeat();
  Item emit(Call& call);
  Call& push_call();
  void pay_for(Call& call);

  ProcessTrace& trace_;
  LaneChunks chunks_;
  std::vector<const Function*>& functions_;
  Budget& budget_;
  bool with_getters_;

  Cursor cursor_;
  bool getter_in_flight_read_ = false;

  uint64_t time_ = 0;
  uint64_t order_ = 0;
  uint64_t context_ = 0;
  int device_ = -1;
  uint32_t thread_ = 0;
  uint64_t skipped_getters_ = 0;

  // The open calls, outermost first. Those from `depth_` on have finished, and are kept to reuse their buffers.
  std::deque<Call> open_;
  size_t depth_ = 0;
  Call* current_ = nullptr;
  ScopeEdge scope_edge_;
  LibraryCalls library_calls_;
  PieceEvent piece_;
  std::vector<Call> getters_;
  std::vector<std::vector<uint64_t>> slots_;

  // A repeat record that is being played.
  Bytes repeat_getters_;
  uint64_t repeat_count_ = 0;
  uint64_t repeat_elapsed_ = 0;
  bool may_repeat_ = false;
};

}  // namespace cuvet::trace
