// cuFFT's plans: what a transform reads and writes is settled when its plan is made.
#pragma once

#include <initializer_list>

#include "interposer/features/libraries/call.h"

namespace cuvet::interposer {

// The sizes of the elements of a transform's input and output. A real one is half as large as a complex one.
struct TransformElements {
  uint64_t input;
  uint64_t output;
};
// For a cufftType.
TransformElements elements_of(int type);

// An array in the program's memory, with a transform's length in each dimension.
struct TransformLengths {
  int64_t rank;
  uint64_t address;
  size_t integer_size;
};

// What cuFFT calls an advanced layout. With no `embedding` the layout is the default one.
struct TransformLayout {
  uint64_t embedding;
  int64_t stride;
  int64_t distance;
};

void note_plan(LibraryCall& call, std::initializer_list<int64_t> lengths, int type, int64_t batch);
void note_plan(LibraryCall& call, TransformLengths lengths, TransformLayout input, TransformLayout output,
               TransformElements elements, int64_t batch);
void note_work_area(LibraryCall& call, uint64_t address);
void note_callback(LibraryCall& call);

void declare_transform(LibraryCall& call, uint64_t input, uint64_t output);

}  // namespace cuvet::interposer
