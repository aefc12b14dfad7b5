#include "analyzer/rules/describe.h"

#include <fmt/core.h>

#include "analyzer/kernels/signature.h"
#include "trace/names.h"

namespace cuvet::rules {

using model::Death;
using model::Kind;
using model::MemoryKind;
using model::Object;
using model::short_name;

std::string size_text(uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  auto amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1000 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.3g} {}", amount, kUnits[unit]);
}

std::string counted(uint64_t count, std::string_view noun) {
  if (count != 1 && noun.ends_with("y") && !noun.ends_with("ay"))
    return fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", count, noun,
                     count == 1                                     ? ""
                     : noun.ends_with("ss") || noun.ends_with("ch") ? "es"
                                                                    : "s");
}

bool Thing::is_uncountable() const {
  return name.kind == Kind::kMemory && memory != MemoryKind::kReservation && memory != MemoryKind::kGlobal;
}

std::string Thing::with_article() const {
  const bool starts_with_vowel_sound = std::string_view("aeiouNn").find(noun().front()) != std::string_view::npos;
  return fmt::format("{}{}", is_uncountable() ? "" : starts_with_vowel_sound ? "an " : "a ", noun());
}

std::string Thing::counted(uint64_t count) const {
  return is_uncountable() ? fmt::format("{} of {}", rules::counted(count, "block"), noun())
                          : rules::counted(count, noun());
}

Actor::Actor(const model::Model& model, const decode::Launch& launch) : form(Form::kKernel) {
  const Object* function = launch.kernel != 0 ? nullptr : model.objects().find({Kind::kFunction, launch.function});
  const trace::Definitions& definitions = model.definitions();
  name = function != nullptr ? definitions.strings[function->label] : definitions.kernel_name(launch.kernel);
}

Actor::Actor(const model::Model& model, const model::Step& step) : name(step.call->function->name) {
  const auto* transfer = step.as<decode::Transfer>();
  if (const auto* launch = step.as<decode::Launch>()) {
    *this = Actor(model, *launch);
  } else if (step.node) {
    form = transfer == nullptr                                 ? Form::kOtherNode
           : transfer->form == decode::Transfer::Form::kMemset ? Form::kMemsetNode
                                                               : Form::kCopyNode;
  }
  is_in_graph = static_cast<bool>(step.node);
}

std::string Actor::text() const {
  if (!operation.empty()) return fmt::format("`{}`{}", operation, is_in_graph ? " in the graph" : "");
  switch (form) {
    case Form::kCall: return name;
    case Form::kCopyNode: return "a copy in the graph";
    case Form::kMemsetNode: return "a memset in the graph";
    case Form::kOtherNode: return "a node of the graph";
    case Form::kKernel: break;
  }
  return (name.empty() ? "a kernel" : fmt::format("kernel `{}`", kernels::short_name(name))) +
         (is_in_graph ? " in the graph" : "");
}

decode::Access access_of(const model::MemoryUse& use) {
  return use.range != nullptr ? use.range->access : decode::Access::kNone;
}

std::string_view verb_of(decode::Access access) {
  return access == decode::Access::kWrite ? "writes to" : access == decode::Access::kRead ? "reads from" : "is given";
}

std::string stream_text(const model::StreamName& stream) {
  if (stream.number != 0) return "stream " + short_name({Kind::kStream, stream.number});
  return stream.thread == 0 ? "the default stream" : fmt::format("the default stream of thread T{}", stream.thread);
}

std::string result_text(const model::Site& site) { return trace::result_name(site.function->library, site.result); }

std::string title(const model::Model& model, const Object& object) {
  std::string text =
      fmt::format("{}{} {}", object.is_primary ? "primary " : "", noun_of(object), short_name(object.name));
  if (object.is_default_stream) text = stream_text({0, object.thread});
  if (const std::string& label = model.definitions().strings[object.label]; !label.empty()) {
    text += fmt::format(" `{}`", object.kind() == Kind::kFunction ? kernels::short_name(label) : label);
  }
  std::string facts;
  const auto add = [&](const std::string& fact) { facts += (facts.empty() ? "" : ", ") + fact; };
  if (object.size != 0) add(size_text(object.size));
  if (object.context_number != 0 && object.kind() != Kind::kContext)
    add("context " + short_name({Kind::kContext, object.context_number}));
  if (object.device != model::kNoDevice && !object.is_host_memory()) add(fmt::format("device {}", object.device));
  return facts.empty() ? text : fmt::format("{} ({})", text, facts);
}

void add_history(Observation& observation, const model::Model& model, const Object& object) {
  const std::string about = title(model, object);
  const bool is_memory = object.kind() == Kind::kMemory;
  const bool is_code = object.kind() == Kind::kModule || object.kind() == Kind::kLibrary;
  if (object.created) {
    const char* verb = object.is_primary    ? "retained"
                       : object.is_borrowed ? "obtained"
                       : is_memory          ? "allocated"
                       : is_code            ? "loaded"
                                            : "created";
    observation.related.push_back({about, verb, object.created});
  }
  if (!object.death) return;
  std::string verb = is_memory ? "freed" : is_code ? "unloaded" : "destroyed";
  if (object.death->cause != Death::Cause::kReleased) verb = "destroyed with " + short_name(object.death->with);
  observation.related.push_back({about, verb, object.death->site});
}

void add_context_setter(Observation& observation, const model::Model& model, const model::Step& step) {
  if (const model::Site site = model.context_set_by(step.site.thread)) {
    observation.related.push_back({fmt::format("the context of thread T{}", step.site.thread), "last set", site});
  }
}

ReleaseCalls release_calls(const Object& object) {
  switch (object.kind()) {
    case Kind::kContext: return {object.is_primary ? "cuDevicePrimaryCtxRelease" : "cuCtxDestroy", ""};
    case Kind::kGreenContext: return {"cuGreenCtxDestroy", ""};
    case Kind::kStream: return {"cuStreamDestroy", "cudaStreamDestroy"};
    case Kind::kEvent: return {"cuEventDestroy", "cudaEventDestroy"};
    case Kind::kModule: return {"cuModuleUnload", ""};
    case Kind::kLibrary: return {"cuLibraryUnload", "cudaLibraryUnload"};
    case Kind::kFunction: return {};
    case Kind::kLinkState: return {"cuLinkDestroy", ""};
    case Kind::kArray: return {"cuArrayDestroy", "cudaFreeArray"};
    case Kind::kMipmappedArray: return {"cuMipmappedArrayDestroy", "cudaFreeMipmappedArray"};
    case Kind::kTexture: return {"cuTexObjectDestroy", "cudaDestroyTextureObject"};
    case Kind::kSurface: return {"cuSurfObjectDestroy", "cudaDestroySurfaceObject"};
    case Kind::kTextureReference: return {"cuTexRefDestroy", ""};
    case Kind::kPool: return {"cuMemPoolDestroy", "cudaMemPoolDestroy"};
    case Kind::kPhysicalMemory: return {"cuMemRelease", ""};
    case Kind::kExternalMemory: return {"cuDestroyExternalMemory", "cudaDestroyExternalMemory"};
    case Kind::kExternalSemaphore: return {"cuDestroyExternalSemaphore", "cudaDestroyExternalSemaphore"};
    case Kind::kGraph: return {"cuGraphDestroy", "cudaGraphDestroy"};
    case Kind::kGraphExec: return {"cuGraphExecDestroy", "cudaGraphExecDestroy"};
    case Kind::kGraphicsResource: return {"cuGraphicsUnregisterResource", "cudaGraphicsUnregisterResource"};
    case Kind::kProgram: return {"nvrtcDestroyProgram", ""};
    case Kind::kJitLink: return {"nvJitLinkDestroy", ""};
    case Kind::kBlasHandle: return {"cublasDestroy", ""};
    case Kind::kBlasLtHandle: return {"cublasLtDestroy", ""};
    case Kind::kDnnHandle: return {"cudnnDestroy", ""};
    case Kind::kFftPlan: return {"cufftDestroy", ""};
    case Kind::kRandomGenerator: return {"curandDestroyGenerator", ""};
    case Kind::kSolverHandle: return {"cusolverDnDestroy", ""};
    case Kind::kSparseHandle: return {"cusparseDestroy", ""};
    case Kind::kMemory: break;
  }
  switch (object.memory) {
    case MemoryKind::kPinned: return {"cuMemFreeHost", "cudaFreeHost"};
    case MemoryKind::kRegistered:
    case MemoryKind::kAlias: return {"cuMemHostUnregister", "cudaHostUnregister"};
    case MemoryKind::kPool:
    case MemoryKind::kGraph: return {"cuMemFreeAsync", "cudaFreeAsync"};
    case MemoryKind::kIpc: return {"cuIpcCloseMemHandle", "cudaIpcCloseMemHandle"};
    case MemoryKind::kReservation: return {"cuMemAddressFree", ""};
    case MemoryKind::kMapping: return {"cuMemUnmap", ""};
    case MemoryKind::kGlobal: return {};
    default: return {"cuMemFree", "cudaFree"};
  }
}

}  // namespace cuvet::rules
