#include "ui/render/call_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <utility>

#include "analyzer/kernels/signature.h"
#include "trace/names.h"
#include "trace/reader/call_reader.h"

namespace cuvet::render {
namespace {

using Form = Shown::Form;
using model::Kind;
using model::Object;
using trace::Bytes;
using trace::Encoding;

constexpr size_t kMaxNesting = 8;

Shown number(auto value) { return {Form::kNumber, fmt::format("{}", value)}; }
Shown name(std::string text) { return {Form::kName, std::move(text)}; }
Shown labelled(std::string label, Shown shown) { return shown.label = std::move(label), shown; }

Shown hex_of(Bytes bytes) {
  std::string text;
  for (const uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return {Form::kText, text};
}

std::string stream_name(uint64_t handle) { return handle == decode::kLegacyStream ? "legacy" : "per-thread"; }

class Namer {
 public:
  Namer(const model::Model& model, CallView& view) : model_(model), view_(view) {}

  Shown field(size_t index) {
    const trace::Call& call = view_.call;
    const trace::Field& field = call.function->fields[index];
    const trace::Value& value = call.values[index];
    const trace::Definitions& definitions = model_.definitions();
    const auto text = [&](uint64_t id) { return id == 0 ? name("NULL") : Shown{Form::kText, definitions.strings[id]}; };
    Shown list{Form::kList};
    switch (field.encoding) {
      case Encoding::kSigned: return number(static_cast<int64_t>(value.number));
      case Encoding::kFloat: return number(std::bit_cast<float>(static_cast<uint32_t>(value.number)));
      case Encoding::kFlags: return name(trace::flag_names(field.type, value.number));
      case Encoding::kString: return text(value.number);
      case Encoding::kBytes: return of_bytes(field.type, call.bytes(value), 0);
      case Encoding::kImage:
        return name(value.number == 0
                        ? "NULL"
                        : fmt::format("image {} ({} bytes)", value.number, definitions.images[value.number].size));
      case Encoding::kStringList:
        for (const uint32_t id : trace::read_all<uint32_t>(call.bytes(value))) list.parts.push_back(text(id));
        return list;
      case Encoding::kArguments:
        for (const trace::KernelArguments& launch : call.launches) add_parameters(launch, list);
        return list;
      default: return scalar(field.type, value.number);
    }
  }

  Shown operands_of(const trace::LibraryCall& call) {
    constexpr std::array kUses = {"reads", "writes", "updates", "scratch"};
    constexpr std::array kCertainties = {"all", "all or none", "some", "from here"};
    Shown list{Form::kList};
    for (const trace::DeclaredOperand& operand : call.operands) {
      list.parts.push_back(
          {.form = Form::kStruct,
           .parts = {labelled("name", {Form::kText, operand.name}),
                     labelled("use", name(kUses[static_cast<size_t>(operand.use)])),
                     labelled("touches", name(kCertainties[static_cast<size_t>(operand.certainty)])),
                     labelled("address", address(operand.address)), labelled("width", number(operand.width)),
                     labelled("rows", number(operand.rows)), labelled("pitch", number(operand.pitch)),
                     labelled("layers", number(operand.layers)),
                     labelled("layer_pitch", number(operand.layer_pitch))}});
    }
    for (const auto& member : call.members)
      std::ranges::move(operands_of(*member).parts, std::back_inserter(list.parts));
    return list;
  }

  Shown object(const Object& found, uint64_t offset = 0) {
    view_.objects.push_back(short_name(found.name));
    return name(view_.objects.back() + (offset == 0 ? "" : fmt::format("+{}", offset)));
  }

 private:
  Shown address(uint64_t value) {
    const Object* block = model_.objects().block_at(value);
    if (block == nullptr) block = model_.objects().reservation_at(value);
    return block != nullptr ? object(*block, value - block->handle)
                            : name(value == 0 ? "NULL" : fmt::format("{:#x}", value));
  }

  Shown scalar(std::string_view type, uint64_t value) {
    if (const auto kind = decode::kind_of_type(type)) {
      if (kind == Kind::kStream && value <= decode::kPerThreadStream) {
        return name(stream_name(value != 0                        ? value
                                : view_.call.function->per_thread ? decode::kPerThreadStream
                                                                  : decode::kLegacyStream));
      }
      const Object* found = model_.objects().find({*kind, value});
      return found != nullptr ? object(*found) : name(value == 0 ? "NULL" : fmt::format("{:#x}", value));
    }
    if (type == "void*" || type.starts_with("CUdeviceptr")) return address(value);
    if (trace::find_constants(type) != nullptr) return name(trace::constant_name(type, static_cast<int64_t>(value)));
    // The other named types are opaque handles and callbacks.
    return type.starts_with("CU") && value > UINT32_MAX ? name(fmt::format("{:#x}", value)) : number(value);
  }

  Shown of_bytes(std::string_view type, Bytes bytes, size_t depth) {
    if (type.ends_with("[]") || (type == "CUlaunchAttribute" && depth == 0))
      return array(type.substr(0, type.find('[')), bytes, depth);
    if (bytes.empty()) return name("NULL");
    const trace::StructLayout* layout = trace::find_struct(type);
    if (layout == nullptr && bytes.size() <= sizeof(uint64_t)) {
      return type == "int" ? number(trace::read_as<int32_t>(bytes)) : scalar(type, trace::read_as<uint64_t>(bytes));
    }
    if (layout == nullptr || layout->members.empty() || depth == kMaxNesting) return hex_of(bytes);
    Shown shown{Form::kStruct};
    for (const trace::Member& member : layout->members) {
      if (size_t{member.offset} + member.size > bytes.size()) continue;
      shown.parts.push_back(
          labelled(member.name, of_bytes(member.type, bytes.subspan(member.offset, member.size), depth + 1)));
    }
    return shown;
  }

  Shown array(std::string_view type, Bytes bytes, size_t depth) {
    const trace::StructLayout* layout = trace::find_struct(type);
    const bool is_narrow = trace::find_constants(type) != nullptr || type.ends_with("int");
    const size_t size = layout != nullptr ? layout->size : is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
    Shown list{Form::kList};
    for (size_t at = 0; at + size <= bytes.size(); at += size)
      list.parts.push_back(of_bytes(type, bytes.subspan(at, size), depth + 1));
    return list;
  }

  // Parameters have no types, so a word is an address if it lies in a block and otherwise a number.
  Shown word(Bytes bytes) {
    const auto value = trace::read_as<uint64_t>(bytes);
    return bytes.size() == sizeof value && value > UINT32_MAX ? address(value) : number(value);
  }

  void add_parameters(const trace::KernelArguments& launch, Shown& list) {
    const Bytes bytes = view_.call.bytes(launch.bytes);
    auto parameters = model_.definitions().kernels[launch.kernel].parameters;
    if (parameters.empty() && !bytes.empty()) parameters.push_back({0, static_cast<uint32_t>(bytes.size())});
    for (const auto& [offset, size] : parameters) {
      if (size_t{offset} + size > bytes.size()) return;
      Shown words{Form::kList};
      for (size_t at = 0; at < size; at += 8)
        words.parts.push_back(word(bytes.subspan(offset + at, std::min<size_t>(8, size - at))));
      list.parts.push_back(words.parts.size() == 1 ? words.parts.front() : words);
    }
  }

  const model::Model& model_;
  CallView& view_;
};

// Inputs are named before the model applies a call, and outputs after, since a call can reuse its own input's handle.
class Viewer : public model::Observer {
 public:
  Viewer(const model::Model& model, CallView& view) : model_(model), view_(view), namer_(model, view) {}

  void inspect(const model::Step& step) override {
    for (const model::MemoryUse& use : step.memory) {
      if (use.block != nullptr) namer_.object(*use.block);
    }
    if (step.node || std::exchange(has_inputs_, true)) return;
    if (step.current != nullptr) view_.context = short_name(step.current->name);
    view_.device = step.context != nullptr ? step.device() : step.call->device;
    if (const uint64_t stream = step.action->stream; stream != 0) {
      view_.stream = stream <= decode::kPerThreadStream ? stream_name(stream)
                     : step.stream != nullptr           ? short_name(step.stream->name)
                                                        : fmt::format("{:#x}", stream);
    }
    add_fields(false);
    if (const auto& around = step.call->library_call;
        around && around->is_described && step.as<decode::Launch>() != nullptr)
      view_.operands = namer_.operands_of(*around);
    if (const auto* launch = step.as<decode::Launch>(); launch != nullptr && launch->kernel != 0) {
      kernel_ =
          labelled("kernel", {Form::kText, kernels::short_name(model_.definitions().kernel_name(launch->kernel))});
    }
  }
  void created(const Object& object) override {
    if (!object.is_default_stream) namer_.object(object);
  }
  void ended(const Object& object) override {
    if (object.death && !object.is_default_stream) namer_.object(object);
  }

  void finish() {
    if (view_.call.succeeded()) add_fields(true);
    std::erase_if(view_.arguments, [](const Shown& argument) { return argument.label.empty(); });
    if (kernel_) view_.arguments.insert(view_.arguments.begin(), *kernel_);
  }

 private:
  void add_fields(bool outputs) {
    const std::vector<trace::Field>& fields = view_.call.function->fields;
    view_.arguments.resize(fields.size());
    for (size_t i = 0; i < fields.size() && view_.call.has_inputs; ++i) {
      if (fields[i].is_output != outputs) continue;
      view_.arguments[i] = labelled(fields[i].name, namer_.field(i));
      view_.arguments[i].is_output = outputs;
    }
  }

  const model::Model& model_;
  CallView& view_;
  Namer namer_;
  bool has_inputs_ = false;
  std::optional<Shown> kernel_;
};

}  // namespace

void view_calls(trace::ProcessTrace& trace, const std::function<bool(const trace::Call&)>& is_wanted,
                const std::function<void(const CallView&)>& visit) {
  model::Model model(trace.definitions());
  model::Observer nobody;
  trace::CallReader reader(trace, trace::Getters::kInclude);
  while (const trace::Call* call = reader.next()) {
    if (call->count == 0 || !is_wanted(*call)) {
      if (call->is_timed) model.replay(*call, nobody);
      continue;
    }
    CallView view{*call};
    Viewer viewer(model, view);
    if (call->is_timed) {
      model.replay(*call, viewer);
    } else {
      model.look_at(*call, viewer);
    }
    viewer.finish();
    visit(view);
  }
}

}  // namespace cuvet::render
