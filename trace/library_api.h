// The functions of cuBLAS, NCCL and the other libraries that the recorder follows. The tables are generated from
// libraries.txt. They hold no pointers, so a process that uses no such library never touches their pages.
#pragma once

#include <cstdint>
#include <span>

namespace cuvet::trace {

struct LibrarySpec {
  char stem[16];         // "libcublas"
  char handle_type[24];  // empty if it has no handles
  uint8_t oldest_major;
  uint8_t newest_major;
};

enum class Purpose : uint8_t {
  kSetting,  // it changes something that later calls depend on, and leaves no record
  kWork,
  kGroupableWork,
  kCreate,
  kPrepare,
  kSetStream,
  kDestroy,
  kStartGroup,
  kEndGroup,
};

enum class HandleForm : uint8_t { kNone, kAddress, kNumber };

struct LibraryFunction {
  uint16_t entry;
  uint8_t library;  // an index into kLibraries
  Purpose purpose;
  uint8_t element_size;  // of the type that its name's letter stands for
  uint8_t real_size;
  bool has_wide_integers;
  uint8_t stack_words;  // how many of its arguments are passed on the stack
  HandleForm handle_form;
  bool has_code_before;
  bool has_code_after;
  char symbol[48];
  char name[48];  // without _v2
};

extern const std::span<const LibrarySpec> kLibraries;
extern const std::span<const LibraryFunction> kLibraryFunctions;  // sorted by symbol

}  // namespace cuvet::trace
