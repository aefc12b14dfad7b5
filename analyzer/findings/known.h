// The built-in knowledge of libraries and frameworks, from known.json.
#pragma once

#include "analyzer/findings/place.h"

namespace cuvet::findings {

using Patterns = std::vector<std::string>;

// `*` stands for any text and `?` for one character.
bool matches(std::string_view pattern, std::string_view text);
bool matches_any(const Patterns& patterns, std::string_view text);

// As in LeakSanitizer, a pattern that a user writes matches any part of a name unless ^ or $ ties it to an end.
std::string glob_of(std::string_view pattern);
// Whether the frame's function, symbol, file or module matches.
bool has_name(const Frame& frame, std::string_view glob);

struct Owner {
  std::string name;
  Party party;
  Patterns paths;      // of its modules and Python files
  Patterns functions;  // its entry points, for when it is linked statically
  Patterns launchers;  // its files that only launch a kernel which their caller wrote
};

// Something that a library does on purpose. An empty list matches anything.
struct Intended {
  Patterns owners;
  Patterns rules;
  Patterns calls;
  Patterns results;
  Patterns frames;          // function names or paths, of which one must be in the stack
  Patterns related_frames;  // the same for the other calls of the finding, such as the first side of a race
  std::string reason;
};

// A kernel whose parameter is an array of addresses, of which the first `outputs` are written and the others read.
struct KnownKernel {
  std::string name;
  uint32_t parameter;
  uint32_t outputs;
};

// Code that is built with the user's own, but that the user did not write.
struct Layers {
  Patterns folders;
  Patterns paths;
  Patterns functions;
};

struct Known {
  Layers layers;
  std::vector<Owner> owners;  // the first match wins
  std::vector<Intended> intended;
  std::vector<KnownKernel> kernels;
};

const Known& known();

}  // namespace cuvet::findings
