// The things that a process's trace holds in order of time: calls, the edges of scopes, and allocators' events.
#pragma once

#include <variant>

#include "trace/reader/call.h"

namespace cuvet::trace {

// No time in a trace is later, so sums of two times do not overflow.
inline constexpr uint64_t kMaxTime = uint64_t{1} << 62;

// A scope is a named span of time that encloses some of a thread's calls.
// A kTest is a test or a fixture. It encloses the calls of all threads, and lasts until the next one begins.
enum class ScopeKind : uint8_t { kNvtxRange, kLibraryCall, kTest };

struct ScopeEdge {
  ScopeKind kind = ScopeKind::kNvtxRange;
  bool begins = false;
  uint64_t time = 0;
  uint32_t thread = 0;
  uint32_t name = 0;  // a string, or a library call's function; only a beginning has one
  // Pairs a beginning with its end, which may be on another thread. With an id of 0, an end belongs to the latest
  // open scope of the same thread and domain.
  uint64_t id = 0;
  uint64_t domain = 0;
};

// Something that one of the program's own allocators did.
struct PieceEvent {
  PieceAction action = PieceAction::kHandOut;
  Allocator allocator = Allocator::kPyTorch;
  uint64_t pool = 0;  // for a framework its device, and for NVTX the heap
  uint64_t time = 0;
  uint32_t thread = 0;
  uint32_t stack = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};

// What it points to lasts until the next event is read.
using Event = std::variant<const Call*, const ScopeEdge*, const PieceEvent*>;

}  // namespace cuvet::trace
