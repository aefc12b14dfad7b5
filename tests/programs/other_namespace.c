// other_namespace LIBRARY FUNCTION [also]: calls a function of a library that is opened in a namespace of its own.
// With `also`, it uses the driver directly as well.
#include <dlfcn.h>

#include "tests/programs/support.h"

int main(int count, char** words) {
  if (count > 3) CHECK(((CUresult(*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0));
  void* library = dlmopen(LM_ID_NEWLM, words[1], RTLD_NOW);
  REQUIRE(library != NULL);
  printf("%d\n", ((int (*)(long))dlsym(library, words[2]))(0));
}
