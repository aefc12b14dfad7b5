// Getters with a few scalar arguments are nine calls in ten. Each gets a function of its own, made for its shape of
// arguments, whose branches the processor predicts apart from the others'.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuvet::interposer {

struct Hook;
class Lock;
struct ProcessWriter;

inline constexpr size_t kSmallGetterArguments = 5;
inline constexpr uint32_t kSmallGetterCount = 9 * 24;  // so many of each shape

// Sets the hook's `small_getter` if it is one and a function is left for it.
void bind_small_getter(const Lock&, Hook& hook);

// Lets the hook's own function write into the trace of `process`, which has its definition; with null, into none.
void open_small_getter(const Hook& hook, const ProcessWriter* process);

// The function to call in place of the hook's stub, or null.
const void* small_getter_entry(const Hook& hook);
bool is_small_getter_entry(const void* address);

}  // namespace cuvet::interposer
