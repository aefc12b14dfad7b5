// What the recorder remembers of each handle, plan and generator of a library.
#pragma once

#include "interposer/features/libraries/shapes.h"
#include "interposer/support/shared_table.h"

namespace cuvet::interposer {

// Where a library expects alpha, beta and results that are single numbers.
enum class PointerMode : uint8_t { kUnknown, kHost, kDevice };

struct Transform {
  enum class Form : uint8_t { kUnknown, kComplex, kFromReal, kToReal };
  Form form;
  bool has_callback;
  Extent input;
  Extent output;
  // In place, the default layout pads the rows of real numbers to the length of the complex ones.
  bool has_default_layout;
};

struct LibraryHandle {
  uint64_t number;  // stands for it in the trace; unlike the library's own values, never reused
  uint64_t stream;
  bool was_given_stream;
  bool was_seen_created;
  PointerMode pointer_mode;
  uint32_t context_endings;  // how many contexts had ended when it was made
  uint64_t work_area;
  uint64_t work_area_size;
  Transform transform;  // of a cuFFT plan
};

inline constinit SharedTable<LibraryHandle, 1024> library_handles{};

}  // namespace cuvet::interposer
