// The few functions of CPython's C API that the adapters use. They are looked up at run time, and may be called only
// while the thread holds the GIL.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuvet::interposer {

struct PythonObject;

// PyMethodDef.
struct PythonMethod {
  const char* name;
  const void* function;
  int flags;
  const char* documentation;
};

struct PythonApi {
  PythonObject* none;
  PythonObject* int_type;
  void (*keep)(PythonObject*);
  void (*drop)(PythonObject*);  // takes null too
  void (*clear_error)();
  void (*handled_exception)(PythonObject** type, PythonObject** value, PythonObject** traceback);
  PythonObject* (*attribute)(PythonObject*, const char*);
  uint64_t (*number)(PythonObject*);
  const char* (*text)(PythonObject*);
  ptrdiff_t (*tuple_size)(PythonObject*);
  PythonObject* (*tuple_item)(PythonObject*, ptrdiff_t);
  PythonObject* (*new_dictionary)();
  int (*set_item)(PythonObject*, const char*, PythonObject*);
  PythonObject* (*new_function)(const PythonMethod*, PythonObject* self, PythonObject* module, PythonObject* type);
  PythonObject* (*compile)(const char* source, const char* file, int start);
  PythonObject* (*evaluate)(PythonObject* code, PythonObject* globals, PythonObject* locals);
  PythonObject* (*builtins)();
};
extern PythonApi python_api;

// Fills in `python_api`. False unless the interpreter has all of it, and its objects have the usual header of two
// words.
bool find_python_api();

// The `index`th word of an object, header included.
template <class T>
T* pointer_in(const PythonObject* object, size_t index) {
  return reinterpret_cast<T* const*>(object)[index];
}
inline PythonObject* type_of(const PythonObject* object) { return pointer_in<PythonObject>(object, 1); }
inline const char* name_of_type(const PythonObject* type) { return pointer_in<const char>(type, 3); }

}  // namespace cuvet::interposer
