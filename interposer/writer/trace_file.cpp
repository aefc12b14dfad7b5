#include "interposer/writer/trace_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "interposer/support/settings.h"
#include "trace/losses.h"

namespace cuvet::interposer {
namespace {

using trace::Loss;
using trace::Sealed;

constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older headers lack

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  operator int() const { return number_; }

 private:
  int number_;
};

// Growing a file past the limit raises SIGXFSZ, which would kill the program.
bool within_file_size_limit(uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || size <= limit.rlim_cur;
}

int write_zeros(int file, uint64_t offset, size_t size) {
  static char zeros[256 << 10];  // never written, so it takes no memory
  for (size_t done = 0; done < size;) {
    const ssize_t written = pwrite(file, zeros, std::min(sizeof zeros, size - done), static_cast<off_t>(offset + done));
    if (written <= 0) return written == 0 ? ENOSPC : errno;
    done += static_cast<size_t>(written);
  }
  return 0;
}

// Blocks are reserved first: a write to a hole of a mapping raises SIGBUS on a full disk. Returns an errno value.
int reserve(int file, uint64_t offset, size_t size) {
  if (!within_file_size_limit(offset + size)) return EFBIG;
  // File systems and sandboxes that lack the call refuse it with many different errors.
  const bool is_reserved = fallocate(file, 0, static_cast<off_t>(offset), static_cast<off_t>(size)) == 0;
  if (!is_reserved && (errno == ENOSPC || errno == EDQUOT)) return errno;
  // One write brings the pages into memory at half the cost of doing it through the mapping.
  return write_zeros(file, offset, size);
}

// Writes a file that has only a header, which still tells the reader why nothing was recorded.
bool write_loss(int file, Loss loss, int error) {
  const trace::FileHeader header = trace::first_header(loss, error);
  return within_file_size_limit(sizeof header) && pwrite(file, &header, sizeof header, 0) == sizeof header;
}

[[gnu::noinline]] bool write_loss_to_spare(const char* directory, Loss loss, int error) {
  if (settings().run == nullptr) return false;
  Text path;
  path << directory << "/" << settings().run << trace::kSpareFileEnding;
  return write_loss(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW)), loss, error);
}

void* map_shared(int file, uint64_t offset, size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, size, MADV_DONTDUMP);
  return pages;
}

void make_directories(const char* path) {
  for (const char* slash = path; slash != nullptr;) {
    slash = std::strchr(slash + 1, '/');
    const size_t length = slash == nullptr ? std::strlen(path) : static_cast<size_t>(slash - path);
    mkdir((Text() << std::string_view(path, length)).c_str(), S_IRWXU);
  }
}

void publish(uint64_t& field, uint64_t value) {
  std::atomic_ref(field).store(Sealed::seal(value), std::memory_order_release);
}

}  // namespace

void say(const Lock&, std::string_view message) {
  // If the program closed its standard error and opened a file in its place, the message would land in that file.
  struct stat now{};
  const Settings& own = settings();
  if (fstat(STDERR_FILENO, &now) != 0 || now.st_dev != own.stderr_device || now.st_ino != own.stderr_inode) return;
  Text line;
  line << "cuvet: " << message << "\n";
  if (write(STDERR_FILENO, line.c_str(), line.view().size()) >= 0 || (errno != EPIPE && errno != EFBIG)) return;
  // The failed write raised a signal, which could kill the program. Signals are blocked here, so it is still pending
  // and can be consumed.
  sigset_t raised;
  sigemptyset(&raised);
  sigaddset(&raised, errno == EPIPE ? SIGPIPE : SIGXFSZ);
  const timespec no_wait{};
  sigtimedwait(&raised, nullptr, &no_wait);
}

void TraceFile::create(const Lock& lock, const char* directory, std::string_view name) {
  make_directories(directory);
  path_ << directory << "/" << name << trace::kFileSuffix;
  recording_ = true;
  const Descriptor file(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  struct stat status{};
  size_ = trace::kBlockSize;
  int error = file < 0 || fstat(file, &status) != 0 ? errno : reserve(file, 0, size_);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  const Loss loss = error != 0 ? Loss::kCannotGrow : Loss::kCannotMap;
  if (error == 0) header_ = static_cast<trace::FileHeader*>(map_shared(file, 0, size_));
  if (header_ != nullptr) return void(*header_ = trace::first_header());

  if (error == 0) error = errno;
  if (!write_loss(file, loss, error) && write_loss_to_spare(directory, loss, error) && file >= 0) unlink(path_.c_str());
  stop(lock, loss, error);
}

uint64_t TraceFile::given_back() {
  auto& field = *reinterpret_cast<uint64_t*>(reinterpret_cast<char*>(header_) + trace::kGivenBackOffset);
  // Another process writes the field, so it can be caught half written.
  if (const uint64_t sealed = std::atomic_ref(field).load(); Sealed::intact(sealed))
    given_back_ = std::min(Sealed::value_of(sealed), size_);
  return given_back_;
}

bool TraceFile::is_own(const struct stat& status) const { return status.st_dev == device_ && status.st_ino == inode_; }

// Unlike fallocate, this needs no descriptor.
void TraceFile::lengthen(uint64_t size) const {
  struct stat status{};
  if (stat(path_.c_str(), &status) == 0 && is_own(status) && static_cast<uint64_t>(status.st_size) < size &&
      within_file_size_limit(size))
    std::ignore = truncate(path_.c_str(), static_cast<off_t>(size));
}

trace::ChunkHeader* TraceFile::map_without_opening(size_t size) const {
  lengthen(size_ + size);
  // With an old size of 0, mremap maps the same file a second time.
  auto* const all = static_cast<char*>(mremap(header_, 0, size_ + size, MREMAP_MAYMOVE));
  if (all == MAP_FAILED) return nullptr;
  munmap(all, size_);
  // This allocates the blocks. If the file is too short or the disk is full it fails, where a write would raise SIGBUS.
  if (madvise(all + size_, size, kPopulateForWriting) != 0) return munmap(all + size_, size), nullptr;
  return reinterpret_cast<trace::ChunkHeader*>(all + size_);
}

void TraceFile::make_room_ahead(const Lock&) {
  if (!recording()) return;
  lengthen(size_ + trace::kRoomAhead);
  reinterpret_cast<char*>(header_)[trace::kWantsRoomOffset] = 1;
}

trace::ChunkHeader* TraceFile::add_chunk(const Lock& lock, uint32_t lane, uint32_t sequence, size_t size) {
  const auto fail = [&](Loss loss, int error) { return stop(lock, loss, error), nullptr; };
  if (!recording()) return nullptr;
  if (size_ + size - given_back() > settings().max_trace_size) return fail(Loss::kSizeLimit, 0);
  const Descriptor file(open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  const int refusal = file < 0 ? errno : 0;
  trace::ChunkHeader* chunk = nullptr;
  if (refusal == EMFILE || refusal == ENFILE || refusal == EACCES || refusal == EPERM) {
    chunk = map_without_opening(size);
    if (chunk == nullptr) return fail(Loss::kCannotGrow, refusal);
  } else {
    struct stat status{};
    if (file < 0 || fstat(file, &status) != 0) return fail(Loss::kCannotGrow, errno);
    if (!is_own(status)) return fail(Loss::kCannotGrow, ENOENT);
    if (const int error = reserve(file, size_, size)) return fail(Loss::kCannotGrow, error);
    chunk = static_cast<trace::ChunkHeader*>(map_shared(file, size_, size));
    if (chunk == nullptr) return fail(Loss::kCannotMap, errno);
    // One call is much cheaper than a fault for each page. Older kernels refuse it, and then take the faults.
    if (sequence != 0) madvise(chunk, size, kPopulateForWriting);
  }
  *chunk = {trace::kChunkMagic, lane, sequence, static_cast<uint32_t>(size)};
  chunk->check = chunk->expected_check();
  publish(header_->size, size_ += size);
  if (sequence == 0) publish(header_->lanes, lane + 1);
  return chunk;
}

uint32_t TraceFile::add_lane(const Lock&) { return lanes_++; }

void TraceFile::stop(const Lock& lock, Loss loss, int error) {
  if (!recording_.exchange(false)) return;
  if (header_ != nullptr) publish(header_->loss, loss_code(loss, error));
  char buffer[128];
  Text text;
  if (loss == Loss::kSizeLimit) {
    text << path_.view() << " has reached --max-trace-size";
  } else {
    text << "cannot write " << path_.view() << ": " << strerror_r(error, buffer, sizeof buffer);
  }
  say(lock, (text << "; the program goes on unrecorded").view());
}

void TraceFile::set_ending(trace::Ending ending) {
  if (header_ != nullptr) publish(header_->ending, static_cast<uint64_t>(ending));
}

void TraceFile::count_skipped_call() {
  if (header_ == nullptr) return;
  publish(header_->skipped_calls, Sealed::value_of(std::atomic_ref(header_->skipped_calls).load()) + 1);
}

}  // namespace cuvet::interposer
