#pragma once

#include <string>
#include <string_view>

namespace cuvet::findings {

// Reads a file or a pipe that a person may have edited, and returns its text::plain_text. `what` names it in the
// trace::Error that says it cannot be read.
std::string read_text_file(const std::string& path, std::string_view what);

}  // namespace cuvet::findings
