#include "analyzer/rules/escaped_work.h"

#include <algorithm>

namespace cuvet::rules {
namespace {

constexpr size_t kMaxRecordings = 1024;
constexpr size_t kMaxOutsiders = 256;

struct Escaped {
  Actor actor;
  model::StreamName stream;
  bool writes;
  Actor node;
  bool node_writes;
  Thing block;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} goes to {}, outside the capture, so it runs once and is missing from every replay",
                        actor.text(), stream_text(stream)),
            "submit it to the stream that is being captured; in a PyTorch extension, that is "
            "at::cuda::getCurrentCUDAStream()",
            {fmt::format("it {} bytes of {} that {} {}", writes ? "writes" : "reads", block.label(), node.text(),
                         node_writes ? "writes" : "reads")}};
  }
};

}  // namespace

void EscapedWork::inspect(const Step& step) {
  const auto& captures = model.graphs().captures();
  if (captures.empty() && recordings_.empty()) return;
  for (const auto& [index, capture] : captures) {
    if (!step.node && step.queue != nullptr && capture.began.thread == step.site.thread) note_outsider(step, capture);
  }
  if (step.as<decode::EndCapture>() != nullptr) {
    for (Recording& recording : recordings_) {
      const model::Capture* ending = model.graphs().capture_of(step.stream);
      if (ending != nullptr && ending->began.index == recording.began.index) recording.end = step.site.index;
    }
  }
  if (!step.node) return;
  std::erase_if(recordings_,
                [&](const Recording& each) { return each.first_launch != 0 && each.first_launch != step.site.index; });
  for (Recording& recording : recordings_) {
    if (step.node.thread != recording.began.thread || step.node.index < recording.began.index ||
        step.node.index > recording.end)
      continue;
    recording.first_launch = step.site.index;
    for (Outsider& outsider : recording.outsiders) compare(step, recording, outsider);
  }
}

void EscapedWork::note_outsider(const Step& step, const model::Capture& capture) {
  if (stage.operands().empty() || (step.as<decode::Launch>() == nullptr && step.as<decode::Transfer>() == nullptr))
    return;
  auto recording =
      std::ranges::find(recordings_, capture.began.index, [](const Recording& each) { return each.began.index; });
  if (recording == recordings_.end()) {
    if (recordings_.size() == kMaxRecordings) recordings_.pop_front();
    recording = recordings_.insert(recordings_.end(), {capture.began});
  }
  if (recording->outsiders.size() == kMaxOutsiders) return;
  Outsider& outsider = recording->outsiders.emplace_back(Outsider{Actor(model, step), step.work()});
  std::vector<accesses::Touch> touches;
  for (const auto& [block, operand] : stage.operands()) {
    touches.clear();
    stage.providers().add_touches(operand, touches);
    for (const accesses::Touch& touch : touches) {
      outsider.touches.emplace_back(block->id, touch);
      outsider.has_inputs = outsider.has_inputs || touch.kind != accesses::Kind::kWrite;
    }
  }
}

void EscapedWork::compare(const Step& node, const Recording& recording, Outsider& outsider) {
  std::vector<accesses::Touch> touches;
  for (const auto& [block, operand] : stage.operands()) {
    touches.clear();
    for (const auto& [id, own] : outsider.touches) {
      if (id != block->id) continue;
      if (touches.empty()) stage.providers().add_touches(operand, touches);
      for (const accesses::Touch& touch : touches) {
        const accesses::Conflict conflict = accesses::conflict_of(own, touch);
        // It was meant to follow a node that has not run. Anything else may be a deliberate set-up, to be done once.
        const bool misses_result =
            touch.writes() && own.kind != accesses::Kind::kWrite && node.node.index < outsider.work->site.index;
        const bool feeds_graph = own.writes() && outsider.work->launch && outsider.has_inputs;
        const bool resets_output = own.writes() && touch.writes() && own.form == accesses::Form::kMemset;
        if (conflict == accesses::Conflict::kNone || (!misses_result && !feeds_graph && !resets_output)) continue;
        const Severity severity =
            misses_result && conflict == accesses::Conflict::kCertain ? Severity::kError : Severity::kWarning;
        if (outsider.reported && reporter[*outsider.reported].claim.severity >= severity) continue;
        if (outsider.reported) reporter[*outsider.reported].dismiss();
        Observation escaped = observed(outsider.work->site, Escaped{outsider.actor, outsider.work->stream, own.writes(),
                                                                    Actor(model, node), touch.writes(), Thing(*block)});
        escaped.claim.severity = severity;
        escaped.claim.subject = "escaped";
        escaped.needs_whole_trace = true;
        escaped.is_tentative = node.is_tentative;
        escaped.related = {{"the capture", "begun", recording.began},
                           {Actor(model, node).text(), "captured", node.node, Role::kOtherSide},
                           {"the graph", "first launched", node.site}};
        outsider.reported = reporter.add(std::move(escaped));
      }
    }
  }
}

}  // namespace cuvet::rules
