#include "interposer/features/libraries/table.h"

#include <algorithm>
#include <cstdlib>

#include "interposer/features/libraries/blas_lt.h"
#include "interposer/features/libraries/dnn.h"
#include "interposer/features/libraries/dnn_graph.h"
#include "interposer/features/libraries/fft.h"
#include "interposer/features/libraries/nccl.h"
#include "interposer/features/libraries/sparse.h"
// The generated code uses all of the above.
#include "library_table.inc"

namespace cuvet::interposer {

const trace::LibraryFunction* find_library_function(const char* symbol) {
  const std::string_view name = symbol;
  if (!name.starts_with("cu") && !name.starts_with("nccl")) return nullptr;
  const auto symbol_of = [](const trace::LibraryFunction& function) { return std::string_view(function.symbol); };
  const auto found = std::ranges::lower_bound(trace::kLibraryFunctions, name, {}, symbol_of);
  return found != trace::kLibraryFunctions.end() && name == found->symbol ? &*found : nullptr;
}

bool is_library_name(std::string_view soname) {
  return std::ranges::any_of(trace::kLibraries, [&](const trace::LibrarySpec& library) {
    if (!soname.starts_with(library.stem)) return false;
    // cuDNN comes in parts such as libcudnn_ops, and tools that bundle a library into a wheel add a hash to its name.
    const std::string_view rest(soname.begin() + std::strlen(library.stem), soname.end());
    return rest.starts_with(".so") || rest.starts_with('-') ||
           (rest.starts_with('_') && soname.starts_with("libcudnn"));
  });
}

bool is_library_of(const trace::LibraryFunction& function, const LoadedObject& object) {
  const trace::LibrarySpec& library = trace::kLibraries[function.library];
  const std::string_view soname = object.soname();
  const size_t suffix = soname.find(".so.");
  if (!soname.starts_with(library.stem) || !is_library_name(soname) || suffix == std::string_view::npos) return false;
  const unsigned long major = std::strtoul(&soname[suffix + 4], nullptr, 10);
  return major >= library.oldest_major && major <= library.newest_major;
}

}  // namespace cuvet::interposer
