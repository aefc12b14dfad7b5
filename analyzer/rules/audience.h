// Shows each step and each object to the rules that have a use for it. Most rules look only for mishaps, and asking all
// of them about every launch would take a fifth of a check's time.
#pragma once

#include <bitset>

#include "analyzer/model/model.h"

namespace cuvet::rules {

class Rule;

// A set of the alternatives of decode::Operation.
using Operations = std::bitset<std::variant_size_v<decode::Operation>>;
static_assert(Operations().size() <= 64, "the sets below are made from one word");
inline constexpr Operations kAllOperations{~0ULL};

template <class... Wanted>
Operations only() {
  return ((1ULL << decode::Operation(std::in_place_type<Wanted>).index()) | ... | 0);
}

class Audience {
 public:
  explicit Audience(const model::Model& model);
  ~Audience();

  // Rules are called in the order in which they were added.
  Rule& add(std::unique_ptr<Rule> rule);
  [[nodiscard]] const std::vector<std::unique_ptr<Rule>>& all() const { return rules_; }

  void inspect(const model::Step& step);
  void created(const model::Object& object);
  void ended(const model::Object& object);

 private:
  [[nodiscard]] bool is_ordinary(const model::Step& step) const;
  void ask_for_interests();

  const model::Model& model_;
  std::vector<std::unique_ptr<Rule>> rules_;
  std::vector<Operations> interests_;  // by rule
  std::array<std::vector<Rule*>, std::variant_size_v<decode::Operation>> by_operation_;
  std::vector<Rule*> of_objects_;
  bool may_interests_have_changed_ = true;
};

}  // namespace cuvet::rules
