#include "interposer/features/libraries/fft.h"

#include <algorithm>

namespace cuvet::interposer {
namespace {

constexpr int64_t kMaxTransformRank = 3;

enum class TransformType {
  kC2C = 0x29,  // CUFFT_C2C
  kR2C = 0x2a,  // CUFFT_R2C
  kC2R = 0x2c,  // CUFFT_C2R
  kZ2Z = 0x69,  // CUFFT_Z2Z
  kD2Z = 0x6a,  // CUFFT_D2Z
  kZ2D = 0x6c,  // CUFFT_Z2D
};

// The outermost dimension comes first.
struct Lengths {
  int64_t rank = 0;  // 0 if they could not be read
  int64_t each[kMaxTransformRank] = {};
};

Lengths read_lengths(LibraryCall& call, TransformLengths from) {
  if (from.rank < 1 || from.rank > kMaxTransformRank) return {};
  Lengths lengths{from.rank};
  for (int64_t i = 0; i < from.rank; ++i) {
    const uint64_t address = from.address + static_cast<uint64_t>(i) * from.integer_size;
    if (!call.memory().read(address, &lengths.each[i], from.integer_size)) return {};
  }
  return lengths;
}

struct Side {
  Lengths embedding;
  int64_t stride = 1;
  int64_t distance = 0;
};

Extent extent_of_side(Lengths lengths, const Side& side, uint64_t size, uint64_t other_size, int64_t batch) {
  // The spectrum of real data is symmetric, so only its first half is stored.
  int64_t& innermost = lengths.each[lengths.rank - 1];
  if (size > other_size) innermost = innermost / 2 + 1;
  const bool is_default = side.embedding.rank == 0;
  Shape shape(size);
  int64_t stride = side.stride;
  for (int64_t i = lengths.rank - 1; i >= 0; --i) {
    shape.repeated(lengths.each[i], stride);
    stride *= is_default ? lengths.each[i] : side.embedding.each[i];
  }
  return shape.repeated(batch, is_default ? stride : side.distance).extent();
}

uint64_t size_of_work_area(LibraryCall& call) {
  size_t size = 0;
  return call.ask<"cufftGetSize">(static_cast<int>(call.handle_value()), &size) ? size : 0;
}

// cuFFT does not say where the work area lies that it allocates for a plan, but its size gives it away.
void find_own_work_area(LibraryCall& call) {
  const uint64_t size = size_of_work_area(call);
  const auto allocations = call.allocations();
  if (std::ranges::count(allocations, size, &LibraryState::Allocation::size) != 1) return;
  call.set_work_area(std::ranges::find(allocations, size, &LibraryState::Allocation::size)->address,
                     static_cast<int64_t>(size));
}

void remember_plan(LibraryCall& call, const Lengths& lengths, const Side& input, const Side& output,
                   TransformElements elements, int64_t batch) {
  if (call.handle() == nullptr || lengths.rank == 0 || elements.input == 0 || elements.output == 0) return;
  Transform& transform = call.handle()->transform;
  transform.form = elements.input == elements.output  ? Transform::Form::kComplex
                   : elements.input < elements.output ? Transform::Form::kFromReal
                                                      : Transform::Form::kToReal;
  transform.input = extent_of_side(lengths, input, elements.input, elements.output, batch);
  transform.output = extent_of_side(lengths, output, elements.output, elements.input, batch);
  transform.has_default_layout = input.embedding.rank == 0;
  find_own_work_area(call);
}

}  // namespace

TransformElements elements_of(int type) {
  switch (static_cast<TransformType>(type)) {
    case TransformType::kC2C: return {8, 8};
    case TransformType::kR2C: return {4, 8};
    case TransformType::kC2R: return {8, 4};
    case TransformType::kZ2Z: return {16, 16};
    case TransformType::kD2Z: return {8, 16};
    case TransformType::kZ2D: return {16, 8};
  }
  return {};
}

void note_plan(LibraryCall& call, std::initializer_list<int64_t> lengths, int type, int64_t batch) {
  Lengths all{std::ssize(lengths)};
  std::ranges::copy(lengths, all.each);
  remember_plan(call, all, {}, {}, elements_of(type), batch);
}

void note_plan(LibraryCall& call, TransformLengths lengths, TransformLayout input, TransformLayout output,
               TransformElements elements, int64_t batch) {
  // The documentation does not say what it means to give only one of the two layouts.
  if ((input.embedding == 0) != (output.embedding == 0)) return;
  const auto side_of = [&](const TransformLayout& layout) {
    if (layout.embedding == 0) return Side{};
    return Side{read_lengths(call, {lengths.rank, layout.embedding, lengths.integer_size}), layout.stride,
                layout.distance};
  };
  remember_plan(call, read_lengths(call, lengths), side_of(input), side_of(output), elements, batch);
}

void note_work_area(LibraryCall& call, uint64_t address) {
  call.set_work_area(address, static_cast<int64_t>(size_of_work_area(call)));
}

void note_callback(LibraryCall& call) {
  if (call.handle() != nullptr) call.handle()->transform.has_callback = true;
}

void declare_transform(LibraryCall& call, uint64_t input, uint64_t output) {
  const LibraryHandle* plan = call.handle();
  if (plan == nullptr || plan->transform.form == Transform::Form::kUnknown || plan->transform.has_callback)
    return call.give_up();
  const Transform& transform = plan->transform;
  const bool is_to_real = transform.form == Transform::Form::kToReal;
  if (input == output && transform.has_default_layout) {
    call.declare(Use::kUpdate, "its data", input, is_to_real ? transform.input : transform.output);
  } else {
    call.declare(Use::kRead, "its input", input, transform.input);
    call.declare(Use::kWrite, "its output", output, transform.output);
  }
  // A transform to real data may use its input as a work area.
  if (Extent overwritten = transform.input; is_to_real && input != output) {
    if (overwritten.certainty == Certainty::kAll) overwritten.certainty = Certainty::kAllOrNone;
    call.declare(Use::kWrite, "its input", input, overwritten);
  }
  call.declare(Use::kScratch, "its plan's work area", plan->work_area, bytes(plan->work_area_size));
}

}  // namespace cuvet::interposer
