#include <elf.h>
#include <zstd.h>

#include <array>
#include <cstring>

#include "trace/packed.h"
#include "trace/reader/chunks.h"
#include "trace/reader/error.h"

namespace cuvet::trace {
namespace {

constexpr int kCompressionLevel = 9;

class Compressor {
 public:
  explicit Compressor(std::ostream& out) : out_(out) {
    ZSTD_CCtx_setParameter(stream_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
    ZSTD_CCtx_setParameter(stream_.get(), ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(stream_.get(), ZSTD_c_enableLongDistanceMatching, 1);
  }

  void write(const void* data, size_t size, ZSTD_EndDirective directive = ZSTD_e_continue) {
    ZSTD_inBuffer in{data, size, 0};
    for (size_t left = 1; directive == ZSTD_e_end ? left != 0 : in.pos < in.size;) {
      ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
      left = ZSTD_compressStream2(stream_.get(), &out, &in, directive);
      if (ZSTD_isError(left) != 0) throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(left));
      out_.write(buffer_.data(), static_cast<std::streamsize>(out.pos));
      packed_size_ += out.pos;
    }
    plain_size_ += size;
  }

  // A trace of a loop around one getter compresses so well that unpack() would refuse it as a bomb. So the file is
  // padded with frames that zstd skips.
  void pad() {
    while (kAlwaysUnpacked + packed_size_ * kMaxExpansion < plain_size_) {
      const std::array<uint32_t, 1024> frame = {ZSTD_MAGIC_SKIPPABLE_START, sizeof frame - 2 * sizeof(uint32_t)};
      out_.write(reinterpret_cast<const char*>(frame.data()), sizeof frame);
      packed_size_ += sizeof frame;
    }
  }

  void start_entry(PackedKind kind, uint64_t size) {
    const PackedEntry entry{kind, 0, size};
    write(&entry, sizeof entry);
  }

  void copy(const ChunkedFile& file, uint64_t offset, uint64_t size) {
    std::vector<char> piece;
    for (uint64_t done = 0; done < size; done += piece.size()) {
      piece.assign(std::min<uint64_t>(size - done, 1 << 20), 0);
      file.read(offset + done, piece.data(), piece.size());
      write(piece.data(), piece.size());
    }
  }

 private:
  std::ostream& out_;
  uint64_t plain_size_ = 0;
  uint64_t packed_size_ = 0;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> stream_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<char> buffer_ = std::vector<char>(ZSTD_CStreamOutSize());
};

void put_sized(std::string& out, std::string_view bytes) {
  size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) out += static_cast<char>(size | 0x80);
  (out += static_cast<char>(size)) += bytes;
}

// Such an image is mostly a library's, and large. The pack holds what the analysis made of its kernels instead.
bool is_only_machine_code(Cursor in) {
  if (in.number() != static_cast<uint64_t>(ImagePlace::kStored)) return false;
  for (int skipped = 0; skipped < 4; ++skipped) in.number();
  const std::string_view bytes = in.text();
  return bytes.starts_with(ELFMAG) && bytes.find(kPtxSection) == std::string_view::npos;
}

bool holds_machine_code(const ChunkedFile& file) {
  const auto lane = file.lanes().find(kDefinitionLane);
  if (lane == file.lanes().end()) return false;
  std::vector<uint8_t> records;
  for (const Chunk& chunk : lane->second) {
    file.load(chunk, records);
    for (Cursor in(records); !in.at_end();) {
      const auto kind = static_cast<RecordKind>(in.byte());
      if (const Cursor payload(in.bytes()); kind == RecordKind::kImage && is_only_machine_code(payload)) return true;
    }
  }
  return false;
}

std::string scrub_payload(RecordKind kind, Cursor in, const Scrub& scrub) {
  std::string out;
  if (kind == RecordKind::kProperty) {
    const std::string_view key = in.text();
    put_sized(out, key);
    put_sized(out, scrub(key, in.text()));
  } else if (kind == RecordKind::kString || kind == RecordKind::kModule) {
    put_sized(out, scrub({}, in.text()));
  } else if (kind == RecordKind::kImage) {
    const bool is_dropped = is_only_machine_code(in);
    const uint8_t* start = in.position();
    const bool is_stored = in.number() == static_cast<uint64_t>(ImagePlace::kStored);
    for (int skipped = 0; skipped < 4; ++skipped) in.number();
    out.assign(start, in.position());
    if (is_dropped) return out.replace(0, 1, 1, static_cast<char>(ImagePlace::kNotKept));
    if (is_stored) put_sized(out, scrub("image", in.text()));
  } else if (kind == RecordKind::kDevice) {
    out += static_cast<char>(in.byte());
    put_sized(out, in.text());
    put_sized(out, scrub("uuid", in.text()));
  }
  return out.append(reinterpret_cast<const char*>(in.position()), in.remaining());
}

// Rewrites the definition lane, chunk by chunk, with its text scrubbed.
std::string scrubbed_definitions(const ChunkedFile& file, const std::vector<Chunk>& chunks, const Scrub& scrub) {
  std::string lane;
  std::vector<uint8_t> old;
  for (const Chunk& chunk : chunks) {
    std::string records;
    file.load(chunk, old);
    for (Cursor in(old); !in.at_end();) {
      const uint8_t kind = in.byte();
      put_sized(records += static_cast<char>(kind),
                scrub_payload(static_cast<RecordKind>(kind), Cursor(in.bytes()), scrub));
    }
    ChunkHeader header = chunk.header;
    header.size = static_cast<uint32_t>((sizeof header + records.size() + kBlockSize - 1) / kBlockSize * kBlockSize);
    header.check = header.expected_check();
    header.commit = uint64_t{checksum(0, 0, reinterpret_cast<const uint8_t*>(records.data()), records.size())} << 32 |
                    records.size();
    records.resize(header.size - sizeof header);
    lane.append(reinterpret_cast<const char*>(&header), sizeof header) += records;
  }
  return lane;
}

void pack_scrubbed(const ChunkedFile& file, const Scrub& scrub, Compressor& out) {
  if (file.health().is_cut_off || file.health().is_damaged) throw Damage{};
  std::string start(kBlockSize, 0);
  uint64_t size = 0;
  for (const auto& [lane, chunks] : file.lanes()) {
    if (lane == kDefinitionLane) start += scrubbed_definitions(file, chunks, scrub);
    for (const Chunk& chunk : chunks) size += lane == kDefinitionLane ? 0 : chunk.header.size;
  }
  FileHeader header{};
  file.read(0, &header, sizeof header);
  file.read(LastSighting::kOffset, &start[LastSighting::kOffset], sizeof(LastSighting));
  file.read(kGivenBackOffset, &start[kGivenBackOffset], sizeof(uint64_t));
  header.size = Sealed::seal(size += start.size());
  std::memcpy(start.data(), &header, sizeof header);
  out.start_entry(PackedKind::kProcess, size);
  out.write(start.data(), start.size());
  for (const auto& [lane, chunks] : file.lanes()) {
    for (const Chunk& chunk : chunks) out.copy(file, chunk.offset, lane == kDefinitionLane ? 0 : chunk.header.size);
  }
}

}  // namespace

void pack(const Trace& trace, std::string_view resolved, const Scrub& scrub, std::ostream& out) {
  if (trace.processes.size() >= kMaxPackedEntries || resolved.size() > kMaxResolvedSize)
    throw Error("the trace has more processes or symbols than a packed trace may hold; pack some of its files");
  Compressor compressor(out);
  PackedHeader header{{}, kFormatVersion, 0};
  std::memcpy(header.magic, kPackedMagic, sizeof header.magic);
  compressor.write(&header, sizeof header);
  const Scrub unchanged = [](std::string_view, std::string_view text) { return std::string(text); };
  for (const TraceSource& source : trace.processes) {
    const ChunkedFile file(source);
    try {
      if (scrub || file.health().given_back != 0 || holds_machine_code(file)) {
        pack_scrubbed(file, scrub ? scrub : unchanged, compressor);
        continue;
      }
    } catch (const Damage&) {
      if (scrub) throw Error(source.path + " is damaged or cut off, so it cannot be scrubbed; pack it without --scrub");
    }
    compressor.start_entry(PackedKind::kProcess, file.size());
    compressor.copy(file, 0, file.size());
  }
  compressor.start_entry(PackedKind::kResolved, resolved.size());
  compressor.write(resolved.data(), resolved.size(), ZSTD_e_end);
  compressor.pad();
}

}  // namespace cuvet::trace
