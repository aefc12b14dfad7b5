#include "analyzer/findings/process_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "analyzer/findings/ranks.h"
#include "analyzer/text/strings.h"

namespace cuvet::findings {
namespace {

// As nvidia-smi shows it.
std::string uuid_text(const std::string& bytes) {
  std::string text = "GPU";
  for (size_t i = 0; i < bytes.size(); ++i) {
    text += fmt::format("{}{:02x}", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                        static_cast<uint8_t>(bytes[i]));
  }
  return text;
}

std::vector<Gpu> gpus_of(const trace::Definitions& definitions) {
  std::istringstream visible{std::string(definitions.property("visible_devices"))};
  std::vector<Gpu> gpus;
  for (const auto& [ordinal, device] : definitions.devices) {
    gpus.push_back({ordinal, device.name, uuid_text(device.uuid)});
    std::getline(visible, gpus.back().visible_as, ',');
  }
  return gpus;
}

std::string loss_text(const trace::ProcessTrace& trace) {
  const trace::Health& health = trace.health();
  const char* what = trace.file().lanes().empty() ? "nothing was recorded" : "recording stopped";
  if (health.loss_errno == ENOENT) return "the trace was deleted or moved while the program ran";
  switch (health.loss) {
    case trace::Loss::kSizeLimit: return "recording stopped at --max-trace-size";
    case trace::Loss::kCannotMap:
      return fmt::format("{}, since the trace file could not be mapped ({}); record on another file system", what,
                         std::strerror(health.loss_errno));
    case trace::Loss::kOutOfMemory: return "recording stopped, since the recorder ran out of memory";
    default:
      return fmt::format("{}, since the trace file could not be written ({})", what, std::strerror(health.loss_errno));
  }
}

// The runtime gives up without the driver's private tables. NVRTC asks for them too, but not through cuGetProcAddress.
bool runtime_met_simulator(const trace::Definitions& definitions) {
  if (definitions.property("simulated_devices").empty()) return false;
  return std::ranges::any_of(definitions.functions, [](const auto& entry) {
    return entry.second.name == "cuGetExportTable" && entry.second.route == trace::Route::kProcAddress;
  });
}

std::string not_split_text(const std::string& module) {
  const bool is_nccl = module.starts_with("libnccl");
  return fmt::format("not split: {} saw one device, since it links the CUDA runtime statically; {}", module,
                     is_nccl ? "use another backend, such as gloo" : "to split it, build it with `-cudart shared`");
}

void add_gaps(const trace::Definitions& definitions, symbols::ProgramFiles& files, ProcessSummary& summary) {
  const auto add_missed_calls = [&](const std::string& why) {
    summary.remarks.push_back("gap: " + why);
    summary.lacks_calls = true;
  };
  for (const trace::Gap& gap : definitions.gaps) {
    switch (gap.kind) {
      case trace::GapKind::kUnknownFunction:
        add_missed_calls(gap.subject + " is newer than this build of cuvet, so its calls were not recorded");
        break;
      case trace::GapKind::kDeepBind:
        if (files.mentions_cuda(definitions.modules[gap.module]))
          add_missed_calls(gap.subject + " was opened with RTLD_DEEPBIND, so its CUDA calls may be missing");
        break;
      case trace::GapKind::kOtherNamespace:
        add_missed_calls("the driver was loaded into another namespace with dlmopen, where calls are not recorded");
        break;
      case trace::GapKind::kOutOfHooks:
        add_missed_calls("the program used more different functions than cuvet can hook, so some were not recorded");
        break;
      case trace::GapKind::kCutArgument:
        add_missed_calls("an array that was passed to " + gap.subject + " was too long to record whole");
        break;
      case trace::GapKind::kUnseenHandleRelease:
        summary.remarks.emplace_back(
            "the handles of libraries such as cuBLAS were not checked for leaks: "
            "the program can destroy them in a way that is not recorded");
        break;
      case trace::GapKind::kNoParameterLayout:
        summary.remarks.emplace_back(
            "kernel arguments were not checked: only drivers for CUDA 12.4 and later give their layout, "
            "so the races and bad pointers of kernels may be missed");
        summary.has_kernel_arguments = false;
        break;
      case trace::GapKind::kUnknownPython:
        summary.remarks.push_back(
            fmt::format("stacks are native only: cuvet cannot read the frames of {}", gap.subject));
        break;
      case trace::GapKind::kNoUnwinder:
        summary.remarks.push_back(
            fmt::format("native stacks have one frame only: {} could not be loaded (install libunwind8)", gap.subject));
        break;
      case trace::GapKind::kNotSplit: summary.remarks.push_back(not_split_text(gap.subject)); break;
      case trace::GapKind::kNoGpuTiming: summary.remarks.push_back("GPU times are missing: " + gap.subject); break;
      case trace::GapKind::kHostNotWatched:
        summary.remarks.push_back("the host's accesses were not all checked: " + gap.subject);
        break;
      case trace::GapKind::kNoRuntimeCalls:
        summary.remarks.push_back("the runtime's calls were not all checked: " + gap.subject);
        break;
      default: summary.remarks.push_back(fmt::format("gap of a kind that this cuvet does not know: {}", gap.subject));
    }
  }
}

}  // namespace

ProcessSummary summarize(const trace::ProcessTrace& trace, symbols::ProgramFiles& files) {
  const trace::Definitions& definitions = trace.definitions();
  const trace::Health& health = trace.health();
  ProcessSummary summary{trace.pid(),
                         std::string(definitions.property("host")),
                         {},
                         std::string(definitions.property("command")),
                         gpus_of(definitions)};
  if (summary.command.ends_with('\0')) summary.command.pop_back();
  std::ranges::replace(summary.command, '\0', ' ');
  summary.is_simulated =
      std::ranges::any_of(summary.gpus, [](const Gpu& gpu) { return gpu.name.starts_with("cuvet simulated"); });
  summary.split_parts = definitions.number_property(trace::kSplitProperty);
  if (summary.split_parts != 0) {
    summary.remarks.push_back(fmt::format(
        "one GPU was split into {} devices: times are not those of separate GPUs, so slow patterns are only notes",
        summary.split_parts));
  }
  summary.has_stopped_recording = health.loss != trace::Loss::kNone;
  summary.is_running = trace.running_at().has_value();

  summary.needs_gpu = runtime_met_simulator(definitions);

  std::string why_it_ends;
  if (summary.needs_gpu) why_it_ends = "the CUDA runtime did not start on the simulated driver";
  if (health.loss != trace::Loss::kNone) why_it_ends = loss_text(trace);
  if (health.is_over_budget) {
    why_it_ends = fmt::format("the trace was read only as far as the reader's limit of {} MiB allows",
                              trace::Budget::kBytes >> 20);
  }
  if (health.is_damaged) why_it_ends = "the trace is damaged, and was read up to the damage";
  if (const auto& limit = health.passed_limit) {
    why_it_ends = fmt::format("the trace is damaged or passes the reader's limit of {} {}, and was read up to there",
                              text::with_commas(limit->most), limit->of_what);
  }
  if (health.is_cut_off) why_it_ends = "the trace is cut off, and was read as far as it goes";
  if (health.given_back != 0) {
    summary.remarks.push_back(
        fmt::format("gap: `cuvet run --live` gave back {} of this trace after checking it, so none of its calls can be "
                    "checked again; the findings are in the report of that run",
                    rules::size_text(health.given_back)));
    why_it_ends = "the trace lacks its earlier calls";
  }
  if (summary.is_running && why_it_ends.empty()) why_it_ends = "the process was still running when it was checked";
  summary.is_complete = why_it_ends.empty();
  if (why_it_ends.empty() && health.ending != trace::Ending::kExit) {
    why_it_ends = health.ending == trace::Ending::kExec ? "the process replaced itself with exec"
                                                        : "the process was killed, crashed or left by _exit";
  }
  summary.is_checked_for_leaks = why_it_ends.empty();
  if (!why_it_ends.empty()) summary.remarks.push_back("leaks were not checked: " + why_it_ends);

  add_rank(definitions, summary);
  if (health.skipped_calls != 0)
    summary.remarks.push_back(fmt::format("gap: {} calls could not be recorded", health.skipped_calls));
  summary.lacks_calls = health.skipped_calls != 0 || health.lacks_lanes;
  add_gaps(definitions, files, summary);
  if (summary.lacks_calls) summary.remarks.emplace_back("findings that a missing call could explain are downgraded");
  summary.is_complete = summary.is_complete && !summary.lacks_calls;
  return summary;
}

}  // namespace cuvet::findings
