// Stands in for the driver in the few calls that the simulated one lacks. Each succeeds and does nothing.
#include <stdint.h>

static int give(uint64_t* output, uint64_t value) {
  *output = value;
  return 0;
}

int cuImportExternalMemory(uint64_t* memory) { return give(memory, 0x1000); }
int cuExternalMemoryGetMappedBuffer(uint64_t* address) { return give(address, 0x100000000); }
int cuImportExternalSemaphore(uint64_t* semaphore) { return give(semaphore, 0x2000); }
int cuIpcOpenEventHandle(uint64_t* event) { return give(event, 0x3000); }
int cuIpcOpenMemHandle_v2(uint64_t* address) { return give(address, 0x200000000); }
int cuTexObjectCreate(uint64_t* texture) { return give(texture, 1); }

// Graphs larger than the simulated driver should have to hold.
static uint64_t last_handle = 0x10000;
int cuGraphCreate(uint64_t* graph) { return give(graph, ++last_handle); }
int cuGraphAddChildGraphNode(uint64_t* node) { return give(node, ++last_handle); }
int cuGraphAddEmptyNode(uint64_t* node) { return give(node, ++last_handle); }
int cuGraphAddMemsetNode(uint64_t* node) { return give(node, ++last_handle); }
int cuGraphInstantiateWithFlags(uint64_t* executable) { return give(executable, ++last_handle); }
int cuGraphLaunch(void) { return 0; }
int cuMemBatchDecompressAsync(void) { return 0; }
int cuModuleLoadData(uint64_t* module) { return give(module, ++last_handle); }
int cuModuleUnload(void) { return 0; }

int cuModuleEnumerateFunctions(uint64_t* functions, unsigned count) {
  for (unsigned i = 0; i < count; ++i) functions[i] = ++last_handle;
  return 0;
}

int cuDestroyExternalMemory(void) { return 0; }
int cuDestroyExternalSemaphore(void) { return 0; }
int cuEventRecord(void) { return 0; }
int cuIpcCloseMemHandle(void) { return 0; }
int cuMemFree_v2(void) { return 0; }
int cuSignalExternalSemaphoresAsync(void) { return 0; }
int cuStreamWaitEvent(void) { return 0; }
int cuTexObjectDestroy(void) { return 0; }
int cuWaitExternalSemaphoresAsync(void) { return 0; }
