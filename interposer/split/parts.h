// The devices that the program sees, which are called parts here. Device 0 uses the real primary context, and every
// other device an ordinary context of the same GPU.
#pragma once

#include <mutex>
#include <string>

#include "interposer/split/real.h"

namespace cuvet::split {

inline constexpr int kMaxParts = 16;

// How many parts the GPU has, and how many of them CUDA_VISIBLE_DEVICES leaves to this process.
int all_parts();
int visible_parts();
inline bool is_part(int device) { return device >= 0 && device < visible_parts(); }

// A number that names no part is passed on, so that the driver or the runtime gives its own error for it.
inline int real_device(int device) { return is_part(device) ? 0 : device; }

// The real GPU, written as an entry of CUDA_VISIBLE_DEVICES.
const char* real_gpu();

// These turn a property of the real GPU into that of a part.
void mark_name(char* name, int size, int device);
void mark_uuid(char (&bytes)[16], int device);
void mark_bus_id(char* text, int size, int device);
inline size_t share_of(size_t total) { return total / static_cast<size_t>(all_parts()); }

// Undoes mark_bus_id(). `device` is -1 if the address names no visible part.
struct BusAddress {
  std::string real;
  int device;
};
BusAddress read_bus_id(const char* text);

// It guards all of the library's tables, and is never held during a call of the driver.
std::mutex& tables_mutex();

// Tables are never destroyed, since programs call CUDA from their last destructors.
template <class T>
T& lasting() {
  static T& value = *new T;
  return value;
}

}  // namespace cuvet::split
