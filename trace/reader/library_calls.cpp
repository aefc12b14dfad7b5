#include "trace/reader/library_calls.h"

#include <algorithm>
#include <utility>

namespace cuvet::trace {
namespace {

constexpr Limit kOperands{4096, "operands in a library call"};
constexpr size_t kMaxOperandName = 64;

DeclaredOperand read_operand(Cursor& in) {
  return {std::string(in.text().substr(0, kMaxOperandName)),
          static_cast<OperandUse>(in.number_up_to(static_cast<uint64_t>(OperandUse::kScratch))),
          static_cast<Certainty>(in.number_up_to(static_cast<uint64_t>(Certainty::kFromHere))),
          in.number(),
          in.number(),
          in.number(),
          in.number(),
          in.number(),
          in.number()};
}

}  // namespace

void LibraryCalls::begin(const Function& function, Cursor in, Budget& budget) {
  const auto call = std::make_shared<LibraryCall>();
  call->function = &function;
  call->handle = in.number();
  const auto grouping = static_cast<Grouping>(in.number_up_to(static_cast<uint64_t>(Grouping::kEnd)));
  call->is_described = in.number() != 0;
  call->stream = in.number();
  while (!in.at_end()) {
    kOperands.enforce(call->operands.size() + 1);
    call->operands.push_back(read_operand(in));
  }
  const size_t bytes = 2 * sizeof *call + call->operands.capacity() * (sizeof(DeclaredOperand) + kMaxOperandName);
  budget.spend_up_to(group_bytes_ + bytes, bytes_paid_);

  if (grouping == Grouping::kStart) ++group_depth_;
  if (grouping == Grouping::kMember && group_depth_ != 0) group_.push_back(call), group_bytes_ += bytes;
  const bool ends_outermost = grouping == Grouping::kEnd && group_depth_ == 1;
  if (grouping == Grouping::kEnd && group_depth_ != 0) --group_depth_;
  if (ends_outermost) {
    call->members = std::exchange(group_, {});
    call->is_described = !call->members.empty() &&
                         std::ranges::all_of(call->members, [](const auto& member) { return member->is_described; });
    group_bytes_ = 0;
  }
  open_ = call;
}

}  // namespace cuvet::trace
