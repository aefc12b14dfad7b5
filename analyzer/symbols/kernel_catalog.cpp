#include "analyzer/symbols/kernel_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "analyzer/kernels/images/image.h"
#include "analyzer/kernels/machine/lifter.h"
#include "analyzer/kernels/machine/listing.h"
#include "analyzer/symbols/in_parallel.h"
#include "analyzer/symbols/kernel_cache.h"
#include "analyzer/text/escape.h"
#include "analyzer/toolchain/disassembler.h"

namespace cuvet::symbols {
namespace {

using kernels::Analysis;
using kernels::KernelCode;
using kernels::Problem;
using kernels::Reason;
using Outcome = toolchain::Disassembly::Outcome;

// Starting the disassembler costs as much as this many bytes of instructions do.
constexpr size_t kLeastBatchBytes = 256 << 10;
constexpr size_t kMostBatchBytes = 2 << 20;
constexpr int kMaxRetries = 32;  // of batches that the disassembler refused
constexpr size_t kMaxRemarkLength = 400;
constexpr uint64_t kLeastCachedImage = 1 << 20;  // smaller PTX is read again faster than it is worth caching

// The first byte is 0 for analyzed code, and otherwise one more than the reason why there is none.
std::string encode(const Analysis& analysis) {
  if (const auto* code = std::get_if<KernelCode>(&analysis)) return '\0' + code->save();
  const auto& problem = std::get<Problem>(analysis);
  return static_cast<char>(static_cast<int>(problem.reason) + 1) + problem.detail;
}

std::optional<Analysis> decode_analysis(const std::optional<std::string>& bytes) {
  if (!bytes || bytes->empty()) return std::nullopt;
  const auto tag = static_cast<uint8_t>(bytes->front());
  if (tag == 0) return KernelCode::load(std::string_view(*bytes).substr(1));
  if (tag - 1 > static_cast<int>(kernels::kLastReason)) return std::nullopt;
  return Problem{static_cast<Reason>(tag - 1), bytes->substr(1)};
}

Reason reason_for(Outcome outcome) {
  switch (outcome) {
    case Outcome::kMissing: return Reason::kNoDisassembler;
    case Outcome::kTooOld: return Reason::kOldDisassembler;
    case Outcome::kHung: return Reason::kDisassemblerHung;
    default: return Reason::kDisassemblerFailed;
  }
}

// 0 unless all the devices have the same one. A kernel's definition does not say which device it was loaded for.
uint32_t common_architecture(const trace::Definitions& definitions) {
  std::set<uint32_t> all;
  for (const auto& [ordinal, device] : definitions.devices) all.insert(device.architecture);
  return all.size() == 1 ? *all.begin() : 0;
}

class Cataloguer {
 public:
  Cataloguer(const trace::ProcessTrace& trace, ProgramFiles& files)
      : trace_(trace),
        definitions_(trace.definitions()),
        files_(files),
        architecture_(common_architecture(definitions_)) {}

  void add_to(KernelCatalog& catalog) && {
    std::vector<std::string> keys;
    std::map<uint32_t, std::vector<Job*>> by_image;
    for (auto kernel = static_cast<uint32_t>(catalog.analyses.size() + 1); kernel <= definitions_.kernels.all().size();
         ++kernel) {
      const auto [entry, is_new] = jobs_.try_emplace(keys.emplace_back(key_of(kernel)));
      Job& job = entry->second;
      if (!is_new) continue;
      job.key = entry->first;
      job.kernel = kernel;
      if (!recall(job)) by_image[image_of(kernel)].push_back(&job), ++total_;
    }
    const std::vector<std::pair<uint32_t, std::vector<Job*>>> images(by_image.begin(), by_image.end());
    in_parallel(images.size(), [&](size_t index) { read_image(images[index].first, images[index].second); });
    disassemble_all();

    for (const std::string& key : keys) {
      catalog.analyses.push_back(*jobs_.at(key).analysis);
      if (const auto* problem = std::get_if<Problem>(&catalog.analyses.back());
          problem != nullptr && !problem->detail.empty()) {
        const std::string_view preface =
            problem->reason == Reason::kUnknownInstruction ? "cuvet does not know the instruction " : "";
        catalog.remarks.insert(text::cleaned(std::string(preface) + problem->detail, kMaxRemarkLength));
      }
    }
    if (cache_ && !cache_->complaint().empty()) catalog.remarks.insert(cache_->complaint());
  }

 private:
  struct Job {
    std::string_view key;
    uint32_t kernel = 0;
    std::optional<Analysis> analysis;
    std::optional<kernels::MachineCode> machine_code;
  };

  // A program that took machine code from NVRTC has its PTX recorded beside it.
  [[nodiscard]] uint32_t image_of(uint32_t kernel) const {
    const uint32_t own = definitions_.kernels[kernel].image;
    return definitions_.images[own].ptx != 0 ? definitions_.images[own].ptx : own;
  }

  // Names all that the result depends on.
  [[nodiscard]] std::string key_of(uint32_t kernel) const {
    const trace::Image& image = definitions_.images[image_of(kernel)];
    std::string key =
        image.place == trace::ImagePlace::kInModule
            ? fmt::format("{} at {}", ProgramFiles::identity_of(definitions_.modules[image.module]), image.offset)
            : fmt::format("{:x} of {}", image.hash, image.size);
    key += fmt::format(" for {}: {}", architecture_, definitions_.kernel_name(kernel));
    for (const auto& [offset, size] : definitions_.kernels[kernel].parameters)
      key += fmt::format(" {}+{}", offset, size);
    return key + ";";
  }

  bool recall(Job& job) {
    job.analysis = decode_analysis(files_.kernel_result(job.key));
    if (job.analysis || files_.is_packed()) return job.analysis.has_value();
    if (!cache_) cache_.emplace();
    job.analysis = decode_analysis(cache_->find(job.key));
    if (job.analysis) files_.keep_kernel_result(job.key, encode(*job.analysis));
    return job.analysis.has_value();
  }

  void finish(Job& job, Analysis analysis, bool is_worth_caching) {
    const std::string bytes = encode(analysis);
    if (is_worth_caching && cache_) cache_->add(job.key, bytes);
    // Without a result, a packed trace is searched for PTX as one from an older version is.
    const auto* problem = std::get_if<Problem>(&analysis);
    if (problem == nullptr || problem->reason != Reason::kNoCode) files_.keep_kernel_result(job.key, bytes);
    job.analysis = std::move(analysis);
    job.machine_code.reset();
    const std::scoped_lock lock(mutex_);
    if (const auto& progress = files_.kernel_settings.progress)
      progress(static_cast<double>(++done_) / static_cast<double>(total_));
  }

  [[nodiscard]] Analysis from_ptx(const Job& job, std::string_view ptx) const {
    std::vector<kernels::ParameterSlot> layout;
    for (const auto& [offset, size] : definitions_.kernels[job.kernel].parameters) layout.push_back({offset, size});
    return KernelCode::from_ptx(ptx, definitions_.kernel_name(job.kernel), layout);
  }

  void read_image(uint32_t id, const std::vector<Job*>& jobs) {
    const trace::Image& image = definitions_.images[id];
    std::vector<std::string> names;
    names.reserve(jobs.size());
    for (const Job* job : jobs) names.push_back(definitions_.kernel_name(job->kernel));
    std::vector<kernels::FoundCode> found;
    const auto search = [&](std::span<const std::byte> bytes) {
      found = kernels::find_code(bytes, names, architecture_);
    };
    Problem problem{id != 0 && image.place == trace::ImagePlace::kNotKept ? Reason::kCodeNotKept : Reason::kNoCode};
    try {
      if (image.place == trace::ImagePlace::kInModule)
        files_.read_image(definitions_.modules[image.module], image, search);
      if (image.place == trace::ImagePlace::kStored)
        search(std::as_bytes(std::span<const uint8_t>(trace_.stored_bytes(image))));
      if (!found.empty() && architecture_ == 0) problem.reason = Reason::kUnknownDevice;
    } catch (const Problem& thrown) {
      problem = thrown;
    }
    const bool needs_any_ptx = architecture_ == 0 || files_.is_packed();
    found.resize(jobs.size());
    for (size_t index = 0; index < jobs.size(); ++index) {
      Job& job = *jobs[index];
      const bool can_disassemble = found[index].machine_code && !files_.is_packed();
      const auto analysis = found[index].ptx ? std::optional(from_ptx(job, *found[index].ptx)) : std::nullopt;
      if (analysis && (std::holds_alternative<KernelCode>(*analysis) || !can_disassemble)) {
        finish(job, *analysis, image.size >= kLeastCachedImage);
      } else if (can_disassemble) {
        job.machine_code = std::move(found[index].machine_code);
      } else {
        const auto ptx = needs_any_ptx ? ptx_of_kernel(trace_, files_, job.kernel) : std::nullopt;
        finish(job, ptx ? from_ptx(job, *ptx) : problem, false);
      }
    }
  }

  void disassemble_all() {
    std::map<uint32_t, std::vector<Job*>> by_architecture;
    size_t bytes = 0;
    for (auto& [key, job] : jobs_) {
      if (!job.machine_code) continue;
      if (const auto problem = kernels::machine::why_not_liftable(*job.machine_code)) {
        finish(job, *problem, false);
        continue;
      }
      by_architecture[job.machine_code->architecture].push_back(&job);
      bytes += job.machine_code->instructions.size();
    }
    if (by_architecture.empty()) return;
    std::vector<std::string> paths;
    for (const trace::Module& module : definitions_.modules.all()) paths.push_back(module.path);
    disassemblers_ = toolchain::find_disassemblers(files_.kernel_settings.disassembler, paths);

    const size_t batch_bytes = std::clamp(bytes / worker_count(), kLeastBatchBytes, kMostBatchBytes);
    std::vector<std::vector<Job*>> batches;
    for (const auto& [architecture, jobs] : by_architecture) {
      size_t filled = batch_bytes;
      for (Job* job : jobs) {
        if (filled >= batch_bytes) batches.emplace_back(), filled = 0;
        batches.back().push_back(job);
        filled += job->machine_code->instructions.size();
      }
    }
    in_parallel(batches.size(), [&](size_t index) { disassemble(batches[index]); });
  }

  void disassemble(std::span<Job* const> batch) {
    std::string instructions;
    for (const Job* job : batch) instructions += job->machine_code->instructions;
    // Waiting for a hung program once is enough.
    const toolchain::Disassembly result =
        has_hung_ ? toolchain::Disassembly{Outcome::kHung}
                  : toolchain::disassemble(disassemblers_, batch[0]->machine_code->architecture, instructions);
    if (result.outcome == Outcome::kHung) has_hung_ = true;
    // One bad instruction makes it refuse the whole batch.
    if (result.outcome == Outcome::kRefused && batch.size() > 1 && retries_left_-- > 0) {
      disassemble(batch.first(batch.size() / 2));
      return disassemble(batch.subspan(batch.size() / 2));
    }
    std::string_view listing = result.text;
    uint64_t start = 0;
    for (Job* job : batch) {
      if (result.outcome != Outcome::kDone) {
        finish(*job, Problem{reason_for(result.outcome), result.text}, false);
        continue;
      }
      const uint64_t end = start + job->machine_code->instructions.size();
      Analysis analysis =
          KernelCode::from_machine_code(*job->machine_code, kernels::machine::take_listing(listing, end), start);
      // Another disassembler may print what this one did not, so failures are not cached.
      const auto* problem = std::get_if<Problem>(&analysis);
      const bool is_lasting = problem == nullptr || problem->reason == Reason::kTooComplex;
      finish(*job, std::move(analysis), is_lasting);
      start = end;
    }
  }

  const trace::ProcessTrace& trace_;
  const trace::Definitions& definitions_;
  ProgramFiles& files_;
  uint32_t architecture_;
  std::optional<KernelCache> cache_;
  std::map<std::string, Job> jobs_;  // by key
  std::vector<toolchain::Found> disassemblers_;
  std::atomic<bool> has_hung_ = false;
  std::atomic<int> retries_left_ = kMaxRetries;

  std::mutex mutex_;
  size_t total_ = 0;
  size_t done_ = 0;
};

}  // namespace

void analyze_kernels(const trace::ProcessTrace& trace, ProgramFiles& files, KernelCatalog& catalog) {
  // The processes of a job mostly use the same kernels. Taking turns lets the later ones find the results.
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  Cataloguer(trace, files).add_to(catalog);
}

std::optional<std::string> ptx_of_kernel(const trace::ProcessTrace& trace, ProgramFiles& files, uint32_t kernel) {
  const trace::Definitions& definitions = trace.definitions();
  const trace::Image& own = definitions.images[definitions.kernels[kernel].image];
  const trace::Image& image = own.ptx != 0 ? definitions.images[own.ptx] : own;
  const std::string& name = definitions.kernel_name(kernel);
  if (image.place == trace::ImagePlace::kInModule) return files.ptx(definitions.modules[image.module], image, name);
  const std::vector<uint8_t> bytes = trace.stored_bytes(image);
  return kernels::find_ptx(std::as_bytes(std::span(bytes)), name);
}

}  // namespace cuvet::symbols
