// at_limits array|functions|variables COUNT [PROGRAM]: gives the recorder that many of something that it could run out
// of room for.
#include <spawn.h>
#include <sys/wait.h>

#include "tests/programs/support.h"

int main(int count, char** words) {
  REQUIRE(count >= 3);
  const size_t size = strtoul(words[2], NULL, 10);
  void** items = calloc(size + 1, sizeof *items);
  CHECK(cuInit(0));
  if (is(words[1], "array")) CHECK(cuGraphAddEmptyNode((CUgraphNode*)items, NULL, (CUgraphNode*)items, size));
  for (size_t i = 0; i < size && is(words[1], "functions"); ++i)
    CHECK(cuGetProcAddress("cuDifferentEachTime", &items[i], CUDA_VERSION, 0, NULL));
  if (is(words[1], "variables")) {
    for (size_t i = 0; i < size; ++i) items[i] = "A=1";
    pid_t child = 0;
    char* command[] = {words[3], "7", NULL};
    REQUIRE(posix_spawn(&child, words[3], NULL, NULL, command, (char**)items) == 0 && wait(NULL) == child);
  }
  free((void*)items);
}
