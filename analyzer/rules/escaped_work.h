// The part of capture-violation that the driver accepts: work that belongs in a graph goes to a stream outside the
// capture. It is judged at the graph's first launch, when the nodes' memory is known.
#pragma once

#include <deque>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

// Use it beside the rule itself, with the same setting.
class EscapedWork : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return recordings_.empty() ? Operations() : kAllOperations; }
  void inspect(const Step& step) override;

 private:
  // Work that the capturing thread submitted outside the capture.
  struct Outsider {
    Actor actor;
    std::shared_ptr<const model::Work> work;
    std::vector<std::pair<model::ObjectId, accesses::Touch>> touches;
    bool has_inputs = false;
    std::optional<ObservationId> reported;
  };
  struct Recording {
    Site began;
    uint64_t end = UINT64_MAX;  // the index of a call after it
    uint64_t first_launch = 0;
    std::vector<Outsider> outsiders;
  };

  void note_outsider(const Step& step, const model::Capture& capture);
  void compare(const Step& node, const Recording& recording, Outsider& outsider);

  std::deque<Recording> recordings_;  // only those with outsiders
};

}  // namespace cuvet::rules
