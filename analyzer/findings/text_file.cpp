#include "analyzer/findings/text_file.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "analyzer/text/encodings.h"
#include "trace/reader/error.h"

namespace cuvet::findings {
namespace {

constexpr size_t kMaxBytes = size_t{256} << 20;

}  // namespace

std::string read_text_file(const std::string& path, std::string_view what) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  for (std::array<char, 65536> block{}; file && bytes.size() <= kMaxBytes;)
    bytes.append(block.data(), static_cast<size_t>(file.read(block.data(), block.size()).gcount()));
  if (bytes.size() > kMaxBytes) throw trace::Error(fmt::format("the {} {} is larger than 256 MiB", what, path));
  if (!file.eof()) throw trace::Error(fmt::format("cannot read the {} {}: {}", what, path, std::strerror(errno)));
  return text::plain_text(bytes);
}

}  // namespace cuvet::findings
