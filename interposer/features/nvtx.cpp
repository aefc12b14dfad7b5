#include "interposer/features/nvtx.h"

#include "interposer/features/state.h"
#include "interposer/support/shared_table.h"

namespace cuvet::interposer {
namespace {

using trace::RecordKind;

// NVTX's binary interface, which has not changed since its second version.
using Slot = void (*)();
struct Callbacks {
  size_t size;
  int (*get_table)(int module, Slot*** table, unsigned* count);
};
using GetExportTable = const void* (*)(uint32_t);
using Initialize = int (*)(GetExportTable);

constexpr uint32_t kCallbacksTable = 1;
constexpr int kCoreModule = 1;
constexpr int kDomainModule = 5;
constexpr int kDepthNotTracked = -2;

enum class Form : uint8_t { kNone = 0, kNarrow = 1, kWide = 2, kRegistered = 3, kAttributes = 255 };

struct Attributes {
  uint16_t version;
  uint16_t size;
  uint32_t ignored[7];
  int32_t form;
  uintptr_t message;
};
static_assert(sizeof(Attributes) == 48);

constexpr size_t kMaxName = 244;

// A string that the program has registered, and now names by its handle.
struct Registered {
  std::atomic<uint32_t> size;
  char text[kMaxName];
};
constinit SharedTable<Registered, 1 << 14> registered{};

// A range's name as UTF-8. Without a tool NVTX never reads the pointer, so a bad one must do no harm here either.
class Name {
 public:
  Name(AddressRange stack, Form form, uintptr_t address) {
    const Unsanitized unsanitized;
    HostMemory memory(stack, reinterpret_cast<uintptr_t>(this));
    if (Attributes given{}; form == Form::kAttributes) {
      if (!memory.read(address, &given, sizeof given) || given.size < sizeof given) return;
      form = static_cast<Form>(given.form);
      address = given.message;
    }
    if (form == Form::kNarrow) text_ = memory.text(address, kMaxName);
    if (form == Form::kWide) read_wide(memory, address);
    if (const Registered* entry = form == Form::kRegistered ? registered.find(address) : nullptr)
      text_ = {entry->text, entry->size.load()};
  }

  [[nodiscard]] std::string_view text() const { return text_.empty() ? "" : text_; }

 private:
  void read_wide(HostMemory& memory, uintptr_t address) {
    size_t size = 0;
    for (uint32_t code = 0; size + 4 <= kMaxName && memory.read(address, &code, sizeof code) && code != 0;
         address += sizeof code) {
      int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
      buffer_[size++] = static_cast<char>(more == 0 ? code : 0xff80U >> more | code >> 6 * more);
      while (more-- > 0) buffer_[size++] = static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
    }
    text_ = {buffer_, size};
  }

  char buffer_[kMaxName];
  std::string_view text_;
};

// A range that is pushed or popped has the id 0. Only a started range has an id of its own.
void record(RecordKind kind, uint64_t domain, uint64_t id, Form form = Form::kNone, uintptr_t message = 0) {
  static std::atomic<uint64_t> announced_to;
  if (this_thread != nullptr && this_thread->library.is_asking) return;
  if_recording([&](Thread& thread) {
    Process& process = thread.process();
    if (announced_to.load(std::memory_order_relaxed) != process.nonce) {
      announced_to = process.nonce;
      process.definitions.property(Lock(), trace::kRangesProperty, "1");
    }
    const bool begins = kind == RecordKind::kRangeBegin;
    const uint32_t name = begins ? thread.string_id(Name(thread.stack, form, message).text()) : 0;
    thread.payload.start().number(process.clock.now()).number(thread.serial).number(domain).number(id);
    thread.lane.append(kind, begins ? thread.payload.number(name) : thread.payload);
  });
}

enum class Action : uint8_t { kPush, kPop, kStart, kEnd, kRegister, kCreateDomain };

std::atomic<uint64_t> last_range_id;

// What a function returns when cuvet is the only tool.
uint64_t own_answer(Action action, Form form, uintptr_t argument) {
  if (action == Action::kStart) return ++last_range_id;
  if (action != Action::kRegister && action != Action::kCreateDomain) return static_cast<uint64_t>(kDepthNotTracked);
  const Unsanitized unsanitized;
  const Name name({}, form, argument);
  // Once its domain has a handle, XLA sends its annotations to NVTX instead of to JAX's own profiler.
  if (action == Action::kCreateDomain && name.text() == "TSL") return 0;
  const uint64_t hash = hash_bytes(name.text().data(), name.text().size());
  // A domain's handle goes into each of its records, so it is kept short.
  return (action == Action::kCreateDomain ? hash >> 43 : hash) | 1;
}

// Two threads may register the same text at once. A lock could hold up a fork, and ThreadSanitizer would report memcpy.
void remember(uint64_t handle, const Name& name) {
  Registered* entry = handle != 0 ? registered.add(handle) : nullptr;
  if (entry == nullptr) return;
  char* out = entry->text;
  for (const char byte : name.text()) std::atomic_ref(*out++).store(byte, std::memory_order_relaxed);
  entry->size = static_cast<uint32_t>(name.text().size());
}

// One NVTX function. All of them take at most two words, the domain first, and return at most one.
template <int kModule, unsigned kId, Action kAction, Form kForm>
struct Function {
  using Type = uint64_t (*)(uintptr_t, uintptr_t);
  static constexpr bool kTakesDomain = kModule == kDomainModule && kAction != Action::kCreateDomain;
  static inline std::atomic<Slot> other_tools;

  static uint64_t observe(uintptr_t first, uintptr_t second, uint64_t answer) {
    const uint64_t domain = kTakesDomain ? first : 0;
    const uintptr_t argument = kTakesDomain ? second : first;
    if (kAction == Action::kPush) record(RecordKind::kRangeBegin, domain, 0, kForm, argument);
    if (kAction == Action::kPop) record(RecordKind::kRangeEnd, domain, 0);
    if (kAction == Action::kStart && answer != 0) record(RecordKind::kRangeBegin, domain, answer, kForm, argument);
    if (kAction == Action::kEnd && argument != 0) record(RecordKind::kRangeEnd, domain, argument);
    if (kAction == Action::kRegister) remember(answer, Name({}, kForm, argument));
    return answer;
  }
  static uint64_t alone(uintptr_t first, uintptr_t second) {
    return observe(first, second, own_answer(kAction, kForm, kTakesDomain ? second : first));
  }
  static uint64_t before_other(uintptr_t first, uintptr_t second) {
    return observe(first, second, reinterpret_cast<Type>(other_tools.load())(first, second));
  }

  static Slot* slot(const Callbacks& callbacks) {
    Slot** table = nullptr;
    unsigned count = 0;
    return callbacks.get_table(kModule, &table, &count) != 0 && kId <= count ? table[kId] : nullptr;
  }
};

template <class... Functions>
struct FunctionList {
  // `other` is another tool's entry point, or null. With another tool, only the functions that it implements are
  // wrapped. If we answered the rest, that tool could be given our handles, and the program answers that it would not
  // have had.
  static int install(GetExportTable get_export_table, Initialize other) {
    const auto* callbacks = static_cast<const Callbacks*>(get_export_table(kCallbacksTable));
    if (callbacks == nullptr || callbacks->size < sizeof *callbacks)
      return other != nullptr ? other(get_export_table) : 0;
    Slot* const slots[] = {Functions::slot(*callbacks)...};
    Slot before[sizeof...(Functions)] = {};
    for (size_t i = 0; i < std::size(slots); ++i) before[i] = slots[i] != nullptr ? *slots[i] : nullptr;
    const int result = other != nullptr ? other(get_export_table) : 1;
    size_t i = 0;
    if (result != 0) ((install_one<Functions>(slots[i], before[i], other != nullptr), ++i), ...);
    return result;
  }

  template <class Each>
  static void install_one(Slot* slot, Slot before, bool has_other) {
    if (slot == nullptr) return;
    if (!has_other) return void(*slot = reinterpret_cast<Slot>(&Each::alone));
    if (*slot == nullptr || *slot == before) return;
    Slot known = nullptr;
    if (Each::other_tools.compare_exchange_strong(known, *slot) || known == *slot)
      *slot = reinterpret_cast<Slot>(&Each::before_other);
  }
};

using AllFunctions = FunctionList<
    Function<kCoreModule, 4, Action::kStart, Form::kAttributes>,
    Function<kCoreModule, 5, Action::kStart, Form::kNarrow>, Function<kCoreModule, 6, Action::kStart, Form::kWide>,
    Function<kCoreModule, 7, Action::kEnd, Form::kNone>, Function<kCoreModule, 8, Action::kPush, Form::kAttributes>,
    Function<kCoreModule, 9, Action::kPush, Form::kNarrow>, Function<kCoreModule, 10, Action::kPush, Form::kWide>,
    Function<kCoreModule, 11, Action::kPop, Form::kNone>, Function<kDomainModule, 2, Action::kStart, Form::kAttributes>,
    Function<kDomainModule, 3, Action::kEnd, Form::kNone>, Function<kDomainModule, 4, Action::kPush, Form::kAttributes>,
    Function<kDomainModule, 5, Action::kPop, Form::kNone>,
    Function<kDomainModule, 10, Action::kRegister, Form::kNarrow>,
    Function<kDomainModule, 11, Action::kRegister, Form::kWide>,
    Function<kDomainModule, 12, Action::kCreateDomain, Form::kNarrow>,
    Function<kDomainModule, 13, Action::kCreateDomain, Form::kWide>>;

std::atomic<void*> other_entry;

int initialize_alone(GetExportTable table) { return AllFunctions::install(table, nullptr); }

int initialize_before_other(GetExportTable table) {
  return AllFunctions::install(table, reinterpret_cast<Initialize>(other_entry.load()));
}

}  // namespace

bool is_nvtx_entry(const char* name) {
  return name != nullptr && name[0] == 'I' && std::strcmp(name, "InitializeInjectionNvtx2") == 0;
}

void* nvtx_entry(void* handle, const char* name) {
  if (object_at(Lock(), reinterpret_cast<uintptr_t>(static_cast<const link_map*>(handle)->l_ld)).is_cuvet())
    return reinterpret_cast<void*>(&initialize_alone);
  void* real = CUVET_NEXT(dlsym)(handle, name);
  // Only the first other tool is wrapped. A second one was most likely opened by the first, so wrapping it would record
  // each range twice.
  void* known = nullptr;
  const bool is_followed = real != nullptr && (other_entry.compare_exchange_strong(known, real) || known == real);
  return is_followed ? reinterpret_cast<void*>(&initialize_before_other) : real;
}

}  // namespace cuvet::interposer
