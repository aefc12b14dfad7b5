// The table of trace/libraries.txt: which functions it has, and the code of their entries.
#pragma once

#include "interposer/support/loaded_objects.h"
#include "trace/library_api.h"

namespace cuvet::interposer {

class LibraryCall;

// Null if the table has no such function.
const trace::LibraryFunction* find_library_function(const char* symbol);

// Whether a file of this name is one of the table's libraries, or a part of one, in any version.
bool is_library_name(std::string_view soname);
// Whether the object is the function's own library, in a version that the table holds for.
bool is_library_of(const trace::LibraryFunction& function, const LoadedObject& object);

// These two are generated. The second is for calls that have succeeded.
void run_entry_before(LibraryCall& call);
void run_entry_after(LibraryCall& call);

}  // namespace cuvet::interposer
