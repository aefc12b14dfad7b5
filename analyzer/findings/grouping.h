// Merges the candidates of all stacks and processes into one group for each rule and line.
#pragma once

#include "analyzer/findings/folding.h"

namespace cuvet::findings {

// Never empty. The first member is the one that is shown.
using Group = std::vector<Candidate*>;

// The groups come in the order of a report: wrong before slow, the slow by what a fix saves, and else by their first
// calls.
std::vector<Group> group(std::span<Candidate* const> candidates);

// The members' claims as one.
rules::Claim claim_of(const Group& group);
uint64_t count_of(const Group& group);
std::vector<ScopeCount> scopes_of(const Group& group);

// Gives a fingerprint to each candidate that is not filtered out and can stand alone. Returns their groups.
std::vector<Group> add_fingerprints(std::span<Candidate> candidates, std::span<const Standing> standings);

// The same for the fingerprints of the first release, which pointed into vendored code.
void add_first_release_fingerprints(std::span<Candidate> candidates, std::span<const Standing> standings);

}  // namespace cuvet::findings
