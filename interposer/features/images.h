// Module images: referred to where they lie in a file, otherwise stored once by content.
#pragma once

#include "interposer/features/call.h"

namespace cuvet::interposer {

uint32_t image_id(Call& call, const trace::FieldSpec& field);
uint32_t image_id_of_file(Call& call, uintptr_t path);

}  // namespace cuvet::interposer
