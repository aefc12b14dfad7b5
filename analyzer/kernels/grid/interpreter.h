// Runs a sliced Program for all the threads of a box at once, and lists what they touch.
//
// Where a branch depends on something unknown, both sides are run, and their states are joined where they meet. The
// path that is furthest behind always goes first, so an access is sure to happen exactly when no other path is waiting.
#pragma once

#include <map>

#include "analyzer/kernels/grid/private_memory.h"
#include "analyzer/kernels/grid/shapes.h"

namespace cuvet::kernels {

// One instruction's access, over a box and over some rounds of the loops around it.
struct Contact {
  uint32_t instruction;
  Kind kind;
  SourceSets::Id sources;
  bool is_foreign;
  bool is_sure;                 // every thread makes it, in every one of these rounds
  std::optional<Form> address;  // nothing if it is unknown
  uint64_t size;
  bool is_in_first_round;  // of every loop around it
  std::vector<Dimension> rounds;
};

class Interpreter {
 public:
  enum class Outcome : uint8_t { kFinished, kSplit, kOutOfSteps };

  // `sizes` holds the size of a block and then that of the grid, if they are known.
  Interpreter(const Program& program, Parameters parameters, std::optional<ThreadId> sizes)
      : program_(program), parameters_(std::move(parameters)), sizes_(sizes) {
    values_.scaling_drops_sources = sizes.has_value();
  }

  // Without a box, it runs one thread of which nothing is known. That stands for any thread, and is never split.
  Outcome run(const std::optional<Box>& box, size_t max_steps);

  // Of the latest run. If that did not finish, they are true but not all there are.
  [[nodiscard]] const std::vector<Contact>& contacts() const { return contacts_; }
  [[nodiscard]] const Split& split() const { return *values_.algebra.split(); }

  // Over all runs:
  [[nodiscard]] size_t steps() const { return steps_; }
  [[nodiscard]] const SourceSets& sets() const { return values_.sets; }
  [[nodiscard]] bool has_tested_pointer() const { return values_.has_tested_pointer; }
  [[nodiscard]] bool has_used_counter() const { return has_used_counter_; }
  [[nodiscard]] SourceSets::Id escaped() const { return escaped_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  // From this instruction on, some thread may have waited for other work through a flag in memory.
  [[nodiscard]] uint32_t first_wait() const { return first_wait_; }

 private:
  struct State {
    std::vector<Value> registers;
    Stack stack;
  };
  struct Path {
    State state;
    size_t forked_at;  // in steps
  };
  // An attempt to run many rounds of a loop as one, on the guess that each round adds the same to each register.
  struct Leap {
    size_t variable;
    std::vector<Value> expected;  // in the carried registers after the round
    Stack stack;
    size_t first_contact;
  };
  struct Loop {
    uint32_t end;
    size_t entered_at;  // in steps
    size_t rounds = 0;
    size_t next_leap = 1;
    std::vector<Value> carried;         // at the start of the latest round
    std::optional<Stack> joined_stack;  // set once the rounds are being joined
    std::optional<Leap> leap;
  };

  [[nodiscard]] Value read(Operand operand) const;
  void note_use_of_number(const Value& value);
  std::optional<bool> truth_of(const Value& condition);
  void note_decision(const Value& condition);
  // Whether every path from the instruction ends in a trap.
  bool must_trap(uint32_t from);

  // These return whether the path goes on.
  bool execute(const Instruction& instruction);
  bool repeat(const Instruction& instruction);
  bool join_rounds(Loop& loop, std::span<const uint32_t> carried);

  Value result_of(const Instruction& instruction);
  Value special(uint32_t which);
  Value literal(const Value& address, Type type);
  Value load(const Instruction& instruction);
  void store(const Instruction& instruction, bool is_sure);
  void touch(const Instruction& instruction, bool is_sure);

  void leave_for(uint32_t target, bool is_fork);
  void join(State& into, const State& other);
  void take_first_path();
  void start_leap(Loop& loop, std::span<const uint32_t> carried);
  bool has_landed(const Loop& loop, std::span<const uint32_t> carried);
  void end_leap(Loop& loop, bool has_landed);
  void leave_loops();

  const Program& program_;
  Parameters parameters_;
  std::optional<ThreadId> sizes_;
  Values values_;
  size_t steps_ = 0;
  bool has_used_counter_ = false;
  SourceSets::Id escaped_ = SourceSets::kEmpty;
  uint32_t first_wait_ = UINT32_MAX;
  std::vector<bool> must_trap_;  // by instruction, once it is asked for

  bool has_box_ = false;
  bool has_diverged_ = false;  // the threads of a warp may have gone different ways
  uint32_t next_ = 0;
  State state_;
  std::map<uint32_t, Path> waiting_;  // by their next instruction
  std::vector<Loop> loops_;           // the innermost last
  std::vector<Contact> contacts_;
};

}  // namespace cuvet::kernels
