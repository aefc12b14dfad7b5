// The handles, plans and generators of libraries such as cuBLAS: where each got its stream, and what was made for it.
#pragma once

#include <unordered_map>

#include "analyzer/rules/describe.h"

namespace cuvet::rules {

// The function that sets the stream of such a handle, or nothing if it has no stream.
std::string_view stream_setter_of(model::Kind kind);

// Follows the calls that give handles their streams.
class HandleStreams {
 public:
  struct Origin {
    Thing handle;
    model::Site site;  // where the stream was set, or else where the handle was created
    bool was_set;
  };

  void inspect(const model::Step& step);
  void created(const model::Object& object);
  void ended(const model::Object& object);

  // Where the handle got the stream on which it ran this work. Nothing if it is gone, or was not seen being made.
  [[nodiscard]] std::optional<Origin> origin_for(uint64_t handle, const model::Work& work) const;

 private:
  struct Known {
    Thing handle;
    model::Site created;
    std::vector<model::Site> settings;  // the latest ones, oldest first
    bool has_forgotten = false;
  };

  std::unordered_map<uint64_t, Known> handles_;
};

// Follows which of the driver's objects a library made inside its calls on each handle.
class HandleParts {
 public:
  void inspect(const model::Step& step);
  void created(const model::Object& object);
  void ended(const model::Object& object);

  // The handle that the object was made for, if that is still alive.
  [[nodiscard]] std::optional<model::ObjectId> owner_of(const model::Object& part) const;

 private:
  uint64_t present_handle_ = 0;  // of the library call around the present step
  std::unordered_map<model::ObjectId, uint64_t> made_for_;
  std::unordered_map<uint64_t, model::ObjectId> handles_;
};

}  // namespace cuvet::rules
