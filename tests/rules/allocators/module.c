// Stands in for the extension modules torch._C and cupy.cuda.memory_hook. pools.py makes their contents.
struct Method {
  const char* name;
  void* (*function)(void*, void*);
  int flags;
  const char* documentation;
};

void Py_IncRef(void* object);
void* PyCMethod_New(struct Method* method, void* self, void* module, void* type);

static void* contents;

static void* same(void* self, void* argument) {
  (void)self;
  Py_IncRef(argument);
  return argument;
}

// A built-in function that returns its argument.
void* new_function(int number) {
  enum { kOneArgument = 8 };
  static struct Method methods[] = {{"data_ptr", same, kOneArgument, 0}, {"_to_dlpack", same, kOneArgument, 0}};
  return PyCMethod_New(&methods[number], 0, 0, 0);
}

void set_contents(void* module) { contents = module; }
void* PyInit__C(void) { return same(0, contents); }
void* PyInit_memory_hook(void) { return same(0, contents); }
