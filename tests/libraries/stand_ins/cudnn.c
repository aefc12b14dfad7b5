// Only the graph API, whose descriptors are whatever addresses the test makes up.
#include "tests/libraries/stand_ins/stand_in.h"

int cudnnCreate(Handle** handle) { return create(handle); }
int cudnnDestroy(Handle* handle) { return destroy(handle); }
int cudnnSetStream(Handle* handle, CUstream stream) { return handle->stream = stream, 0; }
int cudnnBackendSetAttribute(void) { return 0; }
int cudnnBackendDestroyDescriptor(void) { return 0; }

int cudnnBackendGetAttribute(void* descriptor, int name, int type, int64_t room, int64_t* count) {
  (void)descriptor, (void)name, (void)type;
  return *count = room, 0;
}

WORK(cudnnBackendExecute)
