#include "analyzer/diff/run.h"

#include <algorithm>
#include <sstream>

#include "analyzer/kernels/signature.h"
#include "analyzer/model/model.h"
#include "trace/digests.h"
#include "trace/names.h"
#include "trace/reader/call_reader.h"

namespace cuvet::diff {
namespace {

using model::MemoryKind;
using model::Object;

bool is_device_memory(const Object& object) {
  return object.kind() == model::Kind::kMemory && !object.is_host_memory() && object.memory != MemoryKind::kReservation;
}

// Returns false if a record is malformed.
bool read_buffers(const trace::Call& call, std::vector<Buffer>& buffers) {
  for (const trace::Remark& remark : call.remarks) {
    if (remark.kind != trace::RemarkKind::kDigests) continue;
    try {
      trace::Cursor stored(call.storage);
      stored.take(remark.value >> 32);
      trace::Cursor in(stored.take(static_cast<uint32_t>(remark.value)));
      Buffer buffer{in.number(),
                    in.number_up_to(INT64_MAX),
                    in.number_up_to(uint64_t{1} << 56),
                    in.number(),
                    trace::read_all<uint32_t>(in.bytes()),
                    trace::read_all<uint32_t>(in.bytes())};
      if (buffer.size == 0 || buffer.before.size() != trace::page_count(buffer.address, buffer.size)) return false;
      buffers.push_back(std::move(buffer));
    } catch (const trace::Damage&) {
      return false;
    }
  }
  std::ranges::sort(buffers, {}, &Buffer::place);
  return true;
}

class Reader : public model::Observer {
 public:
  explicit Reader(Run& run) : run_(run) {}

  void created(const Object& object) override {
    if (is_device_memory(object)) run_.peak_memory = std::max(run_.peak_memory, memory_ += object.size);
  }
  void ended(const Object& object) override {
    if (is_device_memory(object)) memory_ -= std::min(memory_, object.size);
  }

  void inspect(const model::Step& step) override {
    const trace::Function& function = *step.call->function;
    // Getters and queries are left out, since how often a program polls depends on timing.
    if (step.node || function.is_getter() || function.call_class == trace::CallClass::kQuery || step.call->count == 0)
      return;
    count(step);
    if (step.is_captured || !step.call->succeeded()) return;
    Event event{.site = step.site};
    if (const auto* launch = step.as<decode::Launch>()) {
      event.kernel = launch->kernel;
      event.name = std::hash<std::string>()(run_.definitions().kernel_name(launch->kernel));
      for (size_t axis = 0; axis < 3; ++axis)
        event.shape = combine(combine(event.shape, launch->grid[axis]), launch->block[axis]);
      event.arguments.assign(launch->arguments.begin(), launch->arguments.end());
    } else if (step.as<decode::LaunchGraph>() != nullptr) {
      event.kind = Event::Kind::kGraphLaunch;
    } else if (!describe_transfer(step, event)) {
      return;
    }
    run_.launches += event.is_launch() ? 1 : 0;
    if (!run_.has_hashes) return;
    event.name = combine(event.name, static_cast<uint64_t>(event.kind));
    event.is_hashed = step.call->remark(trace::RemarkKind::kHashed) == 1 && read_buffers(*step.call, event.buffers);
    if (!event.is_hashed) event.buffers.clear();
    run_.events.push_back(std::move(event));
  }

 private:
  void count(const model::Step& step) {
    std::string label = step.call->function->name;
    if (const auto* launch = step.as<decode::Launch>()) {
      const std::string& name = run_.definitions().kernel_name(launch->kernel);
      const auto [shown, is_new] = short_names_.try_emplace(launch->kernel);
      if (is_new) shown->second = kernels::short_name(name);
      ++run_.kernel_counts[name];
      label += " of `" + shown->second + "`";
    }
    if (step.call->failed())
      label += " failing with " + trace::result_name(step.call->function->library, step.call->result);
    const auto entry = run_.counts.try_emplace(std::move(label)).first;
    ++entry->second;
    if (!run_.has_hashes) run_.threads[step.site.thread].push_back({&entry->first, step.site});
  }

  static bool describe_transfer(const model::Step& step, Event& event) {
    const auto* transfer = step.as<decode::Transfer>();
    if (transfer == nullptr || transfer->form == decode::Transfer::Form::kAdvice) return false;
    for (const model::MemoryUse& use : step.memory) {
      const bool is_known = use.block != nullptr && use.block->is_alive();
      if (is_known ? use.block->is_host_memory() : !use.range->is_device_side) continue;
      Span& span = use.range->access == decode::Access::kWrite ? event.written : event.read;
      if (span.end == 0) span = {use.address, use.address + use.range->extent()};
    }
    event.kind = transfer->form == decode::Transfer::Form::kMemset ? Event::Kind::kMemset
                 : event.read.end == 0                             ? Event::Kind::kUpload
                 : event.written.end == 0                          ? Event::Kind::kDownload
                                                                   : Event::Kind::kDeviceCopy;
    event.shape = std::max(event.written.end - event.written.begin, event.read.end - event.read.begin);
    event.value = step.call->number(trace::Role::kValue);
    return event.shape != 0;
  }

  Run& run_;
  uint64_t memory_ = 0;
  std::map<uint32_t, std::string> short_names_;
};

}  // namespace

uint64_t Buffer::offset_of(size_t page) const {
  return page == 0 ? 0 : std::min(size, trace::page_start(page) - address % trace::kPageAlignment);
}

Run::Run(const trace::TraceSource& source)
    : trace(std::make_unique<trace::ProcessTrace>(source)), has_hashes(definitions().property("hash_buffers") == "1") {
  model::Model model(definitions());
  Reader reader(*this);
  trace::CallReader calls(*trace, trace::Getters::kSkip);
  while (const trace::Call* call = calls.next()) model.replay(*call, reader);
}

std::vector<std::string> Run::command() const {
  std::istringstream text{std::string(definitions().property("command"))};
  std::vector<std::string> words;
  for (std::string word; std::getline(text, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace cuvet::diff
