#include "analyzer/rules/abandoned.h"

#include <algorithm>

namespace cuvet::rules {
namespace {

constexpr uint64_t kLeastRequests = 16;

// Loading a model also makes many objects, but only uploads to them.
bool does_work(const model::Step& step) {
  if (step.as<decode::Launch>() != nullptr || step.as<decode::LaunchGraph>() != nullptr) return true;
  return step.as<decode::Transfer>() != nullptr && std::ranges::any_of(step.memory, [](const model::MemoryUse& use) {
           return use.range->access == decode::Access::kRead && use.block != nullptr && !use.block->is_host_memory();
         });
}

}  // namespace

void AbandonedObjects::note_peak(const model::Object& object) {
  Requests& requests = series_[series_of(object)];
  if (requests.awaits_work) return;
  requests = {requests.count, true, object.created.index};
  awaiting_work_.push_back(&requests);
}

void AbandonedObjects::follow(const model::Step& step) {
  if (has_long_series_) {
    for (const model::MemoryUse& use : step.memory) note_use(use.block);
    for (const model::Object* object : step.handles) note_use(object);
  }
  if (step.node || (awaiting_work_.empty() && !has_long_series_) || !does_work(step)) return;
  const uint64_t work_count = ++work_by_stack_[step.site.stack];
  for (Requests* requests : awaiting_work_) {
    requests->awaits_work = false;
    requests->work_stack = step.site.stack;
    requests->work_count = work_count;
    has_long_series_ = ++requests->count >= kLeastRequests || has_long_series_;
  }
  awaiting_work_.clear();
}

void AbandonedObjects::note_use(const model::Object* object) {
  const auto found = object != nullptr ? series_.find(series_of(*object)) : series_.end();
  if (found != series_.end() && object->created.index < found->second.latest_start)
    found->second.is_old_one_used = true;
}

bool AbandonedObjects::are_abandoned(uint64_t series) const {
  const auto found = series_.find(series);
  if (found == series_.end() || found->second.count < kLeastRequests || found->second.is_old_one_used) return false;
  // If the same work went on without new objects, they were a cache that has levelled off.
  const Requests& requests = found->second;
  return requests.awaits_work || work_by_stack_.at(requests.work_stack) - requests.work_count <= requests.count / 8;
}

}  // namespace cuvet::rules
