#include "interposer/features/kernels.h"

#include "interposer/features/images.h"
#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::Role;
using trace::Source;

constexpr size_t kMaxArgumentBytes = 64 << 10;  // twice what CUDA allows
constexpr size_t kMaxKernelParameters = kMaxArgumentBytes;
constexpr size_t kMaxExtraWords = 32;
constexpr uint64_t kMaxLaunchesInList = 256;

KernelLayout cached_layout(Call& call, uint64_t handle) {
  KernelCache& cache = call.thread.kernels;
  KernelTable& table = call.thread.process().kernels;
  if (cache.epoch != table.epoch()) [[unlikely]] {
    cache.epoch = table.epoch();
    cache.layouts.clear();
  }
  if (const KernelLayout* layout = cache.layouts.find(handle)) [[likely]]
    return *layout;
  const KernelLayout layout = table.layout_of(call, handle);
  if (layout.id != 0) cache.layouts.set(handle, layout);
  return layout;
}

const char* name_of(const Driver& driver, uint64_t handle, bool is_kernel) {
  const auto get_name =
      driver.object.function<CUresult(const char**, uint64_t)>(is_kernel ? "cuKernelGetName" : "cuFuncGetName");
  const char* name = nullptr;
  return get_name(&name, handle) == CUDA_SUCCESS ? name : nullptr;
}

// These two return false if the arguments cannot be read.
bool gather_parameters(Call& call, const KernelLayout& layout, uintptr_t pointers) {
  uint8_t* bytes = layout.count == 0 ? nullptr : call.thread.kernels.arguments.start(layout.size);
  if (bytes == nullptr || !call.memory.readable(pointers, size_t{layout.count} * 8)) return false;
  for (size_t i = 0; i < layout.count; ++i) {
    const uintptr_t value = load_word(reinterpret_cast<const void*>(pointers + 8 * i));
    const auto [offset, size] = layout.parameters[i];
    if (!call.memory.readable(value, size)) return false;
    std::memcpy(bytes + offset, reinterpret_cast<const void*>(value), size);
  }
  return true;
}

[[gnu::noinline]] bool copy_extra_buffer(Call& call, uintptr_t extra) {
  uint64_t buffer = 0;
  uint64_t size = 0;
  uint64_t pair[2] = {};
  for (size_t i = 0; i < kMaxExtraWords && call.memory.read(extra + 8 * i, pair, 8) && pair[0] != 0; i += 2) {
    if (!call.memory.read(extra + 8 * i, pair, sizeof pair)) return false;
    if (pair[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) buffer = pair[1];
    if (pair[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) call.memory.read(pair[1], &size, sizeof size);
  }
  if (size > kMaxArgumentBytes || !call.memory.readable(buffer, size)) return false;
  call.thread.kernels.arguments.assign(reinterpret_cast<const void*>(buffer), size);
  return true;
}

[[gnu::hot]] void put_launch(Call& call, uint64_t handle, uintptr_t pointers, uintptr_t extra) {
  const KernelLayout layout = cached_layout(call, handle);
  Thread& thread = call.thread;
  KernelCache& cache = thread.kernels;
  if (!(pointers != 0 ? gather_parameters(call, layout, pointers) : copy_extra_buffer(call, extra))) [[unlikely]]
    cache.arguments.clear();
  thread.payload.numbers(layout.id);
  thread.fields.bytes.put(thread, mix(call.stack, layout.id), cache.arguments, &cache.host_regions);
}

template <class T>
uint64_t word(T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

// Each version of CUDA_KERNEL_NODE_PARAMS begins with the members of the one before, so the newest can hold any of
// them.
[[gnu::noinline]] void put_node(Call& call, uintptr_t address, size_t size) {
  CUDA_KERNEL_NODE_PARAMS_v2 node{};
  if (!call.memory.read(address, &node, std::min(size, sizeof node))) return void(call.thread.payload.number(0));
  call.thread.payload.number(1);
  put_launch(call, node.func != nullptr ? word(node.func) : word(node.kern), word(node.kernelParams), word(node.extra));
}

}  // namespace

[[gnu::hot]] void put_launch_arguments(Call& call, const trace::FieldSpec& field) {
  call.thread.payload.numbers(1U);
  put_launch(call, call.kernel, call.argument(field.argument),
             field.count == trace::kNoArgument ? 0 : call.argument(field.count));
}

void put_kernel_arguments(Call& call, const trace::FieldSpec& field) {
  Payload& payload = call.thread.payload;
  const uint64_t argument = call.argument(field.argument);
  if (field.source == Source::kNodeArguments) {
    put_node(call, argument, field.size);
  } else if (field.source == Source::kAnyNodeArguments) {
    int type = -1;
    call.memory.read(argument, &type, sizeof type);
    put_node(call, type == CU_GRAPH_NODE_TYPE_KERNEL ? argument + offsetof(CUgraphNodeParams, kernel) : 0, field.size);
  } else {
    uint64_t count = call.count(field);
    if (count > kMaxLaunchesInList || !call.memory.readable(argument, count * field.size)) count = 0;
    payload.number(count);
    for (const auto& launch : std::span(reinterpret_cast<const CUDA_LAUNCH_PARAMS*>(argument), count)) {
      put_launch(call, word(launch.function), word(launch.kernelParams), 0);
    }
  }
}

void KernelTable::set(const Lock& lock, Call& call, uint64_t handle, const Entry& entry) {
  if (!entries_.set(handle, entry)) call.thread.process().file.stop_for_lack_of_memory(lock);
}

void KernelTable::note_created(Call& call) {
  const std::string_view type = call.type(Role::kTarget);
  const bool is_function = type.starts_with("CUfunction");
  const Kind kind = is_function ? Kind::kFunction : type.starts_with("CUkernel") ? Kind::kKernel : Kind::kModule;
  if (kind == Kind::kModule && type != "CUmodule" && type != "CUlibrary") return;
  const trace::FieldSpec& target = *call.function.field(Role::kTarget);

  if (call.function.call_class == trace::CallClass::kCreate) {
    const trace::FieldSpec* path = call.function.field(Role::kPath);
    const uint32_t image = path != nullptr ? image_id_of_file(call, call.argument(path->argument)) : call.image;
    const uint64_t handle = call.scalar(target);
    const Lock lock;
    set(lock, call, handle, {Kind::kModule, image, 0, handle, type == "CUmodule" ? call.thread.context : 0});
  } else if (target.source == Source::kArray) {
    uint64_t handle = 0;
    const uintptr_t handles = call.argument(target.argument);
    for (size_t i = 0; i < call.count(target) && call.memory.read(handles + 8 * i, &handle, 8); ++i) {
      add_borrowed(call, handle, kind, 0);
    }
  } else {
    const trace::FieldSpec* name = call.function.field(Role::kName);
    const std::string_view text =
        name == nullptr ? "" : call.memory.text(call.argument(name->argument), trace::kMaxTextSize);
    add_borrowed(call, call.scalar(target), kind, text.empty() ? 0 : call.thread.string_id(text));
  }
}

void KernelTable::add_borrowed(Call& call, uint64_t handle, Kind kind, uint32_t name) {
  // Some libraries ask for the same function before every launch. Such a repeat must not take the lock.
  KernelCache& cache = call.thread.kernels;
  const uint64_t from = call.value(Role::kFrom);
  const uint64_t request = mix(mix(mix(handle, from), name), epoch());
  if (cache.borrowed.find(request) != nullptr) return;
  cache.borrowed.set(request, true);
  const Lock lock;
  const Entry* found = entries_.find(from);
  const Entry parent = found != nullptr ? *found : Entry{.owner = from};
  const uint64_t context = kind == Kind::kKernel ? 0 : parent.context != 0 ? parent.context : call.thread.context;
  const Entry entry{kind, parent.image, name != 0 ? name : parent.name, parent.owner, context};
  if (const Entry* old = entries_.find(handle)) {
    if (old->kind == kind && old->owner == entry.owner && (entry.name == 0 || old->name == entry.name)) return;
    epoch_.fetch_add(1);
  }
  set(lock, call, handle, entry);
}

template <class Matches>
void KernelTable::forget(Matches matches) {
  const Lock lock;
  entries_.erase_if(matches);
  epoch_.fetch_add(1);
}

void KernelTable::forget_module(uint64_t handle) {
  forget([&](const Entry& entry) { return entry.owner == handle || entry.owner == kUnseenOwner; });
}

void KernelTable::forget_context(uint64_t context) {
  context_endings_.fetch_add(1);
  forget([&](const Entry& entry) { return (context != 0 && entry.context == context) || entry.owner == kUnseenOwner; });
}

const KernelLayout::Parameter* KernelTable::keep(const Lock&, std::span<const KernelLayout::Parameter> parameters) {
  const uint64_t key = hash_bytes(parameters.data(), parameters.size_bytes());
  if (const auto* const* kept = layouts_.find(key)) return *kept;
  if (free_parameters_.size() < parameters.size()) {
    auto* more = map_zeroed<KernelLayout::Parameter>(kMaxKernelParameters);
    if (more == nullptr) return nullptr;
    free_parameters_ = {more, kMaxKernelParameters};
  }
  auto* kept = free_parameters_.data();
  std::ranges::copy(parameters, kept);
  free_parameters_ = free_parameters_.subspan(parameters.size());
  layouts_.set(key, kept);
  return kept;
}

// cuFFT gets its kernels through the driver's private interface.
KernelTable::Entry KernelTable::adopt(Call& call, uint64_t handle) {
  const char* of_function = name_of(*call.hook.driver, handle, false);
  const char* name = of_function != nullptr ? of_function : name_of(*call.hook.driver, handle, true);
  if (name == nullptr) return {};
  const Entry entry{of_function != nullptr ? Kind::kFunction : Kind::kKernel, 0, call.thread.string_id(name),
                    kUnseenOwner};
  set(Lock(), call, handle, entry);
  return entry;
}

KernelLayout KernelTable::layout_of(Call& call, uint64_t handle) {
  Entry entry{};
  if (const Lock lock; const Entry* found = entries_.find(handle)) entry = *found;
  const Driver* driver = call.hook.driver;
  if (entry.kind == Kind::kUnknown && handle != 0 && driver != nullptr && call.thread.library.has_live_kernels)
    entry = adopt(call, handle);
  if ((entry.kind != Kind::kFunction && entry.kind != Kind::kKernel) || driver == nullptr) return {};
  if (entry.layout.id != 0) return entry.layout;

  const bool is_kernel = entry.kind == Kind::kKernel;
  if (const char* name = entry.name == 0 ? name_of(*driver, handle, is_kernel) : nullptr)
    entry.name = call.thread.string_id(name);
  const auto get_parameter = driver->object.function<CUresult(uint64_t, size_t, size_t*, size_t*)>(
      is_kernel ? "cuKernelGetParamInfo" : "cuFuncGetParamInfo");
  Vector<KernelLayout::Parameter>& parameters = call.thread.kernels.parameters;
  parameters.clear();
  KernelLayout layout{};
  CUresult result = CUDA_SUCCESS;
  for (size_t i = 0, offset = 0, size = 0; result == CUDA_SUCCESS && i < kMaxKernelParameters; ++i) {
    result = get_parameter(handle, i, &offset, &size);
    if (result != CUDA_SUCCESS || offset + size > kMaxArgumentBytes) break;
    parameters.push({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
    layout.size = std::max(layout.size, static_cast<uint32_t>(offset + size));
  }
  // The driver marks the end of the list by calling the index invalid.
  const bool has_layout = result == CUDA_ERROR_INVALID_VALUE;
  if (!has_layout) parameters.clear();

  const Lock lock;
  Definitions& definitions = call.thread.process().definitions;
  if (result == CUDA_ERROR_NOT_SUPPORTED) definitions.gap(lock, trace::GapKind::kNoParameterLayout, "");
  layout.parameters = keep(lock, parameters.view());
  if (parameters.failed() || (layout.parameters == nullptr && !parameters.empty()))
    call.thread.process().file.stop_for_lack_of_memory(lock);
  layout.count = layout.parameters == nullptr ? 0 : static_cast<uint32_t>(parameters.size());
  Payload& payload = definitions.payload(lock).number(entry.name).number(entry.image).number(parameters.size());
  for (const auto& parameter : parameters) payload.number(parameter.offset).number(parameter.size);
  layout.id = definitions.intern(lock, trace::RecordKind::kKernel, payload);
  if (Entry* found = entries_.find(handle); found != nullptr && has_layout) found->layout = layout;
  return layout;
}

}  // namespace cuvet::interposer
