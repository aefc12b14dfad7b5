#include "ui/cli/scrub.h"

#include <fmt/core.h>

#include <array>

namespace cuvet::cli {

namespace {

// Replaces the directory names in absolute paths with x's. It is for compiler options, PTX and machine code, whose
// length must not change.
std::string mask_paths(std::string_view original) {
  const auto is_in_path = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("/._-+@~").find(static_cast<char>(c)) != std::string_view::npos;
  };
  std::string text(original);
  for (size_t start = 0; (start = text.find('/', start)) != std::string::npos;) {
    size_t end = start;
    while (end < text.size() && is_in_path(text[end])) ++end;
    const std::string_view before = original.substr(0, start);
    // In machine code a path follows a control character: a line table lists its first directory after a byte of 1.
    const bool starts_a_word = start == 0 || static_cast<unsigned char>(before.back()) <= ' ' ||
                               std::string_view("\"'=").find(before.back()) != std::string_view::npos ||
                               before.ends_with("-I") || before.ends_with("-L");
    // A path to a file keeps the file's name.
    const size_t name = text.rfind('/', end - 1);
    const size_t masked_end = original.substr(name, end - name).find('.') == std::string_view::npos ? end : name;
    const bool is_path =
        starts_a_word && name > start + 1 && std::isalpha(static_cast<unsigned char>(text[start + 1])) != 0;
    for (size_t at = start; is_path && at < masked_end; ++at) text[at] = text[at] == '/' ? '/' : 'x';
    start = end;
  }
  return text;
}

}  // namespace

size_t Scrubber::number_of(std::string_view kind, std::string_view text) {
  auto& numbers = numbers_[std::string(kind)];
  return numbers.try_emplace(std::string(text), numbers.size() + 1).first->second;
}

std::string Scrubber::path(std::string_view text) {
  constexpr std::array<std::string_view, 5> kPublic = {"/usr/lib", "/usr/include/", "/usr/bin/", "/lib/", "/lib64/"};
  constexpr std::array<std::string_view, 6> kLandmarks = {"/site-packages/", "/dist-packages/", "/lib/python3.",
                                                          "/lib64/python3.", "/torch/lib/",     "/include/"};
  const size_t name = text.rfind('/');
  if (name == std::string_view::npos || text.find('\n') != std::string_view::npos) return mask_paths(text);
  // Text that contains a slash is treated as a path only if it starts like one.
  if (!text.starts_with('/') && !text.starts_with("./") && !text.starts_with("../")) return mask_paths(text);
  for (const std::string_view prefix : kPublic) {
    if (text.starts_with(prefix)) return std::string(text);
  }
  for (const std::string_view landmark : kLandmarks) {
    if (const size_t at = text.rfind(landmark); at != std::string_view::npos)
      return "/scrubbed" + std::string(text.substr(at));
  }
  const bool is_generated = text.find("/torchinductor_") != std::string_view::npos;
  // Directories are numbered, so that two files of the same name stay apart.
  return fmt::format("/scrubbed/{}{}{}", is_generated ? "torchinductor_" : "dir",
                     number_of("directory", text.substr(0, name)), text.substr(name));
}

std::string Scrubber::scrub(std::string_view key, std::string_view text) {
  if (key.empty()) return path(text);
  if (key == "image" || key == "device_assertion") return mask_paths(text);
  if (key == "host") return fmt::format("host{}", number_of(key, text));
  if (key == "uuid") return std::string(15, '\0') + static_cast<char>(number_of(key, text));
  if (key == "boot" || key == "stat" || (key == "visible_devices" && text.find('-') != std::string_view::npos))
    return {};
  if (key != "command") return std::string(text);
  // Keep only the names of the program and its script, since other arguments may be private.
  std::string command;
  for (size_t words = 0; !text.empty() && words < 2; ++words) {
    const std::string_view word = text.substr(0, text.find('\0'));
    if (words == 0 || word.ends_with(".py")) (command += word.substr(word.rfind('/') + 1)) += '\0';
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return command;
}

}  // namespace cuvet::cli
