#include "ui/cli/trace_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <random>

#include "trace/launchers.h"
#include "trace/losses.h"
#include "trace/reader/error.h"
#include "trace/reader/trace.h"
#include "ui/cli/commands.h"
#include "ui/cli/patterns.h"

namespace cuvet::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// "JOB.RANK" when cuvet runs as one rank of a job, and otherwise something random.
std::string name_run() {
  const trace::PlaceInJob place = trace::own_place_in_job();
  if (place.launcher == nullptr) return fmt::format("{:08x}", std::random_device()());
  std::string job;
  for (const char* name : place.launcher->job) job += name == nullptr ? "" : variable(name) + "\n";
  const long restart = std::atol(variable("TORCHELASTIC_RESTART_COUNT").c_str());
  return fmt::format("{:08x}.{}{}", static_cast<uint32_t>(std::hash<std::string>()(job)), place.rank,
                     restart == 0 ? "" : fmt::format(".{}", restart));
}

std::string_view job_of(std::string_view run) { return run.substr(0, run.find('.')); }

void refuse_other_runs(const std::string& directory, const std::string& run) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    const std::string name = entry.path().filename();
    const std::string_view other = trace::run_of_file(name);
    if (name.ends_with(trace::kFileSuffix) && (other == run || job_of(other) != job_of(run))) {
      throw trace::Error(
          fmt::format("{} already holds the trace of another run; remove it, or name another directory", directory));
    }
  }
}

// Keeps other jobs out of the directory. Looking for their files is not enough, since a run writes none until its first
// CUDA call. So each job locks one byte of the directory, chosen by a hash of the job, and fails if another byte is
// locked. Returns the descriptor that holds the lock. On a file system without locks, this check passes.
int claim(const std::string& directory, const std::string& run) {
  const int descriptor = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const off_t own = off_t{1} + static_cast<uint32_t>(std::hash<std::string_view>()(job_of(run)));
  struct flock range{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = own, .l_len = 1};
  fcntl(descriptor, F_OFD_SETLK, &range);
  const auto is_locked = [&](off_t start, off_t length) {
    range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
  };
  if (!is_locked(0, own) && !is_locked(own + 1, 0)) return descriptor;
  close(descriptor);
  throw trace::Error(fmt::format("another run is recording into {}; name another directory", directory));
}

std::string make_temporary() {
  std::string path = (fs::path(variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR")) / "cuvet-XXXXXX").string();
  if (mkdtemp(path.data()) == nullptr)
    throw trace::Error(
        fmt::format("cannot create a trace directory like {}: {}; use --trace DIR", path, std::strerror(errno)));
  return path;
}

bool make_directory(const std::string& path) {
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  return mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST;
}

int create_file(const std::string& path) {
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

// Writing past the file size limit would kill this process.
bool may_write_a_header() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= sizeof(trace::FileHeader);
}

}  // namespace

TraceDirectory::TraceDirectory(const std::string& pattern) : run_(name_run()), is_temporary_(pattern.empty()) {
  path_ = fs::absolute(is_temporary_ ? make_temporary() : expand_pattern(pattern));
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  const auto cannot_write = [&] {
    return trace::Error(fmt::format("cannot write the trace directory {}: {}", path_, std::strerror(errno)));
  };
  if (!make_directory(path_)) throw cannot_write();
  claim_ = claim(path_, run_);
  refuse_other_runs(path_, run_);
  // Creating a file is a better test than checking permissions: it catches read-only file systems, and works for root.
  const int spare = create_file(spare_path());
  if (spare < 0) throw cannot_write();
  // Reserve room for a header, so that a process can still report its failure here if the disk fills up.
  if (may_write_a_header()) fallocate(spare, FALLOC_FL_KEEP_SIZE, 0, sizeof(trace::FileHeader));
  close(spare);
}

std::string TraceDirectory::spare_path() const { return path_ + "/" + run_ + trace::kSpareFileEnding; }

bool TraceDirectory::remove_unused_spare() const {
  struct stat status{};
  if (stat(spare_path().c_str(), &status) != 0) return errno != ENOENT;
  if (status.st_size == 0) unlink(spare_path().c_str());
  return true;
}

void TraceDirectory::finish() {
  if (remove_unused_spare()) return;
  say(fmt::format("the trace in {} was deleted or moved while the program ran", path_));
  const int spare = make_directory(path_) && may_write_a_header() ? create_file(spare_path()) : -1;
  if (spare < 0) return;
  const trace::FileHeader header = trace::first_header(trace::Loss::kCannotGrow, ENOENT);
  std::ignore = write(spare, &header, sizeof header);
  close(spare);
}

TraceDirectory::~TraceDirectory() {
  std::ignore = remove_unused_spare();
  std::error_code ignored;
  if (is_temporary_) fs::remove_all(path_, ignored);
  if (claim_ >= 0) close(claim_);
}

}  // namespace cuvet::cli
