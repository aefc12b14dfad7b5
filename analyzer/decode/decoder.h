// Turns recorded calls into actions.
#pragma once

#include "analyzer/decode/operation.h"
#include "trace/reader/call.h"

namespace cuvet::decode {

// The kind of object that a type of the API stands for, if any.
std::optional<Kind> kind_of_type(std::string_view type);

class Decoder {
 public:
  // Nearly always one action. They last as long as the call does.
  std::span<const Action> decode(const trace::Call& call);

 private:
  // What is worked out once for each function.
  struct Shape {
    bool is_known = false;
    int stream_field = trace::kNoField;
    int grid_field = trace::kNoField;  // the first of a launch's seven sizes, if they are plain arguments
    std::vector<std::pair<int, Kind>> handle_fields;
  };
  const Shape& shape_of(const trace::Function& function);

  std::vector<Shape> shapes_;
  std::vector<Action> actions_{1};
};

}  // namespace cuvet::decode
