#include "analyzer/symbols/program_files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "analyzer/kernels/images/image.h"
#include "trace/reader/error.h"

namespace cuvet::symbols {
namespace {

using Fields = std::vector<std::string>;

constexpr uint32_t kLinesAround = 3;
constexpr size_t kMaxLineLength = 400;
constexpr off_t kMaxSourceSize = 64 << 20;
constexpr const char* kFrames = "frames";
constexpr const char* kKernel = "kernel";
constexpr const char* kPtx = "ptx";
constexpr const char* kSource = "source";

std::optional<struct stat> regular_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? std::optional(status) : std::nullopt;
}

// Calls `use` with the file's contents. Only the parts that `use` accesses are read from disk.
template <class Use>
Fields with_contents(const std::string& path, Use use) try {
  const trace::File file(path);
  const size_t size = file.size();
  const auto unmap = [size](void* pages) { munmap(pages, size); };
  void* pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (pages == MAP_FAILED) return {};
  const std::unique_ptr<void, decltype(unmap)> mapping(pages, unmap);
  return use(std::span(static_cast<const std::byte*>(pages), size));
} catch (const trace::Error&) {
  return {};
}

std::span<const std::byte> part_of(std::span<const std::byte> file, const trace::Image& image) {
  file = file.subspan(std::min<uint64_t>(image.offset, file.size()));
  return image.size != 0 && image.size < file.size() ? file.first(image.size) : file;
}

uint32_t number_in(const std::string& text) { return static_cast<uint32_t>(std::strtoul(text.c_str(), nullptr, 10)); }

Fields read_fields(trace::Cursor& in) {
  constexpr size_t kMaxFields = 4096;
  Fields fields(in.number_up_to(std::min(kMaxFields, in.remaining())));
  for (std::string& field : fields) field = in.text();
  return fields;
}

void write_number(std::string& out, size_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void write_fields(std::string& out, const Fields& fields) {
  write_number(out, fields.size());
  for (const std::string& field : fields) write_number(out, field.size()), out += field;
}

}  // namespace

ProgramFiles::ProgramFiles(const trace::Trace& trace) : is_packed_(trace.is_packed) {
  // libdw would otherwise ask a server for the debug information of every library.
  unsetenv("DEBUGINFOD_URLS");
  constexpr size_t kMaxFields = size_t{4} << 20;
  trace::Cursor in({reinterpret_cast<const uint8_t*>(trace.resolved.data()), trace.resolved.size()});
  try {
    for (size_t fields = 0; !in.at_end();) {
      Fields question = read_fields(in);
      Fields answer = read_fields(in);
      fields += question.size() + answer.size() + 2;
      if (fields > kMaxFields) throw trace::Damage{};
      answers_.emplace(std::move(question), std::move(answer));
    }
  } catch (const trace::Damage&) {
    throw trace::Error("the symbols in the packed trace are damaged");
  }
}

std::string ProgramFiles::identity_of(const trace::Module& module) {
  return !module.build_id.empty() ? module.build_id
                                  : std::to_string(module.size) + ":" + std::to_string(module.modified);
}

template <class Compute>
Fields ProgramFiles::remember(const Fields& question, Compute compute) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = answers_.try_emplace(question);
  if (is_new && !is_packed_) entry->second = compute();
  return entry->second;
}

ElfFile* ProgramFiles::elf_of(const trace::Module& module) {
  const auto [entry, is_new] = elf_files_.try_emplace(module.path);
  if (is_new && regular_file(module.path)) entry->second = ElfFile::open(module.path);
  return entry->second.get();
}

bool ProgramFiles::is_unchanged(const trace::Module& module) {
  bool is_same = false;
  if (!module.build_id.empty()) {
    is_same = elf_of(module) != nullptr && elf_of(module)->build_id() == module.build_id;
  } else if (const auto status = regular_file(module.path)) {
    is_same =
        static_cast<uint64_t>(status->st_size) == module.size &&
        static_cast<uint64_t>(status->st_mtim.tv_sec * 1'000'000'000 + status->st_mtim.tv_nsec) == module.modified;
  }
  if (!is_same && module.path.starts_with('/')) stale_.insert(module.path);
  return is_same;
}

std::vector<SourceFrame> ProgramFiles::frames(const trace::Module& module, uint64_t address) {
  const Fields answer = remember({kFrames, identity_of(module), std::to_string(address)}, [&] {
    Fields fields;
    if (!is_unchanged(module) || elf_of(module) == nullptr) return fields;
    // Debug information for the C library, the loader and Python is slow to load, and no finding points at their lines.
    const std::string_view name = std::string_view(module.path).substr(module.path.rfind('/') + 1);
    const bool with_lines = !name.starts_with("libc.so") && !name.starts_with("ld-linux") &&
                            !name.starts_with("libpython") && !name.starts_with("python3");
    for (SourceFrame& frame : elf_of(module)->frames_at(address, with_lines)) {
      fields.insert(fields.end(), {std::move(frame.function), std::move(frame.file), std::to_string(frame.line)});
    }
    return fields;
  });
  std::vector<SourceFrame> frames(std::max<size_t>(answer.size() / 3, 1));
  for (size_t i = 0; i < answer.size() / 3; ++i)
    frames[i] = {answer[3 * i], answer[3 * i + 1], number_in(answer[3 * i + 2])};
  return frames;
}

std::optional<std::string> ProgramFiles::remembered_ptx(const Fields& of_image, std::string_view kernel) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [question, answer] : std::ranges::subrange(answers_.lower_bound(of_image), answers_.end())) {
    if (std::ranges::mismatch(of_image, question).in1 != of_image.end()) break;
    if (answer.empty()) continue;
    if (auto text = kernels::find_ptx(std::as_bytes(std::span(answer.front())), kernel)) return text;
  }
  return std::nullopt;
}

std::optional<std::string> ProgramFiles::ptx(const trace::Module& module, const trace::Image& image,
                                             std::string_view kernel) {
  const Fields of_image{kPtx, identity_of(module), std::to_string(image.offset)};
  // The text is that of a whole module, so it is kept only for the first of its kernels that is asked for.
  if (auto text = remembered_ptx(of_image, kernel)) return text;
  Fields question = of_image;
  question.emplace_back(kernel);
  Fields answer = remember(question, [&] {
    if (!is_unchanged(module)) return Fields{};
    return with_contents(module.path, [&](std::span<const std::byte> bytes) {
      const auto text = kernels::find_ptx(part_of(bytes, image), kernel);
      return text ? Fields{*text} : Fields{};
    });
  });
  return answer.empty() ? std::nullopt : std::optional(std::move(answer.front()));
}

void ProgramFiles::read_image(const trace::Module& module, const trace::Image& image,
                              const std::function<void(std::span<const std::byte>)>& use) {
  if (const std::scoped_lock lock(mutex_); is_packed_ || !is_unchanged(module)) return;
  with_contents(module.path, [&](std::span<const std::byte> bytes) { return use(part_of(bytes, image)), Fields{}; });
}

std::optional<std::string> ProgramFiles::kernel_result(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto found = answers_.find({kKernel, std::string(key)});
  return found == answers_.end() || found->second.empty() ? std::nullopt : std::optional(found->second.front());
}

void ProgramFiles::keep_kernel_result(std::string_view key, std::string result) {
  const std::scoped_lock lock(mutex_);
  answers_[{kKernel, std::string(key)}] = {std::move(result)};
}

bool ProgramFiles::mentions_cuda(const trace::Module& module) {
  return remember({"free of cuda", identity_of(module)},
                  [&] {
                    if (!is_unchanged(module)) return Fields{};
                    return with_contents(module.path, [](std::span<const std::byte> bytes) {
                      const auto is_there = [&](std::string_view name) {
                        return memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr;
                      };
                      constexpr std::array<std::string_view, 8> kNames = {"libcuda",     "libnvrtc", "libcublas",
                                                                          "libcudnn",    "libcufft", "libcusolver",
                                                                          "libcusparse", "libnccl"};
                      return std::ranges::any_of(kNames, is_there) ? Fields{} : Fields{"yes"};
                    });
                  })
      .empty();
}

const std::vector<std::string>& ProgramFiles::lines_of(const std::string& file) {
  const auto [entry, is_new] = source_files_.try_emplace(file);
  const auto status = is_new ? regular_file(file) : std::nullopt;
  if (!status || status->st_size == 0 || status->st_size > kMaxSourceSize) return entry->second;
  std::ifstream in(file);
  for (std::string text; std::getline(in, text);) {
    if (text.ends_with('\r')) text.pop_back();
    entry->second.push_back(text.substr(0, kMaxLineLength));
  }
  return entry->second;
}

SourceLines ProgramFiles::source(const std::string& file, uint32_t line) {
  const uint32_t first = line > kLinesAround ? line - kLinesAround : 1;
  return {first, remember({kSource, file, std::to_string(line)}, [&] {
            const std::vector<std::string>& lines = lines_of(file);
            const auto at = [&](uint64_t index) {
              return lines.begin() + static_cast<ptrdiff_t>(std::min<uint64_t>(index, lines.size()));
            };
            return Fields(at(first - 1), at(uint64_t{line} + kLinesAround));
          })};
}

std::set<std::string> ProgramFiles::stale_modules() {
  const std::scoped_lock lock(mutex_);
  return stale_;
}

std::string ProgramFiles::save(const std::function<std::string(std::string_view)>& scrub_path) {
  const std::scoped_lock lock(mutex_);
  std::string out;
  for (const auto& entry : answers_) {
    Fields question = entry.first;
    Fields answer = entry.second;
    if (answer.empty() || question.size() < 2) continue;
    if (scrub_path && question[0] == kPtx) answer[0] = scrub_path(answer[0]);
    // Only the words on why a kernel has no result can hold a path. They follow a first byte that is not 0.
    if (scrub_path && question[0] == kKernel && answer[0].size() > 1 && answer[0][0] != 0)
      answer[0] = answer[0][0] + scrub_path(std::string_view(answer[0]).substr(1));
    if (scrub_path && question[0] == kSource) question[1] = scrub_path(question[1]);
    for (size_t file = 1; scrub_path && question[0] == kFrames && file < answer.size(); file += 3)
      answer[file] = scrub_path(answer[file]);
    write_fields(out, question);
    write_fields(out, answer);
  }
  return out;
}

}  // namespace cuvet::symbols
