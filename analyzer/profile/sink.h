// What happened when, as a replay hands it out. Nothing here is stored, so a sink can write a stream.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace cuvet::profile {

enum class Category : uint8_t { kKernel, kCopy, kWait, kMemory, kCompile, kEvent, kRange, kOther };
inline constexpr std::array<std::string_view, 8> kCategoryNames = {"kernel",  "copy",  "wait",  "memory",
                                                                   "compile", "event", "range", "other"};

// Stands for the host where a device is expected.
inline constexpr int kHost = -1;

struct Track {
  enum class Kind : uint8_t { kThread, kRanges, kStream };
  Kind kind = Kind::kThread;
  uint32_t id = 0;  // counted from 0 in each process
  std::string name;
  uint32_t thread = 0;
  int device = kHost;
};

struct Slice {
  const Track* track;
  uint64_t start;
  uint64_t end;
  std::string_view name;
  Category category;
  uint64_t call;       // the index of the call that it is or that caused it; 0 if there is none
  bool nests = false;  // it crosses the edge of no other such slice on its track
};

class Sink {
 public:
  virtual ~Sink() = default;
  // A call's slice on its thread comes just before those that it causes on streams. Ranges come last.
  virtual void add(const Slice& /*slice*/) {}
  virtual void memory_changed(int /*device*/, uint64_t /*time*/, uint64_t /*bytes*/) {}
  // The part of that memory which pools have handed out.
  virtual void pieces_changed(int /*device*/, uint64_t /*time*/, uint64_t /*bytes*/) {}
};

}  // namespace cuvet::profile
