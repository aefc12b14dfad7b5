// The things that the driver hands out.
#pragma once

#include <string>

#include "analyzer/decode/operation.h"
#include "analyzer/model/scopes.h"
#include "trace/reader/definitions.h"

namespace cuvet::model {

using decode::DeviceSet;
using decode::Handle;
using decode::Kind;
using decode::kNoDevice;
using decode::MemoryKind;
using decode::Placement;

// A call, as findings refer to it.
struct Site {
  const trace::Function* function = nullptr;
  uint64_t index = 0;
  uint64_t time = 0;
  uint32_t stack = 0;
  uint32_t thread = 0;
  uint32_t result = 0;
  bool returned = true;
  ScopePath scopes = ScopePath::kNone;

  explicit operator bool() const { return function != nullptr; }
};

// The driver reuses handles and addresses; ids are never reused.
enum class ObjectId : uint64_t { kNone = 0 };

// An object's short name, such as S3.
struct Name {
  Kind kind = Kind::kMemory;
  uint64_t number = 0;
};

struct Death {
  enum class Cause : uint8_t { kReleased, kWithParent, kTeardown };
  Cause cause;
  Site site;
  Name with;  // the parent or the context
};

struct Object {
  ObjectId id{};
  Name name;
  uint64_t handle = 0;  // for memory, its address
  uint64_t size = 0;
  MemoryKind memory = MemoryKind::kDevice;
  Placement placement = Placement::kDevice;
  int device = kNoDevice;
  // The context that it lives in. For a context, the one whose memory it shares: itself, unless it is green.
  ObjectId context{};
  uint64_t context_number = 0;
  ObjectId green{};   // the green context that it is, stands for or was made in
  ObjectId parent{};  // it ends when this one does
  ObjectId pool{};
  DeviceSet access;    // of a pool, a mapping or a graph's allocation
  uint32_t label = 0;  // ids in the trace
  uint32_t image = 0;
  uint32_t references = 1;
  uint32_t thread = 0;  // of a per-thread default stream

  bool is_borrowed = false;  // the program need not release it
  bool is_primary = false;
  bool is_default_stream = false;
  bool is_non_blocking = false;
  bool is_shared = false;
  bool syncs_memory_operations = false;  // of a block or a created context

  Site created;  // empty if the trace does not show it
  std::optional<Death> death;

  [[nodiscard]] Kind kind() const { return name.kind; }
  [[nodiscard]] bool is_alive() const { return !death; }
  [[nodiscard]] bool died_of(Death::Cause cause) const { return death && death->cause == cause; }
  [[nodiscard]] uint64_t end() const { return handle + std::min(std::max<uint64_t>(size, 1), UINT64_MAX - handle); }
  [[nodiscard]] bool is_host_memory() const {
    return memory == MemoryKind::kPinned || memory == MemoryKind::kRegistered || memory == MemoryKind::kAlias ||
           placement == Placement::kHost;
  }
  [[nodiscard]] bool is_managed_memory() const {
    return memory == MemoryKind::kManaged || placement == Placement::kManaged;
  }
  // The context that orders its work. A green context shares memory with its primary one, but has its own default
  // streams and is waited for by itself.
  [[nodiscard]] ObjectId work_context() const { return green != ObjectId::kNone ? green : context; }
};

std::string short_name(Name name);
// "stream", "pinned memory"
std::string_view noun_of(Kind kind, MemoryKind memory = MemoryKind::kDevice);
inline std::string_view noun_of(const Object& object) { return noun_of(object.kind(), object.memory); }

}  // namespace cuvet::model
