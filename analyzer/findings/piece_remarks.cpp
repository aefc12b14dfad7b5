#include "analyzer/findings/piece_remarks.h"

#include <fmt/core.h>

#include "analyzer/rules/describe.h"

namespace cuvet::findings {
namespace {

std::string_view fault_text(model::Pieces::Fault fault) {
  using enum model::Pieces::Fault;
  switch (fault) {
    case kOverlap: return "overlapped a region that was still registered";
    case kOutsideBlocks: return "lay outside the memory that CUDA allocated";
    case kUnknownPiece: return "named a region that was not registered";
    case kTooDeep: return "lay inside more than three other pools' regions";
    case kUnknownVersion: break;
  }
  return "came from a version of NVTX that cuvet does not know";
}

}  // namespace

void add_piece_remarks(const model::Pieces& pieces, const trace::Definitions& definitions, Places& places,
                       ProcessSummary& summary) {
  using enum model::StackMark;
  const auto is_unfollowed = [&](model::StackMark pool, trace::Allocator allocator) {
    return pieces.has_blocks_of(pool) && !pieces.follows(allocator);
  };
  const std::string_view no_pools = definitions.property("no_pools");
  const bool is_off = definitions.property(trace::kTensorsProperty) == "0";
  const std::string_view why =
      is_off ? "--no-tensors was given" : "its pool is turned off, or this version of it is unknown to the recorder";
  if (no_pools.empty() || no_pools == "0") {
    if (is_unfollowed(kPyTorchPool, trace::Allocator::kPyTorch))
      summary.remarks.push_back(fmt::format("PyTorch's tensors were not followed inside its blocks: {}", why));
    if (is_unfollowed(kCuPyPool, trace::Allocator::kCuPy))
      summary.remarks.push_back(fmt::format("CuPy's arrays were not followed inside its blocks: {}", why));
    if (pieces.has_blocks_of(kJax)) {
      summary.remarks.emplace_back(
          "JAX's arrays were not followed inside its blocks, since its allocator has no hook; --no-pools shows them");
    }
  }
  for (const auto& [fault, seen] : pieces.faults()) {
    const Place place = places.of(seen.first);
    const Frame* frame = place.frame();
    const bool has_line = frame != nullptr && !frame->file.empty();
    summary.remarks.push_back(fmt::format(
        "{} {}, so that memory was not fully checked{}", rules::counted(seen.count, "NVTX memory marker"),
        fault_text(fault), has_line ? fmt::format("; first at {}:{}", base_name(frame->file), frame->line) : ""));
  }
}

}  // namespace cuvet::findings
