// Prints the footprints of launches, one JSON object to a line, for the tests to compare with the truth.
//
//   footprints TRACE           for each launch in the trace
//   footprints --image FILE    for each line of standard input: a kernel, 3 grid sizes, 3 block sizes, argument words
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>
#include <utility>

#include "analyzer/decode/decoder.h"
#include "analyzer/kernels/images/image.h"
#include "analyzer/kernels/machine/listing.h"
#include "analyzer/symbols/kernel_catalog.h"
#include "analyzer/toolchain/disassembler.h"
#include "trace/reader/call_reader.h"

namespace {

using namespace cuvet;
using kernels::Analysis;
using kernels::KernelCode;

std::string json_of(const kernels::Bytes& bytes) {
  return fmt::format("[{}, {}, {}, {}, {}, {}]", bytes.address, bytes.width, bytes.rows, bytes.pitch, bytes.layers,
                     bytes.layer_pitch);
}

std::string json_of(const kernels::Reach& reach, const kernels::Launch& launch) {
  constexpr std::array kKinds = {"read", "write", "atomic", "signal read", "signal write"};
  std::vector<uint64_t> bases;
  for (const uint32_t offset : reach.words)
    std::memcpy(&bases.emplace_back(), &launch.arguments[offset], sizeof(uint64_t));
  std::vector<std::string> certain;
  certain.reserve(reach.certain.size());
  for (const kernels::Bytes& bytes : reach.certain) certain.push_back(json_of(bytes));
  return fmt::format(
      R"({{"kind": "{}", "bases": {}, "symbols": {}, "certain": [{}], "possible": {}, "unbounded": {}, "follows_wait": {}, "highest": [{}, {}, {}]}})",
      kKinds.at(static_cast<size_t>(reach.kind)), bases, reach.symbols, fmt::join(certain, ", "),
      json_of(reach.possible), reach.is_unbounded, reach.follows_wait, reach.highest.address, reach.highest.thread,
      reach.highest.block);
}

void print(std::string_view name, const Analysis& analysis, const kernels::Launch& launch) {
  if (const auto* problem = std::get_if<kernels::Problem>(&analysis))
    return fmt::print("{{\"kernel\": \"{}\", \"problem\": \"{} {}\"}}\n", name, static_cast<int>(problem->reason),
                      problem->detail);
  // What is stored must be all that matters.
  const kernels::Footprint footprint =
      KernelCode::load(std::get<KernelCode>(analysis).save()).value().footprint(launch);
  std::vector<std::string> reaches;
  reaches.reserve(footprint.reaches.size());
  for (const kernels::Reach& reach : footprint.reaches) reaches.push_back(json_of(reach, launch));
  fmt::print(R"({{"kernel": "{}", "reads_elsewhere": {}, "writes_elsewhere": {}, "steps": {}, "reaches": [{}]}})"
             "\n",
             name, footprint.reads_elsewhere, footprint.writes_elsewhere, footprint.steps, fmt::join(reaches, ", "));
}

void print_trace(const std::string& path) {
  const trace::Trace recorded = trace::open_trace(path);
  symbols::ProgramFiles files(recorded);
  for (const trace::TraceSource& source : recorded.processes) {
    trace::ProcessTrace process(source);
    symbols::KernelCatalog catalog;
    symbols::analyze_kernels(process, files, catalog);
    trace::CallReader reader(process, trace::Getters::kSkip);
    decode::Decoder decoder;
    while (const trace::Call* call = reader.next()) {
      for (const decode::Action& action : decoder.decode(*call)) {
        const auto* launch = std::get_if<decode::Launch>(&action.operation);
        if (launch == nullptr) continue;
        print(
            process.definitions().kernel_name(launch->kernel),
            launch->kernel == 0 ? kernels::Problem{kernels::Reason::kNoCode} : catalog.analyses.at(launch->kernel - 1),
            {std::as_bytes(launch->arguments), launch->grid, launch->block});
      }
    }
  }
}

std::map<std::string, Analysis> analyze_image(const std::string& path, const std::vector<std::string>& names) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  const std::vector<kernels::FoundCode> found = kernels::find_code(std::as_bytes(std::span(content.view())), names, 0);
  std::string instructions;
  uint32_t architecture = 0;
  for (const kernels::FoundCode& code : found) {
    if (code.machine_code)
      instructions += code.machine_code->instructions, architecture = code.machine_code->architecture;
  }
  const std::string listing =
      architecture == 0
          ? ""
          : toolchain::disassemble(toolchain::find_disassemblers({}, {}), architecture, instructions).text;
  std::string_view rest = listing;
  uint64_t end = 0;
  std::map<std::string, Analysis> analyses;
  for (size_t index = 0; index < names.size(); ++index) {
    if (const auto& code = found[index].machine_code) {
      const uint64_t start = std::exchange(end, end + code->instructions.size());
      analyses.emplace(names[index],
                       KernelCode::from_machine_code(*code, kernels::machine::take_listing(rest, end), start));
    } else {
      analyses.emplace(names[index], KernelCode::from_ptx(found[index].ptx ? *found[index].ptx : "", names[index]));
    }
  }
  return analyses;
}

void print_image(const std::string& path) {
  std::vector<std::string> lines;
  std::set<std::string> names;
  for (std::string line; std::getline(std::cin, line);)
    names.insert(lines.emplace_back(line).substr(0, line.find(' ')));
  const std::map<std::string, Analysis> analyses = analyze_image(path, {names.begin(), names.end()});
  for (const std::string& line : lines) {
    std::istringstream in(line);
    std::string name;
    kernels::Launch launch{};
    in >> name >> launch.grid[0] >> launch.grid[1] >> launch.grid[2] >> launch.block[0] >> launch.block[1] >>
        launch.block[2];
    std::vector<uint64_t> words;
    for (uint64_t word = 0; in >> word;) words.push_back(word);
    launch.arguments = std::as_bytes(std::span(words));
    print(name, analyses.at(name), launch);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  argc == 3 ? print_image(argv[2]) : print_trace(argc == 2 ? argv[1] : "");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
} catch (const kernels::Problem&) {
  std::cerr << "the image is damaged\n";
  return 1;
}
