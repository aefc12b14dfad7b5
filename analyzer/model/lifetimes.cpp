// The part of Model that makes and ends objects.
#include "analyzer/model/model.h"

namespace cuvet::model {
namespace {

bool lives_in_context(Kind kind) {
  switch (kind) {
    case Kind::kStream:
    case Kind::kEvent:
    case Kind::kModule:
    case Kind::kLinkState:
    case Kind::kArray:
    case Kind::kMipmappedArray:
    case Kind::kTexture:
    case Kind::kSurface:
    case Kind::kTextureReference:
    case Kind::kExternalMemory:
    case Kind::kExternalSemaphore:
    case Kind::kGraphicsResource: return true;
    default: return false;
  }
}

bool outlives_context(MemoryKind kind) {
  return kind == MemoryKind::kPool || kind == MemoryKind::kGraph || kind == MemoryKind::kReservation ||
         kind == MemoryKind::kMapping;
}

const Object* if_alive(const Object* object) { return object != nullptr && object->is_alive() ? object : nullptr; }

}  // namespace

Object& Model::add(const Object& object) {
  Object& added = objects_.add(object);
  observer_->created(added);
  return added;
}

Object Model::in_context(Kind kind, const Object* context, const Site& site) const {
  Object object{.name = {kind}, .created = site};
  const Object* domain = context == nullptr ? nullptr : if_alive(objects_.get(context->context));
  if (domain == nullptr) return object;
  object.device = domain->device;
  object.context = object.parent = domain->id;
  object.context_number = domain->name.number;
  if (kind == Kind::kStream || kind == Kind::kContext) object.green = context->green;
  return object;
}

Object& Model::add_context(uint64_t handle, int device, const Site& site) {
  Object& context = objects_.add(
      {.name = {Kind::kContext}, .handle = handle, .device = device, .is_borrowed = !site, .created = site});
  context.context = context.id;
  context.context_number = context.name.number;
  contexts_.insert(context.id);
  observer_->created(context);
  return context;
}

void Model::end(const Object& object, const Site& site) {
  if (object.kind() == Kind::kContext) streams_.host_waited_for_context(object.context, site, site.time);
  ended_.clear();
  objects_.end(object, {Death::Cause::kReleased, site}, ended_);
  for (const Object* each : ended_) {
    observer_->ended(*each);
    streams_.forget(*each);
    graphs_.forget(*each);
    contexts_.erase(each->id);
    if (each->is_default_stream) default_streams_.erase({each->work_context(), each->thread});
  }
}

// The runtime can make and revive contexts through an interface that is not recorded. `dead` had the handle before.
Object& Model::adopt_context(uint64_t handle, int device, const Object* dead) {
  const bool was_primary = dead != nullptr && dead->is_primary;
  Object& adopted = add_context(handle, was_primary ? dead->device : device, {});
  adopted.is_primary = was_primary;
  if (was_primary) primary_contexts_[adopted.device] = adopted.id;
  return adopted;
}

const Object& Model::primary_context(int device) {
  if (const Object* known = if_alive(objects_.get(primary_contexts_[device]))) return *known;
  Object& context = add_context(0, device, {});
  context.is_primary = true;
  primary_contexts_[device] = context.id;
  return context;
}

void Model::change_primary_context(const Step& step, const decode::PrimaryContext& change) {
  const Object* known = if_alive(objects_.get(primary_contexts_[change.device]));
  if (change.change != decode::PrimaryContext::Change::kRetain) {
    if (known == nullptr) return;
    objects_.edit(*known).references -= known->references > 0 ? 1 : 0;
    if (change.ends_it) end(*known, step.site);
    return;
  }
  // The runtime makes the handle current before it retains it.
  const Object* adopted = if_alive(objects_.find({Kind::kContext, change.handle}));
  Object& context = objects_.edit(adopted != nullptr ? *adopted : primary_context(change.device));
  objects_.bind(context, change.handle);
  primary_contexts_[change.device] = context.id;
  context.device = change.device;
  context.is_primary = context.is_borrowed = true;
  context.references = context.created ? context.references + 1 : 1;
  if (!context.created) context.created = step.site;
}

const Object& Model::pool_of_device(int device, bool is_default) {
  if (const Object* chosen = is_default ? nullptr : if_alive(objects_.get(chosen_pools_[device]))) return *chosen;
  ObjectId& id = default_pools_[device];
  if (objects_.get(id) == nullptr) id = add({.name = {Kind::kPool}, .device = device, .is_borrowed = true}).id;
  return *objects_.get(id);
}

// The driver's own pools are used before the program ever asks for their handles.
void Model::borrow_pool(const decode::Create& create, const Step& step) {
  if (if_alive(objects_.find(create.handle)) != nullptr) return;
  const Object* standard = create.device == kNoDevice ? nullptr : &pool_of_device(create.device, true);
  if (standard != nullptr && standard->handle == 0) return objects_.bind(*standard, create.handle.value);
  add({.name = {Kind::kPool},
       .handle = create.handle.value,
       .placement = create.placement,
       .is_borrowed = true,
       .created = step.site});
}

const Object* Model::pool_of(const Step& step, const decode::Allocate& allocate) {
  if (allocate.from.value != 0) return if_alive(objects_.find(allocate.from));
  return step.device() == kNoDevice ? nullptr : &pool_of_device(step.device(), false);
}

void Model::create(const Step& step, const decode::Create& create) {
  const Kind kind = create.handle.kind;
  if (create.handle.value == 0 || kind == Kind::kMemory) return;
  if (kind == Kind::kPool && create.is_borrowed) return borrow_pool(create, step);
  if (kind == Kind::kContext && !create.is_borrowed) {
    context_setters_[step.site.thread] = step.site;
    add_context(create.handle.value, create.device, step.site).syncs_memory_operations = create.syncs_memory_operations;
    return;
  }
  const Object* parent = kind == Kind::kGraph ? nullptr : if_alive(objects_.find(create.parent));
  const Object* same = create.is_borrowed ? if_alive(objects_.find(create.handle)) : nullptr;
  if (same != nullptr && kind != Kind::kGraph &&
      (parent == nullptr || same->parent == parent->id || same->label == create.name || create.name == 0))
    return;

  const bool is_bound_kernel =
      parent != nullptr && create.is_borrowed && (parent->kind() == Kind::kFunction || kind == Kind::kModule);
  const Object* context = kind == Kind::kGreenContext                 ? &primary_context(create.device)
                          : parent != nullptr && !is_bound_kernel     ? parent
                          : is_bound_kernel || lives_in_context(kind) ? step.current
                                                                      : nullptr;
  Object object = in_context(kind, context, step.site);
  object.handle = create.handle.value;
  object.size = create.size;
  object.placement = create.placement;
  if (create.device != kNoDevice) object.device = create.device;
  if (parent != nullptr) object.parent = parent->id;
  object.label = create.name != 0 || parent == nullptr ? create.name : parent->label;
  object.image = create.image;
  object.is_borrowed = create.is_borrowed;
  object.is_non_blocking = create.is_non_blocking;
  // Each context numbers its textures and surfaces by itself, so one handle can stand for several of them.
  const bool is_numbered = kind == Kind::kTexture || kind == Kind::kSurface;
  const Object* namesake = is_numbered ? objects_.find(create.handle) : nullptr;
  object.is_shared = create.is_shared || (namesake != nullptr && (namesake->is_alive() || namesake->is_shared));
  Object& added = add(object);
  if (kind == Kind::kGreenContext) added.green = added.id;
  if (kind != Kind::kGraph) return;
  if (create.is_borrowed) {
    graphs_.add_child_of_node(added, create.parent.value);
  } else {
    graphs_.add(added, std::make_shared<GraphView>());
  }
}

void Model::allocate(const Step& step, const decode::Allocate& allocate) {
  const Object* same = if_alive(objects_.block_at(allocate.address));
  const Object* from = if_alive(objects_.find(allocate.from));
  const bool is_lent = allocate.kind == MemoryKind::kGlobal || allocate.kind == MemoryKind::kAlias ||
                       (allocate.kind == MemoryKind::kManaged && allocate.from.value != 0);
  if (allocate.address == 0 || (is_lent && same != nullptr)) return;
  if (allocate.kind == MemoryKind::kIpc && same != nullptr && same->memory == MemoryKind::kIpc)
    return void(++objects_.edit(*same).references);

  // A module's variables lie in its own context, whichever one is current. A library has no context of its own.
  const bool is_with_owner = is_lent && from != nullptr && from->context != ObjectId::kNone;
  Object block = in_context(Kind::kMemory, is_with_owner ? from : step.context, step.node ? step.node : step.site);
  block.handle = allocate.address;
  block.size = allocate.size;
  block.memory = allocate.kind;
  block.label = allocate.name;
  block.is_borrowed = is_lent;
  if (outlives_context(allocate.kind)) block.parent = block.context = {}, block.context_number = 0;
  if (is_lent && from != nullptr) block.parent = from->id;
  if (allocate.kind == MemoryKind::kAlias) {
    const Object* host = if_alive(objects_.block_at(allocate.host_address));
    if (host == nullptr) return;
    block.size = host->end() - allocate.host_address;
    block.parent = host->id;
  } else if (allocate.kind == MemoryKind::kPool) {
    const Object* pool = pool_of(step, allocate);
    block.pool = pool != nullptr ? pool->id : ObjectId::kNone;
    block.device = pool != nullptr ? pool->device : kNoDevice;
    if (pool != nullptr) block.placement = pool->placement;
  } else if (allocate.kind == MemoryKind::kMapping) {
    block.device = from != nullptr ? from->device : kNoDevice;
    if (from != nullptr) block.placement = from->placement;
  } else if (allocate.kind == MemoryKind::kGraph || allocate.kind == MemoryKind::kReservation) {
    block.device = allocate.device;
    block.placement = allocate.placement;
    block.access = allocate.access;
  }
  add(block);
}

void Model::free(const Step& step, const decode::Free& free) {
  if (free.call_kind == MemoryKind::kMapping) {
    for (const Object* block : step.unmapped) {
      wait_for_device(block, step);
      end(*block, step.site);
    }
    return;
  }
  const Object* block = if_alive(step.target);
  if (block == nullptr) return;
  const bool is_stream_ordered = block->memory == MemoryKind::kPool || block->memory == MemoryKind::kGraph;
  if (step.stream == nullptr && !is_stream_ordered && block->memory != MemoryKind::kReservation)
    wait_for_device(block, step);
  if (--objects_.edit(*block).references == 0) end(*block, step.site);
}

void Model::set_access(const decode::SetAccess& access) {
  const Object* pool = objects_.find({Kind::kPool, access.pool});
  for (const Object* object : pool != nullptr ? std::vector{pool} : objects_.blocks_in(access.address, access.size)) {
    for (const auto& grant : access.grants) objects_.edit(*object).access.set(grant.device, grant.allowed);
  }
}

}  // namespace cuvet::model
