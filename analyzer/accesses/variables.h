// The `__device__`, `__constant__` and `__managed__` variables whose addresses the program has asked for.
#pragma once

#include <map>

#include "analyzer/model/step.h"

namespace cuvet::accesses {

class Variables {
 public:
  explicit Variables(const trace::Definitions& definitions) : definitions_(definitions) {}

  // `module` is the block's parent. Both ignore a block that is no variable.
  void add(const model::Object& block, const model::Object* module);
  void remove(const model::Object& block);

  [[nodiscard]] bool empty() const { return blocks_.empty(); }
  // Null if the variable is not known, or if the kernel's code is loaded more than once in the step's context.
  [[nodiscard]] const model::Object* find(const model::Step& step, uint32_t kernel, std::string_view name) const;

 private:
  const trace::Definitions& definitions_;
  // By name, with the image of their module.
  std::multimap<std::string_view, std::pair<const model::Object*, uint32_t>> blocks_;
};

}  // namespace cuvet::accesses
