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
      return {"the kernel's code was not found",
              "check or pack the trace where it was recorded, before anything is rebuilt"};
    case Unchecked::kCodeNotKept:
      return {"the program loaded the kernel's code from memory, and the trace does not keep it", ""};
    case Unchecked::kDamagedImage:
      return {"the file that holds the kernel's code is damaged", "build or install it again"};
    case Unchecked::kUnknownDevice:
      return {"the trace does not say which architecture's machine code ran",
              "record it again, with CUDA_VISIBLE_DEVICES naming GPUs of one kind"};
    case Unchecked::kNoDisassembler:
      return {"the kernel has only machine code, and nvdisasm was not found",
              "install it from the CUDA Toolkit or as conda-forge's cuda-nvdisasm, or name it with --nvdisasm"};
    case Unchecked::kOldDisassembler: return {"nvdisasm is too old for the GPU", "name a newer one with --nvdisasm"};
    case Unchecked::kDisassemblerFailed: return {"nvdisasm failed on the kernel", "name another one with --nvdisasm"};
    case Unchecked::kDisassemblerHung:
      return {"nvdisasm did not finish in time", "name another one with --nvdisasm, or raise CUVET_NVDISASM_TIMEOUT"};
    case Unchecked::kCodeNotUnderstood: return {"cuvet does not understand the kernel's code", ""};
    case Unchecked::kCodeTooComplex:
      return {"the kernel is too large to analyze", "if it is a debug build, build it without -G"};
    case Unchecked::kAddressEscapes:
      return {"the kernel uses an address that cuvet cannot follow, such as one that it reads from memory", ""};
    case Unchecked::kTooManyShapes:
      return {"so many launches differed that the bounds of these were not worked out; races were still looked for",
              "check a shorter run"};
    case Unchecked::kOrderUnknown: break;
  }
  return {"the stream waits for something that the trace does not show, such as a value or another process",
          "let the host wait for that stream, after which checking resumes"};
}

Unchecked unchecked_for(kernels::Reason reason) {
  using kernels::Reason;
  switch (reason) {
    case Reason::kNoCode: return Unchecked::kNoCode;
    case Reason::kCodeNotKept: return Unchecked::kCodeNotKept;
    case Reason::kDamagedImage: return Unchecked::kDamagedImage;
    case Reason::kUnknownDevice: return Unchecked::kUnknownDevice;
    case Reason::kNoDisassembler: return Unchecked::kNoDisassembler;
    case Reason::kOldDisassembler: return Unchecked::kOldDisassembler;
    case Reason::kDisassemblerFailed: return Unchecked::kDisassemblerFailed;
    case Reason::kDisassemblerHung: return Unchecked::kDisassemblerHung;
    case Reason::kTooComplex: return Unchecked::kCodeTooComplex;
    case Reason::kUnknownInstruction: break;
  }
  return Unchecked::kCodeNotUnderstood;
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
