// The adapter for PyTorch's caching allocator.
//
// The allocator tells its profiler about every tensor through two functions of another library, whether or not a
// profiler is running. libcuvet.so defines both, and passes each call on. Their symbols encode their parameters, so a
// version of PyTorch that changes those does not come here at all.
#include <cstring>

#include "interposer/features/pieces/adapters.h"
#include "interposer/features/pieces/python_api.h"
#include "interposer/features/pieces/recording.h"
#include "interposer/support/loaded_objects.h"
#include "interposer/support/lock.h"

// The version script in trace/generator/generate.py lists these too.
#define CUVET_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define CUVET_REPORT_REFUSAL "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace cuvet::interposer {

// c10::Device.
struct TorchDevice {
  int8_t type;
  int8_t index;
};

[[gnu::visibility("default")]] void report_usage(void* address, int64_t size, size_t allocated, size_t reserved,
                                                 TorchDevice device) asm(CUVET_REPORT_USAGE);
[[gnu::visibility("default")]] void report_refusal(int64_t size, size_t allocated, size_t reserved,
                                                   TorchDevice device) asm(CUVET_REPORT_REFUSAL);

namespace {

using trace::PieceAction;

constexpr int8_t kCudaDevice = 1;

std::atomic<bool> has_tensors;

// Python opens PyTorch's libraries privately, so RTLD_NEXT would not find the function.
template <class Function>
class TorchFunction {
 public:
  Function* find(const char* name) {
    const uint32_t unloads = unload_count.load(std::memory_order_relaxed);
    if (found_at_.load(std::memory_order_acquire) == unloads + 1) [[likely]]
      return function_.load(std::memory_order_relaxed);
    const Lock lock;
    void* found = nullptr;
    find_object([&](const LoadedObject& each) { return !each.is_cuvet() && (found = each.symbol(name)) != nullptr; });
    function_ = reinterpret_cast<Function*>(found);
    if (found != nullptr) found_at_ = unloads + 1;
    return function_;
  }

 private:
  std::atomic<Function*> function_;
  std::atomic<uint32_t> found_at_;
};

void record_tensor(PieceAction action, TorchDevice device, const void* address, uint64_t size) {
  if (device.type != kCudaDevice || (!has_tensors.load(std::memory_order_relaxed) && !follows_pieces())) return;
  if (!has_tensors.load(std::memory_order_relaxed)) has_tensors = true;
  record_piece({action, trace::Allocator::kPyTorch, static_cast<uint8_t>(device.index),
                reinterpret_cast<uintptr_t>(address), size});
}

// A kernel that is given a bare address does not show which tensor was meant. So the methods that turn a tensor into an
// address are followed too. Only the function pointer inside each is replaced, which Python code cannot see.
template <size_t kNumber>
struct AddressMethod {
  using Function = PythonObject*(void*, void*, void*, void*);
  static inline Function* real;

  static PythonObject* call(void* self, void* first, void* second, void* third) {
    PythonObject* result = real(self, first, second, third);
    if (result == nullptr || !has_tensors.load(std::memory_order_relaxed)) return result;
    // A DLPack capsule is recorded without its address.
    const bool is_address = type_of(result) == python_api.int_type;
    const uint64_t address = is_address ? python_api.number(result) : 0;
    if (!is_address || address != 0) record_piece({PieceAction::kExpose, trace::Allocator::kPyTorch, 0, address, 0});
    return result;
  }

  static void follow(PythonObject* owner, const char* name) {
    PythonObject* object = owner == nullptr ? nullptr : python_api.attribute(owner, name);
    if (object == nullptr) return python_api.clear_error();
    const std::string_view type = name_of_type(type_of(object));
    auto* method = type == "method_descriptor"            ? pointer_in<PythonMethod>(object, 5)
                   : type == "builtin_function_or_method" ? pointer_in<PythonMethod>(object, 2)
                                                          : nullptr;
    if (method != nullptr && real == nullptr && std::strcmp(method->name, name) == 0) {
      real = reinterpret_cast<Function*>(const_cast<void*>(method->function));
      method->function = reinterpret_cast<const void*>(&call);
    }
    python_api.drop(object);
  }
};

PythonObject* (*initialize_torch)();

PythonObject* initialize_torch_and_follow() {
  PythonObject* module = initialize_torch();
  if (module == nullptr || !find_python_api()) return module;
  PythonObject* tensor = python_api.attribute(module, "TensorBase");
  PythonObject* storage = tensor == nullptr ? nullptr : python_api.attribute(module, "StorageBase");
  python_api.clear_error();
  if (storage != nullptr) {
    AddressMethod<0>::follow(tensor, "data_ptr");
    AddressMethod<1>::follow(tensor, "const_data_ptr");
    AddressMethod<2>::follow(storage, "data_ptr");
    AddressMethod<3>::follow(module, "_to_dlpack");
    AddressMethod<4>::follow(module, "_to_dlpack_versioned");
  }
  python_api.drop(tensor);
  python_api.drop(storage);
  return module;
}

}  // namespace

[[gnu::hot]] void report_usage(void* address, int64_t size, size_t allocated, size_t reserved, TorchDevice device) {
  static TorchFunction<decltype(report_usage)> real;
  record_tensor(size > 0 ? PieceAction::kHandOut : PieceAction::kHandBack, device, address,
                size > 0 ? static_cast<uint64_t>(size) : 0);
  if (auto* function = real.find(CUVET_REPORT_USAGE)) function(address, size, allocated, reserved, device);
}

void report_refusal(int64_t size, size_t allocated, size_t reserved, TorchDevice device) {
  static TorchFunction<decltype(report_refusal)> real;
  record_tensor(PieceAction::kRefuse, device, nullptr, static_cast<uint64_t>(size));
  if (auto* function = real.find(CUVET_REPORT_REFUSAL)) function(size, allocated, reserved, device);
}

void* pytorch_entry(void* real) {
  initialize_torch = reinterpret_cast<decltype(initialize_torch)>(real);
  return reinterpret_cast<void*>(&initialize_torch_and_follow);
}

}  // namespace cuvet::interposer
