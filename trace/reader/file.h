// Files are read, not mapped: memory then follows what is in use, and a file that shrinks cannot raise SIGBUS.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace cuvet::trace {

class File {
 public:
  // Throws Error unless `path` is a regular file that can be read.
  explicit File(const std::string& path, bool is_writable = false);
  explicit File(int descriptor) : descriptor_(descriptor) {}
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] uint64_t size() const;
  // Returns how many bytes there were.
  size_t read(uint64_t offset, void* out, size_t size) const;
  // The first offset from this one on that is not in a hole.
  [[nodiscard]] uint64_t skip_hole(uint64_t offset) const;

 private:
  int descriptor_;
};

// Where one process's trace is: a file of its own, or a part of an unpacked one.
struct TraceSource {
  std::string path;
  std::shared_ptr<const File> container;
  uint64_t offset = 0;
  uint64_t size = UINT64_MAX;
  bool is_followed = false;  // it is read while its process writes it, and what has been read may be given back
};

}  // namespace cuvet::trace
