#include "trace/reader/chunks.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "trace/reader/error.h"

namespace cuvet::trace {
namespace {

constexpr Limit kLanes{65535, "threads at once"};
constexpr Limit kChunkSize{kMaxChunkSize, "bytes in a chunk"};
constexpr int kRereads = 200;

bool is_intact(const ChunkHeader& header) {
  return header.magic == kChunkMagic && header.check == header.expected_check();
}

bool is_plausible(const ChunkHeader& header) {
  return is_intact(header) && header.size >= kBlockSize && header.size <= kChunkSize.most &&
         header.size % kBlockSize == 0 && static_cast<uint32_t>(header.commit) <= header.size - sizeof header;
}

bool has_checksum(Bytes records, uint32_t expected) {
  uint32_t sum = checksum(0, 0, records.data(), records.size());
  if (sum == expected) return true;
  // The counts of repeat records were zeros when they were summed.
  static constexpr uint8_t kZeros[sizeof(RepeatPayload)] = {};
  try {
    for (Cursor cursor(records); !cursor.at_end();) {
      const uint8_t kind = cursor.byte();
      if (kind >= static_cast<uint8_t>(RecordKind::kGetterAgain)) continue;
      const Bytes payload = cursor.bytes();
      if (kind != static_cast<uint8_t>(RecordKind::kRepeat) || payload.size() < sizeof kZeros) continue;
      const auto position = static_cast<size_t>(payload.data() - records.data());
      sum += checksum(0, position, kZeros, sizeof kZeros) - checksum(0, position, payload.data(), sizeof kZeros);
    }
  } catch (const Damage&) {
    return false;
  }
  return sum == expected;
}

}  // namespace

bool is_continued(Bytes records) {
  bool is_last = false;
  for (Cursor in(records); !in.at_end();) {
    const auto kind = static_cast<RecordKind>(in.byte());
    if (kind < RecordKind::kGetterAgain) in.bytes();
    is_last = kind == RecordKind::kContinued;
  }
  return is_last;
}

std::string wrong_version(const std::string& path, uint32_t version) {
  return path + " has trace format version " + std::to_string(version) + ", but this cuvet reads version " +
         std::to_string(kFormatVersion) + (version > kFormatVersion ? "; use a newer cuvet" : "");
}

bool starts_like_trace(const File& file) {
  char magic[sizeof kMagic] = {};
  return file.read(0, magic, sizeof magic) == sizeof magic && std::memcmp(magic, kMagic, sizeof magic) == 0;
}

ChunkedFile::ChunkedFile(const TraceSource& source)
    : source_(source),
      file_(source.container ? source.container : std::make_shared<File>(source.path, source.is_followed)) {
  look_again();
}

void ChunkedFile::look_again() {
  size_ = source_.size;
  const uint64_t declared_size = read_header();
  // Measured after the header was read, since the writer may be adding chunks.
  size_ = std::min(size_, file_->size() - source_.offset);
  health_.is_cut_off = health_.is_cut_off || (size_ < declared_size && health_.loss == Loss::kNone);
  find_chunks(std::min(size_, declared_size));
  health_.lacks_lanes = lanes_.size() < declared_lanes_;
  // What follows the last chunk is only room for more.
  size_ = std::min(size_, std::max<uint64_t>(declared_size, kBlockSize));
}

size_t ChunkedFile::read(uint64_t offset, void* out, size_t size) const {
  return offset >= size_ ? 0 : file_->read(source_.offset + offset, out, std::min<uint64_t>(size, size_ - offset));
}

uint64_t ChunkedFile::read_header() {
  const std::string& path = source_.path;
  FileHeader header{};
  const size_t got = read(0, &header, sizeof header);
  // A process that is killed just as it starts recording leaves an empty file, or one of zeros.
  static constexpr FileHeader kBlank{};
  const bool is_blank = std::memcmp(&header, &kBlank, sizeof header) == 0;
  if (!is_blank && std::memcmp(header.magic, kMagic, std::min(got, sizeof kMagic)) != 0)
    throw Error(path + " is not a cuvet trace");
  if (!is_blank && got >= offsetof(FileHeader, reserved) && header.version != kFormatVersion)
    throw Error(wrong_version(path, header.version));
  if (is_blank || got < sizeof header) return health_.is_cut_off = true, 0;
  const auto open = [&](uint64_t sealed, uint64_t if_damaged) {
    health_.is_damaged = health_.is_damaged || !Sealed::intact(sealed);
    return Sealed::intact(sealed) ? Sealed::value_of(sealed) : if_damaged;
  };
  declared_lanes_ = open(header.lanes, 0);
  health_.ending = static_cast<Ending>(open(header.ending, 0));
  const uint64_t loss = open(header.loss, 0);
  health_.loss = static_cast<Loss>(loss & 0xff);
  health_.loss_errno = static_cast<int>(loss >> 8 & 0xffff);
  health_.skipped_calls = open(header.skipped_calls, 0);
  if (uint64_t sealed = 0; !source_.is_followed && read(kGivenBackOffset, &sealed, sizeof sealed) != 0)
    health_.given_back = Sealed::intact(sealed) ? Sealed::value_of(sealed) : 0;
  return open(header.size, file_->size());
}

void ChunkedFile::find_chunks(uint64_t end) {
  for (uint64_t& offset = searched_; offset < end;) {
    ChunkHeader header{};
    if (read(offset, &header, sizeof header) < sizeof header) return void(health_.is_cut_off = true);
    if (health_.given_back != 0 && header.magic == 0) {
      offset += kBlockSize;
      if (!source_.container) offset = file_->skip_hole(offset) / kBlockSize * kBlockSize;
      continue;
    }
    const auto lane = lanes_.find(header.lane);
    const size_t expected_sequence = lane == lanes_.end() ? 0 : size_t{lane->second.back().header.sequence} + 1;
    const bool may_skip = health_.given_back != 0 && header.lane != kDefinitionLane;
    const bool is_next = may_skip ? header.sequence >= expected_sequence : header.sequence == expected_sequence;
    const bool has_room = lane != lanes_.end() || lanes_.size() <= kLanes.most;  // one more holds the definitions
    if (is_plausible(header) && is_next && has_room) {
      lanes_[header.lane].push_back({offset, header});
    } else {
      if (is_intact(header) && header.size > kChunkSize.most) health_.passed_limit = kChunkSize;
      if (is_intact(header) && !has_room) health_.passed_limit = kLanes;
      health_.is_damaged = true;
    }
    offset += is_plausible(header) ? header.size : kBlockSize;
  }
}

Chunk ChunkedFile::measure(uint32_t lane, size_t index) {
  Chunk& chunk = lanes_.at(lane)[index];
  ChunkHeader now{};
  // A file that is cut off here says so when the chunk is loaded.
  if (read(chunk.offset, &now, sizeof now) < sizeof now) return chunk;
  if (!is_plausible(now) || now.check != chunk.header.check) throw Damage{};
  chunk.header = now;
  return chunk;
}

size_t ChunkedFile::give_back(uint32_t lane, size_t end, uint32_t kept) {
  std::vector<Chunk>& chunks = lanes_.at(lane);
  const auto publish = [&](uint64_t bytes) {
    const uint64_t sealed = bytes == 0 ? 0 : Sealed::seal(bytes);
    return pwrite(file_->descriptor(), &sealed, sizeof sealed, kGivenBackOffset) == sizeof sealed;
  };
  const auto is_dropped = [&](const Chunk& chunk) { return chunk.header.sequence != kept; };
  for (const Chunk& chunk : std::span(chunks).first(end)) {
    if (!is_dropped(chunk)) continue;
    // The count comes first, so that no other reader takes the hole for damage.
    if (!publish(given_back_ + chunk.header.size) ||
        fallocate(file_->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(chunk.offset),
                  chunk.header.size) != 0) {
      const std::string reason = std::strerror(errno);
      publish(given_back_);
      throw Error(reason);
    }
    given_back_ += chunk.header.size;
  }
  const auto last = chunks.begin() + static_cast<ptrdiff_t>(end);
  const auto first = std::remove_if(chunks.begin(), last, is_dropped);
  const auto count = static_cast<size_t>(last - first);
  chunks.erase(first, last);
  return count;
}

bool ChunkedFile::load(const Chunk& chunk, std::vector<uint8_t>& out, bool is_being_written) const {
  ChunkHeader header = chunk.header;
  for (int attempt = 0; attempt < (is_being_written ? kRereads : 1); ++attempt) {
    // A spinning thread takes back its latest records and writes others in their place.
    if (attempt > 0 && (read(chunk.offset, &header, sizeof header) < sizeof header || !is_plausible(header))) break;
    const uint64_t start = chunk.offset + sizeof header;
    const auto used = static_cast<uint32_t>(header.commit);
    out.resize(std::min<uint64_t>(used, size_ - start));
    out.resize(read(start, out.data(), out.size()));
    if (out.size() < used) return false;
    if (has_checksum(out, static_cast<uint32_t>(header.commit >> 32))) return true;
  }
  throw Damage{};
}

}  // namespace cuvet::trace
