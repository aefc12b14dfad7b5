#include "analyzer/findings/process_check.h"

#include <cuda.h>
#include <fmt/core.h>

#include <utility>

#include "analyzer/findings/holdings.h"
#include "analyzer/findings/piece_remarks.h"
#include "analyzer/findings/process_kernels.h"
#include "analyzer/findings/process_summary.h"
#include "analyzer/text/strings.h"
#include "trace/reader/call_reader.h"

namespace cuvet::findings {
namespace {

constexpr uint64_t kEventsBetweenProgress = 1 << 14;

// What each thread was doing when the trace ended.
class LastCalls {
 public:
  explicit LastCalls(std::optional<uint64_t> running_at) : running_at_(running_at) {}

  void add(const trace::Call& call) {
    if (!call.returned) unfinished_.push_back(model::site_of(call));
    if (!running_at_) return;
    // A thread that spins is seldom caught inside a call, but its last one has just found the work unfinished.
    constexpr uint64_t kLongestPause = 1'000'000'000;
    if (call.returned && call.result == CUDA_ERROR_NOT_READY && call.exit + kLongestPause > *running_at_) {
      polls_.insert_or_assign(call.thread, model::site_of(call));
    } else {
      polls_.erase(call.thread);
    }
  }

  void add_to(ProcessSummary& summary, Places& places) const {
    for (const model::Site& site : unfinished_) summary.unfinished.push_back(places.of(site));
    for (const auto& [thread, site] : polls_) summary.polling.push_back(places.of(site));
  }

 private:
  std::optional<uint64_t> running_at_;
  std::vector<model::Site> unfinished_;
  std::map<uint32_t, model::Site> polls_;  // by thread
};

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
    summary.remarks.push_back("gap: " + model::describe(reason, count));
    summary.is_complete = false;
  }
}

}  // namespace

CheckedProcess check_process(const trace::TraceSource& source, size_t index, symbols::ProgramFiles& files,
                             const rules::Options& options, const Libraries& libraries,
                             const std::function<void(uint64_t)>& progress) {
  trace::ProcessTrace trace(source);
  const trace::Definitions& definitions = trace.definitions();
  ProcessKernels kernels(trace, files);
  rules::Session session(definitions, kernels, options);
  LastCalls last_calls(trace.running_at());
  trace::CallReader reader(trace, trace::Getters::kSkip);
  uint64_t events = 0;
  uint64_t reported_bytes = 0;
  while (const std::optional<trace::Event> event = reader.next_event()) {
    session.advance(*event);
    if (const auto* call = std::get_if<const trace::Call*>(&*event)) last_calls.add(**call);
    if (++events % kEventsBetweenProgress == 0)
      progress(reader.bytes_read() - std::exchange(reported_bytes, reader.bytes_read()));
  }
  session.finish();

  CheckedProcess checked{.summary = summarize(trace, files),
                         .coverage = session.stage().coverage(),
                         .compiler_run = session.compiler_run(),
                         .nonce = definitions.number_property("nonce"),
                         .forked_from = definitions.number_property("forked_from"),
                         .forked_from_stack = static_cast<uint32_t>(definitions.number_property("forked_from_stack"))};
  ProcessSummary& summary = checked.summary;
  Places places(trace, index, files, libraries);
  summary.calls = reader.calls_read();
  summary.run = session.run();
  last_calls.add_to(summary, places);
  if (summary.is_complete && trace.health().ending != trace::Ending::kExit &&
      trace.health().ending != trace::Ending::kExec)
    summary.held = holdings_of(session.model(), places);
  add_analysis_gaps(session, summary);
  summary.remarks.insert(summary.remarks.end(), kernels.remarks().begin(), kernels.remarks().end());
  add_piece_remarks(session.pieces(), definitions, places, summary);
  checked.peer = peer_of(session.take_notices(), definitions, summary, places);
  checked.candidates = candidates_of(session, trace, summary, places);
  // A pattern is not mistyped just because no finding has its frames.
  if (!libraries.unmatched().empty()) places.resolve_all();
  return checked;
}

}  // namespace cuvet::findings
