#include "interposer/features/fields.h"

#include "interposer/features/images.h"
#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::FieldSpec;
using trace::Source;

constexpr uint64_t kMaxTexts = 65536;

int64_t sign_extend(uint64_t value, size_t size) {
  const size_t unused = 64 - 8 * size;
  return static_cast<int64_t>(value << unused) >> unused;
}

void put_text(Call& call, uintptr_t address) {
  const std::string_view text = call.memory.text(address, trace::kMaxTextSize);
  call.thread.payload.number(text.data() == nullptr ? 0 : call.thread.string_id(text));
}

// How many elements of an array to record. One that cannot be read is left empty, and one that is too long is cut.
uint64_t kept_of(Call& call, uintptr_t address, uint64_t count, size_t element_size, uint64_t most) {
  if (!call.memory.readable(address, std::min(count, most) * element_size)) return 0;
  if (count > most) call.thread.process().definitions.gap(Lock(), trace::GapKind::kCutArgument, call.function.name);
  return std::min(count, most);
}

void put_text_list(Call& call, uintptr_t address, uint64_t count) {
  count = kept_of(call, address, count, sizeof address, kMaxTexts);
  call.thread.payload.number(count);
  for (size_t i = 0; i < count; ++i) put_text(call, load_word(reinterpret_cast<const void*>(address + 8 * i)));
}

void put_block(Thread& thread, uint64_t site, const void* bytes, size_t size) {
  thread.fields.block.assign(bytes, size);
  thread.fields.bytes.put(thread, site, thread.fields.block, nullptr);
}

void put_memory(Call& call, const FieldSpec& field, uintptr_t address, uint64_t count) {
  const size_t size = kept_of(call, address, count, field.size, trace::kMaxBytesSize / field.size) * field.size;
  const uint64_t site = mix(call.stack, reinterpret_cast<uintptr_t>(&field));
  put_block(call.thread, site, reinterpret_cast<const void*>(address), size);
}

void put_launch_attributes(Call& call, const FieldSpec& field, uintptr_t address) {
  CUlaunchConfig config{};
  call.memory.read(address, &config, sizeof config);
  put_memory(call, field, reinterpret_cast<uintptr_t>(config.attrs), config.numAttrs);
}

// Unless the stream is being captured, the driver leaves these outputs as they were.
void put_capture_frontier(Call& call, const FieldSpec& field, uintptr_t address) {
  uint64_t nodes = 0;
  uint64_t count = 0;
  if (call.value(trace::Role::kValue) == CU_STREAM_CAPTURE_STATUS_ACTIVE &&
      call.memory.read(address, &nodes, sizeof nodes))
    call.memory.read(call.argument(field.count), &count, sizeof count);
  put_memory(call, field, nodes, count);
}

void put_node_list(Call& call, const FieldSpec& field, uintptr_t address) {
  CUgraphNodeParams node{};
  if (call.type(trace::Role::kParameters) == "CUgraphNodeParams") {
    call.memory.read(address, &node, sizeof node);
  } else if (call.memory.read(address, &node.alloc, sizeof(CUDA_MEM_ALLOC_NODE_PARAMS))) {
    node.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  }
  if (field.source == Source::kAllocationAccess && node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    return put_memory(call, field, reinterpret_cast<uintptr_t>(node.alloc.accessDescs), node.alloc.accessDescCount);
  if (field.source == Source::kConditionalBodies && node.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return put_memory(call, field, reinterpret_cast<uintptr_t>(node.conditional.phGraph_out), node.conditional.size);
  put_memory(call, field, address, 0);
}

[[gnu::noinline]] void put_field(Call& call, const FieldSpec& field) {
  Payload& payload = call.thread.payload;
  const uint64_t argument = call.argument(field.argument);
  switch (field.source) {
    case Source::kValue:
    case Source::kPointee: {
      const uint64_t value = call.scalar(field);
      payload.number(field.encoding == trace::Encoding::kSigned ? zigzag(sign_extend(value, field.size)) : value);
      return;
    }
    case Source::kValueStruct:
      return put_block(call.thread, reinterpret_cast<uintptr_t>(&field), call.hook.argument(call.frame, field.argument),
                       field.size);
    case Source::kStruct: return put_memory(call, field, argument, 1);
    case Source::kArray:
    case Source::kArrayCountedBy: return put_memory(call, field, argument, call.count(field));
    case Source::kText: return put_text(call, argument);
    case Source::kTextPointee: return put_text(call, call.scalar(field));
    case Source::kTextList: return put_text_list(call, argument, call.count(field));
    case Source::kImage: return void(payload.number(call.image = image_id(call, field)));
    case Source::kLaunchAttributes: return put_launch_attributes(call, field, argument);
    case Source::kCaptureFrontier: return put_capture_frontier(call, field, argument);
    case Source::kConditionalBodies:
    case Source::kAllocationAccess: return put_node_list(call, field, argument);
    case Source::kArguments: return put_launch_arguments(call, field);
    case Source::kNodeArguments:
    case Source::kAnyNodeArguments:
    case Source::kListArguments: return put_kernel_arguments(call, field);
  }
}

}  // namespace

[[gnu::hot]] void put_fields(Call& call, bool outputs) {
  for (const FieldSpec& field : call.function.fields) {
    if (field.is_output != outputs) continue;
    field.source == Source::kArguments ? put_launch_arguments(call, field) : put_field(call, field);
  }
}

}  // namespace cuvet::interposer
