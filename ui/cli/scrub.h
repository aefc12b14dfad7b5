// Removes whatever identifies a person or a machine from a trace's text. It keeps the parts of paths, such as
// site-packages, that tell a library's code from the user's.
#pragma once

#include <map>
#include <string>

namespace cuvet::cli {

class Scrubber {
 public:
  // See trace::Scrub.
  std::string scrub(std::string_view key, std::string_view text);

 private:
  std::string path(std::string_view text);
  size_t number_of(std::string_view kind, std::string_view text);

  std::map<std::string, std::map<std::string, size_t>, std::less<>> numbers_;
};

}  // namespace cuvet::cli
