// The hooks on the functions with which a server drops its privileges. After that it may not be allowed to open its
// trace, which only the owner can.
#include <unistd.h>

#include "interposer/features/state.h"

using namespace cuvet::interposer;

namespace {

template <class... Ids>
int change_user(int (*real)(Ids...), Ids... ids) {
  // The child of a vfork shares this state with its parent.
  if (Process* process = this_process(); process != nullptr && process->pid == getpid())
    process->file.make_room_ahead(Lock());
  return real(ids...);
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] int setuid(uid_t user) noexcept { return change_user(CUVET_NEXT(setuid), user); }

[[gnu::visibility("default")]] int seteuid(uid_t effective) noexcept {
  return change_user(CUVET_NEXT(seteuid), effective);
}

[[gnu::visibility("default")]] int setreuid(uid_t real, uid_t effective) noexcept {
  return change_user(CUVET_NEXT(setreuid), real, effective);
}

[[gnu::visibility("default")]] int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  return change_user(CUVET_NEXT(setresuid), real, effective, saved);
}
}
