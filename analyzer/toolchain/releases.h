// Facts about each CUDA release that cannot be read from an installed toolkit.
#pragma once

#include <string_view>

#include "analyzer/toolchain/version.h"

namespace cuvet::toolchain {

struct Release {
  Version cuda;
  std::string_view driver;  // the Linux driver released with it; empty if not known
  int newest_gcc, newest_clang;
};

// Null for a release that is not listed.
const Release* find_release(Version cuda);

}  // namespace cuvet::toolchain
