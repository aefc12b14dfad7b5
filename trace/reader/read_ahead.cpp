#include "trace/reader/read_ahead.h"

#include <utility>

namespace cuvet::trace {
namespace {

constexpr size_t kEventsInBatch = 2048;
// One call can be very large. It then ends its batch, and that batch's buffers are not kept for the next use.
constexpr size_t kBytesInBatch = size_t{1} << 20;
constexpr size_t kLargestKeptCall = size_t{8} << 10;
constexpr size_t kLead = 2;  // by how many events prefetching runs ahead

void prefetch(const void* bytes, size_t size) {
  for (size_t offset = 0; offset < size; offset += 64) __builtin_prefetch(static_cast<const char*>(bytes) + offset);
}

size_t bytes_of(const LibraryCall& call) {
  size_t bytes = sizeof call + call.operands.size() * sizeof(DeclaredOperand);
  for (const auto& member : call.members) bytes += bytes < kBytesInBatch ? bytes_of(*member) : 0;
  return bytes;
}

size_t bytes_of(const Call& call) {
  return call.storage.size() + call.values.size() * sizeof(Value) + call.launches.size() * sizeof(KernelArguments) +
         call.remarks.size() * sizeof(Remark) + (call.library_call != nullptr ? bytes_of(*call.library_call) : 0);
}

}  // namespace

ReadAhead::ReadAhead(CallReader& reader)
    : reader_(reader), thread_([this](const std::stop_token& stop) { read_all(stop); }) {}

void ReadAhead::fill(Batch& batch) {
  if (std::exchange(batch.has_large_call, false)) batch.calls.clear();
  batch.events.clear();
  batch.edges.clear();
  batch.pieces.clear();
  // The events point into these, so they must not move.
  batch.calls.reserve(kEventsInBatch);
  batch.edges.reserve(kEventsInBatch);
  batch.pieces.reserve(kEventsInBatch);
  for (size_t calls = 0, bytes = 0; batch.events.size() < kEventsInBatch && bytes < kBytesInBatch;) {
    const std::optional<Event> event = reader_.next_event();
    if (!event) break;
    if (const auto* edge = std::get_if<const ScopeEdge*>(&*event)) {
      batch.events.emplace_back(&batch.edges.emplace_back(**edge));
    } else if (const auto* piece = std::get_if<const PieceEvent*>(&*event)) {
      batch.events.emplace_back(&batch.pieces.emplace_back(**piece));
    } else {
      Call& copy = calls < batch.calls.size() ? batch.calls[calls] : batch.calls.emplace_back();
      copy = *std::get<const Call*>(*event);
      batch.events.emplace_back(&copy);
      const size_t size = bytes_of(copy);
      ++calls, bytes += size;
      batch.has_large_call = batch.has_large_call || size > kLargestKeptCall;
    }
  }
  batch.bytes_read = reader_.bytes_read();
}

void ReadAhead::read_all(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return filled_ - used_ < kBatches; })) {
    Batch& batch = batches_[filled_ % kBatches];
    lock.unlock();
    try {
      fill(batch);
    } catch (...) {
      batch.failure = std::current_exception();
    }
    lock.lock();
    ++filled_;
    changed_.notify_one();
    if (batch.events.empty() || batch.failure) return;
  }
}

void ReadAhead::take_batch() {
  std::unique_lock lock(mutex_);
  if (current_ != nullptr) ++used_;
  // Waking the reader takes a system call, so it is left asleep until it has several batches to fill.
  if (filled_ - used_ <= kBatches / 2) changed_.notify_one();
  changed_.wait(lock, [&] { return filled_ != used_; });
  current_ = &batches_[used_ % kBatches];
  if (current_->failure) std::rethrow_exception(current_->failure);
  unused_ = current_->events;
}

const Event* ReadAhead::next() {
  if (unused_.empty()) take_batch();
  if (unused_.empty()) return nullptr;
  // The events are in another core's cache. A call is fetched first, and its buffers when their addresses are here.
  if (unused_.size() > 2 * kLead) {
    std::visit([](const auto* event) { prefetch(event, sizeof *event); }, unused_[2 * kLead]);
    if (const auto* call = std::get_if<const Call*>(&unused_[kLead])) {
      prefetch((*call)->values.data(), (*call)->values.size() * sizeof(Value));
      prefetch((*call)->launches.data(), (*call)->launches.size() * sizeof(KernelArguments));
      prefetch((*call)->storage.data(), std::min((*call)->storage.size(), kLargestKeptCall));
    }
  }
  return std::exchange(unused_, unused_.subspan(1)).data();
}

}  // namespace cuvet::trace
