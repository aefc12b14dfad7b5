#include "analyzer/model/objects.h"

#include <algorithm>

namespace cuvet::model {

const Object* Objects::look_up(ObjectId id) const {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

const Object* Objects::look_up(Handle handle) const {
  const Handles& handles = handles_[static_cast<size_t>(handle.kind)];
  const auto found = handles.find(handle.value);
  return found == handles.end() ? nullptr : found->second;
}

const Object* Objects::look_up(const Blocks& blocks, uint64_t address) {
  auto after = blocks.upper_bound(address);
  return after != blocks.begin() && address < std::prev(after)->second->end() ? std::prev(after)->second : nullptr;
}

std::vector<const Object*> Objects::blocks_in(uint64_t address, uint64_t size) const {
  std::vector<const Object*> found;
  const Object* first = block_at(address);
  for (auto at = blocks_.lower_bound(first != nullptr ? first->handle : address); at != blocks_.end(); ++at) {
    if (at->first > address && at->first - address >= size) break;
    found.push_back(at->second);
  }
  return found;
}

std::vector<const Object*> Objects::alive() const {
  std::vector<const Object*> found;
  for (const auto& [id, object] : all_) {
    if (object.is_alive()) found.push_back(&object);
  }
  std::ranges::sort(found, {}, &Object::id);
  return found;
}

Object& Objects::add(Object object) {
  object.id = static_cast<ObjectId>(++last_id_);
  if (!object.is_default_stream) object.name.number = ++numbers_[static_cast<size_t>(object.kind())];
  Object& added = all_.emplace(object.id, object).first->second;
  if (added.parent != ObjectId::kNone) children_[added.parent].insert(added.id);
  if (added.kind() == Kind::kMemory) {
    place_block(added);
  } else if (!added.is_default_stream && added.handle != 0) {
    bind(added, added.handle);
  }
  return added;
}

void Objects::bind(const Object& object, uint64_t handle) {
  Object*& slot = handles_[static_cast<size_t>(object.kind())][handle];
  if (slot != nullptr && slot != &object) displaced_.push_back(slot->id);
  slot = &edit(object);
  slot->handle = handle;
  recent_by_kind_[static_cast<size_t>(object.kind())] = nullptr;
}

void Objects::place_block(Object& block) {
  Blocks& blocks = blocks_for(block);
  const Object* first = look_up(blocks, block.handle);
  auto at = blocks.lower_bound(first != nullptr ? first->handle : block.handle);
  for (; at != blocks.end() && at->first < block.end(); at = blocks.erase(at)) {
    displaced_.push_back(at->second->id);
    drop_from_recent(*at->second);
  }
  blocks.emplace_hint(at, block.handle, &block);
  if (block.memory == MemoryKind::kReservation) {
    // Dead blocks here belong to whatever had these addresses before.
    for (const Object* old : blocks_in(block.handle, block.size)) displaced_.push_back(old->id);
  }
  lowest_ = std::min(lowest_, block.handle);
  highest_ = std::max(highest_, block.end());
}

void Objects::drop_from_recent(const Object& block) {
  const uint64_t first = region_of(block.handle);
  for (uint64_t region = first; region <= region_of(block.end()) && region - first < kRecent; ++region)
    recent_by_region_[region % kRecent] = nullptr;
}

void Objects::end(const Object& object, const Death& death, std::vector<const Object*>& ended) {
  if (!object.is_alive()) return;
  const bool is_context = object.kind() == Kind::kContext || object.kind() == Kind::kGreenContext;
  const Death of_children{is_context ? Death::Cause::kTeardown : Death::Cause::kWithParent, death.site, object.name};
  leave_parent(object);
  size_t next = ended.size();
  for (ended.push_back(&object); next < ended.size(); ++next) {
    const Object& dying = *ended[next];
    edit(dying).death = &dying == &object ? death : of_children;
    dead_.push_back(dying.id);
    const auto children = children_.extract(dying.id);
    if (children.empty()) continue;
    for (const ObjectId child : children.mapped()) ended.push_back(get(child));
  }
}

void Objects::displace_dead(Kind kind) {
  for (const auto& [handle, object] : handles_[static_cast<size_t>(kind)]) {
    if (!object->is_alive()) displaced_.push_back(object->id);
  }
}

void Objects::forget_oldest_dead() {
  std::erase_if(dead_, [&](ObjectId id) { return !all_.contains(id); });
  for (; dead_.size() > kMaxDead; dead_.pop_front()) {
    const Object& object = all_.at(dead_.front());
    Span& span = forgotten_[static_cast<size_t>(object.kind())];
    span = {std::min(span.begin, object.handle), std::max(span.end, object.end())};
    displaced_.push_back(object.id);
  }
}

void Objects::leave_parent(const Object& object) {
  if (const auto siblings = children_.find(object.parent); siblings != children_.end())
    siblings->second.erase(object.id);
}

void Objects::erase(const Object& object) {
  const auto unlist = [&](auto& index) {
    if (const auto found = index.find(object.handle); found != index.end() && found->second == &object)
      index.erase(found);
  };
  if (object.kind() == Kind::kMemory) {
    unlist(blocks_for(object));
    drop_from_recent(object);
  } else {
    unlist(handles_[static_cast<size_t>(object.kind())]);
    recent_by_kind_[static_cast<size_t>(object.kind())] = nullptr;
  }
  recent_by_id_[static_cast<size_t>(object.id) % kRecent] = nullptr;
  leave_parent(object);
  const ObjectId id = object.id;
  children_.erase(id);
  all_.erase(id);
}

}  // namespace cuvet::model
