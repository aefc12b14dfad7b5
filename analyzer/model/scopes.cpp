#include "analyzer/model/scopes.h"

#include <algorithm>

namespace cuvet::model {
namespace {

// A pop looks past this many scopes of other domains for one of its own.
constexpr size_t kMaxInterleaved = 64;

}  // namespace

void Scopes::set_test(uint32_t name) {
  test_ = name == 0 ? ScopePath::kNone : extended(ScopePath::kNone, {ScopeKind::kTest, name});
  for (auto& [serial, thread] : threads_) thread.path.reset();
}

std::optional<Scope> Scopes::apply(const trace::ScopeEdge& edge) {
  if (edge.kind == ScopeKind::kTest) return set_test(edge.name), std::nullopt;
  if (edge.begins) {
    Thread& thread = threads_[edge.thread];
    const uint64_t key = beginnings_++;
    thread.open.emplace(key, Open{{edge.kind, edge.name, edge.thread, edge.time, edge.id == 0}, edge.domain});
    thread.path.reset();
    if (edge.id == 0) thread.pushed.push_back(key);
    if (edge.id != 0) started_[edge.id] = {edge.thread, key};
    return std::nullopt;
  }
  if (edge.id == 0) return pop(edge.thread, edge.domain);
  const auto started = started_.extract(edge.id);
  return started ? std::optional(close(started.mapped().thread, started.mapped().key)) : std::nullopt;
}

std::optional<Scope> Scopes::pop(uint32_t thread, uint64_t domain) {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return std::nullopt;
  std::vector<uint64_t>& pushed = found->second.pushed;
  for (size_t above = 0; above < std::min(pushed.size(), kMaxInterleaved); ++above) {
    const auto key = pushed.end() - 1 - static_cast<ptrdiff_t>(above);
    Open& open = found->second.open.at(*key);
    if (open.domain != domain) continue;
    open.scope.nests = above == 0;
    const uint64_t closed = *key;
    pushed.erase(key);
    return close(thread, closed);
  }
  return std::nullopt;
}

Scope Scopes::close(uint32_t thread, uint64_t key) {
  Thread& state = threads_.at(thread);
  const Scope scope = state.open.extract(key).mapped().scope;
  state.path.reset();
  if (state.open.empty()) threads_.erase(thread);
  return scope;
}

ScopePath Scopes::extended(ScopePath path, Label label) {
  const auto [entry, is_new] = paths_.try_emplace({path, label}, static_cast<ScopePath>(nodes_.size() + 1));
  if (is_new) nodes_.push_back(entry->first);
  return entry->second;
}

ScopePath Scopes::current_path(uint32_t thread) {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return test_;
  Thread& state = found->second;
  if (state.path) return *state.path;
  ScopePath path = test_;
  const auto length = static_cast<ptrdiff_t>(std::min(state.open.size(), kMaxPathLength));
  for (auto each = std::prev(state.open.end(), length); each != state.open.end(); ++each)
    path = extended(path, {each->second.scope.kind, each->second.scope.name});
  return *(state.path = path);
}

std::vector<Scopes::Label> Scopes::labels_of(ScopePath path) const {
  std::vector<Label> labels;
  while (path != ScopePath::kNone) {
    const auto& [outer, label] = nodes_[static_cast<size_t>(path) - 1];
    labels.push_back(label);
    path = outer;
  }
  std::ranges::reverse(labels);
  return labels;
}

std::vector<Scope> Scopes::still_open() const {
  std::vector<Scope> scopes;
  for (const auto& [serial, thread] : threads_) {
    for (const auto& [key, open] : thread.open) scopes.push_back(open.scope);
  }
  std::ranges::stable_sort(scopes, {}, [](const Scope& scope) { return std::pair(scope.thread, scope.start); });
  return scopes;
}

}  // namespace cuvet::model
