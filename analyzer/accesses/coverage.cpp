#include "analyzer/accesses/coverage.h"

#include <algorithm>
#include <map>

namespace cuvet::accesses {

UncheckedWords words_for(Unchecked reason) {
  switch (reason) {
    case Unchecked::kUnknownKernel: return {"no recorded call says which kernel this is", ""};
    case Unchecked::kNoParameterLayout:
      return {"the driver does not give the layout of a kernel's parameters", "use a driver for CUDA 12.4 or later"};
    case Unchecked::kNoCode:
      return {"no PTX was found for the kernel",
              "build your own kernels with PTX, as nvcc -arch=sm_90 does; many libraries ship without it"};
    case Unchecked::kCodeNotUnderstood: return {"cuvet does not understand the kernel's PTX", ""};
    case Unchecked::kAddressEscapes:
      return {"the kernel uses an address in a way that cuvet cannot follow",
              "if it is a debug build, build it without -G"};
    case Unchecked::kOrderUnknown: break;
  }
  return {"the stream waits for something that the trace does not show, such as a value or another process",
          "let the host wait for that stream, after which checking resumes"};
}

uint64_t Coverage::unchecked() const {
  uint64_t total = 0;
  for (const Gap& gap : gaps) total += gap.count;
  return total;
}

void Coverage::add(const Coverage& other) {
  std::map<std::pair<std::string, Unchecked>, uint64_t> counts;
  for (const Gap& gap : gaps) counts[{gap.kernel, gap.reason}] += gap.count;
  for (const Gap& gap : other.gaps) counts[{gap.kernel, gap.reason}] += gap.count;
  launches += other.launches;
  gaps.clear();
  for (const auto& [key, count] : counts) gaps.push_back({key.first, key.second, count});
  std::ranges::stable_sort(gaps, std::greater(), &Gap::count);
}

}  // namespace cuvet::accesses
