// The part of Model that knows what copies and memsets wait for. If the driver might wait, the model assumes that it
// does, since a missed race is better than a false one.
#include <algorithm>

#include "analyzer/model/model.h"

namespace cuvet::model {
namespace {

using decode::Transfer;

// The driver stages a pageable copy of up to this size and returns; with a larger one it may wait for earlier work.
constexpr uint64_t kLargestStagedCopy = 64 << 10;

const Object* live_block(const MemoryUse& use) {
  return use.block != nullptr && use.block->is_alive() ? use.block : nullptr;
}

bool is_source(const MemoryUse& use) { return use.range->access == decode::Access::kRead; }

bool is_pinned_or_managed(const MemoryUse& use) {
  return use.block != nullptr && (use.block->is_host_memory() || use.block->is_managed_memory());
}

}  // namespace

// The driver treats a host pool's memory as pageable until the device has been given access to it.
bool Model::is_pageable(const Step& step, const MemoryUse& use) const {
  const Object* block = live_block(use);
  if (block == nullptr) return !use.range->is_device_side;
  return block->placement == Placement::kHost && step.context != nullptr && !can_access(*step.context, *block);
}

void Model::before_transfer(Step& step, const Transfer& transfer) {
  if (transfer.form == Transfer::Form::kMemset || transfer.form == Transfer::Form::kAdvice) return;
  if (contexts_.size() > 1 || transfer.form == Transfer::Form::kPeerCopy) order_across_contexts(step, transfer);
  if (transfer.is_async || must_sync_memory_operations(step)) return;
  const auto fits_an_upload = [&](const MemoryUse& use) {
    return is_pageable(step, use) == is_source(use) && !is_pinned_or_managed(use);
  };
  step.is_staged_upload =
      std::ranges::any_of(step.memory, is_source) && std::ranges::all_of(step.memory, fits_an_upload);
}

// A copy on a default stream also takes a place in the legacy stream of each context whose memory it touches. A
// synchronous one between two devices is documented to do more: it runs between all earlier and all later work of both.
void Model::order_across_contexts(const Step& step, const Transfer& transfer) {
  if (!step.stream->is_default_stream) return;
  std::set<ObjectId> owners;
  std::set<int> devices;
  const auto add_end = [&](const Object& end) {
    if (end.device != kNoDevice) devices.insert(end.device);
    // Imported memory may be on any device.
    if (end.device == kNoDevice && end.context == ObjectId::kNone && !end.is_managed_memory()) {
      for (const ObjectId context : contexts_) owners.insert(context), devices.insert(objects_.get(context)->device);
    }
    // Pools and mappings belong to a device, but to no context.
    const auto primary = end.device == step.device() ? primary_contexts_.end() : primary_contexts_.find(end.device);
    owners.insert(end.context == ObjectId::kNone && primary != primary_contexts_.end() ? primary->second : end.context);
  };
  for (const MemoryUse& use : step.memory) {
    if (live_block(use) != nullptr && !use.block->is_host_memory()) add_end(*use.block);
  }
  for (const Object* array_or_context : step.handles) add_end(*array_or_context);

  Ordering& ordering = streams_.ordering();
  std::vector<Queue*> legacy_queues;
  for (const ObjectId owner : owners) {
    if (owner == step.stream->context || !contexts_.contains(owner)) continue;
    legacy_queues.push_back(&streams_.enter(default_stream(*objects_.get(owner), 0), step.site));
    ordering.wait(*step.queue, legacy_queues.back()->clock, step.site);
  }
  if (!transfer.is_async && (devices.size() > 1 || transfer.form == Transfer::Form::kPeerCopy)) {
    std::vector<ObjectId> involved;
    devices.insert(step.device());
    std::ranges::copy_if(contexts_, std::back_inserter(involved), [&](ObjectId id) {
      return owners.contains(id) || devices.contains(objects_.get(id)->device);
    });
    for (const ObjectId context : involved) streams_.follow_context(*step.queue, context);
    for (const ObjectId context : involved) streams_.precede_context(step.queue->clock, context);
  }
  for (Queue* legacy : legacy_queues) ordering.wait(*legacy, step.queue->clock, step.site);
}

bool Model::host_waits_for(const Step& step, const Transfer& transfer) const {
  const auto is_unpinned = [&](const MemoryUse& use) { return is_pageable(step, use); };
  const auto host_can_see = [&](const MemoryUse& use) { return is_unpinned(use) || is_pinned_or_managed(use); };
  if (!transfer.is_async) return must_sync_memory_operations(step) || std::ranges::any_of(step.memory, host_can_see);

  const auto forces_a_wait = [&](const MemoryUse& use) {
    if (!is_source(use)) return is_unpinned(use);
    if (transfer.batch.empty()) return false;
    // A pageable source can be read only during the call, and any other only in stream order. The driver gives the
    // other guarantee by waiting.
    return transfer.entry_of(*use.range).reading ==
           (is_unpinned(use) ? Transfer::Reading::kInStreamOrder : Transfer::Reading::kDuringCall);
  };
  const auto is_pinned = [](const MemoryUse& use) { return use.block != nullptr && use.block->is_host_memory(); };
  const bool is_between_hosts =
      step.memory.size() == 2 && std::ranges::all_of(step.memory, host_can_see) &&
      (std::ranges::any_of(step.memory, is_unpinned) || std::ranges::all_of(step.memory, is_pinned));
  return is_between_hosts || std::ranges::any_of(step.memory, forces_a_wait);
}

void Model::after_transfer(const Step& step, const Transfer& transfer) {
  if (transfer.form == Transfer::Form::kAdvice) return;
  Ordering& ordering = streams_.ordering();
  if (!step.is_staged_upload && host_waits_for(step, transfer))
    return ordering.complete(step.queue->clock, step.call->exit, step.site);
  const auto is_too_large_to_stage = [&](const MemoryUse& use) {
    return is_pageable(step, use) && use.range->bytes() > kLargestStagedCopy;
  };
  if (step.is_staged_upload || std::ranges::any_of(step.memory, is_too_large_to_stage))
    ordering.complete(step.queue->clock.before(step.epoch), step.call->exit, step.site);
}

bool Model::must_sync_memory_operations(const Step& step) const {
  const auto has_flag = [&](const Object* context) {
    return context != nullptr &&
           (context->is_borrowed ? syncing_devices_.contains(context->device) : context->syncs_memory_operations);
  };
  return has_flag(step.context) || std::ranges::any_of(step.memory, [&](const MemoryUse& use) {
           const Object* block = live_block(use);
           if (block == nullptr) return unknown_memory_syncs_;
           return block->syncs_memory_operations || has_flag(objects_.get(block->context));
         });
}

void Model::set_sync_memory_operations(const Step& step, const decode::SyncMemoryOperations& setting) {
  if (setting.address != 0) {
    const Object* block = objects_.block_at(setting.address);
    const bool is_known = block != nullptr && block->is_alive();
    if (is_known) objects_.edit(*block).syncs_memory_operations = setting.enabled;
    if (!is_known) unknown_memory_syncs_ |= setting.enabled;
    // Setting it waits for the synchronous operations that are still pending.
    if (const Object* legacy = setting.enabled ? resolve_stream(decode::kLegacyStream, step) : nullptr)
      streams_.host_waited(*legacy, step);
  } else if (setting.device == kNoDevice && step.context != nullptr && !step.context->is_borrowed) {
    objects_.edit(*step.context).syncs_memory_operations = setting.enabled;
  } else {
    // A primary context's flags can be set before it exists.
    const int device = setting.device != kNoDevice ? setting.device : step.device();
    if (setting.enabled) syncing_devices_.insert(device);
    if (!setting.enabled) syncing_devices_.erase(device);
  }
}

}  // namespace cuvet::model
