#include "analyzer/rules/piece_rule.h"

namespace cuvet::rules {

std::unique_ptr<Rule> make_piece_double_free(const Setting& setting);
std::unique_ptr<Rule> make_piece_growth(const Setting& setting);
std::unique_ptr<Rule> make_piece_out_of_bounds(const Setting& setting);
std::unique_ptr<Rule> make_piece_use_after_free(const Setting& setting);

std::unique_ptr<Rule> make_piece_part(const Setting& setting) {
  const std::string_view name = setting.rule.name;
  if (name == "double-free") return make_piece_double_free(setting);
  if (name == "growth") return make_piece_growth(setting);
  if (name == "out-of-bounds") return make_piece_out_of_bounds(setting);
  return name == "use-after-free" ? make_piece_use_after_free(setting) : nullptr;
}

std::string_view PieceName::noun() const { return model::noun_of(allocator); }

std::string PieceName::text() const {
  return fmt::format("{} {} of {}", allocator == trace::Allocator::kCuPy ? "an" : "a", noun(), size_text(size));
}

bool PieceName::is_owner(const Caller& caller) const {
  if (caller.kernel_party == Party::kUser || caller.kernel_party == Party::kPackage) return false;
  return (allocator == trace::Allocator::kPyTorch && caller.dialect == Dialect::kPyTorch) ||
         (allocator == trace::Allocator::kCuPy && caller.dialect == Dialect::kCuPy);
}

void add_piece_history(Observation& observation, const Piece& piece, std::string_view which) {
  const std::string about =
      fmt::format("the {}{} ({}{})", which, PieceName(piece).noun(), size_text(piece.size),
                  piece.device == model::kNoDevice ? "" : fmt::format(", device {}", piece.device));
  observation.related.push_back({about, "allocated", piece.made});
  if (piece.freed) observation.related.push_back({about, "freed", piece.freed});
}

}  // namespace cuvet::rules
