// Like NCCL, it puts off the launches of a group until the group ends, and launches once for each stream.
#include "tests/libraries/stand_ins/stand_in.h"

typedef struct {
  int rank;
  int size;
} Communicator;

enum { kMostStreams = 8 };
static CUstream waiting[kMostStreams];
static int waiting_count;
static int depth;

static int submit(CUstream stream) {
  if (depth == 0) return launch(stream, 0);
  if (waiting_count == 0 || waiting[waiting_count - 1] != stream) waiting[waiting_count++] = stream;
  return 0;
}

int ncclGroupStart(void) { return ++depth, 0; }
int ncclGroupEnd(void) {
  if (--depth != 0) return 0;
  for (int i = 0; i < waiting_count; ++i) CHECK(launch(waiting[i], 0));
  return waiting_count = 0;
}

int ncclCommUserRank(const Communicator* communicator, int* rank) { return *rank = communicator->rank, 0; }
int ncclCommCount(const Communicator* communicator, int* size) { return *size = communicator->size, 0; }

// In both, the stream is the last of the arguments.
#define OF_SIX(name)                                                  \
  int name(long a, long b, long c, long d, long e, CUstream stream) { \
    return (void)(a + b + c + d + e), submit(stream);                 \
  }
#define OF_SEVEN(name)                                                        \
  int name(long a, long b, long c, long d, long e, long f, CUstream stream) { \
    return (void)(a + b + c + d + e + f), submit(stream);                     \
  }
OF_SIX(ncclAllGather)
OF_SIX(ncclSend)
OF_SIX(ncclRecv)
OF_SEVEN(ncclAllReduce)
OF_SEVEN(ncclBroadcast)
OF_SEVEN(ncclReduceScatter)
