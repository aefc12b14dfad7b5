// See docs/rules/stray-context.md.
#include <set>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {
namespace {

struct OpenedStrayContext {
  uint32_t thread;
  int device;
  std::set<int> used;

  [[nodiscard]] Words words() const {
    return {
        .message = fmt::format("thread T{} opens a context on device {}, but the process works only on {}", thread,
                               device, used.size() == 1 ? fmt::format("device {}", *used.begin()) : "other devices"),
        .help =
            "choose the device on each thread before its first CUDA call, or hide the others with "
            "CUDA_VISIBLE_DEVICES; a context takes hundreds of MiB of its GPU's memory",
        .names_devices = true};
  }
};

class StrayContext : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override {
    return only<decode::Launch, decode::LaunchGraph, decode::Transfer, decode::Create, decode::Allocate,
                decode::PrimaryContext, decode::PeerAccess>();
  }

  void inspect(const Step& step) override {
    if (!step.call->succeeded() && step.as<decode::PeerAccess>() == nullptr) return;
    const auto* create = step.as<decode::Create>();
    const auto* primary = step.as<decode::PrimaryContext>();
    if (create != nullptr && create->handle.kind == Kind::kContext && !create->is_borrowed)
      opened_.try_emplace(create->device, step.site);
    if (primary != nullptr && primary->change == decode::PrimaryContext::Change::kRetain)
      opened_.try_emplace(primary->device, step.site);

    const auto* allocate = step.as<decode::Allocate>();
    const bool allocates_there =
        allocate != nullptr && allocate->kind != MemoryKind::kPinned && allocate->kind != MemoryKind::kRegistered;
    if (allocates_there || step.as<decode::Launch>() != nullptr || step.as<decode::Transfer>() != nullptr ||
        step.as<decode::LaunchGraph>() != nullptr) {
      if (step.device() != last_used_) used_.insert(last_used_ = step.device());
    }
    for (const Object* source : step.handles) {
      if (allocates_there && source->kind() == Kind::kPool) used_.insert(source->device);
    }
    if (create != nullptr && create->handle.kind == Kind::kPhysicalMemory) used_.insert(create->device);
    if (step.as<decode::PeerAccess>() == nullptr) return;
    wanted_.insert(step.device());
    for (const Object* peer : step.handles) wanted_.insert(peer->device);
  }

  void finish() override {
    used_.erase(model::kNoDevice);
    if (used_.empty()) return;
    for (const auto& [device, site] : opened_) {
      if (used_.contains(device) || wanted_.contains(device)) continue;
      Observation observation = observed(site, OpenedStrayContext{site.thread, device, used_});
      observation.needs_whole_trace = true;
      reporter.add(std::move(observation));
    }
  }

 private:
  std::map<int, Site> opened_;
  std::set<int> used_;
  std::set<int> wanted_;  // for peer access
  int last_used_ = model::kNoDevice;
};

}  // namespace

std::unique_ptr<Rule> make_stray_context(const Setting& setting) { return make<StrayContext>(setting); }

}  // namespace cuvet::rules
