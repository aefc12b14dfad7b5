#include "analyzer/toolchain/disassembler.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "analyzer/text/strings.h"

namespace cuvet::toolchain {
namespace {

constexpr const char* kDisassemblerVariable = "CUVET_NVDISASM";
constexpr std::string_view kInTriton = "triton/backends/nvidia/bin/nvdisasm";
constexpr uint64_t kUsualTimeLimit = 60;   // in seconds; a batch takes about one
constexpr size_t kMaxListingGrowth = 64;   // a listing is about five times the size of its instructions
constexpr uint32_t kFirstWithSuffix = 90;  // from sm_90a on, some instructions exist only under the suffix

// A trace may come from someone else, and must not be able to name a program of theirs for us to run.
bool belongs_to_us_or_root(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_uid == 0 || status.st_uid == geteuid());
}

std::chrono::seconds disassembly_time_limit() {
  const uint64_t chosen = std::strtoull(environment("CUVET_NVDISASM_TIMEOUT").c_str(), nullptr, 10);
  return std::chrono::seconds(chosen != 0 ? std::min<uint64_t>(chosen, 86400) : kUsualTimeLimit);
}

Disassembly run_disassembler(const Found& program, const std::string& target, std::string_view instructions) try {
  using Outcome = Disassembly::Outcome;
  const Workshop workshop(disassembly_time_limit());
  const std::string listing = workshop.path_of("listing");
  const ChildResult result =
      workshop.run({program.path, "--binary", target, workshop.write("instructions", instructions)}, listing);
  if (result.succeeded()) {
    std::string text(
        std::min<size_t>(std::filesystem::file_size(listing), (instructions.size() + 64) * kMaxListingGrowth), '\0');
    text.resize(std::ifstream(listing).read(text.data(), std::ssize(text)).gcount());
    return {Outcome::kDone, std::move(text)};
  }
  const Outcome outcome = result.ending == ChildResult::Ending::kTimedOut     ? Outcome::kHung
                          : result.ending == ChildResult::Ending::kSignalled  ? Outcome::kCrashed
                          : text::contains(result.output, "'" + target + "'") ? Outcome::kTooOld
                                                                              : Outcome::kRefused;
  const std::string_view said = text::trimmed(std::string_view(result.output).substr(0, result.output.find('\n')));
  return {outcome,
          fmt::format("{} {}{}{}", program.path.string(), result.what_happened(), said.empty() ? "" : ": ", said)};
} catch (const std::system_error& error) {
  return {Disassembly::Outcome::kCrashed, fmt::format("{} could not be run: {}", program.path.string(), error.what())};
}

}  // namespace

std::vector<Found> find_disassemblers(const std::filesystem::path& chosen, std::span<const std::string> program_files) {
  if (!chosen.empty()) return {{chosen, "--nvdisasm", true}};
  if (const std::string named = environment(kDisassemblerVariable); !named.empty())
    return {{named, kDisassemblerVariable, true}};

  std::vector<Found> found;
  const auto add = [&](const std::filesystem::path& path, const std::string& origin) {
    const auto is_same = [&](const Found& other) { return resolved(other.path) == resolved(path); };
    if (!find_program(path).empty() && std::ranges::none_of(found, is_same))
      found.push_back({path, origin, found.empty()});
  };
  for (const std::filesystem::path folder : text::split(environment("PATH"), ':')) add(folder / "nvdisasm", "PATH");
  for (const Found& nvcc : find_nvccs({})) add(resolved(nvcc.path).parent_path() / "nvdisasm", "a toolkit");
  for (const std::string& file : program_files) {
    constexpr std::string_view kPackages = "-packages/";
    const size_t at = file.rfind(kPackages);
    if (at == std::string::npos || !file.starts_with('/')) continue;
    const std::string path = file.substr(0, at + kPackages.size()) + std::string(kInTriton);
    if (belongs_to_us_or_root(path)) add(path, "Triton");
  }
  for (const std::filesystem::path& folder : python_package_folders()) add(folder / kInTriton, "Triton");
  return found;
}

Disassembly disassemble(std::span<const Found> programs, uint32_t architecture, std::string_view instructions) {
  Disassembly result;
  for (const Found& program : programs) {
    if (find_program(program.path).empty()) {
      result.text = fmt::format("{} names {}, which is not a program", program.origin, program.path.string());
      continue;
    }
    for (const std::string_view suffix : {"a", ""}) {
      if (!suffix.empty() && architecture < kFirstWithSuffix) continue;
      result = run_disassembler(program, fmt::format("SM{}{}", architecture, suffix), instructions);
      if (result.outcome != Disassembly::Outcome::kTooOld) return result;
    }
  }
  return result;
}

Check check_disassembler(const Workshop& workshop) {
  const std::vector<Found> programs = find_disassemblers({}, {});
  if (programs.empty()) {
    return {"disassembler",
            "no nvdisasm, so kernels without PTX are checked only in programs that have Triton installed; the CUDA "
            "Toolkit and conda-forge's cuda-nvdisasm have it",
            false};
  }
  const Found& program = programs.front();
  Check check{"disassembler", "nvdisasm", true, {{"program", program.path}, {"found through", program.origin}}};
  const ChildResult result = workshop.run({program.path, "--version"});
  if (const size_t at = result.output.find("release "); result.succeeded() && at != std::string::npos) {
    check.summary += " " + result.output.substr(at, result.output.find_first_of(",\n", at) - at);
  } else {
    check.problems.push_back({Status::kWarning, "disassembler-broken",
                              fmt::format("nvdisasm {} without giving its version", result.what_happened()),
                              "install it again, or name another with CUVET_NVDISASM",
                              workshop.shown({program.path, "--version"})});
  }
  return check;
}

}  // namespace cuvet::toolchain
