// loses_access descriptors|privileges: can no longer open files, makes many calls, and then frees a block twice.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/programs/support.h"

int main(int count, char** words) {
  REQUIRE(count == 2);
  enum { kNobody = 65534 };
  CUdeviceptr block;
  start_cuda();
  CHECK(cuMemAlloc(&block, 1));
  if (is(words[1], "privileges")) {
    REQUIRE(setuid(kNobody) == 0);
  } else {
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0) continue;
  }
  for (int round = 0; round < 100000; ++round) CHECK(cuMemsetD8Async(block, 0, 1, NULL));
  CHECK(cuMemFree(block));
  REQUIRE(cuMemFree(block) != CUDA_SUCCESS);  // expect: error double-free
}
