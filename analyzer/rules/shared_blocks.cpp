#include "analyzer/rules/shared_blocks.h"

#include <utility>

namespace cuvet::rules {
namespace {

constexpr size_t kMaxSharings = 16384;

std::string ipc_handle_in(const trace::Call& call, std::string_view field) {
  const trace::Bytes bytes = call.bytes(call.value(call.function->field_named(field)));
  return {bytes.begin(), bytes.end()};
}

struct FreedWhileMapped {
  std::set<std::string> handles;  // the topics of the importers' notices
  uint64_t time;
  Thing block;
  std::string importer;

  // An importer's notice holds the time at which its mapping ended.
  void meet(Meeting& meeting) {
    for (const Peer* peer : meeting.all) {
      if (peer == &meeting.own || peer->boot != meeting.own.boot) continue;
      for (const std::string& handle : handles) {
        for (auto [entry, end] = peer->notices.equal_range(handle); entry != end; ++entry) {
          const Notice& notice = entry->second;
          if (notice.site.time >= time || notice.number <= time) continue;
          if (importer.empty()) importer = peer->name;
          const std::string about = "the mapping in " + peer->name;
          meeting.citations.push_back({&notice, about, "opened", Role::kOtherSide});
          // A mapping that was closed has a second notice, right after its first.
          if (!notice.is_ongoing) meeting.citations.push_back({&std::next(entry)->second, about, "closed only later"});
        }
      }
    }
    meeting.is_dismissed = importer.empty();
  }

  [[nodiscard]] Words words() const {
    return {
        fmt::format("{} is freed while {} still has it mapped", block.with_article(), importer),
        fmt::format("free {} only after every importer has called cuIpcCloseMemHandle; put a barrier between the two",
                    block.label())};
  }
};

}  // namespace

void SharedBlocks::inspect(const Step& step) {
  const trace::Call& call = *step.call;
  last_time_ = std::max(last_time_, call.enter);
  if (!call.succeeded() || step.node) return;
  if (const auto* open = step.as<decode::Allocate>(); open != nullptr && open->kind == MemoryKind::kIpc) {
    handle_being_opened_ = ipc_handle_in(call, "handle");
  } else if (call.function->call_class == trace::CallClass::kAdvise && call.function->name == "cuIpcGetMemHandle") {
    const Object* block = model.objects().block_at(call.number(trace::Role::kAddress));
    if (block != nullptr && block->is_alive())
      exported_.try_emplace(block->id, Shared{{}, step.site})
          .first->second.handles.insert(ipc_handle_in(call, "pHandle"));
  } else if (step.as<decode::Free>() != nullptr && step.target != nullptr) {
    if (const auto exported = exported_.find(step.target->id); exported != exported_.end())
      note_free(step, exported->second);
  }
}

// Each free is a finding until the meeting shows that nobody had the block mapped.
void SharedBlocks::note_free(const Step& step, const Shared& exported) {
  if (++kept_ > kMaxSharings) return;
  Observation free = observed(step.site, FreedWhileMapped{exported.handles, step.site.time, Thing(*step.target)});
  free.claim.subject = "shared";
  add_history(free, model, *step.target);
  free.related.push_back({title(model, *step.target), "exported", exported.site});
  reporter.add(std::move(free));
}

void SharedBlocks::created(const Object& object) {
  if (object.kind() == Kind::kMemory && object.memory == MemoryKind::kIpc && !handle_being_opened_.empty())
    opened_[object.id] = {{std::exchange(handle_being_opened_, {})}, object.created};
}

void SharedBlocks::ended(const Object& object) {
  exported_.erase(object.id);
  const auto opened = opened_.extract(object.id);
  if (!opened || !object.death || ++kept_ > kMaxSharings) return;
  const std::string& handle = *opened.mapped().handles.begin();
  reporter.publish(handle, {opened.mapped().site, object.death->site.time});
  reporter.publish(handle, {object.death->site});
}

// A mapping that is never closed lasts as long as its process.
void SharedBlocks::finish() {
  for (const char* property : {trace::kExitTimeProperty, trace::kLastSeenProperty})
    last_time_ = std::max(last_time_, model.definitions().number_property(property));
  for (const auto& [id, opened] : opened_)
    reporter.publish(*opened.handles.begin(), {opened.site, last_time_, {}, true});
}

}  // namespace cuvet::rules
