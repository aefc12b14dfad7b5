// How a rule learns what other processes did. Each process is checked alone, and publishes notices. When all are done,
// a finding's facts can read those of the others.
#pragma once

#include <map>
#include <span>

#include "analyzer/rules/observation.h"

namespace cuvet::rules {

// A call that another process's finding may refer to. What the other members mean is up to the rule.
struct Notice {
  model::Site site;  // its function is gone by the time of the meeting
  uint64_t number = 0;
  std::string text;
  bool is_ongoing = false;
};
using Notices = std::multimap<std::string, Notice, std::less<>>;  // by topic

struct Peer {
  std::string name;  // "rank 3", "process 4711"
  bool is_rank = false;
  std::string boot;  // peers with the same one have the same clock
  Notices notices;
};

struct Meeting {
  // Adds a notice's call to the finding's related calls.
  struct Citation {
    const Notice* notice;
    std::string about;
    std::string verb;
    Role role = Role::kHistory;
  };

  const Peer& own;
  std::span<const Peer* const> all;  // includes `own`
  std::vector<Citation> citations;
  bool is_dismissed = false;
};

}  // namespace cuvet::rules
