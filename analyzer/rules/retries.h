// Takes back the report of a failed call when the program tries again and succeeds.
#pragma once

#include <unordered_map>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

class Retries {
 public:
  explicit Retries(Reporter& reporter) : reporter_(reporter) {}

  // With `any_of_its_kind`, any later call of that class will do: the program asks for less, or tries another form.
  // Otherwise the same thread must repeat the same call.
  void expect(const Step& step, ObservationId id, bool any_of_its_kind);

  [[nodiscard]] Operations interests() const { return waiting_.empty() ? Operations() : kAllOperations; }
  // Takes back the failures that the step's success makes good.
  void follow(const Step& step);

 private:
  using Failures = std::map<std::pair<ObservationId, model::ScopePath>, uint64_t>;

  void take_back(uint64_t key);

  Reporter& reporter_;
  std::unordered_map<uint64_t, Failures> waiting_;
  std::array<bool, 256> is_class_awaited_{};
};

}  // namespace cuvet::rules
