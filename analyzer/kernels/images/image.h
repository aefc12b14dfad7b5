// Finds a kernel in what a program hands to the driver as a module or a library: PTX text, a cubin, or one or more
// fatbins. An image may extend past its real end, since only the bytes that its headers name are read.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analyzer/kernels/images/cubin.h"

namespace cuvet::kernels {

inline constexpr size_t kMaxEntryBytes = size_t{256} << 20;     // one module's PTX, or one cubin
inline constexpr size_t kMaxSearchedBytes = size_t{512} << 20;  // all that one search unpacks and reads
inline constexpr size_t kMaxFatbinEntries = 16384;              // over all concatenated fatbins

// The text of the module that defines `.entry kernel_name`, for the highest architecture that has any.
std::optional<std::string> find_ptx(std::span<const std::byte> image, std::string_view kernel_name);

// What a device runs for a kernel. Both are there only for a cubin that embeds its PTX.
struct FoundCode {
  std::shared_ptr<const std::string> ptx;  // of the whole module
  std::optional<MachineCode> machine_code;
};

// Chooses as the driver does: the newest cubin that the device can run, or else the newest PTX. Where the cubin was
// compiled from PTX that is there too, that is taken, since it needs no disassembler. Each entry of a fatbin is
// unpacked at most once for all the kernels. Throws Problem if the image is damaged.
std::vector<FoundCode> find_code(std::span<const std::byte> image, std::span<const std::string> kernel_names,
                                 uint32_t device_architecture);

}  // namespace cuvet::kernels
