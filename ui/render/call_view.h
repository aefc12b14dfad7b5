// A call with its arguments named for people: enums and flags by name, objects by their short names.
#pragma once

#include <functional>
#include <optional>

#include "analyzer/model/model.h"
#include "trace/reader/process_trace.h"

namespace cuvet::findings {
struct Place;
}

namespace cuvet::render {

// A value as a tree.
struct Shown {
  enum class Form : uint8_t { kNumber, kName, kText, kList, kStruct };
  Form form = Form::kName;
  std::string text;
  std::string label;  // its name in a struct or a call
  std::vector<Shown> parts;
  bool is_output = false;
};

struct CallView {
  const trace::Call& call;
  std::vector<Shown> arguments;
  std::string context;  // each empty where none applies
  std::string stream;
  int device = model::kNoDevice;
  std::optional<Shown> operands;     // of a launch that a library call describes
  std::vector<std::string> objects;  // the short names of all that it names, makes or ends
};

// Like strace: name(arguments) = result.
std::string call_text(const CallView& view);
std::string arguments_text(const CallView& view);
// With a `place`, the line has its `location`, and its `stack` if that is asked for.
std::string call_json(const CallView& view, const trace::ProcessTrace& trace, const findings::Place* place = nullptr,
                      bool with_stack = false);

// Replays a process, and shows `visit` each call for which `is_wanted` holds.
void view_calls(trace::ProcessTrace& trace, const std::function<bool(const trace::Call&)>& is_wanted,
                const std::function<void(const CallView&)>& visit);

}  // namespace cuvet::render
