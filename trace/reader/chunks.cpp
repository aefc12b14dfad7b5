#include "trace/reader/chunks.h"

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

std::string wrong_version(const std::string& path, uint32_t version) {
  return path + " has trace format version " + std::to_string(version) + ", but this cuvet reads version " +
         std::to_string(kFormatVersion) + (version > kFormatVersion ? "; use a newer cuvet" : "");
}

bool starts_like_trace(const File& file) {
  char magic[sizeof kMagic] = {};
  return file.read(0, magic, sizeof magic) == sizeof magic && std::memcmp(magic, kMagic, sizeof magic) == 0;
}

ChunkedFile::ChunkedFile(const TraceSource& source)
    : file_(source.container ? source.container : std::make_shared<File>(source.path)),
      offset_(source.offset),
      size_(source.size) {
  const uint64_t declared_size = read_header(source.path);
  // Measured after the header was read, since the writer may be adding chunks.
  size_ = std::min(size_, file_->size() - offset_);
  health_.is_cut_off = health_.is_cut_off || (size_ < declared_size && health_.loss == Loss::kNone);
  find_chunks(std::min(size_, declared_size));
  health_.lacks_lanes = lanes_.size() < declared_lanes_;
}

size_t ChunkedFile::read(uint64_t offset, void* out, size_t size) const {
  return offset >= size_ ? 0 : file_->read(offset_ + offset, out, std::min<uint64_t>(size, size_ - offset));
}

uint64_t ChunkedFile::read_header(const std::string& path) {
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
  return open(header.size, file_->size());
}

void ChunkedFile::find_chunks(uint64_t end) {
  for (uint64_t offset = kBlockSize; offset < end;) {
    ChunkHeader header{};
    if (read(offset, &header, sizeof header) < sizeof header) return void(health_.is_cut_off = true);
    const auto lane = lanes_.find(header.lane);
    const size_t expected_sequence = lane == lanes_.end() ? 0 : lane->second.size();
    const bool has_room = lane != lanes_.end() || lanes_.size() <= kLanes.most;  // one more holds the definitions
    if (is_plausible(header) && header.sequence == expected_sequence && has_room) {
      lanes_[header.lane].push_back({offset, header});
    } else {
      if (is_intact(header) && header.size > kChunkSize.most) health_.passed_limit = kChunkSize;
      if (is_intact(header) && !has_room) health_.passed_limit = kLanes;
      health_.is_damaged = true;
    }
    offset += is_plausible(header) ? header.size : kBlockSize;
  }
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
