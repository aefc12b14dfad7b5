// Collects observations. A repeat from the same stack only raises a count.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "analyzer/model/combine.h"
#include "analyzer/rules/meeting.h"
#include "analyzer/rules/rules.h"

namespace cuvet::rules {

class Reporter {
 public:
  // `describe` fills in a new observation. `variant` keeps apart those of one rule and one stack.
  template <class Describe>
  ObservationId report(const RuleInfo& info, const model::Site& site, uint64_t variant, Describe describe) {
    const std::string_view rule = info.name;
    const auto [entry, is_new] = seen_.try_emplace({site.stack, variant, rule}, Seen{observations_.size()});
    Seen& seen = entry->second;
    if (is_new) describe(observations_.emplace_back(Observation{.claim = {.rule = rule}, .site = site}));
    Observation& observation = observations_[seen.id];
    // Several arguments or graph nodes of one call can be wrong in the same way.
    if (is_new || seen.last_call != site.index) {
      uint64_t& last_of_rule = last_calls_[rule];
      observation.tally.add(site.scopes, 1, last_of_rule != site.index);
      seen.last_call = last_of_rule = site.index;
    }
    if (info.explains_calls && !observation.bad_argument) explain(site, seen.id);
    return seen.id;
  }

  ObservationId add(Observation observation) {
    observations_.push_back(std::move(observation));
    return observations_.size() - 1;
  }

  // Says that this call's failure is accounted for, so that no more general rule reports it.
  void explain(const model::Site& site, ObservationId id) {
    if (explained_call_ != site.index) explanation_ = id;
    explained_call_ = site.index;
  }
  [[nodiscard]] std::optional<ObservationId> explanation(const model::Site& site) const {
    return explained_call_ == site.index ? std::optional(explanation_) : std::nullopt;
  }

  struct Blame {
    ObservationId cause;
    Tie tie;
  };
  // Says that an observation accounts for the object never being released properly.
  void blame(model::ObjectId object, Blame blame) {
    if (!observations_[blame.cause].bad_argument) blamed_.emplace(object, blame);
  }
  [[nodiscard]] std::optional<Blame> blamed_for(model::ObjectId object) const {
    const auto found = blamed_.find(object);
    return found == blamed_.end() ? std::nullopt : std::optional(found->second);
  }

  // The observation that the process ran out of memory, once its rule has concluded.
  std::optional<ObservationId> ran_out_of_memory;

  void publish(std::string topic, Notice notice) { notices_.emplace(std::move(topic), std::move(notice)); }
  Notices& notices() { return notices_; }

  Observation& operator[](ObservationId id) { return observations_[id]; }
  std::deque<Observation>& observations() { return observations_; }
  [[nodiscard]] const std::deque<Observation>& observations() const { return observations_; }

 private:
  struct Key {
    uint32_t stack;
    uint64_t variant;
    std::string_view rule;
    bool operator==(const Key&) const = default;
  };
  struct HashOfKey {
    size_t operator()(const Key& key) const { return model::combine(model::combine(0, key.stack), key.variant); }
  };
  struct Seen {
    ObservationId id;
    uint64_t last_call = 0;
  };

  std::deque<Observation> observations_;
  Notices notices_;
  std::unordered_map<Key, Seen, HashOfKey> seen_;
  std::map<std::string_view, uint64_t> last_calls_;  // by rule
  std::map<model::ObjectId, Blame> blamed_;
  uint64_t explained_call_ = UINT64_MAX;
  ObservationId explanation_ = 0;
};

}  // namespace cuvet::rules
