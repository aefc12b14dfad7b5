#include "interposer/features/images.h"

#include <elf.h>

#include <cstdlib>

#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::ImagePlace;

constexpr uint32_t kFatbinMagic = 0xba55ed50;
constexpr uint32_t kFatbinWrapperMagic = 0x466243b1;
constexpr size_t kMaxStoredSize = size_t{16} << 20;
// cuBLAS loads dozens of megabytes in larger cubins, and seldom launches a kernel from them.
constexpr size_t kMaxStoredMachineCode = size_t{2} << 20;

// The first bytes of both a fatbin and the wrapper that nvcc puts around one.
struct FatbinStart {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size_or_address;
};

struct Image {
  uintptr_t address = 0;
  size_t size = 0;
  bool is_text = false;
  bool is_machine_code = false;
  bool was_wrapped = false;
};

Image measure(HostMemory& memory, uintptr_t address) {
  FatbinStart start{};
  if (!memory.read(address, &start.magic, sizeof start.magic)) return {};
  const bool was_wrapped = start.magic == kFatbinWrapperMagic && memory.read(address, &start, sizeof start);
  if (was_wrapped) address = start.size_or_address;
  if (was_wrapped && !memory.read(address, &start.magic, sizeof start.magic)) return {};
  if (start.magic == kFatbinMagic && memory.read(address, &start, sizeof start)) {
    return {address, start.header_size + start.size_or_address, false, false, was_wrapped};
  }
  Elf64_Ehdr elf{};
  if (std::memcmp(&start.magic, ELFMAG, SELFMAG) == 0 && memory.read(address, &elf, sizeof elf)) {
    const size_t sections_end = elf.e_shoff + size_t{elf.e_shnum} * elf.e_shentsize;
    return {address, std::max(sections_end, elf.e_phoff + size_t{elf.e_phnum} * elf.e_phentsize), false, true,
            was_wrapped};
  }
  return {address, memory.text(address, trace::kMaxTextSize).size(), true};
}

Payload& start_record(const Lock& lock, Process& process, ImagePlace place, const Image& image, uint64_t hash,
                      uint32_t ptx) {
  return process.definitions.payload(lock).numbers(place, image.size, hash, ptx, image.was_wrapped);
}

// If the image lies in a read-only part of a loaded file, this records where, without reading it. Otherwise it returns
// 0.
uint32_t refer_to_file(Process& process, const Image& image) {
  const Lock lock;
  const LoadedObject object = object_at(image.address);
  const auto* segment = object.segment_of(image.address);
  if (segment == nullptr || (segment->p_flags & PF_W) != 0) return 0;
  const uint32_t module = process.definitions.module(lock, object);
  Payload& payload = start_record(lock, process, ImagePlace::kInModule, image, 0, 0);
  payload.number(module).number(image.address - object.base() - segment->p_vaddr + segment->p_offset);
  return process.definitions.intern(lock, trace::RecordKind::kImage, payload);
}

uint32_t store(Call& call, const Image& image, uint32_t ptx) {
  if (image.size > trace::kMaxTextSize || !call.memory.readable(image.address, image.size)) return 0;
  const auto* bytes = reinterpret_cast<const void*>(image.address);
  const uint64_t hash = hash_bytes(bytes, image.size);
  const bool may_hold_ptx = !image.is_machine_code ||
                            memmem(bytes, image.size, trace::kPtxSection.data(), trace::kPtxSection.size()) != nullptr;
  const bool keep = image.size <= (may_hold_ptx ? kMaxStoredSize : kMaxStoredMachineCode);

  Process& process = call.thread.process();
  const Lock lock;
  if (const uint32_t* id = process.images.find(hash)) return *id;
  Payload& payload = start_record(lock, process, keep ? ImagePlace::kStored : ImagePlace::kNotKept, image, hash, ptx);
  if (keep) payload.bytes(bytes, image.size);
  const uint32_t id = process.definitions.intern(lock, trace::RecordKind::kImage, payload);
  if (!process.images.set(hash, id)) process.file.stop_for_lack_of_memory(lock);
  return id;
}

// A program that takes machine code from NVRTC rarely asks for the PTX as well. NVRTC still has it, so the recorder
// asks.
uint32_t ptx_of_program(Call& call) {
  const LoadedObject nvrtc = object_at(Lock(), reinterpret_cast<uintptr_t>(call.hook.real));
  const auto get_size = nvrtc.function<int(uint64_t, size_t*)>("nvrtcGetPTXSize");
  const auto get_ptx = nvrtc.function<int(uint64_t, void*)>("nvrtcGetPTX");
  const uint64_t program = call.value(trace::Role::kTarget);
  size_t size = 0;
  if (get_size(program, &size) != 0 || size <= 1) return 0;
  void* text = map_pages(size);
  if (text == nullptr) return 0;
  const uint32_t id =
      get_ptx(program, text) == 0 ? store(call, {reinterpret_cast<uintptr_t>(text), size - 1, true}, 0) : 0;
  munmap(text, size);
  call.memory.forget();
  return id;
}

}  // namespace

uint32_t image_id(Call& call, const trace::FieldSpec& field) {
  const uintptr_t address = call.argument(field.argument);
  const bool is_sized = field.count != trace::kNoArgument;
  const Image image = is_sized ? Image{address, call.count(field), true} : measure(call.memory, address);
  if (image.size == 0) return 0;
  if (const uint32_t id = image.is_text ? 0 : refer_to_file(call.thread.process(), image)) return id;
  return store(call, image, call.function.call_class == trace::CallClass::kCompiledImage ? ptx_of_program(call) : 0);
}

uint32_t image_id_of_file(Call& call, uintptr_t path) {
  char absolute[PATH_MAX];
  if (call.memory.text(path, PATH_MAX).empty() || realpath(reinterpret_cast<const char*>(path), absolute) == nullptr)
    return 0;
  Process& process = call.thread.process();
  const Lock lock;
  const uint32_t file = process.definitions.file(lock, absolute);
  Payload& payload = start_record(lock, process, ImagePlace::kInModule, {}, 0, 0).number(file).number(0);
  return process.definitions.intern(lock, trace::RecordKind::kImage, payload);
}

}  // namespace cuvet::interposer
