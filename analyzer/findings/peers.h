// Lets each process's findings read what the rules have published in the others.
#pragma once

#include "analyzer/findings/candidates.h"

namespace cuvet::findings {

struct CheckedProcess;

struct PlacedPeer {
  // On the heap, so that its notices keep their addresses.
  std::shared_ptr<const rules::Peer> peer;
  std::map<const rules::Notice*, Place> places;
};

PlacedPeer peer_of(rules::Notices notices, const trace::Definitions& definitions, const ProcessSummary& summary,
                   Places& places);

void hold_meetings(std::span<CheckedProcess> processes);

}  // namespace cuvet::findings
