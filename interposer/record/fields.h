// Writes a call's arguments and outputs into its record.
#pragma once

#include "interposer/record/bytes_slots.h"
#include "interposer/record/call.h"

namespace cuvet::interposer {

struct FieldCaches {
  PaddedBytes block;
  Table<uint32_t, 4096> strings;
  BytesSlots bytes;
};

uint32_t string_id(Thread& thread, std::string_view text);

// Appends the inputs, or the outputs, to the thread's payload.
void put_fields(Call& call, bool outputs);

}  // namespace cuvet::interposer
