#include "analyzer/kernels/grid/box.h"

#include <algorithm>

namespace cuvet::kernels {
namespace {

constexpr uint32_t kMaxSingleValues = 1024;  // at a time; the rest stay together until their turn comes

}  // namespace

Box Box::whole(std::array<uint32_t, 3> grid, std::array<uint32_t, 3> block) {
  Box box;
  for (uint8_t axis = 0; axis < kAxes; ++axis) box.variables[axis] = {axis < 3 ? block[axis] : grid[axis - 3], 1, axis};
  return box;
}

Box Box::part(size_t variable, uint32_t begin, uint32_t end) const {
  Box box = *this;
  box.first[variables[variable].axis] += begin * variables[variable].stride;
  box.variables[variable].count = end - begin;
  return box;
}

size_t Box::spare_variable() const { return std::ranges::find(variables, 1U, &Variable::count) - variables.begin(); }

std::vector<Box> Split::parts_of(const Box& box) const {
  const Box::Variable whole = box.variables[variable];
  std::vector<Box> parts;
  uint32_t done = 0;
  const auto cut_at = [&](uint32_t end) {
    if (end > done) parts.push_back(box.part(variable, done, end));
    done = std::max(done, end);
  };
  switch (way) {
    case Way::kCut: cut_at(first), cut_at(second); break;
    case Way::kFactor:
      cut_at(whole.count / first * first);
      parts.back().variables[box.spare_variable()] = {whole.count / first, whole.stride * first, whole.axis};
      parts.back().variables[variable].count = first;
      break;
    case Way::kEach:
      while (done < std::min(whole.count, kMaxSingleValues)) cut_at(done + 1);
      break;
  }
  cut_at(whole.count);
  return parts;
}

}  // namespace cuvet::kernels
