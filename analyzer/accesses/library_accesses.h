// The accesses of kernels that a library such as cuBLAS launches, from the operands that its call declares.
//
// A program can order other work only before or after the whole call. So each kernel that the call launches on its
// stream is taken to touch all the call's operands, and nothing needs to be known of the kernel itself.
#pragma once

#include "analyzer/accesses/access.h"
#include "analyzer/model/objects.h"

namespace cuvet::accesses {

// Adds the launch's operands, and returns true, if a library call describes it.
bool add_declared_operands(const model::Step& step, const model::Objects& objects,
                           std::vector<std::pair<const model::Object*, Operand>>& operands);

Touch touch_of_declared(const Operand& operand);

// Whether the step is a library's own copy or memset, on a stream that it runs alongside the caller's.
bool runs_beside_its_call(const model::Step& step);
// A library orders the kernels of one call as its algorithm needs, which its declared operands do not show.
bool are_of_one_call(const model::Work& a, const model::Work& b);

struct Declaration {
  const trace::LibraryCall* call;
  const trace::DeclaredOperand* operand;
};
// The call and the operand that an access of this work comes from, if it was declared.
std::optional<Declaration> declaration_of(const model::Work& work, const Touch& touch);

}  // namespace cuvet::accesses
