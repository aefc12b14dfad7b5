// libcuvet_watch.so: protects memory that the device is using. It is preloaded for --watch-host only.
#include "interposer/watch/guards.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "interposer/support/pages.h"
#include "interposer/support/x86_64_signals.h"
#include "interposer/watch/exclusive.h"
#include "interposer/watch/signals.h"

namespace cuvet::interposer {
namespace {

// A guard is lifted once its bytes have been touched this often. Otherwise a legal pass over a large block would fault
// on every page.
constexpr unsigned kMaxTouches = 8;
// A loan is stored in one word: the number of its first page, and below that how many pages it has.
constexpr unsigned kLoanLengthBits = 28;
constexpr size_t kStackForNotes = 256 << 10;

struct Slot : Guard {
  uint64_t serial;  // 0 if the slot is empty
  unsigned touches;
  bool has_open_pages;
};

// These need the lock.
Slot slots[kHostUseSlots];
size_t slots_used;
uint64_t last_serial;
AddressRange opened[64];  // since the last close_opened_pages()
size_t opened_count;
long protection_key;  // 0 until it is needed, and negative if there is none

std::atomic<NoteHostAccess> note_access;
std::atomic<size_t> guard_count;
std::atomic<bool> has_open_pages;
std::atomic<uint64_t> changes;  // rises with every change of protection
std::atomic<uint64_t> loans[1024];
std::atomic<size_t> loans_used;
std::atomic<size_t> unlisted_loans;  // while there are any, all pages stay open

bool overlap(AddressRange a, AddressRange b) { return a.begin < b.end && b.begin < a.end; }

AddressRange pages_of(AddressRange bytes) {
  return {bytes.begin & ~(kPageSize - 1), (bytes.end + kPageSize - 1) & ~(kPageSize - 1)};
}

AddressRange pages_of_loan(uint64_t loan) {
  const uintptr_t begin = (loan >> kLoanLengthBits) * kPageSize;
  return {begin, begin + (loan & ((uint64_t{1} << kLoanLengthBits) - 1)) * kPageSize};
}

std::span<Slot> used_slots(const Exclusive&) { return {slots, slots_used}; }

// The driver applies a mapping's permissions to the GPU's own page faults in managed memory, so mprotect could make a
// kernel fault. A protection key binds only the processor, and no thread has the right to use this one.
bool set_protection(AddressRange pages, int protection, bool is_managed) {
  constexpr int kOpen = PROT_READ | PROT_WRITE;
  if (!is_managed) return mprotect(reinterpret_cast<void*>(pages.begin), pages.end - pages.begin, protection) == 0;
  return syscall(SYS_pkey_mprotect, pages.begin, pages.end - pages.begin, kOpen,
                 protection == kOpen ? 0 : protection_key) == 0;
}

// Gives each of the guard's pages the protection that all the guards and openings there add up to.
bool apply(const Exclusive& lock, Slot& own) {
  bool has_worked = true;
  own.has_open_pages = false;
  for (uintptr_t page = own.pages.begin, end = 0; page < own.pages.end; page = end) {
    end = own.pages.end;
    const auto covers = [&](AddressRange range) {
      if (range.end > page) end = std::min(end, range.begin > page ? range.begin : range.end);
      return range.holds(page);
    };
    int protection = PROT_READ | PROT_WRITE;
    for (const Slot& slot : used_slots(lock)) {
      if (slot.serial != 0 && covers(slot.pages)) protection &= slot.forbids_reads ? PROT_NONE : PROT_READ;
    }
    bool is_open = unlisted_loans != 0;
    for (const AddressRange& range : std::span(opened, opened_count)) is_open = covers(range) || is_open;
    for (const auto& loan : std::span(loans, loans_used.load())) is_open = covers(pages_of_loan(loan)) || is_open;
    own.has_open_pages = own.has_open_pages || is_open;
    has_worked =
        set_protection({page, end}, is_open ? PROT_READ | PROT_WRITE : protection, own.is_managed) && has_worked;
  }
  if (own.has_open_pages) has_open_pages = true;
  ++changes;
  return has_worked;
}

void lift(const Exclusive& lock, Slot& slot) {
  if (std::exchange(slot.serial, 0) == 0) return;
  apply(lock, slot);
  --guard_count;
  while (slots_used != 0 && slots[slots_used - 1].serial == 0) --slots_used;
}

bool forbids(const Slot& slot, AddressRange bytes, bool is_write) {
  return slot.serial != 0 && overlap(slot.bytes, bytes) && (is_write || slot.forbids_reads);
}

// Walking the stack needs more room than a signal stack or a small thread may have left.
void note_on_own_stack(AddressRange bytes, bool is_write, const ucontext_t& where) {
  struct Note {
    AddressRange bytes;
    bool is_write;
    const ucontext_t& where;
  } note{bytes, is_write, where};
  const KeepErrno keep;
  void* const stack = map_pages(kStackForNotes);
  if (stack == nullptr) return;
  const uint64_t mask = exchange_signal_mask(~uint64_t{0});
  call_on_stack(static_cast<char*>(stack) + kStackForNotes, &note, [](void* data) {
    const auto& what = *static_cast<const Note*>(data);
    note_access.load()(what.bytes, what.is_write, what.where);
  });
  exchange_signal_mask(mask);
  munmap(stack, kStackForNotes);
}

void stop_in_child() {
  Exclusive::reset();
  const Exclusive lock;
  lift_all_guards(lock);
  give_faults_back(lock);
}

const char* guard(size_t index, const Guard& wanted, NoteHostAccess note) {
  if (note_access.exchange(note) == nullptr) pthread_atfork(nullptr, nullptr, stop_in_child);
  const Exclusive lock;
  if (!take_faults(lock)) {
    lift_all_guards(lock);
    return "the program has replaced the handler of SIGSEGV without the C library's help";
  }
  Slot& slot = slots[index];
  if (slot.serial != 0 && slot.bytes.begin == wanted.bytes.begin && slot.bytes.end == wanted.bytes.end &&
      slot.forbids_reads == wanted.forbids_reads)
    return slot.touches = 0, nullptr;
  lift(lock, slot);
  if (wanted.pages.begin >= wanted.pages.end) return "some registered memory does not fill a page of its own";
  if (wanted.is_managed && protection_key == 0) protection_key = syscall(SYS_pkey_alloc, 0, PKEY_DISABLE_ACCESS);
  if (wanted.is_managed && protection_key < 0) return "managed memory needs protection keys, which this system lacks";
  slot = {wanted, ++last_serial, 0, false};
  slots_used = std::max(slots_used, index + 1);
  // The count rises before the loans are read, and a loan is listed before it reads the count, so one sees the other.
  ++guard_count;
  return apply(lock, slot) ? nullptr : (lift(lock, slot), "some pages could not be protected");
}

void release(size_t index) { lift(Exclusive(), slots[index]); }

void close_opened_pages() {
  if (!has_open_pages.load(std::memory_order_relaxed)) return;
  const Exclusive lock;
  has_open_pages = false;
  opened_count = 0;
  for (Slot& slot : used_slots(lock)) {
    if (slot.serial != 0 && slot.has_open_pages) apply(lock, slot);
  }
}

}  // namespace

void lift_all_guards(const Exclusive& lock) {
  for (Slot& slot : slots) lift(lock, slot);
}

bool resolve_fault(uintptr_t address, bool is_write, const ucontext_t& where) {
  const AddressRange byte{address, address + 1};
  bool is_guarded = false;
  bool is_forbidden = false;
  {
    const Exclusive lock;
    const bool has_room = opened_count < std::size(opened);
    for (Slot& slot : used_slots(lock)) {
      if (slot.serial == 0 || !slot.pages.holds(address)) continue;
      if (!std::exchange(is_guarded, true) && has_room) opened[opened_count++] = pages_of(byte);
      is_forbidden = is_forbidden || forbids(slot, byte, is_write);
      const bool is_worn_out = slot.bytes.holds(address) && ++slot.touches == kMaxTouches;
      // Opening one page splits the mapping, which can fail. Opening all of them does not.
      if (is_worn_out || !has_room || !apply(lock, slot)) lift(lock, slot);
    }
  }
  if (is_forbidden) note_on_own_stack(byte, is_write, where);
  // Another thread may have lifted the guard since the fault, so it is the program's own only if nothing has changed
  // since this thread last tried.
  static thread_local uint64_t changes_at_last_try;
  const uint64_t now = changes;
  return is_guarded || std::exchange(changes_at_last_try, now) != now;
}

Loan::Loan(AddressRange buffer) {
  const AddressRange pages = pages_of(buffer);
  const uint64_t length = (pages.end - pages.begin) / kPageSize;
  const bool fits = pages.begin <= pages.end && pages.end <= kUserAddressEnd && length >> kLoanLengthBits == 0;
  // A buffer of no pages still needs a word that is not 0.
  const uint64_t loan = std::max<uint64_t>(pages.begin / kPageSize, 1) << kLoanLengthBits | length;
  for (size_t index = 0; fits && entry_ == nullptr && index < std::size(loans); ++index) {
    if (uint64_t none = 0; loans[index] != 0 || !loans[index].compare_exchange_strong(none, loan)) continue;
    entry_ = &loans[index];
    for (size_t used = loans_used; used <= index && !loans_used.compare_exchange_weak(used, index + 1);) {
    }
  }
  if (entry_ == nullptr) ++unlisted_loans;
  if (guard_count == 0) return;
  const Exclusive lock;
  for (Slot& slot : used_slots(lock)) {
    if (slot.serial == 0 || (fits && !overlap(slot.pages, pages))) continue;
    newest_guard_ = last_serial;
    if (!apply(lock, slot)) lift(lock, slot);
  }
}

Loan::~Loan() { entry_ != nullptr ? entry_->store(0) : void(--unlisted_loans); }

void Loan::note_use(AddressRange bytes, bool is_write) const {
  if (newest_guard_ == 0) return;
  AddressRange met{};
  {
    const Exclusive lock;
    for (const Slot& slot : used_slots(lock)) {
      if (slot.serial <= newest_guard_ && forbids(slot, bytes, is_write))
        met = {std::max(bytes.begin, slot.bytes.begin), std::min(bytes.end, slot.bytes.end)};
    }
  }
  if (met.begin >= met.end) return;
  ucontext_t here;
  getcontext(&here);
  note_on_own_stack(met, is_write, here);
}

}  // namespace cuvet::interposer

extern "C" [[gnu::visibility("default")]] const cuvet::interposer::WatchLink cuvet_watch_link = {
    cuvet::interposer::guard, cuvet::interposer::release, cuvet::interposer::close_opened_pages};
