// Keeps MemorySanitizer from reporting the recorder's own work.
#pragma once

extern "C" {
// A program that is built with MemorySanitizer defines these. In any other they are null.
[[gnu::weak, gnu::visibility("default")]] void __msan_scoped_disable_interceptor_checks();
[[gnu::weak, gnu::visibility("default")]] void __msan_scoped_enable_interceptor_checks();
}

namespace cuvet::interposer {

// MemorySanitizer does not see the stores of code that was built without it, such as the recorder and libunwind. It
// does check what that code passes to the C library, and so takes it for uninitialised. This turns those checks off
// on the calling thread while it lives. Every entry into the recorder that calls the C library needs one.
class Unsanitized {
 public:
  [[gnu::always_inline]] Unsanitized() {
    if (__msan_scoped_disable_interceptor_checks != nullptr) [[unlikely]]
      __msan_scoped_disable_interceptor_checks();
  }
  [[gnu::always_inline]] ~Unsanitized() {
    if (__msan_scoped_disable_interceptor_checks != nullptr) [[unlikely]]
      __msan_scoped_enable_interceptor_checks();
  }
  Unsanitized(const Unsanitized&) = delete;
  Unsanitized& operator=(const Unsanitized&) = delete;
};

}  // namespace cuvet::interposer
