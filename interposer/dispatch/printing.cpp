// The hook on vfprintf, with which the driver prints failed device assertions.
#include <cstdio>

#include "interposer/features/assertions.h"

using namespace cuvet::interposer;

// It has another name here, since the C library's headers may define vfprintf as an inline function.
extern "C" [[gnu::visibility("default")]] int print_hook(FILE* file, const char* format,
                                                         va_list arguments) asm("vfprintf");

int print_hook(FILE* file, const char* format, va_list arguments) {
  if (file == stderr) note_printed(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), format, arguments);
  return remembered_function<&print_hook>("vfprintf")(file, format, arguments);
}
