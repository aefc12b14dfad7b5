// The input is an image: a fatbin, a cubin or PTX text.
#include <cstdint>
#include <cstdlib>

#include "analyzer/kernels/images/image.h"
#include "analyzer/kernels/problem.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto ptx = cuvet::kernels::find_ptx(std::as_bytes(std::span(data, size)), "k");
  if (ptx && ptx->find(".entry") == std::string::npos) std::abort();
  try {
    const std::string name = "k";
    cuvet::kernels::find_code(std::as_bytes(std::span(data, size)), {&name, 1}, 90);
  } catch (const cuvet::kernels::Problem&) {
    return 0;
  }
  return 0;
}
