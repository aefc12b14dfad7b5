// Prints whether libraries that it is not linked against can be found, before and after it opens those that it is
// given.
#include <dlfcn.h>

#include "tests/programs/support.h"

__attribute__((weak)) int cublasSgemm_v2(void);
__attribute__((weak)) int ncclAllReduce(void);

static void look(void* handle) {
  const char* names[] = {"cublasSgemm_v2", "cublasZgemm_v2", "ncclAllReduce", "cudnnCreate"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    const int is_found = dlsym(handle, names[i]) != NULL;
    const char* error = dlerror();
    printf("%s: %d, %s\n", names[i], is_found, error == NULL ? "no error" : error);
  }
}

int main(int count, char** words) {
  printf("weak: %d %d\n", cublasSgemm_v2 != NULL, ncclAllReduce != NULL);
  look(RTLD_DEFAULT);
  for (int i = 1; i < count; ++i) {
    look(dlopen(words[i], RTLD_NOW | RTLD_LOCAL));
    look(RTLD_DEFAULT);
    look(RTLD_NEXT);
    REQUIRE(dlopen(words[i], RTLD_NOW | RTLD_GLOBAL) != NULL);
    look(RTLD_DEFAULT);
    look(RTLD_NEXT);
  }
}
