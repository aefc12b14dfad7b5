#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "analyzer/rules/describe.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "ui/render/names.h"
#include "ui/render/stats.h"
#include "ui/render/summary.h"

namespace cuvet::render {
namespace {

using namespace profile;
using rules::size_text;
using Cells = std::vector<std::string>;

std::string time_text(uint64_t nanoseconds) {
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  size_t unit = 0;
  auto amount = static_cast<double>(nanoseconds);
  for (; amount >= 999.5 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  return fmt::format("{:.{}f} {}", amount, unit == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2, kUnits[unit]);
}

std::string share_text(uint64_t part, uint64_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1)));
}

std::string site_text(const CallSite& site) {
  if (site.call.empty()) return "other call sites";
  const std::string call = site.owner.empty() ? site.call : fmt::format("{} by {}", site.call, site.owner);
  return site.frame ? fmt::format("{} in {}: {}", position_of(*site.frame), function_of(*site.frame), call) : call;
}

class StatsWriter {
 public:
  StatsWriter(const Profile& profile, size_t most_rows, std::ostream& out)
      : profile_(profile), most_rows_(most_rows == 0 ? SIZE_MAX : most_rows), out_(out) {}

  void write() {
    const findings::ProcessSummary& process = profile_.process;
    line(fmt::format("{}: {}", process_name(process), process.command));
    line(fmt::format("{} call{} in {}{}, of which {} inside calls{}", text::with_commas(process.calls),
                     process.calls == 1 ? "" : "s", time_text(profile_.end - profile_.start), devices_text(process),
                     time_text(profile_.time), process.is_complete ? "" : "; the trace is incomplete"));
    for (const auto& [device, time] : profile_.gpu_times) {
      line(fmt::format("{}: busy {}, idle {} ({}) between its first and last work", device_name(profile_, device),
                       time_text(time.busy), time_text(time.idle), share_text(time.idle, time.busy + time.idle)));
    }
    write_calls();
    write_kernels();
    table("Copies", {"copies", "size", "pageable", "in calls", "direction"}, profile_.copies, [](const CopyTotal& t) {
      return Cells{text::with_commas(t.copies), size_text(t.bytes),
                   t.pageable_bytes == 0 ? "-" : size_text(t.pageable_bytes), time_text(t.time),
                   std::string(t.direction)};
    });
    table("NVTX ranges", {"time", "count", "range"}, profile_.ranges, [](const RangeTotal& range) {
      return Cells{time_text(range.time), text::with_commas(range.count), range.name};
    });
    for (const DeviceMemory& memory : profile_.memory) write_memory(memory);
    write_contexts();
  }

 private:
  void line(std::string_view text) { out_ << text::printable(text) << '\n'; }

  // The last column is the program's own text, of any length, so it alone is not aligned.
  template <class Row, class Convert>
  void table(std::string_view title, const Cells& heads, const std::vector<Row>& rows, Convert convert) {
    if (rows.empty()) return;
    std::vector<Cells> lines = {heads};
    for (const Row& row : std::span(rows).first(std::min(rows.size(), most_rows_))) lines.push_back(convert(row));
    out_ << '\n';
    line(title);
    write_aligned(lines);
    if (rows.size() > most_rows_) line(fmt::format("  and {} more; --top 0 lists all", rows.size() - most_rows_));
  }

  void write_aligned(const std::vector<Cells>& lines) {
    std::vector<size_t> widths(lines.front().size() - 1);
    for (const Cells& cells : lines) {
      for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
    }
    for (const Cells& cells : lines) {
      for (size_t i = 0; i < widths.size(); ++i) out_ << fmt::format("  {:>{}}", cells[i], widths[i]);
      line("  " + cells.back());
    }
  }

  void write_calls() {
    table("Calls by function", {"time", "share", "calls", "failed", "mean", "longest", "function"}, profile_.functions,
          [&](const FunctionTotal& function) {
            const auto if_timed = [&](const std::string& text) { return function.is_timed ? text : "-"; };
            return Cells{if_timed(time_text(function.time)),
                         if_timed(share_text(function.time, profile_.time)),
                         text::with_commas(function.calls),
                         function.failed == 0 ? "-" : text::with_commas(function.failed),
                         if_timed(time_text(function.time / function.calls)),
                         if_timed(time_text(function.longest)),
                         function.name};
          });
  }

  void write_kernels() {
    if (!profile_.has_gpu_timing) {
      return table("Kernels (record with --gpu-timing for their times on the GPU)", {"launches", "to submit", "kernel"},
                   profile_.kernels, [](const KernelTotal& k) {
                     return Cells{text::with_commas(k.launches), time_text(k.time), k.name};
                   });
    }
    table("Kernels", {"on GPU", "mean", "launches", "to submit", "kernel"}, profile_.kernels, [](const KernelTotal& k) {
      return Cells{time_text(k.gpu_time), k.launches == 0 ? "-" : time_text(k.gpu_time / k.launches),
                   text::with_commas(k.launches), time_text(k.time), k.name};
    });
  }

  void write_memory(const DeviceMemory& memory) {
    const std::string title =
        fmt::format("Peak of {}: {} in call {}; {} never released", device_name(profile_, memory.device),
                    size_text(memory.peak_bytes), text::with_commas(memory.peak_call), size_text(memory.exit_bytes));
    write_holders(title, memory);
    const auto found = profile_.pieces.find(memory.device);
    if (found == profile_.pieces.end()) return;
    const DeviceMemory& pieces = found->second;
    write_holders(fmt::format("Peak of the {}s in those blocks: {} after call {}", pieces.noun,
                              size_text(pieces.peak_bytes), text::with_commas(pieces.peak_call)),
                  pieces);
  }

  void write_holders(std::string_view title, const DeviceMemory& memory) {
    table(title, {"size", fmt::format("{}s", memory.noun), "held at the peak by"}, memory.at_peak,
          [](const Holder& h) { return Cells{size_text(h.bytes), text::with_commas(h.blocks), site_text(h.site)}; });
  }

  void write_contexts() {
    most_rows_ = SIZE_MAX;
    table("Contexts", {"context", "device", "kind", "at exit", "launches and copies", "opened by"}, profile_.contexts,
          [](const ContextUse& context) {
            return Cells{context.name,
                         context.device == kHost ? "?" : std::to_string(context.device),
                         context.is_primary ? "primary" : "created",
                         context.is_alive ? "open" : "closed",
                         text::with_commas(context.work),
                         context.opened_by ? site_text(*context.opened_by) : "no recorded call"};
          });
    if (profile_.contexts_left_out != 0)
      line(fmt::format("  and {} more", text::with_commas(profile_.contexts_left_out)));
  }

  const Profile& profile_;
  size_t most_rows_;
  std::ostream& out_;
};

}  // namespace

std::string device_name(const Profile& profile, int device) {
  if (device == kHost) return "pinned host memory";
  const auto gpu = std::ranges::find(profile.process.gpus, device, &findings::Gpu::device);
  return fmt::format("device {}{}", device, gpu == profile.process.gpus.end() ? "" : " (" + gpu->name + ")");
}

void write_stats_text(std::span<const Profile> profiles, size_t most_rows, std::ostream& out) {
  for (const Profile& profile : profiles) {
    if (&profile != profiles.data()) out << '\n';
    StatsWriter(profile, most_rows, out).write();
  }
}

}  // namespace cuvet::render
