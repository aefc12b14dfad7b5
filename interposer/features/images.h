// Records the code that a program loads. An image inside a file is recorded as its place there, and any other is copied
// into the trace, once for each distinct content.
#pragma once

#include "interposer/features/call.h"

namespace cuvet::interposer {

uint32_t image_id(Call& call, const trace::FieldSpec& field);
uint32_t image_id_of_file(Call& call, uintptr_t path);

}  // namespace cuvet::interposer
