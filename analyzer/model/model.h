// The state of the driver in one process, as the trace shows it. It knows no rule.
#pragma once

#include <unordered_set>

#include "analyzer/decode/decoder.h"
#include "analyzer/model/graphs.h"
#include "analyzer/model/objects.h"
#include "analyzer/model/streams.h"

namespace cuvet::model {

// Sees each step before it is applied, and each object that begins or ends.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void inspect(const Step& /*step*/) {}
  virtual void created(const Object& /*object*/) {}
  virtual void ended(const Object& /*object*/) {}
  virtual void scope_ended(const Scope& /*scope*/, uint64_t /*time*/) {}
};

class Model {
 public:
  explicit Model(const trace::Definitions& definitions) : definitions_(definitions) {
    scopes_.set_test(static_cast<uint32_t>(definitions.number_property(trace::kRunningTestProperty)));
  }

  void replay(const trace::Call& call, Observer& observer);
  void replay(const trace::ScopeEdge& edge, Observer& observer);

  // Shows the observer a plain getter. That has no place in time, so it must not change the model.
  void look_at(const trace::Call& call, Observer& observer);

  [[nodiscard]] const trace::Definitions& definitions() const { return definitions_; }
  [[nodiscard]] const Objects& objects() const { return objects_; }
  [[nodiscard]] const Ordering& ordering() const { return streams_.ordering(); }
  [[nodiscard]] const Graphs& graphs() const { return graphs_; }
  [[nodiscard]] const Scopes& scopes() const { return scopes_; }

  // What the model could not follow so far. If there is anything, bugs may have been missed.
  [[nodiscard]] Omissions omissions() const;

  ScopePath scopes_of(uint32_t thread) { return scopes_.path_of(thread); }

  // All that a wait for it would cover. Null if it has seen no work.
  [[nodiscard]] const Clock* clock_of(const Object& stream_or_event) const {
    return streams_.clock_of(stream_or_event.id);
  }
  // Whether work in `context` may dereference the block's addresses. True when in doubt.
  [[nodiscard]] bool can_access(const Object& context, const Object& block) const;
  // Whether a word among some kernel's arguments lies in the host's own memory, and in no block.
  [[nodiscard]] bool is_pageable(uint64_t address) const {
    return is_user_address(address) && objects_.block_at(address) == nullptr &&
           host_regions_.contains(address >> trace::kHostRegionBits);
  }
  // The call that last changed this thread's current context, if any.
  [[nodiscard]] Site context_set_by(uint32_t thread) const;

 private:
  static bool is_user_address(uint64_t word) { return word >> trace::kHostRegionBits != 0 && word >> 48 == 0; }

  // resolve.cpp
  void resolve(const decode::Action& action, Step& step);
  const Object* resolve_current(const trace::Call& call);
  const Object* resolve_context(decode::Handle handle, const Step& step);
  const Object& default_stream(const Object& context, uint32_t thread);
  const Object* resolve_stream(uint64_t handle, const Step& step);
  void resolve_uses(Step& step);
  void resolve_arguments(const decode::Launch& launch, Step& step);
  void resolve_free(const decode::Free& free, Step& step);
  const Object* look_up(decode::Handle handle);
  [[nodiscard]] const Object* event_named(uint64_t handle, const Step& step) const;

  // model.cpp
  void apply(const Step& step);

  // waits.cpp
  void apply_ordering(const Step& step);
  void synchronize(const Step& step, const decode::Synchronize& wait);
  void record_event(uint64_t handle, const Step& step, const Clock& clock);
  void join_streams(std::span<const decode::Action> launches);
  void wait_for_device(const Object* object, const Step& step);

  // transfers.cpp
  void before_transfer(Step& step, const decode::Transfer& transfer);
  void order_across_contexts(const Step& step, const decode::Transfer& transfer);
  void after_transfer(const Step& step, const decode::Transfer& transfer);
  [[nodiscard]] bool is_pageable(const Step& step, const MemoryUse& use) const;
  [[nodiscard]] bool host_waits_for(const Step& step, const decode::Transfer& transfer) const;
  [[nodiscard]] bool must_sync_memory_operations(const Step& step) const;
  void set_sync_memory_operations(const Step& step, const decode::SyncMemoryOperations& setting);

  // graph_calls.cpp
  void capture(const Step& step);
  void inspect_capture(const Step& step, const decode::InspectCapture& inspected);
  void end_capture(const Step& step, const decode::EndCapture& ended);
  void add_node(const Step& step, const decode::AddNode& node);
  void edit_node(const Step& step, const decode::EditNode& edit);
  void copy_graph(const Step& step, const decode::CopyGraph& copy);
  void upload_graph(const Step& step, const Object* exec);
  void launch_graph(const Step& launch, const Object* exec);
  void run_plan(const Step& launch, const Plan& plan);
  void free_previous_allocations(const Step& launch, const Plan& plan);
  void run_node(const GraphNode& node, const decode::Action& action, const Step& launch);
  [[nodiscard]] const Object* graph_named(uint64_t handle) const { return objects_.find({Kind::kGraph, handle}); }
  [[nodiscard]] const Object* child_of(const decode::Action* work) const;

  // lifetimes.cpp
  Object& add(const Object& object);
  Object& add_context(uint64_t handle, int device, const Site& site);
  Object in_context(Kind kind, const Object* context, const Site& site) const;
  void end(const Object& object, const Site& site);
  void create(const Step& step, const decode::Create& create);
  void borrow_pool(const decode::Create& create, const Step& step);
  const Object& pool_of_device(int device, bool is_default);
  const Object* pool_of(const Step& step, const decode::Allocate& allocate);
  Object& adopt_context(uint64_t handle, int device, const Object* dead);
  const Object& primary_context(int device);
  void change_primary_context(const Step& step, const decode::PrimaryContext& change);
  void allocate(const Step& step, const decode::Allocate& allocate);
  void free(const Step& step, const decode::Free& free);
  void set_access(const decode::SetAccess& access);

  const trace::Definitions& definitions_;
  decode::Decoder decoder_;
  Observer* observer_ = nullptr;
  Step step_;
  Step node_step_;

  Omissions omissions_;
  Objects objects_;
  Streams streams_{omissions_};
  Graphs graphs_{omissions_};
  Scopes scopes_;
  std::map<std::pair<ObjectId, uint32_t>, ObjectId>
      default_streams_;  // by context and thread; thread 0 is the legacy one
  std::map<int, ObjectId> primary_contexts_;
  std::map<int, ObjectId> default_pools_;
  std::map<int, ObjectId> chosen_pools_;
  std::set<std::pair<ObjectId, ObjectId>> peers_;  // who may reach whose memory
  std::set<ObjectId> contexts_;
  std::unordered_map<uint32_t, Site> context_setters_;
  std::unordered_set<uint64_t> host_regions_;
  std::set<int> syncing_devices_;  // those whose primary context has CU_CTX_SYNC_MEMOPS
  bool unknown_memory_syncs_ = false;
  std::vector<const Object*> ended_;
};

}  // namespace cuvet::model
