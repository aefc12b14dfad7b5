// Reads a trace's events on a thread of its own, so that decoding them takes no time from whoever uses them.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "trace/reader/call_reader.h"

namespace cuvet::trace {

// Not for a followed trace, whose definitions change while it is read. Leave the reader, and the trace's health and
// threads, alone until the events have run out.
class ReadAhead {
 public:
  // Throws std::system_error if no thread can be started.
  explicit ReadAhead(CallReader& reader);

  // The event lasts until the next call. Null at the end, after which this must not be called again.
  const Event* next();
  [[nodiscard]] uint64_t bytes_read() const { return current_ != nullptr ? current_->bytes_read : 0; }

 private:
  struct alignas(64) Batch {
    std::vector<Event> events;
    // What the events point to. Calls are kept between uses for the sake of their buffers.
    std::vector<Call> calls;
    std::vector<ScopeEdge> edges;
    std::vector<PieceEvent> pieces;
    bool has_large_call = false;
    uint64_t bytes_read = 0;
    std::exception_ptr failure;
  };
  static constexpr size_t kBatches = 4;

  void take_batch();
  void fill(Batch& batch);
  void read_all(const std::stop_token& stop);

  std::array<Batch, kBatches> batches_;
  CallReader& reader_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  // Under the mutex, in batches:
  size_t filled_ = 0;
  size_t used_ = 0;

  alignas(64) const Batch* current_ = nullptr;
  std::span<const Event> unused_;
  std::jthread thread_;
};

}  // namespace cuvet::trace
