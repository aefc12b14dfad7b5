#include "analyzer/model/pieces.h"

#include <cuda.h>

#include <algorithm>

namespace cuvet::model {
namespace {

using trace::Allocator;
using trace::PieceAction;
using trace::PieceEvent;

constexpr size_t kMaxFreedPieces = 100'000;
constexpr size_t kMaxNodesWithInputs = 1'000'000;

// Findings name calls, so an allocator stands in as a function.
const trace::Function& function_of(Allocator allocator) {
  static const std::array<trace::Function, 3> kFunctions = [] {
    std::array<trace::Function, 3> functions{
        {{.name = "PyTorch's allocator"}, {.name = "CuPy's memory pool"}, {.name = "a pool with NVTX markers"}}};
    for (trace::Function& each : functions) each.role_fields.fill(trace::kNoField);
    return functions;
  }();
  return kFunctions[static_cast<size_t>(allocator)];
}

// The first piece of a level that ends after the address.
template <class Level>
auto first_piece_from(Level& level, uint64_t address) {
  const auto after = level.upper_bound(address);
  return after != level.begin() && std::prev(after)->second->covers(address) ? std::prev(after) : after;
}

template <class Level>
std::shared_ptr<Piece> piece_at(const Level& level, uint64_t address) {
  const auto found = first_piece_from(level, address);
  return found != level.end() && found->first <= address ? found->second : nullptr;
}

// CuPy does not say which of its pools acts, so one of them may lie in another.
bool may_draw_on(const Piece& inner, const Piece& outer) {
  if (inner.allocator != outer.allocator || inner.allocator == Allocator::kCuPy) return true;
  return inner.allocator == Allocator::kNvtx && inner.pool != outer.pool;
}

}  // namespace

std::string_view noun_of(Allocator allocator) {
  return allocator == Allocator::kPyTorch ? "tensor" : allocator == Allocator::kCuPy ? "array" : "pool allocation";
}

void Pieces::apply(const PieceEvent& event, uint64_t last_call, PieceObserver& observer) {
  if (event.allocator > Allocator::kNvtx) return;
  const uint32_t result = event.action == PieceAction::kRefuse ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
  Site site{&function_of(event.allocator), last_call, event.time, event.stack, event.thread, result};
  site.scopes = model_.scopes_of(event.thread);
  observer.inspect_piece(event, site);
  switch (event.action) {
    case PieceAction::kHandOut: return hand_out(event, site, observer);
    case PieceAction::kHandBack:
      if (has_had_empty_ && empty_inside_others_.extract(event.address)) return;
      if (const auto piece = named_by(event)) return end(piece, site, observer);
      if (const PieceRef dead = dead_at(event.address); dead == nullptr || dead->address != event.address)
        count(Fault::kUnknownPiece, event, site);
      return;
    case PieceAction::kResize: return resize(event, site, observer);
    case PieceAction::kOpenPool:
      heaps_[event.pool] = {event.address, event.address + event.size};
      return forget_dead(event.address, event.address + event.size);
    case PieceAction::kEmptyPool:
    case PieceAction::kClosePool: return empty_pool(event, site, observer);
    case PieceAction::kUnknownVersion: return count(Fault::kUnknownVersion, event, site);
    default: return;
  }
}

void Pieces::hand_out(const PieceEvent& event, const Site& site, PieceObserver& observer) {
  allocators_.insert(event.allocator);
  // A piece of no bytes has no place, but may still be handed back.
  const bool is_empty = event.size == 0;
  has_had_empty_ = has_had_empty_ || is_empty;
  if (is_empty && live_at(event.address) != nullptr) return void(empty_inside_others_.insert(event.address));
  if (const PieceRef empty = is_empty || !has_had_empty_ ? nullptr : live_at(event.address); empty && empty->is_empty)
    empty_inside_others_.insert(empty->address);
  const auto piece = std::make_shared<Piece>(Piece{.address = event.address,
                                                   .size = is_empty ? 1 : event.size,
                                                   .pool = event.pool,
                                                   .allocator = event.allocator,
                                                   .is_doubtful = is_empty,
                                                   .is_empty = is_empty,
                                                   .made = site});
  const Object* block = model_.objects().block_at(piece->address);
  if (block == nullptr || !block->is_alive() ||
      (block->memory != MemoryKind::kMapping && piece->end() > block->end())) {
    piece->is_doubtful = true;
    if (!is_empty) count(Fault::kOutsideBlocks, event, site);
  } else if (!block->is_host_memory() && !is_empty) {
    piece->device = block->device;
  }

  Level::iterator next;
  for (; piece->depth != live_.size(); ++piece->depth) {
    next = first_piece_from(live_[piece->depth], piece->address);
    if (next == live_[piece->depth].end() || next->first > piece->address) break;
    Piece& outer = *next->second;
    if (piece->end() > outer.end() || !may_draw_on(*piece, outer)) break;
    if (outer.is_counted()) observer.piece_ended(outer, site);
    outer.holds_pieces = true;
  }
  if (piece->depth == live_.size()) return count(Fault::kTooDeep, event, site);
  Level& level = live_[piece->depth];
  if (next != level.end() && next->first < piece->end()) {
    if (!next->second->is_doubtful) count(Fault::kOverlap, event, site);
    piece->is_doubtful = true;
    end_overlapping(piece->depth, piece->address, piece->end(), site, observer);
    next = level.end();
  }
  forget_dead(piece->address, piece->end());
  const auto entry = level.emplace_hint(next, piece->address, piece);
  if (piece->depth == 0) shortcuts_[shortcut_of(piece->address)] = entry;

  // PyTorch keeps a graph's tensors in blocks of their own. Other pools mix them with the rest.
  const bool is_of_graph = !model_.graphs().captures().empty() || marks_.has(event.stack, StackMark::kManagedGraphs);
  if (is_of_graph && event.allocator != Allocator::kPyTorch) piece->is_doubtful = true;
  if (is_of_graph && event.allocator == Allocator::kPyTorch) {
    for (const Object* each : model_.objects().blocks_in(piece->address, piece->size)) graph_pools_.insert(each->id);
  }
  if (piece->is_counted()) observer.piece_began(*piece, site);
}

Pieces::Level::const_iterator Pieces::entry_at(size_t depth, uint64_t address) const {
  const Level& level = live_[depth];
  if (depth != 0) return level.find(address);
  const Level::const_iterator shortcut = shortcuts_[shortcut_of(address)];
  return shortcut != level.end() && shortcut->first == address ? shortcut : level.find(address);
}

std::shared_ptr<Piece> Pieces::named_by(const PieceEvent& event) const {
  for (size_t depth = live_.size(); depth-- > 0;) {
    const auto found = entry_at(depth, event.address);
    if (found != live_[depth].end() && found->second->allocator == event.allocator) return found->second;
  }
  return nullptr;
}

void Pieces::end(std::shared_ptr<Piece> piece, const Site& site, PieceObserver& observer) {
  if (piece->holds_pieces && piece->depth + size_t{1} < live_.size())
    end_overlapping(piece->depth + size_t{1}, piece->address, piece->end(), site, observer);
  auto node = live_[piece->depth].extract(entry_at(piece->depth, piece->address));
  shortcuts_[shortcut_of(piece->address)] = live_[0].end();
  piece->freed = site;
  if (piece->is_counted()) observer.piece_ended(*piece, site);
  if (piece->holds_pieces) forget_dead(piece->address, piece->end());
  if (piece->is_doubtful) return;
  dead_.insert(std::move(node)).position->second = piece;
  if (dead_.size() > kMaxFreedPieces + kMaxFreedPieces / 4) forget_oldest_dead();
  // Only work that is still unfinished can race, and have its pieces looked up.
  freed_lately_.push_back(std::move(piece));
  while (freed_lately_.size() > kMaxFreedPieces ||
         (!freed_lately_.empty() && freed_lately_.front()->freed.time < model_.ordering().last_idle_time()))
    freed_lately_.pop_front();
}

void Pieces::forget_oldest_dead() {
  std::vector<Level::iterator> entries;
  for (auto at = dead_.begin(); at != dead_.end(); ++at) entries.push_back(at);
  const auto oldest_kept = entries.end() - kMaxFreedPieces;
  std::ranges::nth_element(entries, oldest_kept, {}, [](Level::iterator at) { return at->second->freed.time; });
  for (const Level::iterator at : std::span(entries.begin(), oldest_kept)) dead_.erase(at);
}

// Nobody handed these back, so a later use of them proves nothing.
void Pieces::end_overlapping(size_t depth, uint64_t begin, uint64_t until, const Site& site, PieceObserver& observer) {
  Level& level = live_[depth];
  for (auto at = first_piece_from(level, begin); at != level.end() && at->first < until;) {
    at->second->is_doubtful = true;
    end((at++)->second, site, observer);
  }
}

void Pieces::forget_dead(uint64_t begin, uint64_t until) {
  for (auto at = first_piece_from(dead_, begin); at != dead_.end() && at->first < until;) at = dead_.erase(at);
}

void Pieces::resize(const PieceEvent& event, const Site& site, PieceObserver& observer) {
  const std::shared_ptr<Piece> piece = named_by(event);
  if (piece == nullptr) return count(Fault::kUnknownPiece, event, site);
  if (piece->is_counted()) observer.piece_ended(*piece, site);
  const Level& level = live_[piece->depth];
  const auto next = level.upper_bound(piece->address);
  const uint64_t room = next == level.end() ? UINT64_MAX : next->first - piece->address;
  if (event.size > room) piece->is_doubtful = true, count(Fault::kOverlap, event, site);
  const uint64_t old_end = piece->end();
  piece->size = std::clamp<uint64_t>(event.size, 1, room);
  if (piece->end() > old_end) forget_dead(old_end, piece->end());
  if (piece->is_counted()) observer.piece_began(*piece, site);
}

void Pieces::empty_pool(const PieceEvent& event, const Site& site, PieceObserver& observer) {
  const auto heap = heaps_.find(event.pool);
  if (heap == heaps_.end()) return;
  const auto [begin, until] = heap->second;
  empty_inside_others_.erase(empty_inside_others_.lower_bound(begin), empty_inside_others_.lower_bound(until));
  for (Level& level : live_) {
    for (auto at = level.lower_bound(begin); at != level.end() && at->first < until;) {
      const std::shared_ptr<Piece> piece = (at++)->second;
      if (piece->allocator == event.allocator && piece->pool == event.pool) end(piece, site, observer);
    }
  }
  if (event.action != PieceAction::kClosePool) return;
  // The memory now belongs to whoever made the pool, and may be used without any marker.
  forget_dead(begin, until);
  heaps_.erase(heap);
}

void Pieces::block_changed(const Object& block, const Site& site, PieceObserver& observer) {
  if (block.kind() != Kind::kMemory || block.memory == MemoryKind::kReservation) return;
  // The driver's own pool shows each allocation as a block.
  for (const StackMark pool : {StackMark::kPyTorchPool, StackMark::kCuPyPool, StackMark::kJax}) {
    if (block.memory != MemoryKind::kPool && marks_.has(block.created.stack, pool)) pools_with_blocks_.insert(pool);
  }
  if (!has_any()) return;
  // A program may unmap the memory under its tensors, and map it again later.
  if (block.memory != MemoryKind::kMapping && !block.is_alive())
    end_overlapping(0, block.handle, block.end(), site, observer);
  forget_dead(block.handle, block.end());
  graph_pools_.erase(block.id);
}

void Pieces::bind_inputs(const Step& step) {
  if (!has_any() || !step.call->succeeded()) return;
  if (step.as<decode::CopyGraph>() != nullptr && !inputs_.empty() && instantiations_.size() < kMaxNodesWithInputs)
    instantiations_.push_back(step.site.index);
  const auto* add = step.as<decode::AddNode>();
  const auto* edit = step.as<decode::EditNode>();
  const decode::Action* work = step.is_captured  ? step.action
                               : add != nullptr  ? add->work.get()
                               : edit != nullptr ? edit->work.get()
                                                 : nullptr;
  if (work == nullptr) return;
  const auto bind = [&](uint64_t address) {
    const Object* block = model_.objects().block_at(address);
    if (block == nullptr || is_graph_pool(*block)) return;
    if (PieceRef piece = live_at(address))
      inputs_[step.site.index].push_back({address, std::move(piece), add != nullptr});
  };
  if (const auto* launch = std::get_if<decode::Launch>(&work->operation)) {
    for (const uint64_t word : trace::read_all<uint64_t>(launch->arguments)) bind(word);
  } else if (const auto* transfer = std::get_if<decode::Transfer>(&work->operation)) {
    for (const decode::Range& range : transfer->ranges) bind(range.address);
  }
  if (inputs_.size() > kMaxNodesWithInputs) inputs_.erase(inputs_.begin());
}

PieceRef Pieces::freed_input(const Step& step, uint64_t address) const {
  const auto node = step.node ? inputs_.find(step.node.index) : inputs_.end();
  if (node == inputs_.end()) return nullptr;
  const auto input = std::ranges::find(node->second, address, &Input::address);
  if (input == node->second.end() || input->piece->is_alive() || input->piece->is_doubtful) return nullptr;
  // What is freed while a graph is still being built by hand is one of its intermediates.
  const auto finished = std::ranges::upper_bound(instantiations_, step.node.index);
  const bool was_finished = finished != instantiations_.end() && *finished <= input->piece->freed.index;
  return was_finished || !input->is_added_by_hand ? input->piece : nullptr;
}

PieceRef Pieces::live_at(uint64_t address) const {
  for (size_t depth = live_.size(); depth-- > 0;) {
    if (auto piece = piece_at(live_[depth], address)) return piece;
  }
  return nullptr;
}

bool Pieces::starts_heap(const Piece& piece) const {
  const auto heap = piece.allocator == Allocator::kNvtx ? heaps_.find(piece.pool) : heaps_.end();
  return heap != heaps_.end() && heap->second.first == piece.address;
}

bool Pieces::is_sweep_of_heap(const Piece& first, uint64_t begin, uint64_t until) const {
  if (begin != first.address || !starts_heap(first)) return false;
  const auto next = live_[first.depth].upper_bound(first.address);
  return until == heaps_.at(first.pool).second || (next != live_[first.depth].end() && next->second->end() <= until);
}

PieceRef Pieces::dead_at(uint64_t address) const { return piece_at(dead_, address); }

PieceRef Pieces::owner_at(uint64_t address, const Site& call) const {
  // A piece's site has the index of the call before it.
  if (PieceRef live = live_at(address); live != nullptr && live->made.index < call.index && !live->holds_pieces)
    return live;
  for (auto at = freed_lately_.rbegin(); at != freed_lately_.rend() && (*at)->freed.index >= call.index; ++at) {
    if ((*at)->covers(address) && (*at)->made.index < call.index) return *at;
  }
  return nullptr;
}

std::vector<const Piece*> Pieces::live_in(const Object& block) const {
  std::vector<const Piece*> found;
  for (const Level& level : live_) {
    for (auto at = first_piece_from(level, block.handle); at != level.end() && at->first < block.end(); ++at) {
      if (at->second->is_counted()) found.push_back(at->second.get());
    }
  }
  return found;
}

bool Pieces::is_for_followed_pool(const Object& object) const {
  if (object.kind() != Kind::kMemory && object.kind() != Kind::kPhysicalMemory) return false;
  return (follows(Allocator::kPyTorch) && marks_.has(object.created.stack, StackMark::kPyTorchPool)) ||
         (follows(Allocator::kCuPy) && marks_.has(object.created.stack, StackMark::kCuPyPool));
}

void Pieces::count(Fault fault, const PieceEvent& event, const Site& site) {
  // A framework's events contradict each other only where calls are missing, as in the child of a fork.
  if (event.allocator == Allocator::kNvtx && faults_[fault].count++ == 0) faults_[fault].first = site;
}

}  // namespace cuvet::model
