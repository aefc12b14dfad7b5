#include "interposer/split/parts.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cuvet::split {
namespace {

constexpr char kVisible[] = "CUDA_VISIBLE_DEVICES";

struct Request {
  Request() {
    if (const char* text = std::getenv("CUVET_SPLIT_GPU")) parts = std::clamp(std::atoi(text), 1, kMaxParts);
    if (const char* text = std::getenv("CUVET_SPLIT_OF")) gpu = text;
  }

  int parts = 1;
  std::string gpu = "0";
};

struct Selection {
  std::array<int, kMaxParts> parts{};  // by device number
  int count = 0;
};

// The part whose UUID this is, or -1. The start of a UUID, or the real GPU's, stands for the first part.
int part_with_uuid(std::string_view entry, const CUuuid& real) {
  std::string wanted;
  std::ranges::copy_if(entry.substr(4), std::back_inserter(wanted), [](char c) { return c != '-'; });
  for (int part = -1; part < all_parts(); ++part) {
    char text[2 * sizeof real.bytes + 1];
    for (size_t i = 0; i < sizeof real.bytes; ++i) {
      const auto byte = static_cast<uint8_t>(real.bytes[i] ^ (i + 1 == sizeof real.bytes ? part + 1 : 0));
      std::snprintf(text + 2 * i, 3, "%02x", byte);
    }
    if (std::string_view(text).starts_with(wanted)) return std::max(part, 0);
  }
  return -1;
}

// As with the driver, the list ends at its first entry that names no device. Until the driver can be asked for the real
// UUID, each one in the list is taken for the next part.
Selection read_selection(const CUuuid* real = nullptr) {
  Selection selection;
  const char* list = std::getenv(kVisible);
  for (; list == nullptr && selection.count < all_parts(); ++selection.count)
    selection.parts[selection.count] = selection.count;
  for (std::string_view rest = list == nullptr ? "" : list; !rest.empty();) {
    std::string_view entry = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    while (entry.starts_with(' ')) entry.remove_prefix(1);
    int part = entry.starts_with("MIG-") ? 0 : -1;
    if (entry.starts_with("GPU-")) part = real != nullptr ? part_with_uuid(entry, *real) : selection.count;
    std::from_chars(entry.data(), entry.data() + entry.size(), part);
    const auto chosen = std::span(selection.parts).first(selection.count);
    if (part < 0 || part >= all_parts() || std::ranges::find(chosen, part) != chosen.end()) break;
    selection.parts[selection.count++] = part;
  }
  return selection;
}

// The program may change the variable until it initializes the driver.
constinit std::atomic<const Selection*> final_selection;

Selection selection() {
  const Selection* fixed = final_selection.load();
  return fixed != nullptr ? *fixed : read_selection();
}

[[gnu::constructor]] void start_early() {
  lasting<Request>();
  pthread_atfork([] { tables_mutex().lock(); }, [] { tables_mutex().unlock(); }, [] { tables_mutex().unlock(); });
}

}  // namespace

int all_parts() { return lasting<Request>().parts; }

int visible_parts() { return selection().count; }

const char* real_gpu() { return lasting<Request>().gpu.c_str(); }

void mark_name(char* name, int size, int device) {
  const size_t length = strnlen(name, size);
  std::snprintf(name + length, size - length, " (split %d of %d)", selection().parts[device] + 1, all_parts());
}

void mark_uuid(char (&bytes)[16], int device) {
  bytes[15] = static_cast<char>(bytes[15] ^ (selection().parts[device] + 1));
}

// A part's number takes the place of the PCI function, which is the last digit and 0 for a GPU.
void mark_bus_id(char* text, int size, int device) {
  const std::string_view id(text, strnlen(text, size));
  if (id.ends_with(".0")) text[id.size() - 1] = "0123456789ABCDEF"[selection().parts[device]];
}

BusAddress read_bus_id(const char* text) {
  const std::string id = text;
  const size_t dot = std::min(id.rfind('.'), id.size());
  const long part = dot < id.size() ? std::strtol(text + dot + 1, nullptr, 16) : 0;
  const Selection visible = selection();
  const auto device = std::ranges::find(visible.parts, part) - visible.parts.begin();
  return {id.substr(0, dot) + ".0", device < visible.count ? static_cast<int>(device) : -1};
}

std::mutex& tables_mutex() { return lasting<std::mutex>(); }

namespace api {

// The driver reads CUDA_VISIBLE_DEVICES in its first cuInit. For that one call, the variable names the real GPU.
CUresult cuInit(unsigned flags) {
  static std::once_flag once;
  std::call_once(once, [] {
    auto* chosen = new Selection(read_selection());
    final_selection = chosen;
    const char* before = std::getenv(kVisible);
    const std::string kept = before != nullptr ? before : "";
    setenv(kVisible, visible_parts() > 0 ? real_gpu() : "", 1);
    REAL(cuInit)(0);
    before != nullptr ? setenv(kVisible, kept.c_str(), 1) : unsetenv(kVisible);
    if (CUuuid real{}; kept.find("GPU-") != std::string::npos && REAL(cuDeviceGetUuid_v2)(&real, 0) == CUDA_SUCCESS)
      *chosen = read_selection(&real);
  });
  return REAL(cuInit)(flags);
}

}  // namespace api
}  // namespace cuvet::split
