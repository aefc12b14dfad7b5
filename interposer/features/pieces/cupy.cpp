// The adapter for CuPy's memory pools. cupy_hook.py registers a memory hook, whose methods are the functions here.
// They are native so that they cost little, and so that no Python code runs while an array is being destroyed.
#include <string_view>

#include "interposer/features/pieces/adapters.h"
#include "interposer/features/pieces/python_api.h"
#include "interposer/features/pieces/recording.h"

namespace cuvet::interposer {
namespace {

using trace::PieceAction;

constexpr char kHookScript[] =
#include "cupy_hook.inc"
    ;

constexpr int kFastCallWithKeywords = 0x82;
constexpr int kFileInput = 257;

PieceEvent event_from_keywords(PieceAction action, PythonObject* const* values, PythonObject* names) {
  PieceEvent event{action, trace::Allocator::kCuPy, 0, 0, 0};
  for (ptrdiff_t i = 0, count = names == nullptr ? 0 : python_api.tuple_size(names); i < count; ++i) {
    if (type_of(values[i]) != python_api.int_type) continue;
    const std::string_view name = python_api.text(python_api.tuple_item(names, i));
    if (name == "device_id") event.pool = python_api.number(values[i]);
    if (name == "mem_ptr") event.address = python_api.number(values[i]);
    if (name == "mem_size") event.size = python_api.number(values[i]);
  }
  return event;
}

// The hook is called in a `finally` clause, so an allocation that failed for any reason comes to it.
bool is_raising_out_of_memory() {
  PythonObject* exception[3] = {};
  python_api.handled_exception(&exception[0], &exception[1], &exception[2]);
  const bool found = exception[0] != nullptr && exception[0] != python_api.none &&
                     std::string_view(name_of_type(exception[0])) == "OutOfMemoryError";
  for (PythonObject* part : exception) python_api.drop(part);
  return found;
}

PythonObject* return_none() { return python_api.keep(python_api.none), python_api.none; }

PythonObject* array_handed_out(PythonObject*, PythonObject* const* values, ptrdiff_t positional, PythonObject* names) {
  PieceEvent event = event_from_keywords(PieceAction::kHandOut, values + positional, names);
  if (event.address == 0) event.action = PieceAction::kRefuse;
  if (event.size != 0 && (event.address != 0 || is_raising_out_of_memory())) record_piece(event);
  return return_none();
}

PythonObject* array_handed_back(PythonObject*, PythonObject* const* values, ptrdiff_t positional, PythonObject* names) {
  record_piece(event_from_keywords(PieceAction::kHandBack, values + positional, names));
  return return_none();
}

void run_hook_script() {
  static PythonMethod methods[3];
  methods[0] = {"handed_out", reinterpret_cast<const void*>(&array_handed_out), kFastCallWithKeywords, nullptr};
  methods[1] = {"handed_back", reinterpret_cast<const void*>(&array_handed_back), kFastCallWithKeywords, nullptr};
  methods[2] = {"ignore", reinterpret_cast<const void*>(&return_none), kFastCallWithKeywords, nullptr};
  const PythonApi& api = python_api;
  PythonObject* globals = api.new_dictionary();
  bool is_ready = globals != nullptr && api.set_item(globals, "__builtins__", api.builtins()) == 0;
  for (const PythonMethod& method : methods) {
    PythonObject* function = is_ready ? api.new_function(&method, nullptr, nullptr, nullptr) : nullptr;
    is_ready = function != nullptr && api.set_item(globals, method.name, function) == 0;
    api.drop(function);
  }
  PythonObject* code = is_ready ? api.compile(kHookScript, "<cuvet>", kFileInput) : nullptr;
  if (code != nullptr) api.drop(api.evaluate(code, globals, globals));
  api.clear_error();
  api.drop(code);
  api.drop(globals);
}

PythonObject* (*initialize_memory_hook)();

PythonObject* follow_cupy_and_initialize() {
  if (find_python_api()) run_hook_script();
  return initialize_memory_hook();
}

}  // namespace

void* cupy_entry(void* real) {
  initialize_memory_hook = reinterpret_cast<decltype(initialize_memory_hook)>(real);
  return reinterpret_cast<void*>(&follow_cupy_and_initialize);
}

}  // namespace cuvet::interposer
