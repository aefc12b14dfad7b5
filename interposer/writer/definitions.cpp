#include "interposer/writer/definitions.h"

#include <sys/stat.h>
#include <unistd.h>

#include "interposer/support/mappings.h"

namespace cuvet::interposer {

using trace::RecordKind;

void Definitions::add(const Lock& lock, RecordKind kind, const Payload& payload) { lane_.append(kind, payload, &lock); }

uint32_t Definitions::intern(const Lock& lock, RecordKind kind, const Payload& payload) {
  const uint64_t key = mix(hash_bytes(payload.begin(), payload.size()), static_cast<uint64_t>(kind));
  if (const uint32_t* id = ids_.find(key)) return *id;
  add(lock, kind, payload);
  const uint32_t id = ++counts_[static_cast<size_t>(kind)];
  ids_.set(key, id);
  return id;
}

void Definitions::property(const Lock& lock, std::string_view key, std::string_view value) {
  add(lock, RecordKind::kProperty, payload_.start().text(key).text(value));
}

void Definitions::gap(const Lock& lock, trace::GapKind kind, std::string_view subject, uint32_t module) {
  intern(lock, RecordKind::kGap, payload_.start().numbers(kind).text(subject).number(module));
}

uint32_t Definitions::string(const Lock& lock, std::string_view text) {
  const uint32_t id = intern(lock, RecordKind::kString, payload_.start().text(text));
  payload_.trim();
  return id;
}

uint32_t Definitions::file(const Lock& lock, const char* path, std::span<const uint8_t> build_id) {
  // The size and time identify a file that has no build id.
  struct stat status{};
  stat(path, &status);
  payload_.start().text(path).bytes(build_id.data(), build_id.size()).number(static_cast<uint64_t>(status.st_size));
  payload_.number(static_cast<uint64_t>(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec));
  return intern(lock, RecordKind::kModule, payload_);
}

uint32_t Definitions::module(const Lock& lock, const LoadedObject& object) {
  const uint64_t key = mix(mix(0, object.first_address()), unload_count.load());
  if (const uint32_t* id = modules_.find(key)) return *id;
  // The kernel knows the file even if it was opened by a relative path and the program has since changed directory.
  const Mapping mapping = object.path()[0] == '/' ? Mapping{} : mapping_at(lock, object.first_address());
  const uint32_t id = file(lock, mapping.path[0] == '/' ? mapping.path : object.path(), object.build_id());
  modules_.set(key, id);
  note_unknown_imports(lock, object);
  return id;
}

// A driver function that is newer than this build and linked directly never passes through a hook.
void Definitions::note_unknown_imports(const Lock& lock, const LoadedObject& object) {
  object.for_each_import([&](const Import& import) {
    const bool is_unknown = looks_like_driver_name(import.name) && find_export(import.name) == nullptr;
    if (is_unknown && find_object(is_driver).symbol(import.name) != nullptr)
      gap(lock, trace::GapKind::kUnknownFunction, import.name);
  });
}

void Definitions::describe_function(const Lock& lock, uint32_t id, const trace::FunctionSpec& function,
                                    trace::Route route) {
  payload_.start().number(id).text(function.name).text(function.symbol);
  payload_.numbers(function.library, route, function.per_thread, function.fields.size());
  for (const trace::FieldSpec& field : function.fields)
    payload_.text(field.name).text(field.type).numbers(field.encoding, field.is_output);
  intern(lock, RecordKind::kFunction, payload_);
}

void Definitions::define_function(const Hook& hook) {
  const Lock lock;
  std::atomic<bool>& defined = function_defined_[hook.number];
  if (defined) return;
  if (hook.function != nullptr) {
    describe_function(lock, hook.number + 1, *hook.function, hook.route);
  } else if (const trace::LibraryFunction* function = hook.library_function) {
    // Those that are recorded as calls have one field, their handle. The others only name a scope.
    using enum trace::Purpose;
    const bool has_handle =
        function->purpose == kCreate || function->purpose == kDestroy || function->purpose == kSetStream;
    const trace::FieldSpec handle{.name = "handle",
                                  .type = trace::kLibraries[function->library].handle_type,
                                  .encoding = trace::Encoding::kUnsigned,
                                  .is_output = function->purpose == kCreate};
    const std::span fields(&handle, has_handle ? 1 : 0);
    describe_function(
        lock, hook.number + 1,
        {.symbol = function->symbol, .name = function->name, .library = trace::Library::kGpuLibrary, .fields = fields},
        hook.route);
  } else {
    gap(lock, trace::GapKind::kUnknownFunction, hook.unknown_name);
  }
  defined.store(true, std::memory_order_release);
}

}  // namespace cuvet::interposer
