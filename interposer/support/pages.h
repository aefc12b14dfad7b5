// Memory straight from the kernel, and an array in it. The program's allocator cannot be used, since it may be the one
// calling CUDA, or may be corrupt. The array starts as zero bytes and has no destructor, since CUDA calls still arrive
// after the last destructor has run.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "interposer/support/hash.h"

namespace cuvet::interposer {

// Zeroed pages, or null.
inline void* map_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

// NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer, and then a pointer's size is meant.
template <class T>
T* map_zeroed(size_t count = 1) {
  return static_cast<T*>(map_pages(sizeof(T) * count));
}

// A growing array of plain values. When memory runs out it drops what is added and says so through failed().
template <class T>
class Vector {
 public:
  // Room for `count` more values, or null; they count once added with advance().
  T* room(size_t count) { return size_ + count <= capacity_ || grow(size_ + count) ? data_ + size_ : nullptr; }
  void advance(size_t count) { size_ += count; }

  void push(const T& value) {
    if (T* place = room(1)) *place = value, ++size_;
  }
  void append(const T* values, size_t count) {
    if (T* place = count != 0 ? room(count) : nullptr) std::memcpy(place, values, count * sizeof(T)), size_ += count;
  }
  void clear() { size_ = 0; }
  void erase(T* first, T* last) { size_ = static_cast<size_t>(std::copy(last, end(), first) - data_); }
  template <class Matches>
  void erase_if(Matches matches) {
    erase(std::remove_if(begin(), end(), matches), end());
  }

  // Gives back the memory of one unusually large use.
  void trim() {
    if (capacity_ * sizeof(T) <= kKeptBytes) return;
    munmap(data_, capacity_ * sizeof(T));
    *this = {};
  }

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  [[nodiscard]] std::span<const T> view() const { return {data_, size_}; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  static constexpr size_t kKeptBytes = size_t{1} << 20;

  [[gnu::cold, gnu::noinline]] bool grow(size_t needed) {
    const size_t capacity = needed * 2 + 4096 / sizeof(T);
    T* larger = map_zeroed<T>(capacity);
    if (larger == nullptr) return !(failed_ = true);
    if (data_ != nullptr) {
      std::memcpy(larger, data_, size_ * sizeof(T));
      munmap(data_, capacity_ * sizeof(T));
    }
    data_ = larger;
    capacity_ = capacity;
    return true;
  }

  T* data_;
  size_t size_;
  size_t capacity_;
  bool failed_;
};
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace cuvet::interposer
