// A buffer is hashed from its pointer to the end of the allocation, so under a caching allocator it also covers other
// tensors and leftover data. A difference that existed before a launch therefore proves nothing by itself. It counts
// only if it can be traced to a call that put it there.
#include "analyzer/diff/divergence.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "analyzer/diff/counterpart.h"
#include "trace/digests.h"

namespace cuvet::diff {
namespace {

using Kind = Divergence::Kind;

constexpr size_t kMaxSuspects = 4096;
constexpr size_t kMaxLeadUp = 6;

bool looks_like_address(uint64_t word) { return word >> 32 != 0 && word >> 48 == 0; }

Span span_of(const Spot& spot) {
  return {spot.buffer->address + spot.buffer->offset_of(spot.page),
          spot.buffer->address + spot.buffer->offset_of(spot.page + 1)};
}

// A range of memory that may differ between the runs, in the first run's addresses, and the call to blame for it.
struct Suspect {
  enum class Proof : uint8_t {
    kWeak,    // leftover data could explain it, as in the page where a tensor ends
    kLikely,  // leftover data could explain it only if the kernel writes with gaps
    kCertain,
  };
  Span span;
  Divergence cause;
  Proof proof;
};
using Proof = Suspect::Proof;

// Pages that a launch wrote in both runs and that differ afterwards. They already differed before it, so the launch may
// be innocent.
struct Doubts {
  std::vector<Spot> weak;
  std::vector<Spot> likely;
};

// Remembers, for each pointer, whether the last write through it came from work that only this run does.
class ExtraWriters {
 public:
  void note(const Event& event, bool is_extra) {
    const auto note_write = [&](uint64_t address) {
      is_extra ? void(writers_[address] = &event) : void(writers_.erase(address));
    };
    if (event.written.end != 0) note_write(event.written.begin);
    for (const Buffer& buffer : event.buffers) {
      if (buffer.is_written()) note_write(buffer.address);
    }
  }

  [[nodiscard]] const Event* writer_of(const Buffer& buffer, size_t page) const {
    const auto found = writers_.find(buffer.address);
    if (found == writers_.end()) return nullptr;
    const Event& event = *found->second;
    const auto wrote = [&](const Buffer& own) { return own.address == buffer.address && own.changed(page); };
    return event.written.overlaps(span_of({&buffer, page})) || std::ranges::any_of(event.buffers, wrote) ? &event
                                                                                                         : nullptr;
  }

 private:
  std::map<uint64_t, const Event*> writers_;
};

class Search {
 public:
  Search(const Run& a, const std::array<ExtraWriters, 2>& extras) : a_(a), extras_(extras) {}

  // Compares the next pair of events. Returns a divergence only once it has affected an output or a copy to the host.
  std::optional<Divergence> compare(const Pair& pair) {
    if (pair.a->is_launch()) return pair.a->is_hashed && pair.b->is_hashed ? compare_launch(pair) : std::nullopt;
    return compare_transfer(pair);
  }

  // Skips a launch that --ignore names, along with the data that was copied in for it, such as a table of addresses.
  void pass_over(const Event& launch) {
    const auto is_given = [&](const Span& span) {
      return std::ranges::any_of(
          launch.buffers, [&](const Buffer& buffer) { return span.overlaps({buffer.address, buffer.address + 1}); });
    };
    std::erase_if(unused_inputs_, [&](const Divergence& input) { return is_given(input.at.a->written); });
  }

  // If no output certainly differed, returns the first input that did, or else an output that may have.
  [[nodiscard]] std::optional<Divergence> finish() const {
    if (used_input_) return used_input_;
    return unused_inputs_.empty() ? unconfirmed_ : unused_inputs_.front();
  }

 private:
  void suspect(const Span& span, const Divergence& cause, Proof proof) {
    if (Suspect* last = suspects_.empty() ? nullptr : &suspects_.back();
        proof == Proof::kLikely && last != nullptr && last->proof == proof && last->span.end == span.begin &&
        last->cause.at.a == cause.at.a) {
      last->span.end = span.end;
      return;
    }
    // When the list is full, drop from the middle: a model's weights are uploaded long before they are used.
    if (suspects_.size() == kMaxSuspects)
      suspects_.erase(suspects_.begin() + kMaxSuspects / 2, suspects_.end() - kMaxSuspects / 4);
    suspects_.push_back({span, cause, proof});
  }

  [[nodiscard]] const Suspect* suspect_in(const Span& span) const {
    const auto found = std::find_if(suspects_.rbegin(), suspects_.rend(),
                                    [&](const Suspect& each) { return each.span.overlaps(span); });
    return found == suspects_.rend() ? nullptr : &*found;
  }

  [[nodiscard]] std::optional<Divergence> extra_cause(const Pair& user, const Buffer& ours, const Buffer& theirs,
                                                      size_t page) const {
    const Event* in_a = extras_[0].writer_of(ours, page);
    const Event* in_b = extras_[1].writer_of(theirs, page);
    if (in_a == nullptr && in_b == nullptr) return std::nullopt;
    return Divergence{Kind::kExtra, {in_b != nullptr ? nullptr : in_a, in_b}, {}, user};
  }

  std::optional<Divergence> compare_transfer(const Pair& pair) {
    const Event& event = *pair.a;
    const Suspect* source = suspect_in(event.read);
    std::optional<Suspect> origin = source != nullptr ? std::optional(*source) : std::nullopt;
    std::erase_if(suspects_, [&](const Suspect& old) {
      return old.span.begin >= event.written.begin && old.span.end <= event.written.end;
    });
    if (event.kind == Event::Kind::kMemset && event.value != pair.b->value)
      suspect(event.written, {Kind::kInput, pair}, Proof::kCertain);
    if (event.kind == Event::Kind::kDeviceCopy && origin) suspect(event.written, origin->cause, origin->proof);
    if (event.buffers.empty() || pair.b->buffers.empty()) {
      if (event.kind == Event::Kind::kUpload) suspect(event.written, {Kind::kInput, pair}, Proof::kWeak);
      return std::nullopt;
    }
    const Buffer& ours = event.buffers.front();
    const Buffer* theirs = counterpart(ours, pair);
    if (theirs == nullptr || ours.before == theirs->before) return std::nullopt;
    const auto page = std::ranges::mismatch(ours.before, theirs->before).in1 - ours.before.begin();
    const Spot spot{&ours, static_cast<size_t>(page)};
    if (event.kind == Event::Kind::kDownload) {
      if (auto extra = extra_cause(pair, ours, *theirs, spot.page)) return extra;
      source = suspect_in(span_of(spot));
      if (source != nullptr && !source->cause.user && used_input_ && used_input_->at.a == source->cause.at.a)
        return used_input_;
      return source != nullptr ? source->cause : used_input_.value_or(Divergence{Kind::kResult, pair, spot});
    }
    suspect(event.written, {Kind::kInput, pair, spot}, Proof::kCertain);
    if (unused_inputs_.size() < kMaxSuspects) unused_inputs_.push_back(suspects_.back().cause);
    return std::nullopt;
  }

  std::optional<Divergence> compare_launch(const Pair& pair) {
    for (const Buffer& buffer : pair.a->buffers) starts_.insert(buffer.address);
    Divergence own{Kind::kOutput, pair};
    std::optional<Divergence> inherited;
    Doubts doubts;
    for (const Buffer& ours : pair.a->buffers) {
      const Buffer* theirs = counterpart(ours, pair);
      if (theirs == nullptr) continue;
      if (!inherited) inherited = compare_inputs(pair, ours, *theirs, own);
      if (own.spot.buffer != nullptr) continue;
      own.spot = compare_outputs(ours, *theirs, doubts);
      // The page differed before the launch too, so a kernel that updates it in place may only pass the difference on.
      if (own.spot.buffer != nullptr && ours.before[own.spot.page] != theirs->before[own.spot.page])
        own.has_stale_memory = true;
    }
    compare_arguments(pair, own);
    if (own.spot.buffer != nullptr) return inherited ? inherited : own;
    for (const Spot& spot : doubts.weak) {
      own.spot = spot;
      suspect(span_of(spot), inherited.value_or(own), Proof::kWeak);
    }
    if (!doubts.likely.empty()) {
      own.spot = doubts.likely.front();
      own.has_stale_memory = true;
      Divergence cause = inherited.value_or(own);
      if (cause.kind != Kind::kOutput) return cause;
      for (const Spot& spot : doubts.likely) suspect(span_of(spot), cause, Proof::kLikely);
      if (!unconfirmed_) unconfirmed_.emplace(cause).is_unconfirmed = true;
    } else if (doubts.weak.empty()) {
      for (const uint32_t offset : own.other_words) padding_.emplace(pair.a->kernel, offset);
    }
    return std::nullopt;
  }

  std::optional<Divergence> compare_inputs(const Pair& pair, const Buffer& ours, const Buffer& theirs,
                                           Divergence& own) {
    const auto next_start = starts_.upper_bound(ours.address);
    for (size_t page = 0; page < common_pages(ours, theirs); ++page) {
      if (ours.before[page] == theirs.before[page]) continue;
      const Span span = span_of({&ours, page});
      const Suspect* source = suspect_in(span);
      const bool is_neighbour = next_start != starts_.end() && *next_start <= span.begin &&
                                (source == nullptr || source->span.begin > ours.address);
      if (is_neighbour) break;
      const bool is_overwritten = ours.changed(page) || theirs.changed(page);
      if (auto extra = is_overwritten ? std::nullopt : extra_cause(pair, ours, theirs, page)) return extra;
      const bool is_from_host = (ours.flags & trace::kHostCanWrite) != 0;
      if (source == nullptr && !is_from_host) own.has_stale_memory = own.has_stale_memory || !is_overwritten;
      if (source == nullptr ? !is_from_host : is_overwritten && source->proof == Proof::kWeak) continue;
      Divergence cause = source != nullptr ? source->cause : Divergence{Kind::kHostWrite, pair, {&ours, page}};
      if (cause.kind == Kind::kInput) cause.user = pair;
      if (!used_input_ && (source != nullptr ? source->proof == Proof::kCertain : !is_overwritten)) used_input_ = cause;
      return used_input_ && used_input_->at.a == cause.at.a ? used_input_ : cause;
    }
    return std::nullopt;
  }

  // Returns the first written page that differs, but only if at least one page was equal before the launch and differs
  // now. Pages that differed all along go into `doubts`.
  static Spot compare_outputs(const Buffer& ours, const Buffer& theirs, Doubts& doubts) {
    const size_t first_likely = doubts.likely.size();
    const size_t pages = output_pages(ours, theirs);
    const auto both_wrote = [&](size_t page) { return ours.changed(page) && theirs.changed(page); };
    for (size_t page = 0; page < pages; ++page) {
      if (!output_differs(ours, theirs, page)) continue;
      if (ours.before[page] == theirs.before[page])
        return first_likely < doubts.likely.size() ? doubts.likely[first_likely] : Spot{&ours, page};
      // If the kernel stops writing partway through a page, the rest of that page is leftover data.
      if (both_wrote(page)) (both_wrote(page + 1) ? doubts.likely : doubts.weak).push_back({&ours, page});
    }
    return {};
  }

  void compare_arguments(const Pair& pair, Divergence& own) const {
    if (pair.a->shape != pair.b->shape) own.kind = Kind::kArgument;
    if (pair.a->name != pair.b->name || pair.a->arguments.size() != pair.b->arguments.size()) return;
    const auto& parameters = a_.definitions().kernels[pair.a->kernel].parameters;
    for (uint32_t index = 0; index < parameters.size(); ++index) {
      const auto [start, size] = parameters[index];
      for (size_t within = 0; within < size && start + within < pair.a->arguments.size(); within += 8) {
        const auto offset = static_cast<uint32_t>(start + within);
        const uint64_t ours = word_at(*pair.a, offset, size - within);
        const uint64_t theirs = word_at(*pair.b, offset, size - within);
        if (ours == theirs || looks_like_address(ours) || looks_like_address(theirs) ||
            padding_.contains({pair.a->kernel, offset}))
          continue;
        own.other_words.push_back(offset);
        // Only 4- and 8-byte parameters count. A smaller one may be an empty functor, whose value is arbitrary.
        if ((size == 4 || size == 8) && !own.parameter) own.kind = Kind::kArgument, own.parameter = index;
      }
    }
  }

  const Run& a_;
  const std::array<ExtraWriters, 2>& extras_;
  std::vector<Suspect> suspects_;
  std::set<uint64_t> starts_;                        // every address that a kernel has been given
  std::set<std::pair<uint32_t, uint32_t>> padding_;  // argument words that differed without changing the output
  std::optional<Divergence> used_input_;
  std::vector<Divergence> unused_inputs_;
  std::optional<Divergence> unconfirmed_;
};

}  // namespace

std::optional<Divergence> find_divergence(const Run& a, const Run& b, std::span<const Event* const> partners,
                                          const std::function<bool(const Event&)>& is_ignored) {
  std::unordered_set<const Event*> paired(partners.begin(), partners.end());
  std::array<ExtraWriters, 2> extras;
  Search search(a, extras);
  std::optional<Divergence> found;
  const Event* next_in_b = b.events.data();
  for (size_t i = 0; i < partners.size() && !found; ++i) {
    const Event& event = a.events[i];
    if (partners[i] != nullptr) {
      paired.insert(&event);
      for (; next_in_b < partners[i]; ++next_in_b) extras[1].note(*next_in_b, !paired.contains(next_in_b));
      if (is_ignored(event)) {
        search.pass_over(event);
      } else {
        found = search.compare({&event, partners[i]});
      }
    }
    extras[0].note(event, partners[i] == nullptr);
  }
  if (!found) return search.finish();
  if (found->kind == Kind::kExtra) {
    const Event* first = found->at.a != nullptr ? a.events.data() : b.events.data();
    const Event* event = found->at.a != nullptr ? found->at.a : found->at.b;
    for (size_t looked_at = 0; event != first && looked_at < kMaxLeadUp; ++looked_at) {
      if (paired.contains(--event)) break;
      if (event->is_launch()) found->lead_up.push_back(event);
    }
  }
  return found;
}

}  // namespace cuvet::diff
