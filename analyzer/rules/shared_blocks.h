// The part of use-after-free that spans processes: memory is freed while another process has it mapped.
#pragma once

#include <unordered_map>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

// Use it beside the rule itself, with the same setting.
class SharedBlocks : public Rule {
 public:
  using Rule::Rule;

  void inspect(const Step& step) override;
  void created(const Object& object) override;
  void ended(const Object& object) override;
  void finish() override;

 private:
  struct Shared {
    std::set<std::string> handles;
    Site site;  // where it was first exported or opened
  };

  void note_free(const Step& step, const Shared& exported);

  std::unordered_map<model::ObjectId, Shared> exported_;
  std::unordered_map<model::ObjectId, Shared> opened_;
  std::string handle_being_opened_;
  uint64_t last_time_ = 0;
  size_t kept_ = 0;  // frees and mappings
};

}  // namespace cuvet::rules
