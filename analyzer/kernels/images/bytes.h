// Reads from an image that may be damaged, without ever leaving it.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace cuvet::kernels {

inline std::optional<std::string_view> slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
  return bytes.substr(offset, size);
}

template <typename T>
std::optional<T> read(std::string_view bytes, uint64_t offset = 0) {
  const auto part = slice(bytes, offset, sizeof(T));
  if (!part) return std::nullopt;
  T value;
  std::memcpy(&value, part->data(), part->size());
  return value;
}

inline std::string_view up_to_terminator(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

}  // namespace cuvet::kernels
