#include "analyzer/diff/alignment.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

namespace cuvet::diff {
namespace {

using Events = std::vector<const Event*>;

constexpr size_t kMaxGap = 256;
constexpr size_t kTellingEvents = 64;

uint64_t outcome_of(const Event& event) {
  uint64_t key = event.value;
  for (const Buffer& buffer : event.buffers) key = combine(key, buffer.after(0));
  return key;
}

uint64_t inputs_of(const Event& event) {
  uint64_t key = event.value;
  for (const Buffer& buffer : event.buffers) key = combine(key, buffer.before[0]);
  return key;
}

uint64_t nothing_of(const Event& /*event*/) { return 0; }

bool is_on_one_thread(const Events& events) {
  return std::ranges::all_of(events, [&](const Event* event) { return event->site.thread == events[0]->site.thread; });
}

class Aligner {
 public:
  Aligner(const Run& a, const Run& b) : a_(a.events), b_(b.events), partners_(a_.size()), is_taken_(b_.size()) {}

  Events run() && {
    std::unordered_map<uint64_t, std::pair<Events, Events>> alike;
    for (const Event& event : a_) alike[combine(event.name, event.shape)].first.push_back(&event);
    for (const Event& event : b_) alike[combine(event.name, event.shape)].second.push_back(&event);
    for (const auto& [key, group] : alike) {
      const auto& [ours, theirs] = group;
      const bool is_even = ours.size() == theirs.size();
      // Order is a poor guide if one run has extra calls or several threads make them, so pair by data first.
      if (!is_even || !is_on_one_thread(ours) || !is_on_one_thread(theirs)) {
        pair_in_order(ours, theirs, outcome_of);
        pair_in_order(ours, theirs, inputs_of);
      }
      if (is_even) pair_in_order(ours, theirs, nothing_of);
    }
    fill_gaps([](const Event& x, const Event& y) { return x.name == y.name && x.shape == y.shape; });
    fill_gaps([](const Event& x, const Event& y) { return x.name == y.name && x.is_launch(); });
    // A kernel that was compiled another way may have another name.
    fill_gaps([](const Event& x, const Event& y) {
      return x.is_launch() && x.kind == y.kind && x.shape == y.shape && !x.buffers.empty() &&
             inputs_of(x) == inputs_of(y);
    });
    return std::move(partners_);
  }

 private:
  const Event*& partner_of(const Event* event) { return partners_[static_cast<size_t>(event - a_.data())]; }
  [[nodiscard]] size_t index_of(const Event* theirs) const { return static_cast<size_t>(theirs - b_.data()); }
  void pair(const Event* ours, const Event* theirs) { partner_of(ours) = theirs, is_taken_[index_of(theirs)] = true; }

  void pair_in_order(const Events& ours, const Events& theirs, uint64_t (*key_of)(const Event&)) {
    std::unordered_map<uint64_t, Events> free;
    for (size_t i = theirs.size(); i-- > 0;) {
      if (!is_taken_[index_of(theirs[i])]) free[key_of(*theirs[i])].push_back(theirs[i]);
    }
    for (const Event* event : ours) {
      Events& candidates = free[key_of(*event)];
      if (partner_of(event) == nullptr && !candidates.empty()) pair(event, candidates.back()), candidates.pop_back();
    }
  }

  // Pairs each remaining event with the first unpaired one that fits, searching from the previous pair onwards.
  void fill_gaps(bool (*fits)(const Event&, const Event&)) {
    size_t next = 0;
    for (const Event& event : a_) {
      for (size_t i = next; partner_of(&event) == nullptr && i < std::min(b_.size(), next + kMaxGap) && !is_taken_[i];
           ++i) {
        if (fits(event, b_[i])) pair(&event, &b_[i]);
      }
      if (partner_of(&event) != nullptr) next = index_of(partner_of(&event)) + 1;
    }
  }

  const std::vector<Event>& a_;
  const std::vector<Event>& b_;
  Events partners_;
  std::vector<bool> is_taken_;
};

// Returns hashes that distinguish the processes of a run: their command, their calls and their first data.
std::set<uint64_t> traits_of(const Run& run) {
  const std::hash<std::string_view> hash;
  std::set<uint64_t> traits = {hash(run.definitions().property("command")), run.peak_memory};
  for (const auto& [call, count] : run.counts) traits.insert({hash(call), combine(hash(call), count)});
  for (const Event& event : std::span(run.events).first(std::min(run.events.size(), kTellingEvents))) {
    uint64_t trait = combine(combine(event.name, event.shape), outcome_of(event));
    // A launch's pages may hold leftover data, so all pages are included only for a copy.
    if (!event.is_launch() && !event.buffers.empty())
      trait = std::accumulate(event.buffers[0].before.begin(), event.buffers[0].before.end(), trait, combine);
    traits.insert(trait);
  }
  return traits;
}

}  // namespace

std::vector<const Event*> align(const Run& a, const Run& b) { return Aligner(a, b).run(); }

void pair_processes(std::vector<Run>& a, std::vector<Run>& b) {
  struct Candidate {
    size_t differences;
    size_t ours;
    size_t theirs;
  };
  std::vector<std::set<uint64_t>> their_traits;
  std::ranges::transform(b, std::back_inserter(their_traits), traits_of);
  std::vector<Candidate> candidates;
  for (size_t ours = 0; ours < a.size(); ++ours) {
    const std::set<uint64_t> traits = traits_of(a[ours]);
    for (size_t theirs = 0; theirs < b.size(); ++theirs) {
      std::vector<uint64_t> apart;
      const bool is_same_rank = a[ours].definitions().property("rank") == b[theirs].definitions().property("rank");
      if (is_same_rank) std::ranges::set_symmetric_difference(traits, their_traits[theirs], std::back_inserter(apart));
      candidates.push_back({is_same_rank ? apart.size() : SIZE_MAX, ours, theirs});
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::differences);
  std::map<size_t, size_t> pairs;
  std::vector<bool> is_taken(b.size());
  for (const Candidate& candidate : candidates) {
    if (!is_taken[candidate.theirs] && pairs.try_emplace(candidate.ours, candidate.theirs).second)
      is_taken[candidate.theirs] = true;
  }
  std::vector<Run> ours;
  std::vector<Run> theirs;
  for (const auto& [first, second] : pairs) ours.push_back(std::move(a[first])), theirs.push_back(std::move(b[second]));
  a = std::move(ours);
  b = std::move(theirs);
}

}  // namespace cuvet::diff
