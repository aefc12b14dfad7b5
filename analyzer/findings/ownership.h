// Turns stacks into frames, and decides whose call it was.
#pragma once

#include <unordered_map>

#include "analyzer/findings/known.h"
#include "analyzer/findings/libraries.h"
#include "trace/reader/process_trace.h"

namespace cuvet::findings {

struct OwnedPlace {
  Place place;
  rules::Caller caller;
};

class Places {
 public:
  Places(const trace::ProcessTrace& trace, size_t process, symbols::ProgramFiles& files,
         const Libraries& libraries = kBuiltInLibraries)
      : trace_(trace), process_(process), files_(files), libraries_(libraries) {}

  Place of(const model::Site& site);
  // Without the call and the source lines.
  const OwnedPlace& of_stack(uint32_t stack, trace::Route route);
  // Looks up the frames of every stack in the trace.
  void resolve_all();
  // Replaces the place's stack by a line of the code that was being compiled.
  void point_at(Place& place, const rules::CompiledLine& compiled);

 private:
  static inline const Libraries kBuiltInLibraries;

  Stack::Frames frames_of(const trace::Stack& stack);
  const Stack::Frames& frames_at(const trace::StackFrame& recorded);
  const Owner* owner_of(const std::string& path);
  void add_source(Place& place);

  const trace::ProcessTrace& trace_;
  size_t process_;
  symbols::ProgramFiles& files_;
  const Libraries& libraries_;
  std::map<std::pair<uint32_t, trace::Route>, OwnedPlace> stacks_;
  // Several for one address if code was inlined there.
  std::map<std::tuple<uint64_t, uint64_t, uint32_t, trace::FrameKind>, Stack::Frames> frames_;
  std::map<std::pair<std::string, uint32_t>, std::shared_ptr<const symbols::SourceLines>> sources_;
  std::unordered_map<std::string, const Owner*> owners_;
};

}  // namespace cuvet::findings
