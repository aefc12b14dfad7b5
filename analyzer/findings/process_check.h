// Checks one process, as far as that can be done without the others.
#pragma once

#include "analyzer/findings/candidates.h"
#include "analyzer/findings/peers.h"
#include "analyzer/findings/process_kernels.h"
#include "trace/reader/call_reader.h"

namespace cuvet::findings {

struct CheckedProcess {
  ProcessSummary summary;
  std::vector<Candidate> candidates;
  accesses::Coverage coverage;
  std::optional<rules::CompilerRun> compiler_run;
  uint64_t nonce = 0;
  uint64_t forked_from = 0;  // the parent's nonce
  uint32_t forked_from_stack = 0;
  PlacedPeer peer;
};

// What each thread was doing when the trace ended.
class LastCalls {
 public:
  void add(const trace::Call& call, bool is_running);
  void add_to(ProcessSummary& summary, std::optional<uint64_t> running_at, Places& places) const;

 private:
  struct Poll {
    model::Site site;
    uint64_t time;
  };
  std::vector<model::Site> unfinished_;
  std::map<uint32_t, Poll> polls_;  // by thread
};

class ProcessCheck {
 public:
  ProcessCheck(const trace::TraceSource& source, symbols::ProgramFiles& files, const rules::Options& options);

  // Takes all events through the rules, and now and then tells `progress` how many bytes it has read.
  void read_all(const std::function<void(uint64_t)>& progress);
  // The same for a batch of a followed trace's events. Returns false if they have run out, at least for now.
  bool read_some();
  // Call this once, at the end. An interim verdict leaves out what a running process may yet put right.
  CheckedProcess finish(size_t index, const Libraries& libraries, bool is_interim = false);

  trace::ProcessTrace& trace() { return trace_; }
  trace::CallReader& reader() { return reader_; }
  [[nodiscard]] size_t observation_count() const { return session_.observation_count(); }

 private:
  void advance(const trace::Event& event);

  symbols::ProgramFiles& files_;
  trace::ProcessTrace trace_;
  ProcessKernels kernels_;
  rules::Session session_;
  trace::CallReader reader_;
  LastCalls last_calls_;
};

}  // namespace cuvet::findings
