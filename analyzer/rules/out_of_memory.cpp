// See docs/rules/out-of-memory.md.
#include <algorithm>

#include "analyzer/rules/evidence.h"
#include "analyzer/rules/holders.h"
#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {
namespace {

constexpr size_t kMaxShownHolders = 8;
// Taking stock walks all that is alive. A program that fails over and over gets this much of that, and a little more
// for each allocation, so that a check's time stays in proportion to the run.
constexpr uint64_t kFreeStocktaking = 1 << 22;
constexpr uint64_t kStocktakingForEachAllocation = 16;

// How one device's memory was used when an allocation failed.
struct Stock {
  uint64_t in_use = 0;
  uint64_t reserved_free = 0;  // inside pools' blocks
  uint64_t largest_gap = 0;
};

struct RanOutOfMemory {
  std::string asker;
  Dialect dialect = Dialect::kDriver;
  uint64_t requested = 0;
  int device = model::kNoDevice;
  Stock stock;
  bool is_own_limit = false;  // the allocator refused without asking the driver
  bool ended_well = false;
  uint64_t growing_bytes = 0;

  [[nodiscard]] Words words() const {
    Words words{fmt::format("{} ran out of memory: {} could not get {}",
                            device == model::kNoDevice ? "the device" : fmt::format("device {}", device), asker,
                            requested == 0 ? "what it asked for" : size_text(requested)),
                help()};
    words.details.push_back(fmt::format("the program has {} in use there", size_text(stock.in_use)));
    if (stock.reserved_free != 0) {
      words.details.push_back(fmt::format("its pools hold {} more that is free, and the largest free gap is {}",
                                          size_text(stock.reserved_free), size_text(stock.largest_gap)));
    }
    if (is_own_limit) words.details.emplace_back("the allocator reached its own limit, and did not ask the driver");
    if (ended_well) words.details.emplace_back("the program went on without this memory");
    words.names_devices = true;
    return words;
  }

  [[nodiscard]] std::string help() const {
    const bool is_pytorch = dialect == Dialect::kPyTorch;
    if (growing_bytes > stock.in_use / 4) {
      return fmt::format(
          "the lines that are growing hold {}: look for a list or a cache that keeps each step's result{}",
          size_text(growing_bytes), is_pytorch ? ", and keep `loss.item()` or `loss.detach()`" : "");
    }
    if (stock.reserved_free >= requested && stock.largest_gap < requested) {
      return fmt::format("enough is free, but not in one piece: {}",
                         is_pytorch ? "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
                                    : "allocate the large buffers first, or reuse them");
    }
    return "ask for less, as with a smaller batch, or free some of what is held first; other processes' use is not "
           "shown";
  }
};

class OutOfMemory : public PieceRule {
 public:
  using PieceRule::PieceRule;

  [[nodiscard]] Operations interests() const override {
    return only<decode::Launch, decode::LaunchGraph, decode::Transfer, decode::Allocate, decode::Create>();
  }

  void inspect(const Step& step) override {
    holders_.follow(step);
    if (!step.call->succeeded() || step.node) return;
    if (request_of(step)) recover();
    if (failure_ && is_work(step)) failure_->has_worked_since = true;
  }

  void after_refusal(const Step& step) override {
    const std::optional<uint64_t> size = step.failed_with(CUDA_ERROR_OUT_OF_MEMORY) ? request_of(step) : std::nullopt;
    if (!size) return;
    if (const auto id = reporter.explanation(step.site)) failed_calls_.insert(*id);
    has_driver_refused_ = true;
    fail(step.site, step.device(), *size);
  }

  void inspect_piece(const trace::PieceEvent& event, const Site& site) override {
    if (event.action == trace::PieceAction::kHandOut) recover();
    if (event.action == trace::PieceAction::kRefuse) fail(site, static_cast<int>(event.pool & INT16_MAX), event.size);
  }

  void piece_began(const Piece& piece, const Site&) override {
    holders_.add(piece.made, piece.device, PieceName(piece).noun(), piece.size);
  }
  void piece_ended(const Piece& piece, const Site&) override { holders_.remove(piece.made, piece.device, piece.size); }
  void created(const Object& object) override {
    if (takes_device_memory(object)) holders_.add(object.created, object.device, kBlockNoun, object.size);
  }
  void ended(const Object& object) override {
    if (takes_device_memory(object)) holders_.remove(object.created, object.device, object.size);
  }

  void conclude(Circumstances& circumstances) override {
    // An older trace does not say how the process ended.
    if (!failure_ || (circumstances.reached_exit && !model.definitions().exit_status())) return;
    // The program may yet recover.
    if (circumstances.is_interim) return;
    RanOutOfMemory facts = failure_->facts;
    const std::vector<Holding> lines = by_line(std::move(failure_->holdings), circumstances);
    for (const Holding& line : lines) facts.growing_bytes += line.steps != 0 ? line.bytes : 0;
    facts.ended_well = circumstances.went_on_well(failure_->has_worked_since);
    const bool is_leak = facts.growing_bytes > facts.stock.in_use / 4;
    // A program that only tried, and did without, is left to the note about the failed call.
    if (facts.ended_well && !is_leak) return;
    const Caller& caller = circumstances.caller_of(failure_->site);
    facts.dialect = caller.dialect;
    facts.asker = caller.called_as.empty() ? failure_->site.function->name : caller.called_as;

    Observation observation = observed(failure_->site, facts);
    observation.needs_whole_trace = true;
    if (facts.ended_well) observation.at_most(Severity::kWarning);
    for (const Holding& line : std::span(lines).first(std::min(lines.size(), kMaxShownHolders)))
      observation.related.push_back({line.text(), "allocated", line.site});
    for (const ObservationId id : failed_calls_) reporter[id].dismiss();
    const ObservationId id = reporter.add(std::move(observation));
    // The finding lists what was growing. Rules that conclude later fold their own account of that under it.
    reporter.ran_out_of_memory = id;
  }

 private:
  struct Failure {
    Site site;
    RanOutOfMemory facts;
    std::vector<Holding> holdings;
    bool has_worked_since = false;
  };

  static bool is_device_kind(MemoryKind kind) {
    return kind == MemoryKind::kDevice || kind == MemoryKind::kManaged || kind == MemoryKind::kPool ||
           kind == MemoryKind::kGraph;
  }
  static bool is_array(Kind kind) { return kind == Kind::kArray || kind == Kind::kMipmappedArray; }

  // Virtual memory counts while it is mapped, since programs may release its handle at once.
  static bool takes_device_memory(const Object& object) {
    if (!object.created || object.is_borrowed) return false;
    return object.kind() == Kind::kMemory ? is_device_kind(object.memory) || object.memory == MemoryKind::kMapping
                                          : is_array(object.kind()) && object.size != 0;
  }

  // How many bytes of device memory the step asks for, if that is what it does.
  static std::optional<uint64_t> request_of(const Step& step) {
    if (const auto* allocate = step.as<decode::Allocate>(); allocate != nullptr && is_device_kind(allocate->kind))
      return allocate->size;
    const auto* create = step.as<decode::Create>();
    if (create == nullptr || (create->handle.kind != Kind::kPhysicalMemory && !is_array(create->handle.kind)))
      return std::nullopt;
    return create->size;
  }

  void recover() {
    allowance_ += kStocktakingForEachAllocation;
    has_driver_refused_ = false;
    failure_.reset();
    failed_calls_.clear();
  }

  void fail(const Site& site, int device, uint64_t size) {
    if (allowance_ != 0) take_stock(device);
    failure_ = {site, {.requested = size, .device = device, .stock = stock_, .is_own_limit = !has_driver_refused_}};
    if (allowance_ != 0) failure_->holdings = holdings_;
  }

  void take_stock(int device) {
    stock_ = {};
    std::set<uint32_t> pool_stacks;
    uint64_t work = holders_.stacks();
    uint64_t gap = 0;
    uint64_t reached = 0;
    for (const Object* block : model.objects().blocks_in(0, UINT64_MAX)) {
      ++work;
      if (!block->is_alive() || block->device != device || !takes_device_memory(*block)) continue;
      std::vector<const Piece*> inside = pieces.live_in(*block);
      if (inside.empty() && !pieces.is_for_followed_pool(*block)) continue;
      work += inside.size();
      pool_stacks.insert(block->created.stack);
      // Mappings that adjoin are one stretch of memory.
      if (block->memory != MemoryKind::kMapping || block->handle != reached) gap = 0;
      reached = block->handle;
      const auto add_free = [&](uint64_t until) {
        const uint64_t bytes = until - std::min(until, reached);
        stock_.reserved_free += bytes;
        stock_.largest_gap = std::max(stock_.largest_gap, gap += bytes);
      };
      std::ranges::sort(inside, {}, &Piece::address);
      for (const Piece* piece : inside) add_free(piece->address), gap = 0, reached = piece->end();
      add_free(block->end());
      reached = block->end();
    }
    holdings_ = holders_.holdings();
    std::erase_if(holdings_, [&](const Holding& each) {
      return each.device != device || (each.noun == kBlockNoun && pool_stacks.contains(each.site.stack));
    });
    for (const Holding& each : holdings_) stock_.in_use += each.bytes;
    allowance_ -= std::min(allowance_, work);
  }

  Holders holders_{pieces.marks()};
  std::optional<Failure> failure_;  // the latest, unless an allocation has succeeded since
  bool has_driver_refused_ = false;
  std::set<ObservationId> failed_calls_;  // what other rules made of the same failures
  Stock stock_;
  std::vector<Holding> holdings_;
  uint64_t allowance_ = kFreeStocktaking;
};

}  // namespace

std::unique_ptr<Rule> make_out_of_memory(const Setting& setting) { return make<OutOfMemory>(setting); }

}  // namespace cuvet::rules
