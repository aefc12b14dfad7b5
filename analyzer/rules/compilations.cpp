#include "analyzer/rules/compilations.h"

#include <fmt/core.h>

#include <algorithm>

#include "trace/names.h"

namespace cuvet::rules {
namespace {

using trace::CallClass;

std::vector<uint32_t> string_ids(const trace::Call& call, std::string_view name) {
  const int field = call.function->field_named(name);
  if (field == trace::kNoField ||
      call.function->fields[static_cast<size_t>(field)].encoding != trace::Encoding::kStringList)
    return {};
  return trace::read_all<uint32_t>(call.bytes(call.value(field)));
}

std::vector<std::string> strings_of(const trace::Call& call, std::string_view field,
                                    const trace::Definitions& definitions) {
  std::vector<std::string> strings;
  for (const uint32_t id : string_ids(call, field)) strings.push_back(definitions.strings[id]);
  return strings;
}

// The driver's options are pairs of numbers. Those that say where its answers go have no bearing on a failure.
std::vector<std::string> options_of(const trace::Call& call, const trace::Definitions& definitions) {
  if (call.function->library != trace::Library::kDriver) return strings_of(call, "options", definitions);
  const auto array = [&](std::string_view name, std::string_view in_libraries) {
    const int field = call.function->field_named(name);
    return call.bytes(call.value(field != trace::kNoField ? field : call.function->field_named(in_libraries)));
  };
  const auto names = trace::read_all<uint32_t>(array("options", "jitOptions"));
  const trace::Bytes values = array("optionValues", "jitOptionsValues");
  std::vector<std::string> options;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string name = trace::constant_name("CUjit_option", names[i]);
    if (name.find("_LOG_BUFFER") == std::string::npos && name != "CU_JIT_WALL_TIME")
      options.push_back(fmt::format("{}={}", name, trace::read_as<uint64_t>(values, i)));
  }
  return options;
}

Input input_of(const trace::Call& call, const trace::Definitions& definitions) {
  return {definitions.strings[call.number(call.has(trace::Role::kPath) ? trace::Role::kPath : trace::Role::kName)],
          static_cast<uint32_t>(call.number(trace::Role::kSource)),
          static_cast<uint32_t>(call.number(trace::Role::kImage)),
          call.function->call_class == CallClass::kCompile && call.failed()};
}

Compilation started_by(const trace::Call& call, const trace::Definitions& definitions) {
  Compilation compilation{call.function->library, {}, options_of(call, definitions)};
  if (!call.has(trace::Role::kSource) && !call.has(trace::Role::kImage) && !call.has(trace::Role::kPath))
    return compilation;
  compilation.inputs.push_back(input_of(call, definitions));
  const std::vector<std::string> names = strings_of(call, "includeNames", definitions);
  const std::vector<uint32_t> headers = string_ids(call, "headers");
  for (size_t i = 0; i < std::min(names.size(), headers.size()); ++i)
    compilation.inputs.push_back({names[i], headers[i]});
  return compilation;
}

}  // namespace

const Compilation* Compilations::follow(const trace::Call& call) {
  const trace::Function& function = *call.function;
  if (function.call_class == CallClass::kDestroy && call.succeeded())
    by_handle_.erase(call.number(trace::Role::kTarget));
  if (function.call_class == CallClass::kCreate) {
    const bool is_load = call.has(trace::Role::kImage) || call.has(trace::Role::kPath);
    const bool is_kept = function.library != trace::Library::kDriver || function.name == "cuLinkCreate" ||
                         function.name.starts_with("cuLibraryLoad");
    if (is_kept && call.succeeded()) by_handle_[call.number(trace::Role::kTarget)] = started_by(call, definitions_);
    const bool has_bad_options = function.library == trace::Library::kJitLink && call.failed();
    return is_load || has_bad_options ? &(last_load_ = started_by(call, definitions_)) : nullptr;
  }
  if (function.call_class != CallClass::kCompile) return nullptr;
  Compilation& compilation = by_handle_[call.number(trace::Role::kTarget)];
  compilation.compiler = function.library;
  if (function.library == trace::Library::kNvrtc) compilation.options.clear();
  for (std::string& option : options_of(call, definitions_)) {
    if (function.library == trace::Library::kNvrtc || std::ranges::count(compilation.options, option) == 0)
      compilation.options.push_back(std::move(option));
  }
  if (call.has(trace::Role::kImage) || call.has(trace::Role::kPath))
    compilation.inputs.push_back(input_of(call, definitions_));
  return &compilation;
}

const Compilation* Compilations::library_of(const trace::Call& call) const {
  const auto found = by_handle_.find(call.number(trace::Role::kFrom));
  return found == by_handle_.end() ? nullptr : &found->second;
}

bool adds_link_input(const trace::Call& call) { return call.function->name.find("LinkAdd") != std::string::npos; }

toolchain::CompileCommand command_of(const trace::Call& call, const trace::Definitions& definitions) {
  const auto text = [&](std::string_view field) {
    return definitions.strings[call.value(call.function->field_named(field)).number];
  };
  return {strings_of(call, "command", definitions), text("directory"), text("starter")};
}

const std::string& log_of(const trace::Call& call, const trace::Definitions& definitions) {
  const auto own = call.remark(trace::RemarkKind::kCompilerLog);
  return definitions.strings[own ? *own : call.remark(trace::RemarkKind::kDriverLog).value_or(0)];
}

bool is_text(std::string_view image) {
  return std::ranges::none_of(image.substr(0, 16), [](unsigned char c) { return c < '\t'; });
}

}  // namespace cuvet::rules
