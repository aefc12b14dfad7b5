#include "analyzer/findings/process_check.h"

#include <cuda.h>
#include <fmt/core.h>

#include "analyzer/findings/holdings.h"
#include "analyzer/findings/piece_remarks.h"
#include "analyzer/findings/process_summary.h"
#include "analyzer/text/strings.h"
#include "trace/reader/read_ahead.h"

namespace cuvet::findings {
namespace {

constexpr uint64_t kEventsInBatch = 1 << 14;

// The limits that the analysis itself ran into.
void add_analysis_gaps(const rules::Session& session, ProcessSummary& summary) {
  if (const uint64_t evicted = session.stage().evictions_that_mattered(); evicted != 0) {
    summary.remarks.push_back(fmt::format(
        "gap: {} accesses were forgotten or passed over, since too much work on one block was unfinished at "
        "once, so races with them may be missed",
        text::with_commas(evicted)));
    summary.is_complete = false;
  }
  const model::Omissions omissions = session.model().omissions();
  for (const auto& [reason, count] : omissions.counts()) {
    const bool is_gap = model::makes_trace_incomplete(reason);
    summary.remarks.push_back((is_gap ? "gap: " : "") + model::describe(reason, count));
    summary.is_complete = summary.is_complete && !is_gap;
  }
}

}  // namespace

void LastCalls::add(const trace::Call& call, bool is_running) {
  if (!call.returned) unfinished_.push_back(model::site_of(call));
  if (!is_running) return;
  if (call.returned && call.result == CUDA_ERROR_NOT_READY) {
    polls_.insert_or_assign(call.thread, Poll{model::site_of(call), call.exit});
  } else {
    polls_.erase(call.thread);
  }
}

void LastCalls::add_to(ProcessSummary& summary, std::optional<uint64_t> running_at, Places& places) const {
  for (const model::Site& site : unfinished_) summary.unfinished.push_back(places.of(site));
  // A thread that spins is seldom caught inside a call, but its last one has just found the work unfinished.
  constexpr uint64_t kLongestPause = 1'000'000'000;
  for (const auto& [thread, poll] : polls_) {
    if (running_at && poll.time + kLongestPause > *running_at) summary.polling.push_back(places.of(poll.site));
  }
}

ProcessCheck::ProcessCheck(const trace::TraceSource& source, symbols::ProgramFiles& files,
                           const rules::Options& options)
    : files_(files),
      trace_(source),
      kernels_(trace_, files),
      session_(trace_.definitions(), kernels_, options),
      reader_(trace_, trace::Getters::kSkip) {}

void ProcessCheck::advance(const trace::Event& event) {
  session_.advance(event);
  if (const auto* call = std::get_if<const trace::Call*>(&event))
    last_calls_.add(**call, trace_.running_at().has_value());
}

void ProcessCheck::read_all(const std::function<void(uint64_t)>& progress) {
  std::optional<trace::ReadAhead> ahead;
  try {
    ahead.emplace(reader_);
  } catch (const std::system_error&) {
    // A container's limit on processes, or a huge limit on stacks, can leave no room for another thread.
    while (read_some()) progress(reader_.bytes_read());
    return;
  }
  for (uint64_t count = 1; const trace::Event* event = ahead->next(); ++count) {
    advance(*event);
    if (count % kEventsInBatch == 0) progress(ahead->bytes_read());
  }
}

bool ProcessCheck::read_some() {
  for (uint64_t left = kEventsInBatch; left != 0; --left) {
    const std::optional<trace::Event> event = reader_.next_event();
    if (!event) return false;
    advance(*event);
  }
  return true;
}

CheckedProcess ProcessCheck::finish(size_t index, const Libraries& libraries, bool is_interim) {
  const trace::Definitions& definitions = trace_.definitions();
  session_.finish();
  CheckedProcess checked{.summary = summarize(trace_, files_),
                         .coverage = session_.stage().coverage(),
                         .compiler_run = session_.compiler_run(),
                         .nonce = definitions.number_property("nonce"),
                         .forked_from = definitions.number_property("forked_from"),
                         .forked_from_stack = static_cast<uint32_t>(definitions.number_property("forked_from_stack"))};
  ProcessSummary& summary = checked.summary;
  Places places(trace_, index, files_, libraries);
  summary.calls = reader_.calls_read();
  summary.run = session_.run();
  last_calls_.add_to(summary, trace_.running_at(), places);
  if (summary.is_complete && trace_.health().ending != trace::Ending::kExit &&
      trace_.health().ending != trace::Ending::kExec)
    summary.held = holdings_of(session_.model(), places);
  add_analysis_gaps(session_, summary);
  summary.remarks.insert(summary.remarks.end(), kernels_.remarks().begin(), kernels_.remarks().end());
  add_piece_remarks(session_.pieces(), definitions, places, summary);
  checked.peer = peer_of(session_.take_notices(), definitions, summary, places);
  checked.candidates = candidates_of(session_, trace_, summary, places, is_interim);
  // A pattern is not mistyped just because no finding has its frames.
  if (!libraries.unmatched().empty()) places.resolve_all();
  return checked;
}

}  // namespace cuvet::findings
