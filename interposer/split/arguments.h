// Turns the devices inside an argument into the real one.
#pragma once

#include <vector>

#include "interposer/split/parts.h"

namespace cuvet::split {

// The part that a location names, or -1 if it names the host or nothing.
inline int part_at(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE && is_part(location.id) ? location.id : -1;
}

inline void make_real(CUmemLocation& location) {
  if (part_at(location) >= 0) location.id = 0;
}

inline void make_real(CUmemAllocationProp& properties) { make_real(properties.location); }
inline void make_real(CUmemPoolProps& properties) { make_real(properties.location); }

inline void make_real(CUarrayMapInfo& map) {
  if (map.deviceBitMask != 0) map.deviceBitMask = 1;
}

#if CUDA_VERSION >= 12080
inline void make_real(CUmemcpyAttributes& attributes) {
  make_real(attributes.srcLocHint);
  make_real(attributes.dstLocHint);
}

inline void make_real(CUDA_MEMCPY3D_BATCH_OP& copy) {
  for (CUmemcpy3DOperand* operand : {&copy.src, &copy.dst}) {
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER) make_real(operand->op.ptr.locHint);
  }
}
#endif

template <class T>
T real_value(T value) {
  make_real(value);
  return value;
}

// A copy for the driver, since the program's own argument must not change. Null stays null.
template <class T>
class RealCopy {
 public:
  explicit RealCopy(const T* items, size_t count = 1) : items_(items, items == nullptr ? items : items + count) {
    for (T& item : items_) make_real(item);
  }
  T* get() { return items_.empty() ? nullptr : items_.data(); }

 private:
  std::vector<T> items_;
};

}  // namespace cuvet::split
