// Shares SIGSEGV with the program. Our handler comes first, and hands on every fault that no guard explains.
#pragma once

#include "interposer/watch/exclusive.h"

namespace cuvet::interposer {

// Installs the handler if that has not been done. False if the program has replaced it behind the hooks' back.
bool take_faults(const Exclusive&);
void give_faults_back(const Exclusive&);

}  // namespace cuvet::interposer
