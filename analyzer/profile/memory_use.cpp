#include "analyzer/profile/memory_use.h"

#include <algorithm>

#include "analyzer/profile/flame.h"

namespace cuvet::profile {
namespace {

using model::MemoryKind;

constexpr size_t kMaxHolders = 50;

// Virtual memory counts while it is mapped, since programs may release its handle at once.
std::optional<int> home_of(const model::Object& object) {
  if (object.kind() != model::Kind::kMemory || !object.created) return std::nullopt;
  switch (object.memory) {
    case MemoryKind::kPinned:
    case MemoryKind::kRegistered: return kHost;
    case MemoryKind::kDevice:
    case MemoryKind::kManaged:
    case MemoryKind::kPool:
    case MemoryKind::kGraph:
    case MemoryKind::kMapping: return object.device;
    default: return std::nullopt;
  }
}

// Many stacks pass through one line of the user's.
std::vector<Holder> by_line(std::vector<Holder> stacks) {
  std::map<std::tuple<std::string, std::string_view, std::string, uint64_t>, Holder> lines;
  for (const Holder& stack : stacks) {
    const findings::Frame frame = stack.site.frame.value_or(findings::Frame());
    const bool has_line = !frame.file.empty();
    Holder& line = lines[{stack.site.call, stack.site.owner, has_line ? frame.file : frame.module,
                          has_line ? frame.line : frame.offset}];
    line = {stack.site, line.bytes + stack.bytes, line.blocks + stack.blocks};
  }
  stacks.clear();
  for (auto& [key, line] : lines) stacks.push_back(std::move(line));
  std::ranges::stable_sort(stacks, std::greater(), &Holder::bytes);
  if (stacks.size() <= kMaxHolders) return stacks;
  Holder others;
  for (; stacks.size() >= kMaxHolders; stacks.pop_back())
    others.bytes += stacks.back().bytes, others.blocks += stacks.back().blocks;
  stacks.push_back(others);
  return stacks;
}

}  // namespace

CallSite call_site_of(const model::Site& site, findings::Places& places) {
  const auto& [place, caller] = places.of_stack(site.stack, site.function->route);
  // An allocator's stand-in function has no id, and its name already says whose it is.
  return {place.call.called_as.empty() ? site.function->name : place.call.called_as,
          place.location ? std::optional(*place.frame()) : std::nullopt,
          caller.is_users() || site.function->id == 0 ? std::string_view() : caller.owner};
}

MemoryUse::Share& MemoryUse::Device::share_of(const model::Site& site) {
  Share& share = shares.try_emplace({site.stack, site.function}, Share{site}).first->second;
  if (share.peak != peaks) share.at_peak = share.live, share.peak = peaks;
  return share;
}

void MemoryUse::tell_sink(int ordinal, Device& device, uint64_t time) {
  // The calls of different threads overlap, so their times are not always in order.
  device.changed_at = std::max(device.changed_at, time);
  (sink_.*tell_)(ordinal, device.changed_at, device.bytes);
}

void MemoryUse::add(int ordinal, const model::Site& made, uint64_t bytes, const model::Site& now) {
  Device& device = devices_[ordinal];
  Share& share = device.share_of(made);
  share.live.bytes += bytes;
  ++share.live.blocks;
  device.bytes += bytes;
  tell_sink(ordinal, device, now.time);
  if (device.totals.allocations++ != 0 && device.bytes <= device.totals.peak_bytes) return;
  ++device.peaks;
  device.totals.peak_bytes = device.bytes;
  device.totals.peak_call = now.index;
  device.totals.peak_time = device.changed_at;
}

MemoryUse::Share& MemoryUse::remove(int ordinal, const model::Site& made, uint64_t bytes, const model::Site& now) {
  Device& device = devices_[ordinal];
  Share& share = device.share_of(made);
  share.live.bytes -= bytes;
  --share.live.blocks;
  device.bytes -= bytes;
  tell_sink(ordinal, device, now.time);
  return share;
}

void MemoryUse::created(const model::Object& object, const model::Site& now) {
  if (const auto home = home_of(object)) add(*home, object.created, object.size, now);
}

void MemoryUse::ended(const model::Object& object, const model::Site& now) {
  const auto home = home_of(object);
  if (!home) return;
  Share& share = remove(*home, object.created, object.size, now);
  if (object.died_of(model::Death::Cause::kTeardown)) share.torn_down.bytes += object.size, ++share.torn_down.blocks;
}

void MemoryUse::piece_began(const model::Piece& piece, const model::Site& now) {
  add(piece.device, piece.made, piece.size, now);
  DeviceMemory& totals = devices_[piece.device].totals;
  if (totals.allocations == 1) totals.noun = model::noun_of(piece.allocator);
}

void MemoryUse::piece_ended(const model::Piece& piece, const model::Site& now) {
  remove(piece.device, piece.made, piece.size, now);
}

std::vector<DeviceMemory> MemoryUse::finish(findings::Places& places) {
  std::vector<DeviceMemory> all;
  for (auto& [ordinal, device] : devices_) {
    DeviceMemory& totals = all.emplace_back(device.totals);
    totals.device = ordinal;
    std::vector<HeldStack> stacks;
    for (const auto& [key, share] : device.shares) {
      const Amount at_peak = share.peak == device.peaks ? share.at_peak : share.live;
      const Amount at_exit{share.live.bytes + share.torn_down.bytes, share.live.blocks + share.torn_down.blocks};
      if (at_peak.blocks != 0) {
        totals.at_peak.push_back({call_site_of(share.site, places), at_peak.bytes, at_peak.blocks});
        const findings::Place& place = places.of_stack(share.site.stack, share.site.function->route).place;
        stacks.push_back({&place.stack, at_peak.bytes, at_peak.blocks});
      }
      if (at_exit.blocks != 0)
        totals.at_exit.push_back({call_site_of(share.site, places), at_exit.bytes, at_exit.blocks});
      totals.exit_bytes += at_exit.bytes;
    }
    totals.stacks_at_peak = flame_of(stacks);
    totals.at_peak = by_line(std::move(totals.at_peak));
    totals.at_exit = by_line(std::move(totals.at_exit));
  }
  std::ranges::stable_partition(all, [](const DeviceMemory& memory) { return memory.device != kHost; });
  return all;
}

}  // namespace cuvet::profile
