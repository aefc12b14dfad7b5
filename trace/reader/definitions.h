// What a process's calls refer to by number.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/api.h"
#include "trace/reader/cursor.h"

namespace cuvet::trace {

struct Field {
  std::string name;
  std::string type;
  Encoding encoding;
  bool is_output;
};

inline constexpr int kNoField = -1;

struct Function {
  uint32_t id = 0;
  std::string name;  // without _v2 or _ptsz
  std::string symbol;
  Library library = Library::kDriver;
  Route route = Route::kLinked;
  bool per_thread = false;
  std::vector<Field> fields;
  bool has_outputs = false;

  // From this build's overlay.
  CallClass call_class = CallClass::kOther;
  Variant variant = Variant::kNone;
  std::array<int, kRoleCount> role_fields{};

  [[nodiscard]] int field_of(Role role) const { return role_fields[static_cast<size_t>(role)]; }
  [[nodiscard]] int field_named(std::string_view wanted) const;
  [[nodiscard]] bool is_getter() const {
    return call_class == CallClass::kGetter || call_class == CallClass::kProbe || call_class == CallClass::kLookUp;
  }
};

// A file that the process used.
struct Module {
  std::string path;
  std::string build_id;  // raw bytes
  uint64_t size = 0;
  uint64_t modified = 0;
};

struct StackFrame {
  FrameKind kind;
  uint32_t place;   // native: a module; Python: the file's name, a string
  uint64_t detail;  // native: the address in the module; Python: the function's name, a string
  uint32_t line;
};
using Stack = std::vector<StackFrame>;

struct Kernel {
  struct Parameter {
    uint32_t offset;
    uint32_t size;
  };
  uint32_t name = 0;
  uint32_t image = 0;
  std::vector<Parameter> parameters;
};

struct Image {
  ImagePlace place = ImagePlace::kNotKept;
  uint64_t size = 0;
  uint64_t hash = 0;
  uint32_t ptx = 0;          // another image that holds this one's PTX
  bool was_wrapped = false;  // registered the way nvcc's start-up code does it
  uint32_t module = 0;
  uint64_t offset = 0;  // in the module's file, or in the trace
};

struct Device {
  std::string name;
  std::string uuid;  // raw bytes
  bool reaches_pageable = false;
  uint32_t architecture = 0;  // 90 for sm_90; 0 in older traces
};

struct Gap {
  GapKind kind;
  std::string subject;
  uint32_t module;
};

// Ids start at 1. One that is 0, or whose definition was lost, gives an empty value. Adding a value moves no other.
template <class T>
class Numbered {
 public:
  const T& operator[](uint64_t id) const {
    static const T kNone{};
    return id - 1 < values_.size() ? values_[id - 1] : kNone;
  }
  void add(T value) { values_.push_back(std::move(value)); }
  [[nodiscard]] const std::deque<T>& all() const { return values_; }

 private:
  std::deque<T> values_;
};

struct Definitions {
  std::map<std::string, std::string, std::less<>> properties;
  std::map<uint32_t, Function> functions;
  Numbered<std::string> strings;
  Numbered<Module> modules;
  Numbered<Stack> stacks;
  Numbered<Kernel> kernels;
  Numbered<Image> images;
  std::map<int, Device> devices;
  std::vector<Gap> gaps;

  // `offset` is where the payload lies in the trace file. Kinds that it does not know are skipped.
  void add(RecordKind kind, Bytes payload, uint64_t offset);
  // An upper bound on the memory that add() needs for such a record.
  static size_t memory_for(RecordKind kind, size_t payload_size);

  [[nodiscard]] std::string_view property(std::string_view key) const;
  [[nodiscard]] uint64_t number_property(std::string_view key) const;
  // Empty if the process was killed, is still running, or was recorded by a release that did not keep the status.
  [[nodiscard]] std::optional<int> exit_status() const;
  [[nodiscard]] const std::string& kernel_name(uint32_t kernel) const { return strings[kernels[kernel].name]; }
};

}  // namespace cuvet::trace
