// The input is the PTX of a kernel named `k`. It also serves as the parameter bytes, as a function's name, as a
// listing of machine code, and as a stored analysis.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "analyzer/kernels/kernel_code.h"
#include "analyzer/kernels/signature.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cuvet::kernels;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  parameter_types(text);
  short_name(text);
  const auto run = [&](const KernelCode& code) {
    if (!KernelCode::load(code.save())) std::abort();
    for (const Reach& reach : code.footprint({std::as_bytes(std::span(data, size)), {2, 1, 1}, {32, 1, 1}}).reaches) {
      if (!reach.words.empty() && reach.words.back() + sizeof(uint64_t) > size) std::abort();
    }
  };
  const MachineCode machine_code{.architecture = 90,
                                 .instructions = std::string(16 * std::ranges::count(text, ';'), 0),
                                 .parameters_start = 0x210,
                                 .parameters_size = 64};
  for (const Analysis& analysis :
       {KernelCode::from_ptx(text, "k"), KernelCode::from_machine_code(machine_code, text, 0)}) {
    if (const auto* code = std::get_if<KernelCode>(&analysis)) run(*code);
  }
  if (const auto code = KernelCode::load(text)) run(*code);
  return 0;
}
