#pragma once

#include <stddef.h>

struct Device {
  char type;
  char index;
};

void report_usage(void* address, long size, size_t allocated, size_t reserved,
                  struct Device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report_refusal(long size, size_t allocated, size_t reserved,
                    struct Device device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");
