// Recognises the leak of a server: each request makes an object, works with it, and never looks at it again. Unlike
// a count over the whole run, this does not depend on how long the server warmed up or sat idle.
#pragma once

#include <unordered_map>

#include "analyzer/model/step.h"

namespace cuvet::rules {

// A series is the objects of one kind that one stack makes.
inline uint64_t series_of(const model::Object& object) {
  return uint64_t{object.created.stack} << 8 | static_cast<uint64_t>(object.kind());
}

class AbandonedObjects {
 public:
  // The object has brought its series to more live objects than ever.
  void note_peak(const model::Object& object);
  // Must see every step.
  void follow(const model::Step& step);

  [[nodiscard]] bool are_abandoned(uint64_t series) const;

 private:
  struct Requests {
    uint64_t count = 0;
    bool awaits_work = false;
    uint64_t latest_start = 0;     // a call's index
    uint32_t work_stack = 0;       // of the first work of the latest request
    uint64_t work_count = 0;       // how much work that stack had submitted by then
    bool is_old_one_used = false;  // since the latest request began
  };

  void note_use(const model::Object* object);

  std::unordered_map<uint64_t, Requests> series_;
  std::vector<Requests*> awaiting_work_;
  std::unordered_map<uint32_t, uint64_t> work_by_stack_;
  bool has_long_series_ = false;
};

}  // namespace cuvet::rules
