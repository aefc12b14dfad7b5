// cuDNN's graph API. A plan does not say afterwards which tensors it has, nor a variant pack where they lie, so the
// recorder follows the descriptors as the program fills them in: from tensors to operations, graphs, engines and plans.
#pragma once

#include "interposer/features/libraries/call.h"

namespace cuvet::interposer {

void note_attribute(LibraryCall& call, uint64_t descriptor, int name, int type, int64_t count, uint64_t values);
// The library has filled in descriptors of the program's, such as the engines that a heuristic proposes.
void note_handed_out(LibraryCall& call, uint64_t descriptor, int name, int64_t room, uint64_t count, uint64_t values);
void forget_descriptor(uint64_t descriptor);

void declare_graph(LibraryCall& call, uint64_t plan, uint64_t variant_pack);

}  // namespace cuvet::interposer
