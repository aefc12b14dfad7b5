// A call with its stack, as a report shows it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/rules/circumstances.h"
#include "analyzer/symbols/program_files.h"

namespace cuvet::findings {

using rules::Party;

struct Frame {
  std::string function;  // for people; empty if unknown
  std::string symbol;    // as the linker knows it
  std::string file;
  uint32_t line = 0;
  std::string module;
  uint64_t offset = 0;
  bool is_python = false;
  bool is_inferred = false;  // a Python frame of the thread that waits for this one
  Party party = Party::kUser;
  std::string_view owner;     // the name of the library or framework
  uint8_t library_depth = 0;  // see Libraries::depth_of
};

// Innermost frame first. A run can have very many stacks that are made of few frames, so stacks share their frames, and
// copies of a stack share the list.
class Stack {
 public:
  using Frames = std::vector<std::shared_ptr<const Frame>>;

  Stack() = default;
  explicit Stack(Frames frames) : list_(std::make_shared<const Frames>(std::move(frames))) {}

  [[nodiscard]] const std::shared_ptr<const Frame>* begin() const { return list_ != nullptr ? list_->data() : nullptr; }
  [[nodiscard]] const std::shared_ptr<const Frame>* end() const { return begin() + size(); }
  [[nodiscard]] size_t size() const { return list_ != nullptr ? list_->size() : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const std::shared_ptr<const Frame>& front() const { return list_->front(); }
  const std::shared_ptr<const Frame>& operator[](size_t index) const { return (*list_)[index]; }

 private:
  std::shared_ptr<const Frames> list_;
};

struct CallInfo {
  std::string function;
  std::string called_as;  // what the user wrote, such as cudaFree, if that is another name
  std::string result;     // empty if it did not return
  uint64_t index = 0;
  uint64_t time = 0;
  size_t process = 0;  // an index into the summary's processes
  uint64_t pid = 0;
  uint32_t thread = 0;  // counted from 1
  uint64_t thread_id = 0;
  std::string thread_name;
};

struct Place {
  CallInfo call;
  Stack stack;
  std::optional<size_t> location;  // the user's own frame
  // Where it would point if vendored code counted as the user's own. The first release pointed there.
  std::optional<size_t> inner_location;
  std::shared_ptr<const symbols::SourceLines> source;  // around the location; may be null

  [[nodiscard]] const Frame* frame() const { return location ? stack[*location].get() : nullptr; }
  [[nodiscard]] bool is_own(const Frame& other) const {
    return other.party == Party::kUser && (!location || other.library_depth <= frame()->library_depth);
  }
  // The innermost frame of a library or of the user's, past whatever only passes calls on. May be null.
  [[nodiscard]] const Frame* first_owned_frame() const;

  // Equal for places that point at the same line, in any process.
  [[nodiscard]] uint64_t line_id() const;
  // Equal for places that are reached by the same lines of the user's.
  [[nodiscard]] uint64_t path_id() const;
};

struct RelatedPlace {
  std::string about;
  std::string verb;
  Place place;
  rules::Role role = rules::Role::kHistory;
};

std::string_view base_name(std::string_view path);

}  // namespace cuvet::findings
