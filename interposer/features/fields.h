// Writes a call's arguments and outputs into its record.
#pragma once

#include "interposer/features/bytes_slots.h"
#include "interposer/features/call.h"

namespace cuvet::interposer {

struct FieldCaches {
  PaddedBytes block;
  BytesSlots bytes;
};

// Appends the inputs, or the outputs, to the thread's payload.
void put_fields(Call& call, bool outputs);

}  // namespace cuvet::interposer
