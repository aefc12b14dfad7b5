#include "analyzer/kernels/footprint.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "analyzer/kernels/grid/interpreter.h"

namespace cuvet::kernels {
namespace {

constexpr uint64_t kLargestBlock = uint64_t{1} << 38;
constexpr size_t kMaxEarlyReads = 16;
constexpr size_t kMaxCertainPieces = 32;
constexpr size_t kStepsForOneThread = 20'000;
constexpr size_t kStepsForAnyThread = 2'000'000;
constexpr size_t kStepsForEachContact = 8;  // what merging it with the others is charged

using Outcome = Interpreter::Outcome;

void include(Bytes& hull, uint64_t begin, uint64_t end) {
  if (!hull.empty()) begin = std::min(begin, hull.address), end = std::max(end, hull.end());
  hull = {begin, end - begin};
}

// The thread of the box whose address is the highest, or the lowest.
Witness witness_in(const Box& box, const Form& form, bool is_highest, uint64_t address) {
  ThreadId id = box.first;
  for (size_t index = 0; index < kThreadVariables; ++index) {
    const Box::Variable& variable = box.variables[index];
    if (is_highest ? form.terms[index] > 0 : form.terms[index] < 0)
      id[variable.axis] += (variable.count - 1) * variable.stride;
  }
  return {address, {id[0], id[1], id[2]}, {id[3], id[4], id[5]}};
}

class FootprintFinder {
 public:
  FootprintFinder(const Program& program, const Launch& launch)
      : program_(program),
        launch_(launch),
        sizes_{launch.block[0], launch.block[1], launch.block[2], launch.grid[0], launch.grid[1], launch.grid[2]},
        interpreter_(program, Parameters(launch.arguments, 0, launch.watched_pointers, launch.counters), sizes_) {}

  Footprint run(size_t max_steps) && {
    if (std::ranges::count(sizes_, 0U) == 0 && !run_all_boxes(max_steps)) run_what_is_left();
    for (auto& [key, group] : by_reach()) finish(group);
    for (const auto& [instruction, bytes] : updates_) {
      if (instruction < first_write_ && instruction < interpreter_.first_wait()) out_.updated.push_back(bytes);
    }
    out_.tests_pointers = interpreter_.has_tested_pointer();
    out_.decisive_words = interpreter_.parameters().words_read();
    out_.counters.assign(launch_.counters.begin(), launch_.counters.end());
    out_.uses_counters = interpreter_.has_used_counter();
    out_.steps = spent();
    return std::move(out_);
  }

 private:
  // What one instruction touches from one set of bases.
  struct Group {
    Reach reach;
    std::vector<Shape> shapes;
  };

  [[nodiscard]] size_t spent() const { return interpreter_.steps() + contacts_ * kStepsForEachContact; }

  bool run_all_boxes(size_t max_steps) {
    for (std::vector<Box> boxes{Box::whole(launch_.grid, launch_.block)}; !boxes.empty();) {
      const Box box = boxes.back();
      boxes.pop_back();
      const Outcome outcome = interpreter_.run(box, max_steps - std::min(max_steps, contacts_ * kStepsForEachContact));
      if (outcome == Outcome::kSplit) {
        const std::vector<Box> parts = interpreter_.split().parts_of(box);
        boxes.insert(boxes.end(), parts.rbegin(), parts.rend());
        continue;
      }
      collect(box, true);
      if (outcome == Outcome::kOutOfSteps) return false;
    }
    return true;
  }

  // The first and the last thread usually mark the ends of what is touched. A run for any thread bounds the rest.
  void run_what_is_left() {
    Box last;
    std::ranges::transform(sizes_, last.first.begin(), [](uint32_t size) { return size - 1; });
    for (const Box& box : {Box{}, last}) {
      interpreter_.run(box, interpreter_.steps() + kStepsForOneThread);
      collect(box, true);
    }
    if (interpreter_.run(std::nullopt, interpreter_.steps() + kStepsForAnyThread) != Outcome::kFinished)
      out_.reads_elsewhere = out_.writes_elsewhere = true;
    collect({}, false);
  }

  void collect(const Box& box, bool is_exact) {
    contacts_ += interpreter_.contacts().size();
    for (const Contact& contact : interpreter_.contacts()) {
      const std::vector<Source> bases = bases_of(contact);
      const bool writes = Reach{.kind = contact.kind}.writes();
      const bool is_on_chip = bases.empty() && !contact.is_foreign && !contact.address;
      if (!is_on_chip && (bases.empty() || (contact.is_foreign && !contact.address)))
        (writes ? out_.writes_elsewhere : out_.reads_elsewhere) = true;
      if (!writes && contact.size >= kWordBytes) out_.reads_long_values = true;
      if (writes) first_write_ = std::min(first_write_, contact.instruction);
      if (bases.empty()) continue;
      if (is_exact && bases[0] < kStackSource) note_update(contact);
      Group& group = groups_[{bases, contact.kind, contact.instruction}];
      const bool is_sure = is_exact && contact.is_sure;
      // An unknown address with several sources may lead to any one of them.
      const bool has_one_base =
          contact.address || (!contact.is_foreign && interpreter_.sets().members(contact.sources).size() == 1);
      group.reach.surely_happens = group.reach.surely_happens || (is_sure && has_one_base);
      if (contact.address) add_bytes(group, box, contact, is_sure, is_exact);
      if (!contact.address) group.reach.is_unbounded = true;
    }
  }

  void note_update(const Contact& read) {
    if (read.kind != Kind::kRead || !read.is_sure || !read.is_in_first_round || !read.address ||
        ++early_reads_ > kMaxEarlyReads)
      return;
    const auto writes_it = [&](const Contact& other) {
      return other.kind == Kind::kWrite && other.is_sure && other.address && other.address->base == read.address->base;
    };
    if (std::ranges::any_of(interpreter_.contacts(), writes_it))
      updates_.emplace_back(read.instruction, Bytes{static_cast<uint64_t>(read.address->base), read.size});
  }

  // A known address shows whether it lies in a variable, and in which.
  [[nodiscard]] std::vector<Source> bases_of(const Contact& contact) const {
    if (contact.address && contact.address->base >= kFirstSymbolWindow) {
      const auto symbol = static_cast<uint64_t>(contact.address->base - kFirstSymbolWindow) / kWindowBytes;
      if (symbol < program_.symbols.size()) return {static_cast<Source>(kFirstSymbolSource + symbol)};
    }
    std::vector<Source> bases;
    for (const Source source : interpreter_.sets().members(contact.sources)) {
      const bool is_symbol = source >= kFirstSymbolSource && source - kFirstSymbolSource < program_.symbols.size();
      if (source < kStackSource || (is_symbol && !contact.address)) bases.push_back(source);
    }
    if (!contact.address || bases.size() < 2) return bases;
    return {std::ranges::min(
        bases, {}, [&](Source word) { return remoteness(word, static_cast<uint64_t>(contact.address->base)); })};
  }

  // The base of an address is the nearest word below it, unless that is so far off that it must be something else.
  [[nodiscard]] uint64_t remoteness(Source word, uint64_t address) const {
    const uint64_t base = argument_at(launch_.arguments, word * kWordBytes);
    return base <= address ? address - base : base - address + kLargestBlock;
  }

  void add_bytes(Group& group, const Box& box, const Contact& contact, bool is_sure, bool is_exact) const {
    const Form& form = *contact.address;
    Shape shape{static_cast<uint64_t>(form.base), contact.size, contact.rounds};
    for (size_t index = 0; index < kThreadVariables; ++index)
      shape.dimensions.push_back({form.terms[index], box.variables[index].count});
    shape.normalize();
    Reach& reach = group.reach;
    if (shape.end() <= shape.address) return void(reach.is_unbounded = true);
    if (shape.address - kFirstSymbolWindow < program_.symbols.size() * kWindowBytes) shape.address %= kWindowBytes;
    if (!is_sure) {
      if (is_exact && reach.first_conditional.empty()) reach.first_conditional = {shape.address, contact.size};
      return include(reach.possible, shape.address, shape.end());
    }
    if (group.shapes.empty() || shape.address < reach.lowest.address)
      reach.lowest = witness_in(box, form, false, shape.address);
    if (group.shapes.empty() || shape.end() > reach.highest.address + 1)
      reach.highest = witness_in(box, form, true, shape.end() - 1);
    group.shapes.push_back(std::move(shape));
  }

  // Which instructions follow a wait is known only after the last box, so until then they are kept apart.
  std::map<std::tuple<std::vector<Source>, Kind, bool>, Group> by_reach() {
    std::map<std::tuple<std::vector<Source>, Kind, bool>, Group> merged;
    for (auto& [key, part] : groups_) {
      const auto& [bases, kind, instruction] = key;
      const bool follows_wait = instruction >= interpreter_.first_wait();
      const auto [entry, is_new] = merged.try_emplace({bases, kind, follows_wait});
      if (is_new) entry->second.reach = describe(bases, kind, follows_wait);
      merge(entry->second, part);
    }
    return merged;
  }

  [[nodiscard]] Reach describe(const std::vector<Source>& bases, Kind kind, bool follows_wait) const {
    Reach reach{.kind = kind, .follows_wait = follows_wait};
    for (const Source source : bases) {
      if (source < kStackSource) reach.words.push_back(source * kWordBytes);
      if (source >= kFirstSymbolSource) reach.symbols.push_back(program_.symbols[source - kFirstSymbolSource]);
    }
    return reach;
  }

  static void merge(Group& into, Group& part) {
    Reach& reach = into.reach;
    if (!part.shapes.empty()) {
      if (into.shapes.empty() || part.reach.lowest.address < reach.lowest.address) reach.lowest = part.reach.lowest;
      if (into.shapes.empty() || part.reach.highest.address > reach.highest.address) reach.highest = part.reach.highest;
    }
    std::ranges::move(part.shapes, std::back_inserter(into.shapes));
    if (!part.reach.possible.empty()) include(reach.possible, part.reach.possible.address, part.reach.possible.end());
    if (reach.first_conditional.empty()) reach.first_conditional = part.reach.first_conditional;
    reach.is_unbounded = reach.is_unbounded || part.reach.is_unbounded;
    reach.surely_happens = reach.surely_happens || part.reach.surely_happens;
  }

  void finish(Group& group) {
    Reach& reach = out_.reaches.emplace_back(std::move(group.reach));
    Coalesced certain = coalesce(std::move(group.shapes), kMaxCertainPieces);
    reach.certain = std::move(certain.pieces);
    if (!certain.is_whole) include(reach.possible, reach.lowest.address, reach.highest.address + 1);
  }

  const Program& program_;
  const Launch& launch_;
  ThreadId sizes_;
  Interpreter interpreter_;
  std::map<std::tuple<std::vector<Source>, Kind, uint32_t>, Group> groups_;  // by bases, kind and instruction
  size_t contacts_ = 0;
  size_t early_reads_ = 0;
  std::vector<std::pair<uint32_t, Bytes>> updates_;  // with the instruction that reads
  uint32_t first_write_ = UINT32_MAX;
  Footprint out_;
};

}  // namespace

Footprint find_footprint(const Program& sliced, const Launch& launch, size_t max_steps) {
  return FootprintFinder(sliced, launch).run(max_steps);
}

}  // namespace cuvet::kernels
