// The part of growth for pieces.
#include <algorithm>

#include "analyzer/rules/holders.h"
#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {
namespace {

// Less than this is taken for results that the program collects on purpose.
constexpr uint64_t kLeastGainedBytes = uint64_t{64} << 20;
constexpr size_t kMaxLinesOfALoop = 8;

struct PiecesPiledUp {
  std::string_view noun;
  uint64_t bytes;
  uint64_t count;
  uint64_t bytes_a_step;
  size_t other_lines = 0;
  uint64_t bytes_a_step_in_all = 0;

  [[nodiscard]] Words words() const {
    Words words{fmt::format("what this line allocates keeps piling up, by {} a step, to {} in {}",
                            size_text(bytes_a_step), size_text(bytes), counted(count, noun)),
                noun == model::noun_of(trace::Allocator::kPyTorch)
                    ? "look for a list or a sum that keeps each step's result, and with it all that autograd saved; "
                      "keep `loss.item()` or `loss.detach()`, or run under `torch.no_grad()`"
                    : "release or reuse each one when its step is over; look for a list or a cache that only grows"};
    if (other_lines != 0) {
      words.details.push_back(fmt::format("with {} that grow{} in step with it, memory rises by {} a step",
                                          counted(other_lines, "other line"), other_lines == 1 ? "s" : "",
                                          size_text(bytes_a_step_in_all)));
    }
    return words;
  }
};

class PieceGrowth : public PieceRule {
 public:
  using PieceRule::PieceRule;

  [[nodiscard]] Operations interests() const override { return only<decode::Launch, decode::LaunchGraph>(); }

  void inspect(const Step& step) override { holders_.follow(step); }
  void piece_began(const Piece& piece, const Site&) override {
    holders_.add(piece.made, piece.device, PieceName(piece).noun(), piece.size);
  }
  void piece_ended(const Piece& piece, const Site&) override { holders_.remove(piece.made, piece.device, piece.size); }

  void conclude(Circumstances& circumstances) override {
    std::vector<Holding> stacks = holders_.growing_throughout();
    // A library that keeps replacing its tensors by longer ones is filling a cache, as in generating text.
    std::erase_if(stacks, [&](const Holding& each) {
      return each.count_gained < each.steps / 64 + 1 && circumstances.caller_of(each.site).party != Party::kUser;
    });
    std::vector<Holding> lines = by_line(std::move(stacks), circumstances);
    // One kept result holds what several lines of its loop allocated, and is one finding.
    while (!lines.empty()) {
      const Holding lead = lines.front();
      const auto rest = std::ranges::stable_partition(lines, [&](const Holding& each) { return in_step(lead, each); });
      report_loop({lines.begin(), rest.begin()});
      lines.erase(lines.begin(), rest.begin());
    }
  }

 private:
  // Whether one allocates a whole number of times for each time that the other does, give or take a few steps.
  static bool in_step(const Holding& a, const Holding& b) {
    const auto [fewer, more] = std::minmax(a.steps, b.steps);
    const uint64_t times = (more + fewer / 2) / fewer;
    return a.device == b.device &&
           std::max(more, times * fewer) - std::min(more, times * fewer) <= 2 * times + more / 16;
  }

  void report_loop(std::span<const Holding> lines) {
    const Holding& lead = lines.front();
    const uint64_t steps = std::ranges::min(lines, {}, &Holding::steps).steps;
    PiecesPiledUp facts{lead.noun, lead.bytes, lead.count, lead.gain_in(steps) / steps, lines.size() - 1};
    uint64_t gained = 0;
    for (const Holding& line : lines) gained += line.gain_in(steps);
    if (gained < kLeastGainedBytes) return;
    facts.bytes_a_step_in_all = gained / steps;
    Observation observation = observed(lead.site, facts);
    observation.claim.subject = lead.noun;
    observation.claim.bytes = lead.bytes;
    observation.is_about_piece = true;
    if (reporter.ran_out_of_memory) observation.causes = {*reporter.ran_out_of_memory};
    for (Holding line : lines.subspan(1, std::min(lines.size(), kMaxLinesOfALoop) - 1)) {
      line.bytes_gained = line.gain_in(steps);
      line.steps = steps;
      observation.related.push_back({line.text(), "allocated", line.site});
    }
    reporter.add(std::move(observation));
  }

  Holders holders_{pieces.marks()};
};

}  // namespace

std::unique_ptr<Rule> make_piece_growth(const Setting& setting) { return make<PieceGrowth>(setting); }

}  // namespace cuvet::rules
