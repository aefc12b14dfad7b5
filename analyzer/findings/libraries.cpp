#include "analyzer/findings/libraries.h"

#include <algorithm>

#include "analyzer/findings/known.h"
#include "analyzer/text/strings.h"

namespace cuvet::findings {

Libraries::Libraries(std::span<const std::string> patterns) {
  for (const std::string& written : patterns) {
    Pattern& pattern = patterns_.emplace_back();
    pattern.written = written;
    pattern.glob = glob_of(written);
  }
}

uint8_t Libraries::depth_of(const Frame& frame) const {
  const Layers& layers = known().layers;
  const std::string& path = frame.file.empty() ? frame.module : frame.file;
  bool is_layer = matches_any(layers.paths, path) || matches_any(layers.functions, frame.function);
  for (const Pattern& pattern : patterns_) {
    if (has_name(frame, pattern.glob)) is_layer = pattern.has_matched = true;
  }
  const auto folders =
      std::ranges::count_if(text::split(path.substr(0, path.rfind('/') + 1), '/'),
                            [&](const std::string& name) { return matches_any(layers.folders, name); });
  return static_cast<uint8_t>(std::min<ptrdiff_t>(folders + (is_layer ? 1 : 0), UINT8_MAX));
}

std::vector<std::string> Libraries::unmatched() const {
  std::vector<std::string> written;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.has_matched) written.push_back(pattern.written);
  }
  return written;
}

}  // namespace cuvet::findings
