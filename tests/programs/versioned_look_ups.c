// versioned_look_ups NVRTC: prints what dlvsym finds as NVRTC comes into reach, and calls it.
#include <dlfcn.h>

#include "tests/programs/support.h"

static void look(void* handle) {
  const char* versions[] = {"libnvrtc.so.12", "libnvrtc.so.13", "other"};
  for (size_t i = 0; i < sizeof versions / sizeof *versions; ++i) {
    int (*version_of)(int*, int*) = dlvsym(handle, "nvrtcVersion", versions[i]);
    const char* error = dlerror();
    int major = 0;
    int minor = 0;
    if (version_of != NULL) version_of(&major, &minor);
    printf("%s: %d, %s\n", versions[i], major, error == NULL ? "no error" : strstr(error, "undefined"));
  }
}

int main(int count, char** words) {
  REQUIRE(count == 2);
  REQUIRE(dlvsym(RTLD_NEXT, "puts", "GLIBC_2.2.5") != NULL);
  look(RTLD_DEFAULT);
  look(dlopen(words[1], RTLD_NOW | RTLD_GLOBAL));
  look(RTLD_DEFAULT);
  look(RTLD_NEXT);
  look(dlopen(NULL, RTLD_NOW));
}
