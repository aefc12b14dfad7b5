#include "interposer/support/loaded_objects.h"

#include <algorithm>
#include <cstring>

namespace cuvet::interposer {

namespace {

constexpr ElfW(Half) kHiddenVersion = 0x8000;

// This replaces strcmp, which sanitizers intercept. They call dlsym before their interceptors work.
bool same(const char* a, const char* b) {
  while (*a != 0 && *a == *b) ++a, ++b;
  return *a == *b;
}

struct GnuHashTable {
  uint32_t bucket_count;
  uint32_t first_hashed_symbol;
  uint32_t filter_words;
  uint32_t filter_shift;

  [[nodiscard]] const uint32_t* buckets() const {
    return reinterpret_cast<const uint32_t*>(reinterpret_cast<const ElfW(Addr)*>(this + 1) + filter_words);
  }

  template <class Matches>
  uint32_t find(const char* name, Matches matches) const {
    uint32_t hash = 5381;
    for (const char* c = name; *c != 0; ++c) hash = hash * 33 + static_cast<uint8_t>(*c);
    uint32_t index = bucket_count == 0 ? 0 : buckets()[hash % bucket_count];
    for (; index != 0 && index >= first_hashed_symbol; ++index) {
      const uint32_t link = buckets()[bucket_count + index - first_hashed_symbol];
      if ((link | 1) == (hash | 1) && matches(index)) return index;
      if ((link & 1) != 0) break;
    }
    return 0;
  }
};

struct SysvHashTable {
  uint32_t bucket_count;
  uint32_t symbol_count;

  template <class Matches>
  uint32_t find(const char* name, Matches matches) const {
    uint32_t hash = 0;
    for (const char* c = name; *c != 0; ++c) {
      hash = (hash << 4) + static_cast<uint8_t>(*c);
      hash = (hash ^ ((hash & 0xf0000000) >> 24)) & 0x0fffffff;
    }
    const auto* buckets = reinterpret_cast<const uint32_t*>(this + 1);
    uint32_t index = bucket_count == 0 ? 0 : buckets[hash % bucket_count];
    while (index != 0 && !matches(index)) index = buckets[bucket_count + index];
    return index;
  }
};

}  // namespace

const ElfW(Dyn) * LoadedObject::dynamic() const {
  static constexpr ElfW(Dyn) kEmpty{};
  for (const auto& header : headers_) {
    if (header.p_type == PT_DYNAMIC) return reinterpret_cast<const ElfW(Dyn)*>(base_ + header.p_vaddr);
  }
  return &kEmpty;
}

template <class T>
const T* LoadedObject::table(int64_t tag) const {
  // The loader makes some of these entries absolute, and none of the vDSO's.
  const uintptr_t address = dynamic_value(tag);
  return address == 0 ? nullptr : reinterpret_cast<const T*>(address < base_ ? base_ + address : address);
}

template const ElfW(Sym) * LoadedObject::table(int64_t tag) const;
template const char* LoadedObject::table(int64_t tag) const;

uint64_t LoadedObject::dynamic_value(int64_t tag) const {
  for (const auto* entry = dynamic(); entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

bool LoadedObject::stores_address(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64) && relocation.r_addend == 0;
}

std::span<const ElfW(Rela)> LoadedObject::relocations(bool is_for_calls) const {
  const auto* first = table<ElfW(Rela)>(is_for_calls ? DT_JMPREL : DT_RELA);
  if (first == nullptr) return {};
  const std::span all(first, dynamic_value(is_for_calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof *first);
  // The linker puts those that name no symbol first, and they are by far the most.
  return is_for_calls ? all : all.subspan(std::min<size_t>(dynamic_value(DT_RELACOUNT), all.size()));
}

const char* LoadedObject::needed_version(size_t symbol_index) const {
  const auto* versions = table<ElfW(Half)>(DT_VERSYM);
  for (const char* entry = versions == nullptr ? nullptr : table<char>(DT_VERNEED); entry != nullptr;) {
    const auto* library = reinterpret_cast<const ElfW(Verneed)*>(entry);
    const char* next = entry + library->vn_aux;
    for (size_t i = 0; i < library->vn_cnt; ++i) {
      const auto* version = reinterpret_cast<const ElfW(Vernaux)*>(next);
      if (version->vna_other == (versions[symbol_index] & ~kHiddenVersion))
        return table<char>(DT_STRTAB) + version->vna_name;
      next += version->vna_next;
    }
    entry = library->vn_next == 0 ? nullptr : entry + library->vn_next;
  }
  return nullptr;
}

const ElfW(Phdr) * LoadedObject::segment_of(uintptr_t address) const {
  for (const auto& header : headers_) {
    if (header.p_type == PT_LOAD && address - (base_ + header.p_vaddr) < header.p_memsz) return &header;
  }
  return nullptr;
}

uintptr_t LoadedObject::first_address() const {
  for (const auto& header : headers_) {
    if (header.p_type == PT_LOAD) return base_ + header.p_vaddr;
  }
  return base_;
}

std::span<const uint8_t> LoadedObject::build_id() const {
  for (const auto& header : headers_) {
    // Tools that rewrite libraries can leave a note header that points outside the loaded segments.
    if (header.p_type != PT_NOTE || segment_of(base_ + header.p_vaddr) == nullptr) continue;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= header.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(base_ + header.p_vaddr + offset);
      const size_t name_size = (size_t{note->n_namesz} + 3) & ~size_t{3};
      offset += sizeof *note + name_size + ((size_t{note->n_descsz} + 3) & ~size_t{3});
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" && offset <= header.p_memsz) {
        return {reinterpret_cast<const uint8_t*>(note + 1) + name_size, note->n_descsz};
      }
    }
  }
  return {};
}

const char* LoadedObject::soname() const {
  const uint64_t offset = dynamic_value(DT_SONAME);
  return offset == 0 ? "" : table<char>(DT_STRTAB) + offset;
}

bool LoadedObject::is_cuvet() const { return segment_of(reinterpret_cast<uintptr_t>(&unload_count)) != nullptr; }

bool LoadedObject::has_version(size_t symbol_index, const char* version) const {
  const auto* versions = table<ElfW(Half)>(DT_VERSYM);
  if (versions == nullptr) return true;
  if (version == nullptr) return (versions[symbol_index] & kHiddenVersion) == 0;
  const unsigned wanted = versions[symbol_index] & ~kHiddenVersion;
  if (wanted == VER_NDX_GLOBAL) return true;
  for (const char* entry = table<char>(DT_VERDEF); entry != nullptr;) {
    const auto* definition = reinterpret_cast<const ElfW(Verdef)*>(entry);
    if (definition->vd_ndx == wanted) {
      const auto* name = reinterpret_cast<const ElfW(Verdaux)*>(entry + definition->vd_aux);
      return same(table<char>(DT_STRTAB) + name->vda_name, version);
    }
    entry = definition->vd_next == 0 ? nullptr : entry + definition->vd_next;
  }
  return false;
}

void* LoadedObject::symbol(const char* name, const char* version) const {
  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const char* names = table<char>(DT_STRTAB);
  if (symbols == nullptr || names == nullptr) return nullptr;
  const auto matches = [&](uint32_t index) {
    return symbols[index].st_shndx != SHN_UNDEF && same(names + symbols[index].st_name, name) &&
           has_version(index, version);
  };
  uint32_t index = 0;
  if (const auto* gnu = table<GnuHashTable>(DT_GNU_HASH)) {
    index = gnu->find(name, matches);
  } else if (const auto* sysv = table<SysvHashTable>(DT_HASH)) {
    index = sysv->find(name, matches);
  }
  if (index == 0) return nullptr;
  const uintptr_t address = base_ + symbols[index].st_value;
  const bool is_resolver = ELF64_ST_TYPE(symbols[index].st_info) == STT_GNU_IFUNC;
  return is_resolver ? reinterpret_cast<void* (*)()>(address)() : reinterpret_cast<void*>(address);
}

LoadedObject object_at(uintptr_t address) {
  return find_object([&](const LoadedObject& object) { return object.segment_of(address) != nullptr; });
}

void* first_symbol(const char* name) {
  void* found = nullptr;
  find_object([&](const LoadedObject& object) { return (found = object.symbol(name)) != nullptr; });
  return found;
}

void* next_symbol(const char* name) {
  // This walks the loader's own list, since sanitizers intercept dl_iterate_phdr and call dlsym before their
  // interceptors work. The C library is among the first objects, which are never unloaded, so the walk needs no lock.
  bool past_cuvet = false;
  void* before_cuvet = nullptr;
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    ElfW(Phdr) header;
    header.p_type = PT_DYNAMIC;
    header.p_vaddr = reinterpret_cast<uintptr_t>(map->l_ld) - map->l_addr;
    if (map->l_ld == _DYNAMIC) {
      past_cuvet = true;
    } else if (void* found = map->l_ld == nullptr ? nullptr : LoadedObject(map->l_addr, {&header, 1}).symbol(name)) {
      if (past_cuvet) return found;
      before_cuvet = found;
    }
  }
  return before_cuvet;
}

void* open_library(const char* path, int flags) { return CUVET_NEXT(dlopen)(path, flags); }

}  // namespace cuvet::interposer
