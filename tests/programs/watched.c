// Does something legal and awkward to the neighbours of a download that is still unfinished. The argument says what.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/support.h"

enum { kPage = 4096, kSize = 16 * kPage };

static CUstream stream;
static CUdeviceptr data;
static char* block;
static char* neighbour;
static sigjmp_buf escape;
static atomic_int is_over;

// It takes the first bytes of the block and all its later pages.
static void download(void) {
  CHECK(cuMemcpyDtoHAsync(block, data, 64, stream));
  CHECK(cuMemcpyDtoHAsync(block + kPage, data, kSize - kPage, stream));
}

static void touch(void) { ++*(volatile char*)neighbour; }

static void crash(void) {
  volatile char* forbidden = mmap(NULL, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fflush(stdout);
  *forbidden = 1;
}

static void recover(int number) {
  (void)number;
  siglongjmp(escape, 1);
}

static void own_handler(void) {
  struct sigaction before;
  struct sigaction wanted = {.sa_handler = recover};
  sigaction(SIGSEGV, &wanted, &before);
  printf("default before: %d\n", before.sa_handler == SIG_DFL);
  for (volatile int round = 0; round < 3; ++round) {
    download();
    if (sigsetjmp(escape, 1) == 0) touch(), puts("touched"), crash();
    puts("recovered");
  }
  printf("own before: %d\n", signal(SIGSEGV, SIG_DFL) == recover);
}

static int overflow(volatile char* above) {
  volatile char frame[1024] = {*above};
  return is_over ? 0 : overflow(frame) + frame[1];
}

static void stack_overflow(void) {
  static char room[16 * kPage];
  const stack_t alternate = {.ss_sp = room, .ss_size = sizeof room};
  const struct sigaction wanted = {.sa_handler = recover, .sa_flags = SA_ONSTACK};
  sigaltstack(&alternate, NULL);
  sigaction(SIGSEGV, &wanted, NULL);
  touch();
  if (sigsetjmp(escape, 1) == 0) overflow(room);
  puts("recovered");
}

static void in_handler(int number) {
  (void)number;
  touch();
}

static void masked(void) {
  struct sigaction wanted = {.sa_handler = in_handler};
  sigfillset(&wanted.sa_mask);
  sigaction(SIGUSR1, &wanted, NULL);
  raise(SIGUSR1);
  download();
  sigprocmask(SIG_BLOCK, &wanted.sa_mask, NULL);
  touch();
}

static void system_calls(void) {
  int ends[2];
  struct iovec parts[2] = {{neighbour, 4}, {neighbour + 8, 4}};
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  FILE* file = fdopen(ends[0], "w");
  setvbuf(file, NULL, _IONBF, 0);
#define SHOW(call) download(), printf("%ld\n", (long)(call))
  SHOW(write(ends[0], neighbour, 8));
  SHOW(read(ends[1], neighbour, 8));
  SHOW(writev(ends[0], parts, 2));
  SHOW(recvmsg(ends[1], &message, 0));
  SHOW(fwrite(neighbour, 1, 8, file));
  SHOW(recv(ends[1], neighbour, 8, 0));
  SHOW(readv(ends[1], (struct iovec*)(size_t)ends[1], 1));
}

static void* read_slowly(void* end) {
  printf("%ld\n", (long)read(*(int*)end, neighbour, 8));
  return NULL;
}

// The page is guarded only after the read has begun.
static void blocked_read(void) {
  int ends[2];
  pthread_t reader;
  CHECK(cuStreamSynchronize(stream));
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  pthread_create(&reader, NULL, read_slowly, &ends[1]);
  usleep(100000);
  download();
  send(ends[0], "12345678", 8, 0);
  pthread_join(reader, NULL);
}

static void* keep_touching(void* own) {
  while (!is_over) ++*(volatile char*)own;
  return NULL;
}

static void threads(void) {
  pthread_t all[2];
  for (int i = 0; i < 2; ++i) pthread_create(&all[i], NULL, keep_touching, neighbour + 64 + i);
  for (int round = 0; round < 100; ++round) {
    download();
    CHECK(cuStreamSynchronize(stream));
  }
  is_over = 1;
  for (int i = 0; i < 2; ++i) pthread_join(all[i], NULL);
}

// A child has its own copy of registered memory, and may read all of it.
static void forks(void) {
  char* pages = mmap(NULL, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int status = 0;
  CHECK(cuMemHostRegister(pages, kSize, 0));
  CHECK(cuMemcpyHtoDAsync(data, pages, kSize, stream));
  fflush(stdout);
  if (fork() == 0) memset(pages, 1, kSize), _exit(7);
  wait(&status);
  printf("%d %d\n", status, system("exit 3"));
  CHECK(cuMemHostUnregister(pages));
}

static void read_neighbour(int number) { printf("%d %d\n", number, *neighbour); }

static void suspended(void) {
  sigset_t one, others;
  sigemptyset(&one), sigaddset(&one, SIGUSR1);
  sigfillset(&others), sigdelset(&others, SIGUSR1);
  signal(SIGUSR1, read_neighbour);
  sigprocmask(SIG_BLOCK, &one, NULL);
  raise(SIGUSR1);
  sigsuspend(&others);
}

static void neighbour_in_own_handler(void) {
  signal(SIGSEGV, read_neighbour);
  raise(SIGSEGV);
}

static void sent_signal(void) { fflush(stdout), raise(SIGSEGV); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kCases[] = {{"crash", crash},
                {"own_handler", own_handler},
                {"stack_overflow", stack_overflow},
                {"masked", masked},
                {"system_calls", system_calls},
                {"blocked_read", blocked_read},
                {"threads", threads},
                {"forks", forks},
                {"suspended", suspended},
                {"neighbour_in_own_handler", neighbour_in_own_handler},
                {"sent_signal", sent_signal}};
  start_cuda();
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAlloc(&data, kSize));
  CHECK(cuMemsetD8Async(data, 5, kSize, stream));
  CHECK(cuMemAllocHost((void**)&block, kSize));
  neighbour = block + 128;
  memset(block, 0, kSize);
  download();
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    if (strcmp(argv[argc - 1], kCases[i].name) == 0) kCases[i].run();
  }
  CHECK(cuStreamSynchronize(stream));
  printf("%d %d %d\n", block[0], *neighbour, block[kSize - 1]);
  CHECK(cuMemFreeHost(block));
  CHECK(cuMemFree(data));
  CHECK(cuStreamDestroy(stream));
}
