// What `cuvet diff` keeps of one process: its launches and copies with their hashes, and a summary of its calls.
#pragma once

#include <map>
#include <memory>

#include "analyzer/model/combine.h"
#include "analyzer/model/object.h"
#include "trace/reader/process_trace.h"

namespace cuvet::diff {

using model::combine;

// The page hashes of the memory behind one pointer. trace/digests.h describes the fields.
struct Buffer {
  uint64_t place = 0;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t flags = 0;
  std::vector<uint32_t> before;
  std::vector<uint32_t> change;

  [[nodiscard]] bool is_written() const { return !change.empty(); }
  [[nodiscard]] bool changed(size_t page) const { return page < change.size() && change[page] != 0; }
  [[nodiscard]] uint32_t after(size_t page) const { return before[page] ^ (page < change.size() ? change[page] : 0); }
  // Returns a page's offset from the buffer's address, capped at the buffer's size.
  [[nodiscard]] uint64_t offset_of(size_t page) const;
};

struct Span {
  uint64_t begin = 0;
  uint64_t end = 0;
  [[nodiscard]] bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
};

struct Event {
  enum class Kind : uint8_t { kLaunch, kGraphLaunch, kUpload, kDownload, kDeviceCopy, kMemset };
  Kind kind = Kind::kLaunch;
  model::Site site;
  uint64_t name = 0;   // a hash of the kind and the kernel's name
  uint64_t shape = 0;  // a hash of the grid and block, or the number of bytes
  uint32_t kernel = 0;
  bool is_hashed = false;
  std::vector<uint8_t> arguments;
  std::vector<Buffer> buffers;
  Span written;  // by a copy or memset
  Span read;
  uint64_t value = 0;  // of a memset

  [[nodiscard]] bool is_launch() const { return kind == Kind::kLaunch || kind == Kind::kGraphLaunch; }
};

// A call, reduced to what is the same in every run.
struct Step {
  const std::string* label;  // a key of Run::counts
  model::Site site;
};

struct Run {
  explicit Run(const trace::TraceSource& source);

  std::unique_ptr<trace::ProcessTrace> trace;
  bool has_hashes = false;
  std::vector<Event> events;                      // filled only if the trace has hashes
  std::map<uint32_t, std::vector<Step>> threads;  // filled only if it has none
  std::map<std::string, uint64_t> counts;         // calls by function; launches also by kernel
  std::map<std::string, uint64_t> kernel_counts;
  uint64_t launches = 0;
  uint64_t peak_memory = 0;

  [[nodiscard]] const trace::Definitions& definitions() const { return trace->definitions(); }
  [[nodiscard]] std::vector<std::string> command() const;
};

}  // namespace cuvet::diff
