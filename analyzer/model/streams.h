// How streams, events and host waits order work.
#pragma once

#include <set>
#include <unordered_map>

#include "analyzer/model/omissions.h"
#include "analyzer/model/step.h"

namespace cuvet::model {

// Contexts are named as Object::work_context() does. A primary context's work includes that of its green ones.
class Streams {
 public:
  explicit Streams(Omissions& omissions) : omissions_(omissions) {}

  [[nodiscard]] const Ordering& ordering() const { return ordering_; }
  Ordering& ordering() { return ordering_; }

  // Call this first for each call.
  void set_time(uint64_t now);

  // The stream's queue, after the waits that the legacy default stream implies.
  Queue& enter(const Object& stream, const Site& site);

  void record(const Object& event, const Clock& clock, uint64_t time);
  void wait(Queue& queue, const Object* event, const Site& site);
  // A kernel can tell the host how far it has come through any block that the host can read.
  void add_flag_setter(const Object& block, const Clock& clock) { ordering_.join(events_[block.id], clock); }
  void wait_unseen(Queue& queue);
  void record_context(const Object& event, ObjectId context, uint64_t time);
  void wait_context(ObjectId context, const Object* event, const Site& site);
  // The queue's latest work follows all earlier work of the context.
  void follow_context(Queue& queue, ObjectId context) { ordering_.join(queue.clock, work_of(contexts_[context])); }
  // All later work of the context follows this point.
  void precede_context(const Clock& clock, ObjectId context) { ordering_.join(contexts_[context].barrier, clock); }

  // The host has waited, from the step's start to `until`.
  void host_waited(const Object& stream_or_event, const Step& step);
  void host_waited_for_context(ObjectId context, const Site& site, uint64_t until);

  void expect_host_function(uint64_t token, const Clock& clock, const Site& site);
  void host_function_started(uint64_t token, uint64_t time);

  void forget(const Object& object);

  [[nodiscard]] const Clock* clock_of(ObjectId stream_or_event) const;

 private:
  struct Context {
    std::set<ObjectId> busy;      // streams used since the context was last waited for
    std::set<ObjectId> blocking;  // blocking streams used since the legacy stream last was
    Clock unlisted;               // the work of streams that are not, or no longer, in `busy`
    Clock destroyed_blocking;
    Clock barrier;  // what all later work waits for
    ObjectId legacy{};
    std::set<ObjectId> busy_greens;
  };
  struct Stream {
    Queue queue;
    bool is_busy = false;
    bool is_listed_as_blocking = false;
  };
  // A spin that keeps succeeding is recorded once, but tells the host of work that is submitted meanwhile too.
  struct Spin {
    ObjectId object;
    Site site;
    uint64_t until;
  };

  void add_listed_work(Clock& all, const Context& context);
  Clock work_of(const Context& context);
  void mark_idle(Context& context);

  Omissions& omissions_;
  Ordering ordering_;
  std::unordered_map<ObjectId, Context> contexts_;
  std::unordered_map<ObjectId, Stream> streams_;
  std::unordered_map<ObjectId, Clock> events_;  // and blocks that may hold flags
  std::unordered_map<ObjectId, uint64_t> recorded_at_;
  std::map<uint64_t, std::pair<Clock, Site>> host_functions_;
  std::vector<Spin> spins_;
};

}  // namespace cuvet::model
