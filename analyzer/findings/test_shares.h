// Divides a finding among the tests and fixtures in which it occurred, so that each is shown its own calls.
#pragma once

#include "analyzer/findings/grouping.h"

namespace cuvet::findings {

struct TestShare {
  std::string_view test;  // empty for what occurred outside all tests and fixtures
  Group members;
  uint64_t count = 0;

  // Makes this share's finding out of that of its members.
  [[nodiscard]] Finding narrow(Finding finding) const;
};

// Empty for a note, which fails no test, and if none of the group occurred in a test or fixture.
std::vector<TestShare> shares_by_test(const Group& group);

}  // namespace cuvet::findings
