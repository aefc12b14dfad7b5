// For MemorySanitizer: reaches the driver in every way, each time over a stack that counts as uninitialised. With
// `bug`, it then gives the C library bytes that really are uninitialised.
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

#include "tests/programs/support.h"

static void leave_uninitialised_stack(void) {
  char unused[1 << 17];
  (void)unused;
}
#define STEP(call) (leave_uninitialised_stack(), REQUIRE(call))

static void* use_driver(void* unused) {
  // MemorySanitizer does not see the driver's stores either, so outputs are initialised beforehand.
  CUdeviceptr block = 0;
  CUdevice device = 0;
  STEP(cuInit(0) == CUDA_SUCCESS);
  STEP(cuMemAlloc(&block, 1) == CUDA_SUCCESS);
  for (int i = 0; i < 3; ++i) {
    STEP(cuCtxGetDevice(&device) == CUDA_SUCCESS);
    STEP(cuMemsetD8Async(block, 0, 1, NULL) == CUDA_SUCCESS);
    STEP(cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY);
  }
  __typeof__(cuMemFree)* release = NULL;
  STEP((release = dlsym(RTLD_DEFAULT, "cuMemFree_v2")) != NULL);
  STEP(release(block) == CUDA_SUCCESS);
  return unused;
}

int main(int count, char** words) {
  use_driver(NULL);
  pthread_t thread;
  STEP(pthread_create(&thread, NULL, use_driver, NULL) == 0 && pthread_join(thread, NULL) == 0);
  STEP(dlclose(dlopen("libcuda.so.1", RTLD_NOW)) == 0);
  pid_t child = 0;
  char* command[] = {"true", NULL};
  STEP(posix_spawnp(&child, "true", NULL, NULL, command, command + 1) == 0 && waitpid(child, NULL, 0) == child);
  puts("done");
  fflush(stdout);
  char never_set[8];
  return count > 1 && is(words[1], "bug") ? strcmp(never_set, "text") : 0;
}
