#include "analyzer/rules/audience.h"

#include <algorithm>
#include <utility>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

Audience::Audience(const model::Model& model) : model_(model) {}
Audience::~Audience() = default;

Rule& Audience::add(std::unique_ptr<Rule> rule) {
  if (rule->follows_objects) of_objects_.push_back(rule.get());
  interests_.emplace_back();
  return *rules_.emplace_back(std::move(rule));
}

bool Audience::is_ordinary(const Step& step) const {
  const trace::Call& call = *step.call;
  const trace::Library library = call.function->library;
  const auto is_dead = [](const Object* object) { return object != nullptr && !object->is_alive(); };
  return call.succeeded() && call.remarks.empty() &&
         (library == trace::Library::kDriver || library == trace::Library::kGpuLibrary) &&
         model_.graphs().captures().empty() && !is_dead(step.stream) && !is_dead(step.target) &&
         std::ranges::none_of(step.handles, is_dead) && std::ranges::none_of(step.memory, is_dead, &MemoryUse::block);
}

void Audience::ask_for_interests() {
  bool has_changed = false;
  for (size_t i = 0; i < rules_.size(); ++i) {
    const Operations now = rules_[i]->interests();
    has_changed = std::exchange(interests_[i], now) != now || has_changed;
  }
  if (!has_changed) return;
  for (size_t operation = 0; operation < by_operation_.size(); ++operation) {
    by_operation_[operation].clear();
    for (size_t i = 0; i < rules_.size(); ++i) {
      if (interests_[i][operation]) by_operation_[operation].push_back(rules_[i].get());
    }
  }
}

void Audience::inspect(const Step& step) {
  if (is_ordinary(step)) {
    if (std::exchange(may_interests_have_changed_, false)) ask_for_interests();
    for (Rule* rule : by_operation_[step.action->operation.index()]) rule->inspect(step);
    return;
  }
  may_interests_have_changed_ = true;
  for (const auto& rule : rules_) rule->inspect(step);
  if (step.call->succeeded()) return;
  for (const auto& rule : rules_) rule->after_refusal(step);
}

void Audience::created(const Object& object) {
  for (Rule* rule : of_objects_) rule->created(object);
}

void Audience::ended(const Object& object) {
  for (Rule* rule : of_objects_) rule->ended(object);
}

}  // namespace cuvet::rules
