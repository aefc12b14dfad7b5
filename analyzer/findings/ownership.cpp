#include "analyzer/findings/ownership.h"

#include <algorithm>

#include "analyzer/findings/dialect.h"
#include "analyzer/kernels/signature.h"
#include "analyzer/model/combine.h"
#include "trace/names.h"

namespace cuvet::findings {
namespace {

constexpr std::string_view kDeviceStub = "__device_stub__";

const std::string& path_of(const Frame& frame) { return frame.is_python ? frame.file : frame.module; }

std::string name_for_people(const std::string& symbol) {
  constexpr std::string_view kNoise = "(anonymous namespace)::";
  std::string name = kernels::short_name(symbol);
  for (size_t at = 0; (at = name.find(kNoise, at)) != std::string::npos;) name.erase(at, kNoise.size());
  return name;
}

bool is_runtime_entry(std::string_view symbol) {
  return symbol.size() > 4 && symbol.starts_with("cuda") && symbol[4] >= 'A' && symbol[4] <= 'Z';
}

bool is_runtime_internal(std::string_view symbol) {
  return symbol.starts_with("libcudart_static_") || symbol.starts_with("__cuda") || symbol.starts_with("_ZN6cudart");
}

constexpr char kNvtxHeaders[] = "*/nvtx3/*";

// Code of the toolkit's and the compiler's headers, and of nvcc's stubs, that was compiled into the user's module.
bool is_borrowed_code(const Frame& frame) {
  static const Patterns kFiles = {"/usr/include/*",  "*/include/c++/*",  "*/include/cuda_runtime*.h",
                                  "*/include/crt/*", "*/include/cccl/*", "*/include/thrust/*",
                                  "*/include/cub/*", "*/include/cuda/*", "*/include/nvJitLink.h",
                                  "*.stub.c",        "*/tmpxft_*",       "*/include/pybind11/*",
                                  kNvtxHeaders};
  static const Patterns kFunctions = {
      "std::*",        "thrust::*",           "cub::*", "__gnu_cxx::*", "cudaLaunchKernel<*",
      "cudaMalloc*<*", "__cudaLaunchKernel*", "_start"};
  return matches_any(kFiles, frame.file) || matches_any(kFunctions, frame.function) ||
         frame.symbol.find(kDeviceStub) != std::string::npos;
}

// The function's name without its scope and template arguments.
std::string_view own_name_of(const Frame& frame) {
  const std::string_view name = std::string_view(frame.function).substr(0, frame.function.find('<'));
  return name.substr(name.rfind(':') + 1);
}

// nvcc makes a host function with each kernel's name and line, which only calls the stub.
bool is_kernel_wrapper(const Frame& frame, const Frame& inner) {
  const std::string_view name = own_name_of(frame);
  const size_t stub = inner.symbol.find(kDeviceStub);
  if (stub == std::string::npos || name.empty()) return false;
  return inner.symbol.find(std::to_string(name.size()) + std::string(name), stub) != std::string::npos ||
         inner.symbol.compare(stub + kDeviceStub.size() - 1, name.size() + 1, "_" + std::string(name)) == 0 ||
         inner.symbol.compare(stub + kDeviceStub.size(), name.size(), name) == 0;
}

// A frame is shared between stacks, so one that means something else in this stack is replaced by a copy.
void reassign(std::shared_ptr<const Frame>& frame, Party party, std::string_view owner) {
  Frame copy = *frame;
  copy.party = party;
  copy.owner = owner;
  frame = std::make_shared<const Frame>(std::move(copy));
}

// A pool often wraps its memory markers in small functions, such as mark_as_free.
bool only_sets_markers(const Frame& frame) {
  static const Patterns kNames = {"mark_*", "unmark_*", "annotate*"};
  return matches_any(kNames, own_name_of(frame));
}

// The function that sets a memory marker belongs to a pool, and its caller is the one that wants the memory.
void mark_pool(Stack::Frames& frames) {
  auto pool = std::ranges::find(frames, Party::kUser, &Frame::party);
  for (; frames.end() - pool > 1 && only_sets_markers(**pool) && pool[1]->party == Party::kUser; ++pool)
    reassign(*pool, Party::kConduit, {});
  if (pool == frames.end()) return;
  Frame deeper = **pool;
  deeper.library_depth += deeper.library_depth < UINT8_MAX ? 1 : 0;
  *pool = std::make_shared<const Frame>(std::move(deeper));
}

// The runtime and NVIDIA's libraries can be linked into the program. Their frames have no lines, and their inner ones
// often no names, so all such frames up to a known entry point are theirs.
void mark_static_libraries(Stack::Frames& frames, rules::Caller& caller) {
  size_t marked = 0;
  bool may_be_runtime = true;
  for (size_t i = 0; i < frames.size() && frames[i]->module == frames[0]->module && frames[i]->file.empty(); ++i) {
    const std::string& symbol = frames[i]->symbol;
    const auto library =
        std::ranges::find_if(known().owners, [&](const Owner& owner) { return matches_any(owner.functions, symbol); });
    const bool is_runtime = may_be_runtime && (is_runtime_internal(symbol) || is_runtime_entry(symbol));
    may_be_runtime = may_be_runtime && (symbol.empty() || is_runtime_internal(symbol));
    caller.is_runtime_static = caller.is_runtime_static || is_runtime;
    // The user may name a function of their own like the library's; that one calls the runtime or the driver directly.
    const bool is_library = library != known().owners.end() && i > marked && frames[i]->party == Party::kUser;
    for (; (is_runtime || is_library) && marked <= i; ++marked) {
      if (frames[marked]->party != Party::kUser && frames[marked]->party != Party::kPackage) continue;
      reassign(frames[marked], is_runtime ? Party::kRuntime : Party::kNvidia,
               is_library ? std::string_view(library->name) : frames[marked]->owner);
    }
  }
}

bool is_launcher(const Frame& frame) {
  const auto owner = std::ranges::find(known().owners, frame.owner, &Owner::name);
  return owner != known().owners.end() && matches_any(owner->launchers, path_of(frame));
}

bool has_own_line(const Frame& frame) {
  return !frame.file.empty() && frame.party == Party::kUser && (!frame.is_python || !frame.file.starts_with('<'));
}

// The user's own line; failing that, the nearest thing to it.
std::optional<size_t> location_in(const Stack& frames) {
  const auto first = [&](auto accept) -> std::optional<size_t> {
    const auto found = std::ranges::find_if(frames, [&](const auto& frame) { return accept(*frame); });
    return found == frames.end() ? std::nullopt : std::optional(static_cast<size_t>(found - frames.begin()));
  };
  if (const auto found = first(has_own_line)) return found;
  if (const auto found = first([](const Frame& frame) { return frame.party == Party::kUser && frame.is_python; }))
    return found;
  if (const auto found =
          first([](const Frame& frame) { return frame.party == Party::kPackage && !frame.file.empty(); }))
    return found;
  return first([](const Frame& frame) { return frame.party == Party::kUser; });
}

// The innermost frame that is as good as the one at `inner`, and least deep in vendored code.
std::optional<size_t> past_libraries(const Stack& frames, std::optional<size_t> inner) {
  if (!inner) return std::nullopt;
  size_t best = *inner;
  for (size_t i = *inner + 1; i < frames.size(); ++i) {
    const Frame& frame = *frames[i];
    const bool is_as_exact = frames[*inner]->file.empty() ? !frame.function.empty() : has_own_line(frame);
    // pip writes a stub such as bin/pytest for each command of a package.
    const bool is_stub = frame.is_python && matches("*/bin/*", frame.file) && !frame.file.ends_with(".py");
    if (frame.party == Party::kUser && is_as_exact && !is_stub && frame.library_depth < frames[best]->library_depth)
      best = i;
  }
  return best;
}

void find_owner(const Stack& frames, rules::Caller& caller) {
  for (size_t i = 0; i < frames.size() && !frames[i]->is_inferred; ++i) {
    const Frame& frame = *frames[i];
    const bool is_entry = frame.party == Party::kNvidia
                              ? i + 1 == frames.size() || frames[i + 1]->party != Party::kNvidia
                              : is_runtime_entry(frame.symbol) && frame.file.empty();
    if (is_entry && frame.party != Party::kUser && !caller.is_through_framework && !frame.function.empty())
      // NCCL exports each function under a second name for profilers, which the symbol table may list first.
      caller.called_as = frame.function.substr(frame.function.starts_with("pnccl") ? 1 : 0);
    caller.is_through_runtime =
        caller.is_through_runtime || (frame.party == Party::kRuntime && caller.party == Party::kSystem);
    if (frame.party <= Party::kConduit) continue;
    if (caller.party == Party::kSystem) caller.party = frame.party, caller.owner = frame.owner;
    if (caller.kernel_party == Party::kSystem && !is_launcher(frame)) caller.kernel_party = frame.party;
    if (frame.party == Party::kUser) break;
    caller.is_through_framework = caller.is_through_framework || frame.party != Party::kNvidia;
  }
  if (caller.kernel_party == Party::kSystem) caller.kernel_party = caller.party;
}

bool is_native_program_code(const Frame& frame) { return frame.party >= Party::kPackage && !frame.is_python; }

}  // namespace

const Owner* Places::owner_of(const std::string& path) {
  const auto [entry, is_new] = owners_.try_emplace(path);
  if (is_new) {
    const auto found =
        std::ranges::find_if(known().owners, [&](const Owner& owner) { return matches_any(owner.paths, path); });
    entry->second = found == known().owners.end() ? nullptr : &*found;
  }
  return entry->second;
}

const Stack::Frames& Places::frames_at(const trace::StackFrame& recorded) {
  const auto [entry, is_new] = frames_.try_emplace({recorded.detail, recorded.place, recorded.line, recorded.kind});
  if (!is_new) return entry->second;
  const auto add = [&](Frame frame) {
    if (const Owner* owner = owner_of(path_of(frame))) frame.party = owner->party, frame.owner = owner->name;
    // Code that belongs to no file was generated at run time, or is an unwinder's mistake.
    if (path_of(frame).empty() || (is_native_program_code(frame) && is_borrowed_code(frame)))
      frame.party = Party::kConduit;
    frame.library_depth = libraries_.depth_of(frame);
    entry->second.push_back(std::make_shared<const Frame>(std::move(frame)));
  };
  const trace::Definitions& definitions = trace_.definitions();
  if (recorded.kind != trace::FrameKind::kNative) {
    const std::string& function = definitions.strings[recorded.detail];
    add({.function = function,
         .symbol = function,
         .file = definitions.strings[recorded.place],
         .line = recorded.line,
         .is_python = true,
         .is_inferred = recorded.kind == trace::FrameKind::kInferredPython});
    return entry->second;
  }
  const trace::Module& module = definitions.modules[recorded.place];
  for (symbols::SourceFrame& source : files_.frames(module, recorded.detail)) {
    add({name_for_people(source.function), std::move(source.function), std::move(source.file), source.line, module.path,
         recorded.detail});
  }
  return entry->second;
}

Stack::Frames Places::frames_of(const trace::Stack& stack) {
  Stack::Frames frames;
  frames.reserve(stack.size());
  for (const trace::StackFrame& recorded : stack) std::ranges::copy(frames_at(recorded), std::back_inserter(frames));
  for (size_t i = 1; i < frames.size(); ++i) {
    if (is_native_program_code(*frames[i]) && is_kernel_wrapper(*frames[i], *frames[i - 1]))
      reassign(frames[i], Party::kConduit, frames[i]->owner);
  }
  if (!frames.empty() && matches(kNvtxHeaders, frames[0]->file)) mark_pool(frames);
  // execnet starts the workers of pytest-xdist from a string, which would otherwise pass for the user's script.
  bool is_worker = false;
  for (std::shared_ptr<const Frame>& frame : frames) {
    if (is_worker && frame->file == "<string>") reassign(frame, Party::kConduit, {});
    is_worker = is_worker || frame->file.ends_with("/execnet/gateway_base.py");
  }
  return frames;
}

const OwnedPlace& Places::of_stack(uint32_t stack, trace::Route route) {
  const auto [entry, is_new] = stacks_.try_emplace({stack, route});
  if (!is_new) return entry->second;
  auto& [place, caller] = entry->second;
  Stack::Frames frames = frames_of(trace_.definitions().stacks[stack]);
  mark_static_libraries(frames, caller);
  place.stack = Stack(std::move(frames));
  // In a stripped program, only the way in which it found the function shows that the runtime made the call.
  if (!place.stack.empty() && place.stack[0]->symbol.empty() && route == trace::Route::kProcAddress)
    caller.is_runtime_static = true;
  caller.is_through_runtime = caller.is_runtime_static;
  find_owner(place.stack, caller);
  find_dialect(place.stack, caller);
  place.call.called_as = caller.called_as;
  place.inner_location = location_in(place.stack);
  place.location = past_libraries(place.stack, place.inner_location);
  caller.path = place.path_id();
  if (place.inner_location) caller.function = place.stack[*place.inner_location]->function;
  caller.is_in_layer = place.location != place.inner_location;
  if (const Frame* frame = place.frame()) {
    caller.line_party = frame->party;
    caller.line = model::combine(place.line_id(), frame->offset);
  }
  return entry->second;
}

Place Places::of(const model::Site& site) {
  Place place = of_stack(site.stack, site.function->route).place;
  const trace::ThreadInfo& thread = trace_.thread(site.thread);
  place.call = {site.function->name,
                std::move(place.call.called_as),
                site.returned ? trace::result_name(site.function->library, site.result) : "",
                site.index,
                site.time,
                process_,
                trace_.pid(),
                site.thread,
                thread.id,
                thread.name};
  add_source(place);
  return place;
}

void Places::resolve_all() {
  for (const trace::Stack& stack : trace_.definitions().stacks.all()) {
    for (const trace::StackFrame& recorded : stack) frames_at(recorded);
  }
}

void Places::point_at(Place& place, const rules::CompiledLine& compiled) {
  const Frame frame{.function = "<compiled code>", .file = compiled.file, .line = compiled.line};
  place.stack = Stack({std::make_shared<const Frame>(frame)});
  place.location = place.inner_location = 0;
  add_source(place);
}

void Places::add_source(Place& place) {
  const Frame* frame = place.frame();
  if (frame == nullptr || frame->line == 0) return;
  auto& source = sources_[{frame->file, frame->line}];
  if (source == nullptr) source = std::make_shared<const symbols::SourceLines>(files_.source(frame->file, frame->line));
  place.source = source;
}

}  // namespace cuvet::findings
