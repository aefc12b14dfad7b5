// The part of use-after-free for pieces.
#include <algorithm>
#include <array>

#include "analyzer/rules/arguments.h"
#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {
namespace {

// How a use is known to mean a piece that is dead.
enum class Meant : uint8_t {
  kNoOwner,       // nothing has the address now
  kGraphInput,    // the piece had it when the node was recorded
  kAddressTaken,  // the program asked the piece for it, and never asked the one that has it now
};

struct UsedFreedPiece {
  Actor actor;
  decode::Access access;
  PieceName piece;
  Meant meant;
  bool has_new_owner;
  bool is_at_start;
  Site recorded;  // the call that holds the work's arguments; not used once graded
  Site taken;
  bool is_declared;  // a library call names the address as an operand that it certainly touches
  bool may_mean_heap;
  std::array<Site, 2> markers;  // of a piece with NVTX markers that a memset writes to; not used once graded

  [[nodiscard]] Words words() const {
    const std::string_view verb = meant == Meant::kAddressTaken ? "is probably given" : verb_of(access);
    Words words{fmt::format("{} {} {} that was freed", actor.text(), verb, piece.text()), help()};
    if (has_new_owner)
      words.details.push_back(fmt::format("another {} has the memory now, so nothing faults", piece.noun()));
    if (meant == Meant::kAddressTaken)
      words.details.emplace_back("the program asked only the freed tensor for this address");
    return words;
  }

  [[nodiscard]] std::string help() const {
    const bool is_tensor = piece.allocator == trace::Allocator::kPyTorch;
    if (meant == Meant::kGraphInput) {
      return fmt::format(
          "a graph keeps addresses, not memory: keep this {} for as long as the graph is replayed, and {}",
          piece.noun(), is_tensor ? "put new data into it with `static.copy_(new)`" : "copy new data into it");
    }
    if (piece.allocator == trace::Allocator::kNvtx) return "give it back to its pool only after its last use";
    return fmt::format("`{}` does not keep the memory alive: hold the {} in a variable until after this call",
                       is_tensor ? "data_ptr()" : "data.ptr", piece.noun());
  }
};

class PieceUseAfterFree : public PieceRule {
 public:
  using PieceRule::PieceRule;

  [[nodiscard]] Operations interests() const override { return only<decode::Launch, decode::Transfer>(); }

  void inspect(const Step& step) override {
    if (!pieces.has_any() || step.memory.empty() || step.is_refused()) return;
    if (step.node) return inspect_replay(step);
    const bool is_pytorchs = is_pytorchs_own(step);
    if (is_pytorchs && !pieces.follows(trace::Allocator::kCuPy) && !pieces.follows(trace::Allocator::kNvtx)) return;
    for (const MemoryUse& use : step.memory) {
      if (use.block == nullptr || !use.block->is_alive() || pieces.is_graph_pool(*use.block)) continue;
      if (const PieceRef dead = pieces.dead_at(use.address)) {
        const bool is_owners = is_pytorchs && dead->allocator == trace::Allocator::kPyTorch;
        if (!is_owners && is_within(use, *dead)) report_use(step, use, *dead, Meant::kNoOwner);
      } else if (const Piece* stale = stale_owner(step, use)) {
        report_use(step, use, *stale, Meant::kAddressTaken);
      }
    }
  }

  void inspect_piece(const trace::PieceEvent& event, const Site& site) override {
    if (event.action != trace::PieceAction::kExpose) return;
    if (event.address == 0) last_export_ = site.time;
    PieceRef piece = pieces.live_at(event.address);
    if (piece == nullptr) return;
    taken_.erase(taken_.lower_bound(piece->address), taken_.lower_bound(piece->end()));
    taken_[event.address] = {std::move(piece), site};
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    auto& facts = observation.claim.facts.as<UsedFreedPiece>();
    const Caller& caller = circumstances.caller_of(facts.recorded);
    facts.actor.operation = caller.operation;
    if (observation.claim.argument) observation.claim.argument->block.reset();
    if (facts.is_declared && observation.claim.argument) {
      observation.claim.severity = Severity::kError;
      observation.claim.argument->proof = ArgumentFacts::Proof::kKnownOperand;
    }
    if (is_pools_own(facts, caller, circumstances) || is_only_a_base(observation, facts)) return observation.dismiss();
    if (facts.meant == Meant::kGraphInput) return grade_graph_input(observation, facts);
    // A pool's blocks are full of dead pieces, so an old address among a kernel's arguments proves even less here.
    const bool is_weak = observation.claim.severity == Severity::kNote ||
                         (observation.claim.severity == Severity::kWarning && !facts.taken);
    if (is_weak || facts.piece.is_owner(caller)) return observation.dismiss();
    if (facts.meant != Meant::kAddressTaken) return;
    observation.at_most(Severity::kWarning);
    if (circumstances.caller_of(facts.taken).party != Party::kUser) observation.dismiss();
  }

 private:
  struct Taken {
    PieceRef piece;
    Site site;
  };

  static bool is_memset(const Step& step) {
    const auto* transfer = step.as<decode::Transfer>();
    return transfer != nullptr && transfer->form == decode::Transfer::Form::kMemset;
  }

  // A pool may clear memory before it hands it out, or poison it after taking it back.
  static bool is_pools_own(const UsedFreedPiece& facts, const Caller& caller, Circumstances& circumstances) {
    return std::ranges::any_of(facts.markers, [&](const Site& marker) {
      if (!marker) return false;
      const Caller& pool = circumstances.caller_of(marker);
      return pool.is_in_layer && pool.function == caller.function;
    });
  }

  // A kernel may be given an arena's base, and find its own pieces by offsets that it reads from memory.
  bool is_only_a_base(const Observation& observation, const UsedFreedPiece& facts) {
    return facts.may_mean_heap && observation.bad_argument &&
           !stage.providers().kernels().use_in_launch(observation.bad_argument->operand).has_known_bytes_in_block;
  }

  void inspect_replay(const Step& step) {
    if (pieces.marks().has(step.site.stack, StackMark::kManagedGraphs)) return;
    for (const MemoryUse& use : step.memory) {
      if (const PieceRef input = pieces.freed_input(step, use.address); input != nullptr && is_within(use, *input))
        report_use(step, use, *input, Meant::kGraphInput);
    }
  }

  // A copy that goes on past the piece is meant for the whole pool. Advice touches nothing.
  static bool is_within(const MemoryUse& use, const Piece& piece) {
    return use.range == nullptr ||
           (use.range->access != decode::Access::kNone && use.address + use.range->extent() <= piece.end());
  }

  [[nodiscard]] bool is_declared(const MemoryUse& use) const {
    return std::ranges::any_of(stage.operands(), [&](const auto& each) {
      const trace::DeclaredOperand* declared = each.second.declared;
      return declared != nullptr && declared->address == use.address && declared->certainty == trace::Certainty::kAll &&
             declared->use != trace::OperandUse::kScratch;
    });
  }

  // The dead tensor that the program got this address from, if it cannot have got it from the present one.
  [[nodiscard]] const Piece* stale_owner(const Step& step, const MemoryUse& use) const {
    const auto taken = use.is_whole_parameter ? taken_.find(use.address) : taken_.end();
    if (taken == taken_.end() || taken->second.piece->is_alive() ||
        !pieces.marks().has(step.site.stack, StackMark::kBareLaunch))
      return nullptr;
    const PieceRef owner = pieces.live_at(use.address);
    const bool is_unasked = owner != nullptr && owner->allocator == trace::Allocator::kPyTorch &&
                            !owner->holds_pieces && owner->made.time > last_export_ &&
                            !pieces.marks().has(owner->made.stack, StackMark::kBareAllocation);
    return is_unasked ? taken->second.piece.get() : nullptr;
  }

  void report_use(const Step& step, const MemoryUse& use, const Piece& piece, Meant meant) {
    const auto taken = taken_.find(use.address);
    const Site taken_at = taken != taken_.end() && taken->second.piece.get() == &piece ? taken->second.site : Site{};
    // The end of one piece, which a kernel may be given as a limit, is the start of the next.
    const PieceRef before = meant == Meant::kNoOwner && !taken_at ? pieces.live_at(use.address - 1) : nullptr;
    const bool may_be_end = before != nullptr && before->end() == use.address;
    const uint64_t variant = model::combine(argument_variant(model, stage, step, use),
                                            static_cast<uint64_t>(meant) << 1 | (may_be_end ? 1 : 0));
    const ObservationId id = report_piece(step, variant, [&](Observation& observation) {
      add_argument(observation, model, step, use);
      if (observation.bad_argument) {
        observation.bad_argument->operand.block_begin = piece.address;
        observation.bad_argument->operand.block_end = piece.end();
        observation.bad_argument->is_end_of_usable_block = may_be_end;
      }
      add_piece_history(observation, piece);
      if (taken_at) {
        const auto freed = observation.related.end() - 1;
        observation.related.insert(freed, {freed->about, "address given out", taken_at});
      }
      const PieceRef owner = pieces.live_at(use.address);
      const bool has_new_owner = owner != nullptr && !owner->holds_pieces;
      if (has_new_owner) add_piece_history(observation, *owner, "new ");
      return UsedFreedPiece{Actor(model, step),
                            access_of(use),
                            PieceName(piece),
                            meant,
                            has_new_owner,
                            use.address == piece.address,
                            step.node ? step.node : step.site,
                            taken_at,
                            is_declared(use),
                            use.address == piece.address && pieces.starts_heap(piece),
                            is_memset(step) && piece.allocator == trace::Allocator::kNvtx
                                ? std::array{piece.made, piece.freed}
                                : std::array<Site, 2>{}};
    });
    // Only memory that went back to the driver can make the device fault.
    if (use.block != nullptr && !use.block->is_alive()) note_latest(reporter[id], step);
  }

  // Even a framework's own kernel cannot keep a graph's input alive, so here its arguments count too.
  void grade_graph_input(Observation& observation, const UsedFreedPiece& facts) {
    if (!observation.bad_argument || observation.claim.severity != Severity::kNote) return;
    using Proof = ArgumentFacts::Proof;
    const accesses::Operand& operand = observation.bad_argument->operand;
    accesses::KernelAccesses& kernels = stage.providers().kernels();
    const uint32_t kernel = operand.actor->launch->kernel;
    const accesses::LaunchUse use = kernels.use_in_launch(operand);
    Severity& severity = observation.claim.severity;
    Proof& proof = observation.claim.argument->proof;
    if (kernels.use_of(kernel, operand.argument).evidence == accesses::Evidence::kKnownKernel) {
      severity = Severity::kError;
      proof = Proof::kKnownOperand;
    } else if (use.followed == accesses::LaunchUse::Followed::kYes) {
      severity = use.surely_touches_block ? Severity::kError : Severity::kWarning;
      proof = use.writes ? Proof::kCodeWrites : Proof::kCodeReads;
    } else if (facts.is_at_start && proof == Proof::kLibrarysSlot && kernels.code_of(kernel) == nullptr) {
      severity = Severity::kWarning;
      proof = Proof::kLiveWhenRecorded;
    }
  }

  std::map<uint64_t, Taken> taken_;  // by the latest address that each piece was asked for
  uint64_t last_export_ = 0;         // when a tensor last left PyTorch through DLPack
};

}  // namespace

std::unique_ptr<Rule> make_piece_use_after_free(const Setting& setting) { return make<PieceUseAfterFree>(setting); }

}  // namespace cuvet::rules
