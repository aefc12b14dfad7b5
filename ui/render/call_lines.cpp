// One call as a line of text or of JSON.
#include <fmt/core.h>

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "trace/names.h"
#include "ui/render/call_view.h"
#include "ui/render/json.h"

namespace cuvet::render {
namespace {

using Form = Shown::Form;

constexpr size_t kMaxShownText = 96;
constexpr size_t kMaxShownParts = 24;

std::string text_of(const Shown& shown);

std::string joined(const std::vector<Shown>& parts, bool skip_zeros) {
  std::string text;
  size_t count = 0;
  for (const Shown& part : parts) {
    if (skip_zeros && (part.text == "0" || part.text == "NULL")) continue;
    if (count++ == kMaxShownParts) return text + ", ...";
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", part.label.empty() ? "" : text::printable(part.label) + "=",
                        text_of(part));
  }
  return text;
}

std::string text_of(const Shown& shown) {
  switch (shown.form) {
    case Form::kText:
      return text::quoted(text::first_bytes(shown.text, kMaxShownText)) +
             (shown.text.size() > kMaxShownText ? "..." : "");
    case Form::kList: return fmt::format("[{}]", joined(shown.parts, false));
    case Form::kStruct: return fmt::format("{{{}}}", joined(shown.parts, true));
    default: return shown.is_output ? fmt::format("[{}]", shown.text) : shown.text;
  }
}

Json json_of(const Shown& shown) {
  if (shown.form == Form::kNumber) return Json::accept(shown.text) ? Json::parse(shown.text) : Json(shown.text);
  if (shown.form == Form::kName && shown.text == "NULL") return {};
  if (shown.form == Form::kName || shown.form == Form::kText) return shown.text;
  Json json = shown.form == Form::kList ? Json::array() : Json::object();
  for (const Shown& part : shown.parts)
    (shown.form == Form::kList ? json.emplace_back() : json[part.label]) = json_of(part);
  return json;
}

}  // namespace

std::string arguments_text(const CallView& view) { return view.call.has_inputs ? joined(view.arguments, false) : "?"; }

std::string call_text(const CallView& view) {
  const trace::Call& call = view.call;
  std::string text =
      fmt::format("{}({}) = {}", text::printable(call.function->name), arguments_text(view),
                  call.returned ? trace::result_name(call.function->library, call.result) : "? (did not return)");
  if (call.library_call != nullptr) text += " in " + text::printable(call.library_call->function->name);
  if (call.count > 1) text += fmt::format(" ({} times)", text::with_commas(call.count));
  return text;
}

std::string call_json(const CallView& view, const trace::ProcessTrace& trace, const findings::Place* place,
                      bool with_stack) {
  const trace::Call& call = view.call;
  Json json = {{"index", call.index},
               {"process", trace.pid()},
               {"thread", trace.thread(call.thread).id},
               {"function", call.function->name},
               {"args", json_of({.form = Form::kStruct, .parts = view.arguments})},
               {"result", call.returned ? Json(trace::result_name(call.function->library, call.result)) : Json()},
               {"context", or_null(view.context)},
               {"device", view.device == model::kNoDevice ? Json() : Json(view.device)},
               {"stream", or_null(view.stream)},
               {"symbol", call.function->symbol},
               {"count", call.count}};
  if (call.is_timed) json["start_ns"] = call.enter;
  if (call.is_timed && call.returned) json["end_ns"] = call.exit;
  if (call.launches.size() == 1) {
    std::string bytes;
    for (const uint8_t byte : call.bytes(call.launches.front().bytes)) bytes += fmt::format("{:02x}", byte);
    json["kernel"] = or_null(trace.definitions().kernel_name(call.launches.front().kernel));
    json["parameter_bytes"] = bytes;
  }
  if (call.library_call != nullptr) json["library_call"] = call.library_call->function->name;
  if (view.operands) json["operands"] = json_of(*view.operands);
  if (place != nullptr) json["location"] = place->location ? to_json(*place->frame()) : Json();
  if (place != nullptr && with_stack) {
    Json& stack = json["stack"] = Json::array();
    for (const auto& frame : place->stack) stack.push_back(to_json(*frame));
  }
  return json_text(json);
}

}  // namespace cuvet::render
