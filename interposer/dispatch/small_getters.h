// Nine calls in ten are "small getters", which have only a few scalar arguments. Each is given a function of its own in
// place of the trampoline, compiled for its types of arguments. That lets the processor predict each getter's branches
// separately.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuvet::interposer {

struct Hook;
class Lock;
struct ProcessWriter;

inline constexpr size_t kSmallGetterArguments = 5;
inline constexpr uint32_t kSmallGetterCount = 9 * 24;  // 24 for each of the 9 lists of argument types

// If the hook is a small getter and a function is still free for it, this sets its `small_getter`.
void bind_small_getter(const Lock&, Hook& hook);

// Allows the getter's own function to write into the trace of `process`, which must already hold the getter's
// definition. With null, the function passes every call to the trampoline.
void open_small_getter(const Hook& hook, const ProcessWriter* process);

// The function to call in place of the hook's stub, or null.
const void* small_getter_entry(const Hook& hook);
bool is_small_getter_entry(const void* address);

}  // namespace cuvet::interposer
