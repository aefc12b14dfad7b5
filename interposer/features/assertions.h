// Keeps the message of a failed device assertion. The driver prints it, and gives it out in no other way.
#pragma once

#include <cstdarg>
#include <cstdint>

#include "interposer/support/driver.h"

namespace cuvet::interposer {

// Call this once the driver is initialised.
void listen_for_assertions(const Driver& driver);

// Call this with whatever is printed to standard error through vfprintf. It leaves `arguments` as they are.
void note_printed(uintptr_t caller, const char* format, va_list arguments);

}  // namespace cuvet::interposer
