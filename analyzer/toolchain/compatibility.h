// Whether what a compiler makes can run on this machine's driver and GPUs.
#pragma once

#include <string>
#include <vector>

#include "analyzer/toolchain/check.h"
#include "analyzer/toolchain/probes.h"

namespace cuvet::toolchain {

// Adds any incompatibility to the check of an nvcc or NVRTC. It adds nothing on a machine with no working GPU.
void check_compatibility(Version compiler, std::vector<int> architectures, const DriverProbe& driver, Check& check);

}  // namespace cuvet::toolchain
