// How a trace reports a process that could not create a file of its own.
#pragma once

#include <cstring>

#include "trace/format.h"

namespace cuvet::trace {

// The launcher makes an empty spare file, named after its run with this ending. A process that cannot create its own
// file can usually still write a header there, with the reason. If the spare file is gone at the end, the program has
// deleted the trace.
inline constexpr char kSpareFileEnding[] = "+unrecorded.cuvet";

constexpr uint64_t loss_code(Loss loss, int error) {
  return static_cast<uint64_t>(error) << 8 | static_cast<uint8_t>(loss);
}

// The header of a file that has no chunks yet.
inline FileHeader first_header(Loss loss = Loss::kNone, int error = 0) {
  const uint64_t zero = Sealed::seal(0);
  FileHeader header{{},  kFormatVersion, 0, Sealed::seal(kBlockSize), zero, zero, Sealed::seal(loss_code(loss, error)),
                    zero};
  std::memcpy(header.magic, kMagic, sizeof header.magic);
  return header;
}

}  // namespace cuvet::trace
