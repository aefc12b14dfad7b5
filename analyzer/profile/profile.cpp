#include "analyzer/profile/profile.h"

#include <cuda.h>

#include <algorithm>

#include "analyzer/findings/process_summary.h"
#include "analyzer/model/model.h"
#include "analyzer/profile/gpu_spans.h"
#include "analyzer/profile/kernel_label.h"
#include "analyzer/profile/memory_use.h"
#include "analyzer/profile/tracks.h"
#include "trace/reader/call_reader.h"

namespace cuvet::profile {
namespace {

using model::Object;
using model::Step;
using trace::CallClass;

constexpr size_t kMaxContexts = 1000;
constexpr size_t kMaxRangeNames = 1000;

Category category_of(const trace::Function& function) {
  switch (function.call_class) {
    case CallClass::kLaunch:
    case CallClass::kLaunchGraph: return Category::kKernel;
    case CallClass::kCopy:
    case CallClass::kMemset: return Category::kCopy;
    case CallClass::kSynchronize:
    case CallClass::kQuery: return Category::kWait;
    case CallClass::kAllocate:
    case CallClass::kFree: return Category::kMemory;
    case CallClass::kRecordEvent:
    case CallClass::kWaitEvent: return Category::kEvent;
    case CallClass::kCompile: return Category::kCompile;
    default:
      return function.name.starts_with("cuModuleLoad") || function.name.starts_with("cuLibraryLoad")
                 ? Category::kCompile
                 : Category::kOther;
  }
}

// One end of a copy. The default is an array, which has no address.
struct End {
  bool is_host = false;
  bool is_pageable = false;
  int device = model::kNoDevice;
};

End end_of(const decode::Range& range, const model::Objects& objects) {
  const Object* block = objects.block_at(range.address);
  if (block != nullptr && block->is_alive()) return {block->is_host_memory(), false, block->device};
  return {!range.is_device_side, !range.is_device_side};
}

std::string_view direction_of(const End& from, const End& to) {
  if (from.is_host) return to.is_host ? "host to host" : "host to device";
  if (to.is_host) return "device to host";
  const bool is_peer = from.device != to.device && std::min(from.device, to.device) != model::kNoDevice;
  return is_peer ? "device to peer" : "device to device";
}

template <class Map, class Size>
auto largest_first(Map& totals, Size size) {
  std::vector<typename Map::mapped_type> sorted;
  sorted.reserve(totals.size());
  for (auto& [key, total] : totals) sorted.push_back(std::move(total));
  std::ranges::stable_sort(sorted, std::greater(), size);
  return sorted;
}

class Profiler : public model::Observer {
 public:
  Profiler(trace::ProcessTrace& trace, Sink& sink) : trace_(trace), sink_(sink) {
    profile_.start = profile_.end = trace.definitions().number_property("start_time");
    profile_.has_gpu_timing = trace::has_gpu_timing(trace);
  }

  Profile run(symbols::ProgramFiles& files) {
    trace::CallReader reader(trace_, trace::Getters::kInclude);
    while (const std::optional<trace::Event> event = reader.next_event())
      std::visit([&](const auto* each) { replay(*each); }, *event);
    spans_.finish();
    for (const model::Scope& scope : model_.scopes().still_open())
      scope_ended(scope, std::max(profile_.end, scope.start));

    findings::Places places(trace_, 0, files);
    profile_.process = findings::summarize(trace_, files);
    profile_.process.calls = reader.calls_read();
    profile_.functions = largest_first(functions_, [](const auto& f) { return std::pair(f.time, f.calls); });
    profile_.kernels = largest_first(kernels_, [](const auto& k) { return std::pair(k.gpu_time, k.time); });
    profile_.copies = largest_first(copies_, &CopyTotal::bytes);
    profile_.ranges = largest_first(ranges_, &RangeTotal::time);
    profile_.gpu_times = gpu_times_of(trace_);
    profile_.memory = memory_.finish(places);
    for (DeviceMemory& each : piece_memory_.finish(places)) profile_.pieces[each.device] = std::move(each);
    for (auto& [id, context] : contexts_) {
      if (const Object* object = model_.objects().get(id)) context.note(*object);
      if (context.opened) context.use.opened_by = call_site_of(context.opened, places);
      profile_.contexts.push_back(std::move(context.use));
    }
    return std::move(profile_);
  }

  void inspect(const Step& step) override {
    if (!step.node) stream_ = step.stream != nullptr && step.queue != nullptr ? &track_of(step) : nullptr;
    if (step.queue == nullptr) return;
    // A graph's launch takes one time, which its nodes cannot share out.
    const uint64_t time = step.node ? 0 : end_ - step.call->enter;
    std::string_view name = step.call->function->name;
    const auto* launch = step.as<decode::Launch>();
    const auto* transfer = step.as<decode::Transfer>();
    if (launch != nullptr) {
      KernelTotal& kernel = kernel_named(symbol_of(*launch));
      ++kernel.launches;
      kernel.time += time;
      name = kernel.name;
    } else if (transfer != nullptr && transfer->form != decode::Transfer::Form::kMemset) {
      name = add_copies(transfer->ranges, time);
    }
    if ((launch != nullptr || transfer != nullptr) && step.context != nullptr) {
      if (const auto context = contexts_.find(step.context->id); context != contexts_.end()) ++context->second.use.work;
    }
    if (!step.node && stream_ != nullptr && !profile_.has_gpu_timing)
      sink_.add({stream_, step.call->enter, end_, name, category_, step.call->index});
  }

  void created(const Object& object) override {
    memory_.created(object, now_);
    pieces_.block_changed(object, now_, piece_memory_);
    if (object.kind() != model::Kind::kContext && object.kind() != model::Kind::kGreenContext) return;
    if (contexts_.size() == kMaxContexts) return void(++profile_.contexts_left_out);
    contexts_[object.id].note(object);
  }

  void ended(const Object& object) override {
    memory_.ended(object, now_);
    pieces_.block_changed(object, now_, piece_memory_);
    if (const auto context = contexts_.find(object.id); context != contexts_.end()) context->second.note(object);
  }

 private:
  struct Context {
    ContextUse use;
    model::Site opened;

    // The model learns who retained a primary context only after it has made it.
    void note(const Object& context) {
      use = {short_name(context.name), context.device, context.is_primary, context.is_alive(), {}, use.work};
      opened = context.created;
    }
  };

  void replay(const trace::ScopeEdge& edge) { model_.replay(edge, *this); }

  void replay(const trace::PieceEvent& event) {
    pieces_.apply(event, now_.index, piece_memory_);
    profile_.end = std::max(profile_.end, event.time);
  }

  void replay(const trace::Call& call) {
    const trace::Function& function = *call.function;
    now_ = model::site_of(call);
    end_ = call.returned ? std::max(call.exit, call.enter) : call.enter;
    // The start of a host function is no call, but it orders work.
    if (call.count == 0) return model_.replay(call, *this);
    auto& [total, category] = by_function_[function.id];
    if (total == nullptr) {
      total = &functions_.try_emplace(function.name, FunctionTotal{function.name}).first->second;
      category = category_of(function);
    }
    total->calls += call.count;
    if (is_failure(call)) total->failed += call.count;
    if (!call.is_timed) return;
    if (profile_.first_call == 0) profile_.first_call = call.enter;
    total->is_timed = true;
    total->time += end_ - call.enter;
    total->longest = std::max(total->longest, (end_ - call.enter) / call.count);
    profile_.time += end_ - call.enter;
    profile_.end = std::max(profile_.end, end_);
    category_ = category;
    sink_.add({&tracks_.of_thread(call.thread), call.enter, end_, function.name, category, call.index});
    model_.replay(call, *this);
    if (profile_.has_gpu_timing)
      spans_.take(call, [&](const trace::GpuSpan& span) { add_span(span, stream_, call.index); });
  }

  const Track& track_of(const Step& step) { return tracks_.of_stream(step.stream, step.device()); }

  [[nodiscard]] uint32_t symbol_of(const decode::Launch& launch) const {
    if (launch.kernel != 0) return trace_.definitions().kernels[launch.kernel].name;
    const Object* function = model_.objects().find({model::Kind::kFunction, launch.function});
    return function != nullptr ? function->label : 0;
  }

  KernelTotal& kernel_named(uint32_t string) {
    KernelTotal*& total = by_symbol_[string];
    if (total != nullptr) return *total;
    const std::string& symbol = trace_.definitions().strings[string];
    total = &kernels_.try_emplace(symbol, KernelTotal{kernel_label(symbol), symbol}).first->second;
    return *total;
  }

  // Each copy has its destination and then its source, unless one is an array. Returns the last one's direction.
  std::string_view add_copies(std::span<const decode::Range> ranges, uint64_t time) {
    std::string_view direction = "device to device";
    for (size_t i = 0; i < ranges.size();) {
      const uint64_t bytes = ranges[i].bytes();
      const End to = ranges[i].access == decode::Access::kWrite ? end_of(ranges[i++], model_.objects()) : End();
      const bool has_source = i < ranges.size() && ranges[i].access != decode::Access::kWrite;
      const End from = has_source ? end_of(ranges[i++], model_.objects()) : End();
      direction = direction_of(from, to);
      CopyTotal& total = copies_.try_emplace(direction, CopyTotal{direction}).first->second;
      ++total.copies;
      total.bytes += bytes;
      total.pageable_bytes += from.is_pageable || to.is_pageable ? bytes : 0;
      total.time += std::exchange(time, 0);
    }
    return direction;
  }

  void add_span(const trace::GpuSpan& span, const Track* stream, uint64_t call) {
    std::string_view name = trace_.definitions().strings[span.name];
    const bool is_kernel = span.kind == trace::GpuSpan::Kind::kKernel;
    if (is_kernel) {
      KernelTotal& kernel = kernel_named(span.name);
      kernel.gpu_time += span.end - span.start;
      name = kernel.name;
    }
    if (name.empty()) name = span.kind == trace::GpuSpan::Kind::kMemset ? "memset" : "copy";
    profile_.end = std::max(profile_.end, span.end);
    sink_.add({stream != nullptr ? stream : &tracks_.of_stream(nullptr, span.device), span.start, span.end, name,
               is_kernel ? Category::kKernel : Category::kCopy, call});
  }

  void scope_ended(const model::Scope& range, uint64_t end) override {
    if (range.kind != trace::ScopeKind::kNvtxRange) return;
    const std::string& name = trace_.definitions().strings[range.name];
    const std::string_view key =
        ranges_.size() < kMaxRangeNames || ranges_.contains(name) ? std::string_view(name) : "(other ranges)";
    RangeTotal& total = ranges_[key];
    if (total.count++ == 0) total.name = key;
    total.time += end - range.start;
    profile_.end = std::max(profile_.end, end);
    const Track& track = tracks_.of_thread(range.thread, Track::Kind::kRanges);
    sink_.add({&track, range.start, end, name, Category::kRange, 0, range.nests && track.thread == range.thread});
  }

  trace::ProcessTrace& trace_;
  Sink& sink_;
  model::Model model_{trace_.definitions()};
  Tracks tracks_{trace_};
  model::Pieces pieces_{model_};
  MemoryUse memory_{sink_, &Sink::memory_changed};
  MemoryUse piece_memory_{sink_, &Sink::pieces_changed};
  SpanMatcher spans_{trace_, [this](const trace::GpuSpan& span) { add_span(span, nullptr, 0); }};
  Profile profile_;

  // Of the call that is being replayed.
  model::Site now_;
  uint64_t end_ = 0;
  Category category_ = Category::kOther;
  const Track* stream_ = nullptr;

  std::map<std::string_view, FunctionTotal> functions_;
  std::unordered_map<uint32_t, std::pair<FunctionTotal*, Category>> by_function_;
  std::map<std::string_view, KernelTotal> kernels_;
  std::unordered_map<uint32_t, KernelTotal*> by_symbol_;
  std::map<std::string_view, CopyTotal> copies_;
  std::map<std::string_view, RangeTotal> ranges_;
  std::map<model::ObjectId, Context> contexts_;
};

}  // namespace

bool is_failure(const trace::Call& call) {
  return call.failed() && (call.function->library != trace::Library::kDriver || call.result != CUDA_ERROR_NOT_READY);
}

Profile profile_of(const trace::TraceSource& source, symbols::ProgramFiles& files, Sink& sink) {
  trace::ProcessTrace trace(source);
  return Profiler(trace, sink).run(files);
}

}  // namespace cuvet::profile
