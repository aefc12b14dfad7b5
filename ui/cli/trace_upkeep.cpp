#include "ui/cli/trace_upkeep.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <tuple>

#include "trace/format.h"
#include "trace/reader/file.h"

namespace cuvet::cli {
namespace {

// The file of a process that has started to record, and has not exited normally.
class UnendedTrace : public trace::File {
 public:
  explicit UnendedTrace(const std::string& path) : File(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW)) {
    read(0, &header_, sizeof header_);
  }

  [[nodiscard]] uint64_t end_of_chunks() const { return trace::Sealed::value_of(header_.size); }
  explicit operator bool() const {
    return header_.ending == trace::Sealed::seal(0) && end_of_chunks() > trace::kBlockSize;
  }

 private:
  trace::FileHeader header_{};
};

}  // namespace

void write_last_sighting(const std::string& path, uint64_t time, bool has_timed_out) {
  const trace::LastSighting sighting{trace::Sealed::seal(time / 1'000'000), trace::Sealed::seal(has_timed_out ? 1 : 0)};
  if (const UnendedTrace file(path); file)
    std::ignore = pwrite(file.descriptor(), &sighting, sizeof sighting, trace::LastSighting::kOffset);
}

void keep_room_ahead(const std::string& path) {
  const UnendedTrace file(path);
  uint8_t wants_room = 0;
  file.read(trace::kWantsRoomOffset, &wants_room, 1);
  if (!file || wants_room == 0 || file.size() >= file.end_of_chunks() + trace::kRoomAhead / 2) return;
  const uint64_t end = file.end_of_chunks() + trace::kRoomAhead;
  // Passing the limit on file sizes would kill this process.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < end) return;
  // Unlike ftruncate, this cannot cut off chunks that the recorder has added in the meantime.
  fallocate(file.descriptor(), 0, static_cast<off_t>(end - 1), 1);
}

}  // namespace cuvet::cli
