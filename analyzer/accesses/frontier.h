// The latest of some pieces of work: whatever comes after all of these comes after the others too.
#pragma once

#include <algorithm>

#include "analyzer/model/step.h"

namespace cuvet::accesses {

// A place in the order of device work.
struct Position {
  const model::Ordering& ordering;
  const model::Clock& clock;

  [[nodiscard]] bool follows(model::Epoch epoch) const {
    return epoch.tick <= ordering.known_tick(epoch.timeline, clock);
  }
};

inline model::Epoch epoch_of(model::Epoch epoch) { return epoch; }
inline model::Epoch epoch_of(const std::shared_ptr<const model::Work>& work) { return work->epoch; }

// A member is a piece of work, or just its epoch.
template <class Member>
class Frontier {
 public:
  [[nodiscard]] bool is_behind(const Position& position) const {
    return std::ranges::all_of(members_, [&](const Member& each) { return position.follows(epoch_of(each)); });
  }
  [[nodiscard]] bool is_complete(const model::Ordering& ordering) const {
    static const model::Clock kHost;
    return is_behind({ordering, kHost});
  }
  // May hold some members that others follow.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  void add(Member member, const model::Ordering& ordering) {
    const model::Epoch epoch = epoch_of(member);
    if (!members_.empty() && epoch_of(members_.back()).timeline == epoch.timeline) {
      if (epoch_of(members_.back()).tick <= epoch.tick) members_.back() = std::move(member);
      return;
    }
    if (members_.size() >= tidy_at_) tidy(ordering);
    members_.push_back(std::move(member));
  }

  // Adds the work at this position, which stands in for all members if it follows them all.
  void advance(Member member, const Position& position) {
    if (is_behind(position)) members_.clear();
    add(std::move(member), position.ordering);
  }

 private:
  // Keeps the latest unfinished member of each timeline. Waiting until the list has doubled makes that cheap.
  void tidy(const model::Ordering& ordering) {
    std::erase_if(members_, [&](const Member& each) { return ordering.is_complete(epoch_of(each)); });
    std::ranges::sort(members_, {},
                      [](const Member& each) { return std::pair(epoch_of(each).timeline, ~epoch_of(each).tick); });
    const auto older = std::ranges::unique(members_, {}, [](const Member& each) { return epoch_of(each).timeline; });
    members_.erase(older.begin(), older.end());
    tidy_at_ = std::max(kLeastTidied, 2 * members_.size());
  }

  static constexpr size_t kLeastTidied = 16;
  std::vector<Member> members_;
  size_t tidy_at_ = kLeastTidied;
};

}  // namespace cuvet::accesses
