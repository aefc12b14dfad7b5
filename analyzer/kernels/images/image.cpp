#include "analyzer/kernels/images/image.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "analyzer/kernels/images/bytes.h"
#include "analyzer/kernels/problem.h"
#include "analyzer/kernels/ptx/module_index.h"

namespace cuvet::kernels {
namespace {

constexpr uint32_t kFatbinMagic = 0xBA55ED50;
constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kOneArchitectureFlag = 0x100000;  // as in sm_90a
constexpr uint64_t kMaxLz4Ratio = 255;
constexpr size_t kMaxFatbinPadding = 64;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t packed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_size;
};

struct Entry {
  EntryHeader header;
  std::string_view payload;

  bool is_ptx() const { return header.kind == kPtxEntry; }
  bool is_packed() const { return (header.flags & (kLz4Flag | kZstdFlag)) != 0; }
  bool is_for_one_architecture() const { return (header.flags & kOneArchitectureFlag) != 0; }

  bool runs_on(uint32_t device) const {
    if (is_for_one_architecture()) return header.architecture == device;
    return header.architecture <= device && (is_ptx() || header.architecture / 10 == device / 10);
  }
};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Empty when there is too much of it.
std::string_view ptx_text(std::string_view bytes) {
  const std::string_view text = up_to_terminator(bytes.substr(0, kMaxEntryBytes + 1));
  return text.size() > kMaxEntryBytes ? std::string_view() : text;
}

std::string unpack(const Entry& entry) {
  const EntryHeader& header = entry.header;
  const auto packed = slice(entry.payload, 0, header.packed_size);
  require(packed && packed->size() <= kMaxEntryBytes, Reason::kDamagedImage);
  require(header.unpacked_size <= kMaxEntryBytes, Reason::kTooComplex);
  std::string bytes;
  if ((header.flags & kZstdFlag) != 0) {
    const uint64_t stated = ZSTD_getFrameContentSize(packed->data(), packed->size());
    require(stated == ZSTD_CONTENTSIZE_UNKNOWN || stated == header.unpacked_size, Reason::kDamagedImage);
    bytes.resize(header.unpacked_size);
    require(ZSTD_decompress(bytes.data(), bytes.size(), packed->data(), packed->size()) == bytes.size(),
            Reason::kDamagedImage);
  } else {
    require(header.unpacked_size <= packed->size() * kMaxLz4Ratio, Reason::kDamagedImage);
    bytes.resize(header.unpacked_size);
    const int size = static_cast<int>(bytes.size());
    require(LZ4_decompress_safe(packed->data(), bytes.data(), static_cast<int>(packed->size()), size) == size,
            Reason::kDamagedImage);
  }
  return bytes;
}

// Goes through concatenated fatbins, within the limits of one search.
class FatbinReader {
 public:
  explicit FatbinReader(std::string_view image) : rest_(image) {}

  // The PTX and cubins of the next fatbin, or nothing after the last.
  std::optional<std::vector<Entry>> next() {
    const auto header = read<FatbinHeader>(rest_);
    if (!header || header->magic != kFatbinMagic || !count_entry()) return std::nullopt;
    auto body = slice(rest_, header->header_size, header->entries_size);
    require(body && header->header_size >= sizeof(FatbinHeader), Reason::kDamagedImage);
    rest_.remove_prefix(header->header_size + body->size());
    rest_.remove_prefix(std::min(rest_.size(), rest_.substr(0, kMaxFatbinPadding).find_first_not_of('\0')));

    std::vector<Entry> entries;
    while (const auto entry = read<EntryHeader>(*body)) {
      const auto payload = slice(*body, entry->header_size, entry->padded_size);
      if (!payload || entry->header_size < sizeof(EntryHeader) || !count_entry()) break;
      if (entry->kind == kPtxEntry || entry->kind == kCubinEntry) entries.push_back({*entry, *payload});
      body->remove_prefix(entry->header_size + payload->size());
    }
    return entries;
  }

  // Valid until the next call.
  std::string_view content(const Entry& entry) {
    const uint64_t cost = entry.is_packed() ? entry.header.unpacked_size : entry.payload.size();
    require(cost <= bytes_left_, Reason::kTooComplex);
    bytes_left_ -= cost;
    if (!entry.is_packed()) return entry.payload;
    return unpacked_ = unpack(entry);
  }

 private:
  bool count_entry() { return ++entries_seen_ <= kMaxFatbinEntries; }

  std::string_view rest_;
  std::string unpacked_;
  size_t entries_seen_ = 0;
  uint64_t bytes_left_ = kMaxSearchedBytes;
};

std::string ptx_in(std::string_view bytes) {
  return is_cubin(bytes) ? Cubin(bytes).embedded_ptx() : std::string(ptx_text(bytes));
}

std::optional<std::string> find_ptx_in_fatbins(std::string_view image, std::string_view kernel_name) {
  FatbinReader reader(image);
  while (auto entries = reader.next()) {
    // Packed cubins are most of a library, and hardly ever embed PTX.
    std::erase_if(*entries, [](const Entry& entry) { return !entry.is_ptx() && entry.is_packed(); });
    std::ranges::sort(*entries, std::greater(),
                      [](const Entry& entry) { return std::tuple(entry.is_ptx(), entry.header.architecture); });
    for (const Entry& entry : *entries) {
      try {
        std::string text = ptx_in(reader.content(entry));
        if (ptx::defines_kernel(text, kernel_name)) return text;
      } catch (const Problem&) {
        continue;  // Another entry may be whole.
      }
    }
  }
  return std::nullopt;
}

// Fills in the kernels that are still missing, and returns whether any remains.
bool take_code(std::string_view bytes, std::span<const std::string> names, std::vector<FoundCode>& found) {
  const std::optional<Cubin> cubin = is_cubin(bytes) ? std::optional(Cubin(bytes)) : std::nullopt;
  const auto text = std::make_shared<const std::string>(cubin ? cubin->embedded_ptx() : std::string(ptx_text(bytes)));
  const auto defined = ptx::kernels_in(*text);
  bool any_missing = false;
  for (size_t index = 0; index < names.size(); ++index) {
    FoundCode& code = found[index];
    if (code.ptx || code.machine_code) continue;
    if (defined.contains(names[index])) code.ptx = text;
    if (cubin) code.machine_code = cubin->kernel(names[index]);
    any_missing = any_missing || (!code.ptx && !code.machine_code);
  }
  return any_missing;
}

// Best first. PTX is ranked with the cubin that was compiled from it, and just ahead of that.
void rank_for_device(std::vector<Entry>& entries, uint32_t device) {
  std::erase_if(entries, [&](const Entry& entry) { return !entry.runs_on(device); });
  const auto target = [](const Entry& entry) {
    return std::pair(entry.header.architecture, entry.is_for_one_architecture());
  };
  std::optional<std::pair<uint32_t, bool>> best_cubin;
  for (const Entry& entry : entries) {
    if (!entry.is_ptx()) best_cubin = std::max(best_cubin, std::optional(target(entry)));
  }
  std::ranges::stable_sort(entries, std::greater(), [&](const Entry& entry) {
    return std::tuple(!entry.is_ptx() || target(entry) == best_cubin, target(entry), entry.is_ptx());
  });
}

}  // namespace

std::optional<std::string> find_ptx(std::span<const std::byte> image, std::string_view kernel_name) try {
  if (read<uint32_t>(as_text(image)) == kFatbinMagic) return find_ptx_in_fatbins(as_text(image), kernel_name);
  std::string text = ptx_in(as_text(image));
  if (!ptx::defines_kernel(text, kernel_name)) return std::nullopt;
  return text;
} catch (const Problem&) {
  return std::nullopt;
}

std::vector<FoundCode> find_code(std::span<const std::byte> image, std::span<const std::string> kernel_names,
                                 uint32_t device_architecture) {
  std::vector<FoundCode> found(kernel_names.size());
  if (read<uint32_t>(as_text(image)) != kFatbinMagic) {
    take_code(as_text(image), kernel_names, found);
    return found;
  }
  FatbinReader reader(as_text(image));
  while (auto entries = reader.next()) {
    rank_for_device(*entries, device_architecture);
    for (const Entry& entry : *entries) {
      if (!take_code(reader.content(entry), kernel_names, found)) return found;
    }
  }
  return found;
}

}  // namespace cuvet::kernels
