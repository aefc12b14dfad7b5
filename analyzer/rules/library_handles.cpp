#include "analyzer/rules/library_handles.h"

#include <algorithm>

namespace cuvet::rules {
namespace {

constexpr size_t kMaxRememberedSettings = 256;

}  // namespace

std::string_view stream_setter_of(model::Kind kind) {
  switch (kind) {
    case model::Kind::kBlasHandle: return "cublasSetStream";
    case model::Kind::kDnnHandle: return "cudnnSetStream";
    case model::Kind::kFftPlan: return "cufftSetStream";
    case model::Kind::kRandomGenerator: return "curandSetStream";
    case model::Kind::kSolverHandle: return "cusolverDnSetStream";
    case model::Kind::kSparseHandle: return "cusparseSetStream";
    default: return {};
  }
}

void HandleStreams::inspect(const model::Step& step) {
  // Of a library's calls, only those that create or destroy a handle or set its stream are recorded as calls.
  if (step.call->function->library != trace::Library::kGpuLibrary || step.as<decode::Other>() == nullptr) return;
  const auto found = step.call->values.empty() ? handles_.end() : handles_.find(step.call->values.front().number);
  if (found == handles_.end()) return;
  std::vector<model::Site>& settings = found->second.settings;
  if (settings.size() == kMaxRememberedSettings) {
    settings.erase(settings.begin(), settings.begin() + kMaxRememberedSettings / 2);
    found->second.has_forgotten = true;
  }
  settings.push_back(step.site);
}

void HandleStreams::created(const model::Object& object) {
  if (!stream_setter_of(object.kind()).empty()) handles_[object.handle] = {Thing(object), object.created};
}

void HandleStreams::ended(const model::Object& object) {
  if (decode::is_library_handle(object.kind())) handles_.erase(object.handle);
}

std::optional<HandleStreams::Origin> HandleStreams::origin_for(uint64_t handle, const model::Work& work) const {
  const auto found = handles_.find(handle);
  if (found == handles_.end()) return std::nullopt;
  const Known& known = found->second;
  const uint64_t submitted = (work.node ? work.node : work.site).index;
  const auto later = std::ranges::upper_bound(known.settings, submitted, {}, &model::Site::index);
  if (later != known.settings.begin()) return Origin{known.handle, *(later - 1), true};
  return known.has_forgotten ? std::nullopt : std::optional(Origin{known.handle, known.created, false});
}

void HandleParts::inspect(const model::Step& step) {
  present_handle_ = step.call->library_call != nullptr ? step.call->library_call->handle : 0;
}

void HandleParts::created(const model::Object& object) {
  if (decode::is_library_handle(object.kind())) {
    handles_[object.handle] = object.id;
  } else if (present_handle_ != 0) {
    made_for_[object.id] = present_handle_;
  }
}

void HandleParts::ended(const model::Object& object) {
  if (decode::is_library_handle(object.kind())) handles_.erase(object.handle);
  // What ends with its context has leaked all the same.
  if (!made_for_.empty() && !object.died_of(model::Death::Cause::kTeardown)) made_for_.erase(object.id);
}

std::optional<model::ObjectId> HandleParts::owner_of(const model::Object& part) const {
  const auto made_for = made_for_.find(part.id);
  const auto handle = made_for == made_for_.end() ? handles_.end() : handles_.find(made_for->second);
  return handle == handles_.end() ? std::nullopt : std::optional(handle->second);
}

}  // namespace cuvet::rules
