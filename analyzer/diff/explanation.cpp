#include "analyzer/diff/explanation.h"

#include <fmt/core.h>

#include "analyzer/findings/ownership.h"
#include "analyzer/rules/describe.h"
#include "analyzer/symbols/kernel_catalog.h"
#include "analyzer/text/strings.h"
#include "trace/reader/call.h"

namespace cuvet::diff {
namespace {

using Kind = Divergence::Kind;

findings::Place place_of(const model::Site& site, const Side& side) {
  return findings::Places(*side.run.trace, 0, side.files).of(site);
}

const std::string& symbol_of(const Event& event, const Side& side) {
  return side.run.definitions().kernel_name(event.kernel);
}

std::string actor(const Event& event, const Side& side) {
  if (event.kind == Event::Kind::kLaunch)
    return fmt::format("kernel `{}`", kernels::short_name(symbol_of(event, side)));
  return event.is_launch() ? "a graph launch"
                           : fmt::format("{} of {}", event.site.function->name, rules::size_text(event.shape));
}

// Strips comments and line numbers from PTX, since they change when a source line is added elsewhere.
std::string instructions_of(std::string_view ptx) {
  std::string code;
  while (!ptx.empty()) {
    const std::string_view line = text::trimmed(text::take_line(ptx));
    if (!line.empty() && !line.starts_with("//") && !line.starts_with(".loc\t") && !line.starts_with(".loc ") &&
        !line.starts_with(".file"))
      (code += line) += '\n';
  }
  return code;
}

std::string entry_of(std::string_view ptx, const std::string& symbol) {
  const std::string_view rest = text::after(ptx, ".entry " + symbol + "(");
  return instructions_of(rest.substr(0, rest.find("\n}")));
}

// Identifies the binary that holds the kernel: equal binaries give equal strings. Empty if the trace does not say.
std::string identity_of(const Event& event, const Side& side) {
  const trace::Definitions& definitions = side.run.definitions();
  const trace::Image& image = definitions.images[definitions.kernels[event.kernel].image];
  if (image.place != trace::ImagePlace::kInModule) return image.hash == 0 ? "" : std::to_string(image.hash);
  const trace::Module& module = definitions.modules[image.module];
  return fmt::format("{} {} {}", module.build_id.empty() ? std::to_string(module.modified) : module.build_id,
                     module.size, image.offset);
}

std::pair<const char*, std::string> compare_code(const Pair& pair, const Side& a, const Side& b) {
  const std::string& symbol = symbol_of(*pair.a, a);
  if (symbol != symbol_of(*pair.b, b))
    return {"different", "the second run launches " + actor(*pair.b, b) + " instead"};
  const std::string identity = identity_of(*pair.a, a);
  if (!identity.empty() && identity == identity_of(*pair.b, b))
    return {"same", "the kernel's code is the same in both runs"};
  const auto ours = symbols::ptx_of_kernel(*a.run.trace, a.files, pair.a->kernel);
  const auto theirs = symbols::ptx_of_kernel(*b.run.trace, b.files, pair.b->kernel);
  if (!ours || !theirs)
    return {"unknown", "the kernel's code may differ: it has no PTX, and its module is not known to be the same"};
  if (instructions_of(*ours) == instructions_of(*theirs)) return {"same", "the kernel's PTX is the same in both runs"};
  if (entry_of(*ours, symbol) != entry_of(*theirs, symbol))
    return {"different", "the kernel's code differs between the runs"};
  return {"same", "the kernel's own PTX is the same, but other code in its module differs"};
}

// The parameter that holds this offset of the arguments, and the offset within it.
std::pair<std::optional<uint32_t>, uint32_t> parameter_at(const Event& event, uint64_t offset, const Side& side) {
  const auto& parameters = side.run.definitions().kernels[event.kernel].parameters;
  for (uint32_t i = 0; i < parameters.size(); ++i) {
    if (offset - parameters[i].offset < parameters[i].size)
      return {i, static_cast<uint32_t>(offset - parameters[i].offset)};
  }
  return {};
}

void add_arguments(const Divergence& divergence, const Side& a, Difference& difference) {
  if (divergence.at.a->shape != divergence.at.b->shape) difference.details.emplace_back("the grid or block differs");
  size_t words_in_structs = 0;
  for (const uint32_t offset : divergence.other_words) {
    const auto parameter = parameter_at(*divergence.at.a, offset, a).first;
    const size_t size =
        parameter ? a.run.definitions().kernels[divergence.at.a->kernel].parameters[*parameter].size : 0;
    const auto value_in = [&](const Event& event) {
      const trace::Bytes rest = trace::Bytes(event.arguments).subspan(offset);
      return trace::read_as<uint64_t>(rest.first(std::min(rest.size(), size)));
    };
    if (size == 4 || size == 8) {
      difference.details.push_back(fmt::format("parameter {} is {:#x} in the first run and {:#x} in the second",
                                               *parameter, value_in(*divergence.at.a), value_in(*divergence.at.b)));
    } else {
      ++words_in_structs;
    }
  }
  if (words_in_structs != 0) {
    difference.details.push_back(
        fmt::format("its other parameters differ in {}: usually padding, but a random seed would look the same",
                    rules::counted(words_in_structs, "word")));
  }
}

void explain_output(const Divergence& divergence, const Side& a, const Side& b, Difference& difference) {
  difference.kind = "output";
  difference.message = actor(*divergence.at.a, a) + " gives different output from the same inputs";
  if (divergence.has_stale_memory)
    difference.details.emplace_back(
        "some memory behind its pointers differed beforehand; that matters only if the kernel reads it");
  if (divergence.at.a->kind != Event::Kind::kLaunch) {
    difference.help = "a graph launch is one step; record both runs without graphs to find the kernel";
    return;
  }
  const auto [code, sentence] = compare_code(divergence.at, a, b);
  difference.code = code;
  difference.details.push_back(sentence);
  difference.help = "look for a race in shared memory, or for atomic operations whose order changes the result";
  difference.racecheck = {"compute-sanitizer", "--tool", "racecheck", "--kernel-name", "kne=" + difference.symbol};
  for (const std::string& word : a.run.command()) difference.racecheck.push_back(word);
}

Difference explain_extra(const Divergence& divergence, const Side& a, const Side& b) {
  const bool is_in_first = divergence.at.a != nullptr;
  const Side& side = is_in_first ? a : b;
  const Event& event = *(is_in_first ? divergence.at.a : divergence.at.b);
  Difference difference{"extra",
                        fmt::format("{} runs only in the {} run, and changes data that both runs use",
                                    actor(event, side), is_in_first ? "first" : "second"),
                        "to learn whether this work is deterministic, compare two runs that both do it"};
  difference.places[is_in_first ? 0 : 1] = place_of(event.site, side);
  if (event.kind == Event::Kind::kLaunch) {
    difference.symbol = symbol_of(event, side);
    difference.kernel = kernels::short_name(difference.symbol);
  }
  for (const Event* earlier : divergence.lead_up)
    difference.details.push_back(
        fmt::format("before it, also only in this run: {} (call {})", actor(*earlier, side), earlier->site.index));
  difference.first_use = place_of(divergence.user.a->site, a);
  difference.details.push_back(actor(*divergence.user.a, a) + " is then given different data");
  return difference;
}

}  // namespace

Difference explain(const Divergence& divergence, const Side& a, const Side& b) {
  if (divergence.kind == Kind::kExtra) return explain_extra(divergence, a, b);
  const Event& event = *divergence.at.a;
  Difference difference{.places = {place_of(event.site, a), place_of(divergence.at.b->site, b)}};
  if (event.kind == Event::Kind::kLaunch) {
    difference.symbol = symbol_of(event, a);
    difference.kernel = kernels::short_name(difference.symbol);
  }
  if (const Buffer* buffer = divergence.spot.buffer) {
    const auto [parameter, within] = parameter_at(event, buffer->place, a);
    const uint64_t offset = buffer->offset_of(divergence.spot.page);
    difference.buffer = {parameter, within, buffer->address, offset,
                         buffer->offset_of(divergence.spot.page + 1) - offset};
  }
  add_arguments(divergence, a, difference);
  switch (divergence.kind) {
    case Kind::kOutput: explain_output(divergence, a, b, difference); break;
    case Kind::kInput:
      difference.kind = "input";
      difference.message = actor(event, a) + " brings in different data";
      difference.help =
          "the runs differ on the host already: look at seeds, the order of the data and uninitialised memory";
      if (divergence.user) difference.first_use = place_of(divergence.user.a->site, a);
      if (divergence.user) difference.details.push_back(actor(*divergence.user.a, a) + " is the first to be given it");
      break;
    case Kind::kHostWrite:
      difference.kind = "host-write";
      difference.message = actor(event, a) + " is given different data in pinned or managed memory";
      difference.help = "no copy brought it in: look at the host code that fills this buffer";
      break;
    case Kind::kArgument:
      difference.kind = "argument";
      difference.message = actor(event, a) + " is given different arguments, and its output differs";
      difference.help = "the runs differ on the host already: look at where these arguments come from";
      break;
    case Kind::kExtra: break;
    case Kind::kResult:
      difference.kind = "result";
      difference.message = actor(event, a) + " reads different data, though no launch that was compared made it so";
      difference.help =
          "the memory is uninitialised, or a kernel writes it through a pointer that is not among its arguments";
      break;
  }
  return difference;
}

std::string explain_doubt(const Divergence& divergence, const Side& a) {
  return fmt::format(
      "{} (call {}) wrote among leftovers that differed, so its output could not be judged; no difference came of it",
      actor(*divergence.at.a, a), divergence.at.a->site.index);
}

Difference explain(const Parting& parting, const Side& a, const Side& b) {
  const auto deed = [](const Step* step) { return step == nullptr ? "makes no more calls" : "calls " + *step->label; };
  Difference difference{
      "calls",
      fmt::format("a thread of the first run {} where that of the second {}", deed(parting.a), deed(parting.b)),
      "record both runs with --hash-buffers to compare their data too"};
  if (parting.a != nullptr) difference.places[0] = place_of(parting.a->site, a);
  if (parting.b != nullptr) difference.places[1] = place_of(parting.b->site, b);
  return difference;
}

}  // namespace cuvet::diff
