// See docs/rules/api-error.md.
#include <driver_types.h>

#include <algorithm>

#include "analyzer/rules/evidence.h"
#include "analyzer/rules/retries.h"
#include "analyzer/text/strings.h"

namespace cuvet::rules {
namespace {

// The same on every GPU that the driver supports.
constexpr std::array<uint64_t, 3> kMaxGrid = {(uint64_t{1} << 31) - 1, 65535, 65535};
constexpr std::array<uint64_t, 3> kMaxBlock = {1024, 1024, 64};
constexpr uint64_t kMaxThreads = 1024;
constexpr uint32_t kDefaultSharedBytes = 48 << 10;

bool is_runtime_status(const trace::Call& call) {
  const std::string& name = call.function->name;
  // Questions, which include cudaGetLastError and cudaDeviceCanAccessPeer.
  for (const char* word : {"Get", "Peek", "Query", "CanAccess", "Occupancy"}) {
    if (name.find(word) != std::string::npos) return true;
  }
  constexpr std::array kAnswers = {cudaErrorCudartUnloading,
                                   cudaErrorNoDevice,
                                   cudaErrorInsufficientDriver,
                                   cudaErrorNotReady,
                                   cudaErrorNotSupported,
                                   cudaErrorUnsupportedLimit,
                                   cudaErrorPeerAccessAlreadyEnabled,
                                   cudaErrorPeerAccessUnsupported,
                                   cudaErrorSetOnActiveProcess,
                                   cudaErrorGraphExecUpdateFailure};
  return is_sticky(call.result) ||
         std::ranges::any_of(kAnswers, [&](uint32_t answer) { return answer == call.result; });
}

// Answers, not failures.
bool is_status(const Step& step) {
  const trace::Function& function = *step.call->function;
  if (function.call_class == trace::CallClass::kProbe || function.call_class == trace::CallClass::kLookUp) return true;
  if (function.library == trace::Library::kRuntimeByCupti) return is_runtime_status(*step.call);
  if (function.library != trace::Library::kDriver) return false;
  switch (step.call->result) {
    case CUDA_ERROR_NOT_READY:
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_UNSUPPORTED_LIMIT:
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
    case CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE:
    case CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE: return true;
    // Programs ask for the device's address of host memory to learn whether it is pinned.
    case CUDA_ERROR_INVALID_VALUE: return function.variant == trace::Variant::kAlias;
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT: return function.is_getter();
    // Programs call cuInit to learn whether there is a GPU at all.
    default: return function.call_class == trace::CallClass::kInitialize;
  }
}

// Programs answer these by asking for less, or for something else.
bool invites_another_try(const Step& step) {
  return step.failed_with(CUDA_ERROR_OUT_OF_MEMORY) || step.failed_with(CUDA_ERROR_NO_BINARY_FOR_GPU) ||
         step.failed_with(CUDA_ERROR_FILE_NOT_FOUND) || step.call->function->call_class == trace::CallClass::kCompile ||
         (step.call->has(trace::Role::kImage) && step.as<decode::Create>() != nullptr);
}

struct LaunchShape {
  decltype(decode::Launch::grid) grid;
  decltype(decode::Launch::block) block;
  uint64_t shared_bytes;
};

std::string bad_shape(const LaunchShape& launch) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const char name = "xyz"[axis];
    if (launch.grid[axis] == 0 || launch.grid[axis] > kMaxGrid[axis]) {
      return fmt::format("the grid's {} size is {}; it must be from 1 to {}", name, launch.grid[axis], kMaxGrid[axis]);
    }
    if (launch.block[axis] == 0 || launch.block[axis] > kMaxBlock[axis]) {
      return fmt::format("the block's {} size is {}; it must be from 1 to {}", name, launch.block[axis],
                         kMaxBlock[axis]);
    }
  }
  const auto [x, y, z] = launch.block;
  if (uint64_t{x} * y * z > kMaxThreads)
    return fmt::format("the block has {} x {} x {} = {} threads; the most is {}", x, y, z, x * y * z, kMaxThreads);
  if (launch.shared_bytes <= kDefaultSharedBytes) return {};
  return fmt::format(
      "it asks for {} bytes of dynamic shared memory; over {} needs CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "
      "up to the GPU's limit",
      launch.shared_bytes, kDefaultSharedBytes);
}

struct FailedCall {
  Actor actor;
  std::string result;
  bool is_out_of_memory = false;
  bool is_before_init = false;
  std::string driver_log;
  std::optional<LaunchShape> shape;
  std::optional<uint64_t> requested_bytes;
  bool is_done_without = false;  // the program ended well without the memory that it asked for

  [[nodiscard]] Words words() const {
    Words words{fmt::format("{}{} failed with {}", shape ? "the launch of " : "", actor.text(), result),
                "check this call's arguments and its result; `cuvet dump` shows them"};
    if (const std::string problem = shape ? bad_shape(*shape) : ""; !problem.empty()) {
      words.details.push_back(problem);
      words.help = "bring the launch's shape within the limits, and skip a launch that has no work";
    }
    if (requested_bytes && *requested_bytes != 0)
      words.details.push_back(fmt::format("it asks for {}", size_text(*requested_bytes)));
    if (is_out_of_memory) words.help = "no later allocation succeeded; ask for less, or free memory first";
    if (is_done_without) words.help = "the program went on without this memory and ended well, so nothing need be done";
    if (is_before_init) words.help = "call cuInit first, and check that it succeeds";
    for (std::string_view log = driver_log; !log.empty();) {
      // The log ends by repeating the result.
      if (const std::string_view line = text::take_line(log); !line.empty() && !line.starts_with("Returning "))
        words.details.push_back(fmt::format("the driver says: {}", line));
    }
    return words;
  }
};

class ApiError : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override {
    return retries_.interests() | only<decode::Launch, decode::LaunchGraph, decode::Transfer>();
  }

  void inspect(const Step& step) override {
    retries_.follow(step);
    if (step.call->succeeded() && is_work(step)) last_work_ = step.site.index;
    has_faulted_ = has_faulted_ || (step.is_refused() && is_sticky(step.call->result));
    if (!step.is_refused() || passes_on_refusal(step) || is_explained(step) || is_status(step)) return;
    const ObservationId id = report(step, step.call->result, [&](Observation& observation) {
      observation.claim.subject = result_text(step.site);
      observation.may_be_housekeeping = may_be_housekeeping(model, step);
      for (const Object* object : step.handles) add_history(observation, model, *object);
      return facts_of(step);
    });
    retries_.expect(step, id, invites_another_try(step));
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    // A library may well expect the failure, and the user cannot see whether it does.
    if (circumstances.caller_of(observation.site).party != Party::kUser) observation.at_most(Severity::kWarning);
    auto& failed = observation.claim.facts.as<FailedCall>();
    const bool may_end_well = circumstances.went_on_well(last_work_ > observation.site.index);
    failed.is_done_without = failed.is_out_of_memory && failed.requested_bytes && may_end_well && !has_faulted_;
    if (failed.is_done_without) observation.at_most(Severity::kNote);
  }

 private:
  // Whether the runtime only returns what the driver said during the same call, which has been judged already.
  bool passes_on_refusal(const Step& step) {
    uint64_t& last = last_refusals_[step.site.thread];
    if (const auto entered = step.call->remark(trace::RemarkKind::kEntered)) return last >= *entered;
    // The runtime looks for functions and for a context as a matter of course.
    const bool is_routine = step.call->function->call_class == trace::CallClass::kLookUp ||
                            (step.call->function->is_getter() && step.failed_with(CUDA_ERROR_INVALID_CONTEXT));
    if (!is_routine) last = step.site.time;
    return false;
  }

  [[nodiscard]] FailedCall facts_of(const Step& step) const {
    FailedCall failed{Actor(model, step), result_text(step.site), step.failed_with(CUDA_ERROR_OUT_OF_MEMORY),
                      step.failed_with(CUDA_ERROR_NOT_INITIALIZED),
                      model.definitions().strings[step.call->remark(trace::RemarkKind::kDriverLog).value_or(0)]};
    if (const auto* launch = step.as<decode::Launch>())
      failed.shape = {launch->grid, launch->block, launch->shared_bytes};
    if (const auto* allocate = step.as<decode::Allocate>()) failed.requested_bytes = allocate->size;
    if (const auto* create = step.as<decode::Create>(); create != nullptr && holds_memory(create->handle.kind))
      failed.requested_bytes = create->size;
    return failed;
  }

  static bool holds_memory(Kind kind) {
    return kind == Kind::kPhysicalMemory || kind == Kind::kArray || kind == Kind::kMipmappedArray;
  }

  Retries retries_{reporter};
  bool has_faulted_ = false;
  uint64_t last_work_ = 0;
  std::map<uint32_t, uint64_t> last_refusals_;  // their times, by thread
};

}  // namespace

std::unique_ptr<Rule> make_api_error(const Setting& setting) { return make<ApiError>(setting); }

}  // namespace cuvet::rules
