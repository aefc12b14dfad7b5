// A parent shares a buffer with its child, and frees it as soon as the child has opened it instead of closed it.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "samples/support.h"

namespace {

void tell(int link) {
  if (write(link, "!", 1) != 1) std::exit(EXIT_FAILURE);
}

void hear(int link) {
  if (char signal = 0; read(link, &signal, 1) != 1) std::exit(EXIT_FAILURE);
}

void borrow(int link) {
  const Gpu gpu;
  CUipcMemHandle handle{};
  CUdeviceptr buffer = 0;
  if (recv(link, &handle, sizeof handle, MSG_WAITALL) != sizeof handle) std::exit(EXIT_FAILURE);
  CHECK(cuIpcOpenMemHandle(&buffer, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  tell(link);
  hear(link);
  TRY(cuIpcCloseMemHandle(buffer));
  tell(link);
}

void lend(int link, bool fixed) {
  const Gpu gpu;
  CUipcMemHandle handle{};
  CUdeviceptr buffer = 0;
  CHECK(cuMemAlloc(&buffer, kBytes));
  CHECK(cuIpcGetMemHandle(&handle, buffer));
  if (write(link, &handle, sizeof handle) != sizeof handle) std::exit(EXIT_FAILURE);
  hear(link);
  if (!fixed) CHECK(cuMemFree(buffer));  // expect: error use-after-free
  tell(link);
  hear(link);
  if (fixed) CHECK(cuMemFree(buffer));
}

}  // namespace

int main(int argc, char** argv) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return EXIT_FAILURE;
  const bool is_child = fork() == 0;
  close(ends[is_child ? 1 : 0]);
  is_child ? borrow(ends[0]) : lend(ends[1], is_fixed(argc, argv));
  wait(nullptr);
}
