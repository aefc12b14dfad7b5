// Stands in for PyTorch's libc10.so, whose two functions pass the allocator's events to a running profiler.
#include "tests/rules/allocators/c10.h"

long profiled_bytes;

void report_usage(void* address, long size, size_t allocated, size_t reserved, struct Device device) {
  (void)address, (void)allocated, (void)reserved, (void)device;
  profiled_bytes += size;
}

void report_refusal(long size, size_t allocated, size_t reserved, struct Device device) {
  (void)size, (void)allocated, (void)reserved, (void)device;
}
