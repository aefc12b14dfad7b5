#include "interposer/features/pieces/python_api.h"

#include "interposer/support/loaded_objects.h"
#include "interposer/support/lock.h"

namespace cuvet::interposer {

PythonApi python_api;

bool find_python_api() {
  PythonApi& api = python_api;
  bool is_complete = true;
  const auto find = [&]<class T>(T*& pointer, const char* name) {
    const Lock lock;
    pointer = reinterpret_cast<T*>(first_symbol(name));
    is_complete = is_complete && pointer != nullptr;
  };
  PythonObject* object_type = nullptr;
  find(object_type, "PyBaseObject_Type");
  find(api.none, "_Py_NoneStruct");
  find(api.int_type, "PyLong_Type");
  find(api.keep, "Py_IncRef");
  find(api.drop, "Py_DecRef");
  find(api.clear_error, "PyErr_Clear");
  find(api.handled_exception, "PyErr_GetExcInfo");
  find(api.attribute, "PyObject_GetAttrString");
  find(api.number, "PyLong_AsUnsignedLongLongMask");
  find(api.text, "PyUnicode_AsUTF8");
  find(api.tuple_size, "PyTuple_Size");
  find(api.tuple_item, "PyTuple_GetItem");
  find(api.new_dictionary, "PyDict_New");
  find(api.set_item, "PyDict_SetItemString");
  find(api.new_function, "PyCMethod_New");
  find(api.compile, "Py_CompileString");
  find(api.evaluate, "PyEval_EvalCode");
  find(api.builtins, "PyEval_GetBuiltins");
  if (!is_complete) return false;
  PythonObject* size = api.attribute(object_type, "__basicsize__");
  const bool is_usual = size != nullptr && api.number(size) == 2 * sizeof(void*);
  api.drop(size);
  return is_usual;
}

}  // namespace cuvet::interposer
