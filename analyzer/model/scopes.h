// Follows the scopes that are open on each thread, so that every call knows which ones enclose it.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "trace/reader/event.h"

namespace cuvet::model {

using trace::ScopeKind;

struct Scope {
  ScopeKind kind;
  uint32_t name;  // see ScopeEdge
  uint32_t thread;
  uint64_t start;
  // It was pushed, and not popped before a later one. Such scopes of one thread never cross each other.
  bool nests;
};

// Stands for the names of the scopes around a call. Calls in scopes of the same names have the same path.
enum class ScopePath : uint32_t { kNone = 0 };

class Scopes {
 public:
  // A path holds at most this many of the innermost scopes.
  static constexpr size_t kMaxPathLength = 32;

  struct Label {
    ScopeKind kind;
    uint32_t name;
    auto operator<=>(const Label&) const = default;
  };

  // The string that names the test or fixture around all calls from now on, or 0.
  void set_test(uint32_t name);
  // Returns the scope that the edge ends, if any.
  std::optional<Scope> apply(const trace::ScopeEdge& edge);

  ScopePath path_of(uint32_t thread) { return threads_.empty() ? test_ : current_path(thread); }
  // Outermost first.
  [[nodiscard]] std::vector<Label> labels_of(ScopePath path) const;
  [[nodiscard]] std::vector<Scope> still_open() const;

 private:
  struct Open {
    Scope scope;
    uint64_t domain;
  };
  struct Thread {
    std::map<uint64_t, Open> open;  // in the order of their beginnings
    std::vector<uint64_t> pushed;   // keys of `open`
    std::optional<ScopePath> path;  // worked out at the next call
  };
  struct Started {
    uint32_t thread;
    uint64_t key;
  };
  using Node = std::pair<ScopePath, Label>;  // a shorter path, and the scope inside it

  ScopePath extended(ScopePath path, Label label);
  ScopePath current_path(uint32_t thread);
  std::optional<Scope> pop(uint32_t thread, uint64_t domain);
  Scope close(uint32_t thread, uint64_t key);

  std::unordered_map<uint32_t, Thread> threads_;   // only those with an open scope
  std::unordered_map<uint64_t, Started> started_;  // by id
  ScopePath test_ = ScopePath::kNone;              // every path starts with this one
  uint64_t beginnings_ = 0;
  std::vector<Node> nodes_;  // path N is at N - 1
  std::map<Node, ScopePath> paths_;
};

}  // namespace cuvet::model
