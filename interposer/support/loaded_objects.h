// Looks into the ELF objects of this process directly. Unlike dlsym, this sees objects opened with RTLD_LOCAL,
// keeps dlerror() as it is, and does not wait for a constructor that another thread is running.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

namespace cuvet::interposer {

class Lock;

// A place in an object where the loader stores the address of another object's symbol.
struct Import {
  const char* name;
  size_t symbol_index;
  void** slot;
  bool may_be_lazy;  // until its first call, the slot may point into the object itself
};

// A function of a CUDA library, which may lack it. The call then fails with CUDA_ERROR_NOT_SUPPORTED.
template <class Function>
struct OptionalFunction;
template <class Status, class... Parameters>
struct OptionalFunction<Status(Parameters...)> {
  static constexpr int kNotSupported = 801;
  Status (*function)(Parameters...);

  Status operator()(Parameters... arguments) const {
    return function != nullptr ? function(arguments...) : static_cast<Status>(kNotSupported);
  }
};

class LoadedObject {
 public:
  LoadedObject() = default;
  explicit LoadedObject(const dl_phdr_info& info)
      : base_(info.dlpi_addr), path_(info.dlpi_name), headers_(info.dlpi_phdr, info.dlpi_phnum) {}
  LoadedObject(uintptr_t base, std::span<const ElfW(Phdr)> headers) : base_(base), headers_(headers) {}

  explicit operator bool() const { return !headers_.empty(); }
  bool operator==(const LoadedObject& other) const { return headers_.data() == other.headers_.data(); }

  [[nodiscard]] uintptr_t base() const { return base_; }
  [[nodiscard]] uintptr_t first_address() const;
  [[nodiscard]] const char* path() const { return path_; }  // empty for the program itself
  [[nodiscard]] std::span<const ElfW(Phdr)> headers() const { return headers_; }
  [[nodiscard]] const ElfW(Phdr) * segment_of(uintptr_t address) const;
  [[nodiscard]] std::span<const uint8_t> build_id() const;
  [[nodiscard]] const char* soname() const;
  [[nodiscard]] bool needs(std::string_view soname) const {
    return needs_any([&](std::string_view each) { return each == soname; });
  }
  template <class Accept>
  [[nodiscard]] bool needs_any(Accept accept) const {
    for (const auto* entry = dynamic(); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED && accept(table<char>(DT_STRTAB) + entry->d_un.d_val)) return true;
    }
    return false;
  }
  [[nodiscard]] bool is_cuvet() const;

  // The object's own definition. With no `version`, the default one.
  [[nodiscard]] void* symbol(const char* name, const char* version = nullptr) const;
  template <class Function>
  [[nodiscard]] OptionalFunction<Function> function(const char* name) const {
    return {reinterpret_cast<Function*>(symbol(name))};
  }

  // The version that the object asks for of an imported symbol, or null if any will do.
  [[nodiscard]] const char* needed_version(size_t symbol_index) const;

  template <class Visit>
  void for_each_import(Visit visit) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const char* names = table<char>(DT_STRTAB);
    for (const bool is_for_calls : {false, true}) {
      for (const ElfW(Rela) & relocation : relocations(is_for_calls)) {
        const size_t index = ELF64_R_SYM(relocation.r_info);
        if (index == 0 || !stores_address(relocation) || symbols[index].st_shndx != SHN_UNDEF) continue;
        auto** slot = reinterpret_cast<void**>(base_ + relocation.r_offset);
        visit(Import{names + symbols[index].st_name, index, slot, is_for_calls});
      }
    }
  }

 private:
  static bool stores_address(const ElfW(Rela) & relocation);
  // Either those of the table that calls go through, or the others that name a symbol.
  [[nodiscard]] std::span<const ElfW(Rela)> relocations(bool is_for_calls) const;
  [[nodiscard]] uint64_t dynamic_value(int64_t tag) const;
  [[nodiscard]] const ElfW(Dyn) * dynamic() const;
  template <class T>
  [[nodiscard]] const T* table(int64_t tag) const;
  [[nodiscard]] bool has_version(size_t symbol_index, const char* version) const;

  uintptr_t base_ = 0;
  const char* path_ = "";
  std::span<const ElfW(Phdr)> headers_;
};

// The first object, in load order, for which `accept` holds.
template <class Accept>
LoadedObject find_object(Accept accept) {
  struct Search {
    Accept& accept;
    LoadedObject found;
  } search{accept, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        auto& state = *static_cast<Search*>(data);
        const LoadedObject object(*info);
        if (!state.accept(object)) return 0;
        state.found = object;
        return 1;
      },
      &search);
  return search.found;
}

LoadedObject object_at(uintptr_t address);
// Use this form unless you hold the lock already. The lock holds off forks, and a child that was forked in the middle
// of a search would find the loader locked.
inline LoadedObject object_at(const Lock&, uintptr_t address) { return object_at(address); }
void* first_symbol(const char* name);

// The C library function that the program would use if libcuvet.so did not export this name.
void* next_symbol(const char* name);

// Looks the function up at its first use, and remembers it. `kDeclared` gives it a type and a place of its own.
template <auto kDeclared, void* (*kFind)(const char*) = next_symbol>
decltype(kDeclared) remembered_function(const char* name) {
  static constinit std::atomic<void*> known;
  void* function = known.load(std::memory_order_relaxed);
  if (function == nullptr) known.store(function = kFind(name));
  return reinterpret_cast<decltype(kDeclared)>(function);
}
#define CUVET_NEXT(name) cuvet::interposer::remembered_function<&::name>(#name)

// The name that a header's macros turn `name` into, as a string.
#define CUVET_SYMBOL_OF(name) CUVET_QUOTE(name)
#define CUVET_QUOTE(name) #name

// dlopen, without passing through our own hook.
void* open_library(const char* path, int flags);

// Rises whenever a library may have been unloaded, and so addresses may have changed their meaning.
inline constinit std::atomic<uint32_t> unload_count;

}  // namespace cuvet::interposer
