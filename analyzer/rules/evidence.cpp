#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

// The driver cuts smaller blocks from larger mappings, which stay when the blocks are freed.
constexpr uint64_t kLargestSharedMapping = uint64_t{2} << 20;

// The driver accepted a dead handle. Some handles reach a program by routes that create nothing in the trace, and
// may equal a dead one.
bool may_name_another(const Step& step, const Object& dead) {
  if (step.node || !step.call->succeeded()) return false;
  // The driver refuses unloaded modules and their functions.
  if (dead.is_shared || dead.kind() == Kind::kModule) return true;
  if (dead.kind() == Kind::kFunction) return dead.death->with.kind != Kind::kLibrary;
  // The graph of a capture and the body of a conditional node are built on, but not launched or destroyed.
  return dead.kind() == Kind::kGraph && !step.call->function->name.starts_with("cuGraphInstantiate");
}

}  // namespace

bool uses_dead_block(const Step& step, const MemoryUse& use) {
  if (use.block == nullptr || use.block->is_alive()) return false;
  if (use.range == nullptr) return true;
  if (use.range->is_device_side || use.range->access == decode::Access::kNone)
    return use.range->is_device_side || is_rejected(step);
  if (use.block->memory == MemoryKind::kRegistered) return false;
  const bool is_same_block = use.address == use.block->handle && use.range->extent() <= use.block->size;
  return is_rejected(step) || (is_same_block && use.block->size < kLargestSharedMapping);
}

const Object* dead_handle(const Step& step, bool by_teardown) {
  const auto matches = [&](const Object* object) {
    // A wait or a call that a signal handler interrupted can outlast the object that it began with.
    return object != nullptr && object != step.target && object->death && object->death->site.time <= step.site.time &&
           object->died_of(Death::Cause::kTeardown) == by_teardown && object->kind() != Kind::kContext &&
           !may_name_another(step, *object);
  };
  if (step.call->function->call_class == trace::CallClass::kProbe) return nullptr;
  if (!step.node && matches(step.stream)) return step.stream;
  for (const Object* object : step.handles) {
    if (matches(object)) return object;
  }
  return nullptr;
}

std::optional<Misplaced> misplaced_object(const Step& step) {
  if (!is_rejected(step) || step.as<decode::WaitEvent>() != nullptr) return std::nullopt;
  const bool compares_events = step.as<decode::Synchronize>() != nullptr && step.handles.size() == 2;
  const Object* place = compares_events ? step.handles.back() : step.stream;
  if (place == nullptr || place->context == model::ObjectId::kNone) return std::nullopt;
  for (const Object* object : step.handles) {
    const bool is_bound = object->kind() == Kind::kFunction || object->kind() == Kind::kEvent;
    if (is_bound && object->context != model::ObjectId::kNone && object->context != place->context)
      return Misplaced{object, place};
  }
  return std::nullopt;
}

bool is_rejected(const Step& step) {
  return !step.call->returned || step.failed_with(CUDA_ERROR_INVALID_VALUE) ||
         step.failed_with(CUDA_ERROR_INVALID_HANDLE) || step.failed_with(CUDA_ERROR_INVALID_CONTEXT) ||
         step.failed_with(CUDA_ERROR_CONTEXT_IS_DESTROYED) || step.failed_with(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

bool may_be_runtimes_own(const model::Model& model, const Object& object) {
  return object.is_primary || model.definitions().images[object.image].was_wrapped;
}

bool may_be_housekeeping(const model::Model& model, const Step& step) {
  if (step.as<decode::PrimaryContext>() != nullptr || step.as<decode::SetContext>() != nullptr) return true;
  const auto* destroy = step.as<decode::Destroy>();
  if (destroy == nullptr || (destroy->handle.kind != Kind::kLibrary && destroy->handle.kind != Kind::kModule))
    return false;
  return step.target == nullptr || may_be_runtimes_own(model, *step.target);
}

bool is_sticky(uint32_t result) {
  // Some of these have no name in older toolkits: 226 is a contained error, 721 a tensor memory leak.
  switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case 226:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case 721:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE: return true;
    default: return false;
  }
}

}  // namespace cuvet::rules
