#include "trace/reader/definitions.h"

#include <algorithm>
#include <charconv>

namespace cuvet::trace {
namespace {

constexpr Limit kFields{64, "fields in a function"};
constexpr Limit kFrames{1024, "frames in a stack"};
constexpr Limit kFunctionId{kMaxFunctionId, "functions"};
constexpr Limit kDeviceOrdinal{4095, "for a device's number"};

void apply_overlay(Function& function) {
  function.role_fields.fill(kNoField);
  const auto name_of = [](const Meaning& meaning) { return std::string_view(meaning.name); };
  const auto meaning = std::ranges::lower_bound(kMeanings, function.name, {}, name_of);
  if (meaning == kMeanings.end() || function.name != meaning->name) return;
  function.call_class = meaning->call_class;
  function.variant = meaning->variant;
  for (const RoleSpec& role : meaning->roles) {
    int& field = function.role_fields[static_cast<size_t>(role.role)];
    if (field == kNoField) field = function.field_named(role.argument);
  }
}

Function read_function(Cursor& in) {
  Function function;
  function.id = static_cast<uint32_t>(in.number_within(kFunctionId));
  function.name = in.text();
  function.symbol = in.text();
  function.library = static_cast<Library>(in.number());
  function.route = static_cast<Route>(in.number());
  function.per_thread = in.number() != 0;
  function.fields.resize(in.number_within(kFields));
  for (Field& field : function.fields) {
    field.name = in.text();
    field.type = in.text();
    field.encoding = static_cast<Encoding>(in.number_up_to(static_cast<uint64_t>(Encoding::kArguments)));
    field.is_output = in.number() != 0;
    function.has_outputs = function.has_outputs || field.is_output;
  }
  function.role_fields.fill(kNoField);
  if (function.library != Library::kRuntimeByCupti) apply_overlay(function);
  return function;
}

Stack read_stack(Cursor& in) {
  Stack stack;
  while (!in.at_end()) {
    kFrames.enforce(stack.size() + 1);
    stack.push_back({static_cast<FrameKind>(in.number()), in.id(), in.number(), in.id()});
  }
  stack.shrink_to_fit();
  return stack;
}

Kernel read_kernel(Cursor& in) {
  Kernel kernel{in.id(), in.id()};
  kernel.parameters.resize(in.length());
  uint64_t end = 0;
  for (Kernel::Parameter& parameter : kernel.parameters) {
    parameter = {static_cast<uint32_t>(in.number_up_to(kMaxBytesSize)),
                 static_cast<uint32_t>(in.number_up_to(kMaxBytesSize))};
    if (parameter.offset < end) throw Damage{};
    end = parameter.offset + parameter.size;
  }
  return kernel;
}

Image read_image(Cursor& in, const uint8_t* payload, uint64_t payload_offset) {
  Image image{static_cast<ImagePlace>(in.number()), in.number(), in.number(), in.id(), in.number() != 0};
  if (image.place == ImagePlace::kInModule) {
    image.module = in.id();
    image.offset = in.number();
  } else if (image.place == ImagePlace::kStored) {
    const Bytes bytes = in.bytes();
    image.size = bytes.size();
    image.offset = payload_offset + static_cast<uint64_t>(bytes.data() - payload);
  }
  return image;
}

}  // namespace

int Function::field_named(std::string_view wanted) const {
  const auto found = std::ranges::find(fields, wanted, &Field::name);
  return found == fields.end() ? kNoField : static_cast<int>(found - fields.begin());
}

void Definitions::add(RecordKind kind, Bytes payload, uint64_t offset) {
  Cursor in(payload);
  const auto text = [&] { return std::string(in.text()); };
  switch (kind) {
    case RecordKind::kProperty: return void(properties.insert({text(), text()}));
    case RecordKind::kFunction: {
      Function function = read_function(in);
      return void(functions.emplace(uint32_t{function.id}, std::move(function)));
    }
    case RecordKind::kString: return strings.add(text());
    case RecordKind::kModule: return modules.add({text(), text(), in.number(), in.number()});
    case RecordKind::kStack: return stacks.add(read_stack(in));
    case RecordKind::kKernel: return kernels.add(read_kernel(in));
    case RecordKind::kImage: return images.add(read_image(in, payload.data(), offset));
    case RecordKind::kDevice:
      return void(devices.insert({static_cast<int>(in.number_within(kDeviceOrdinal)),
                                  Device{text(), text(), in.number() != 0, in.at_end() ? 0 : in.id()}}));
    case RecordKind::kGap: return gaps.push_back({static_cast<GapKind>(in.number()), text(), in.id()});
    default: return;
  }
}

size_t Definitions::memory_for(RecordKind kind, size_t payload_size) {
  // A vector that grows holds each element up to three times.
  constexpr size_t kEntry = 3 * sizeof(Module);
  constexpr size_t kLeastFrameBytes = 4;
  switch (kind) {
    case RecordKind::kString: return 3 * sizeof(std::string) + payload_size;
    case RecordKind::kStack: return kEntry + payload_size / kLeastFrameBytes * sizeof(StackFrame);
    case RecordKind::kKernel: return kEntry + payload_size * sizeof(Kernel::Parameter);
    case RecordKind::kFunction: return sizeof(Function) + kEntry + kFields.most * sizeof(Field) + payload_size;
    case RecordKind::kImage: return kEntry;
    default: return kEntry + payload_size;
  }
}

std::string_view Definitions::property(std::string_view key) const {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string_view() : found->second;
}

uint64_t Definitions::number_property(std::string_view key) const {
  const std::string_view text = property(key);
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::optional<int> Definitions::exit_status() const {
  if (property(kExitStatusProperty).empty()) return std::nullopt;
  return static_cast<uint8_t>(number_property(kExitStatusProperty));
}

}  // namespace cuvet::trace
