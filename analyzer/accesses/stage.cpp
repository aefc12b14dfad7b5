#include "analyzer/accesses/stage.h"

#include <utility>

namespace cuvet::accesses {

const model::Clock& clock_of(const model::Step& step) {
  static const model::Clock kHost;
  return step.queue != nullptr ? step.queue->clock : kHost;
}

void Stage::begin(const model::Step& step) {
  operands_.clear();
  std::optional<Unchecked> reason = providers_.add_operands(step, model_.objects(), operands_);
  // Anything may come before such work, so comparing it with other work could only invent races.
  const bool is_blind = step.queue != nullptr && model_.ordering().is_blind(step.queue->clock);
  if (is_blind) operands_.clear(), reason = reason.value_or(Unchecked::kOrderUnknown);
  allocation_ = step.queue != nullptr && !is_blind && step.as<decode::Allocate>() != nullptr ? &step : nullptr;

  const auto* launch = step.as<decode::Launch>();
  if (launch == nullptr || step.queue == nullptr) return;
  ++launches_;
  if (reason) {
    const uint32_t name = model_.definitions().kernels[launch->kernel].name;
    ++unchecked_[uint64_t{name} << 8 | static_cast<uint8_t>(*reason)];
  }
}

void Stage::end(const model::Step& step) {
  if (!history_) return;
  for (auto& [block, operand] : operands_) {
    if (operand.form != Form::kFree) history_->add(block->id, std::move(operand), clock_of(step));
  }
  operands_.clear();
}

void Stage::created(const model::Object& object) {
  if (object.is_borrowed) providers_.variables().add(object, model_.objects().get(object.parent));
  if (allocation_ == nullptr || object.kind() != model::Kind::kMemory || !history_) return;
  const model::Step& step = *std::exchange(allocation_, nullptr);
  history_->add(object.id, whole_block(Form::kAllocation, object, step.work()), clock_of(step));
}

void Stage::ended(const model::Object& object) {
  providers_.variables().remove(object);
  if (history_ && object.kind() == model::Kind::kMemory) history_->forget(object.id);
}

Coverage Stage::coverage() const {
  Coverage found{launches_};
  for (const auto& [key, count] : unchecked_) {
    const std::string& symbol = model_.definitions().strings[key >> 8];
    found.gaps.push_back(
        {symbol.empty() ? "(unnamed)" : kernels::short_name(symbol), static_cast<Unchecked>(key & 0xff), count});
  }
  // Instances of a template can have the same short name.
  Coverage merged;
  merged.add(found);
  return merged;
}

}  // namespace cuvet::accesses
