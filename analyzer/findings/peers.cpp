#include "analyzer/findings/peers.h"

#include "analyzer/findings/process_check.h"

namespace cuvet::findings {

PlacedPeer peer_of(rules::Notices notices, const trace::Definitions& definitions, const ProcessSummary& summary,
                   Places& places) {
  const bool is_rank = !summary.rank.empty() && !summary.gpus.empty();
  PlacedPeer placed{std::make_shared<const rules::Peer>(
      rules::Peer{is_rank ? "rank " + summary.rank : "process " + std::to_string(summary.pid), is_rank,
                  std::string(definitions.property("boot")), std::move(notices)})};
  for (const auto& [topic, notice] : placed.peer->notices) placed.places[&notice] = places.of(notice.site);
  return placed;
}

void hold_meetings(std::span<CheckedProcess> processes) {
  std::vector<const rules::Peer*> peers;
  std::map<const rules::Notice*, Place> places;
  for (CheckedProcess& process : processes) {
    peers.push_back(process.peer.peer.get());
    places.merge(process.peer.places);
  }
  for (CheckedProcess& process : processes) {
    for (Candidate& candidate : process.candidates) {
      rules::Meeting meeting{*process.peer.peer, peers};
      candidate.claim.facts.meet(meeting);
      // Other candidates refer to this one by its position, so it stays in the list.
      if (meeting.is_dismissed) candidate.filter = Filter::kDisabled;
      for (auto& [notice, about, verb, role] : meeting.citations)
        candidate.related.push_back({std::move(about), std::move(verb), places.at(notice), role});
    }
  }
}

}  // namespace cuvet::findings
