#include "analyzer/rules/claim.h"

#include <fmt/core.h>

#include "analyzer/rules/arguments.h"

namespace cuvet::rules {
namespace {

std::string time_text(uint64_t nanoseconds) {
  const double milliseconds = static_cast<double>(nanoseconds) / 1e6;
  if (milliseconds < 999) return fmt::format("{:.3g} ms", milliseconds);
  return fmt::format("{:.{}f} s", milliseconds / 1000, milliseconds < 1e5 ? 1 : 0);
}

std::string percent_text(double part) {
  return part < 0.001 ? "under 0.1%" : fmt::format("{:.{}f}%", 100 * part, part < 0.1 ? 1 : 0);
}

std::vector<std::string> details_of(const Cost& cost, RunTimes run) {
  std::vector<std::string> details;
  if (cost.nanoseconds != 0) {
    details.push_back(fmt::format("took {}, {} of the run{}", time_text(cost.nanoseconds),
                                  percent_text(share(cost.nanoseconds, run.whole)),
                                  cost.nanoseconds > run.whole ? " (summed over threads)" : ""));
    details.push_back(cost.saves_only_processor_time
                          ? fmt::format("a fix would save about {} of processor time, but not shorten the run",
                                        time_text(cost.saving))
                          : fmt::format("a fix would save about {}, {} of the working time", time_text(cost.saving),
                                        percent_text(share(cost.saving, run.working))));
  }
  if (const GpuUse& gpu = cost.gpu; gpu.watched != 0) {
    details.push_back(fmt::format("the GPU was idle for {} ({}) of the {} in which this went on", time_text(gpu.idle),
                                  percent_text(share(gpu.idle, gpu.watched)), time_text(gpu.watched)));
  }
  return details;
}

}  // namespace

void Claim::merge(const Claim& other) {
  facts.merge(other.facts);
  cost.nanoseconds += other.cost.nanoseconds;
  cost.saving += other.cost.saving;
  if (other.cost.gpu.watched > cost.gpu.watched) cost.gpu = other.cost.gpu;
  if (other.bytes) bytes = bytes.value_or(0) + *other.bytes;
  later_failures += other.later_failures;
}

Words Claim::words(RunTimes run) const {
  Words words = facts.words();
  std::vector<std::string> first = details_of(cost, run);
  if (argument) first.push_back(position_text(*argument));
  words.details.insert(words.details.begin(), first.begin(), first.end());
  if (argument) words.details.emplace_back(proof_text(argument->proof));
  if (later_failures != 0)
    words.details.push_back(fmt::format("{} failed for the same reason", counted(later_failures, "later call")));
  if (excuse) words.help = fmt::format("{} does this on purpose: {}", excuse->owner, excuse->reason);
  return words;
}

}  // namespace cuvet::rules
