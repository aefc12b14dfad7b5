#include "interposer/features/libraries/dnn_graph.h"

#include <algorithm>
#include <utility>

#include "interposer/features/libraries/dnn.h"

namespace cuvet::interposer {
namespace {

constexpr int kDescriptorType = 15;  // CUDNN_TYPE_BACKEND_DESCRIPTOR
constexpr size_t kMaxGraphTensorRank = 8;
constexpr size_t kMaxBoundTensors = 48;

enum class GraphAttribute {
  kGraphOfHeuristic = 201,  // CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH
  kProposals = 202,         // CUDNN_ATTR_ENGINEHEUR_RESULTS
  kEngine = 300,            // CUDNN_ATTR_ENGINECFG_ENGINE
  kConfiguration = 401,     // CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG
  kSavedPlan = 405,         // CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION
  kOperations = 801,        // CUDNN_ATTR_OPERATIONGRAPH_OPS
  kDataType = 901,          // CUDNN_ATTR_TENSOR_DATA_TYPE
  kDimensions = 902,        // CUDNN_ATTR_TENSOR_DIMENSIONS
  kStrides = 903,           // CUDNN_ATTR_TENSOR_STRIDES
  kVectorCount = 904,       // CUDNN_ATTR_TENSOR_VECTOR_COUNT
  kUniqueId = 906,          // CUDNN_ATTR_TENSOR_UNIQUE_ID
  kIsVirtual = 907,         // CUDNN_ATTR_TENSOR_IS_VIRTUAL
  kIsByValue = 908,         // CUDNN_ATTR_TENSOR_IS_BY_VALUE
  kReordering = 909,        // CUDNN_ATTR_TENSOR_REORDERING_MODE
  kRaggedOffsets = 913,     // CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC
  kBoundIds = 1000,         // CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS
  kBoundAddresses = 1001,   // CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS
  kWorkspace = 1003,        // CUDNN_ATTR_VARIANT_PACK_WORKSPACE
  kReshapedIds = 1010,      // CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS
  kGraphOfEngine = 1300,    // CUDNN_ATTR_ENGINE_OPERATION_GRAPH
};

// An attribute through which an operation names a tensor. A graph with a tensor in any other place, such as a
// sequence length or a page table, may touch only a part of its tensors and is not described.
struct TensorRole {
  int attribute;
  Use use;
  char name[16];
};

constexpr TensorRole kTensorRoles[] = {
    {703, Use::kRead, "W"},                 // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W
    {704, Use::kRead, "X"},                 // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X
    {705, Use::kWrite, "Y"},                // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y
    {709, Use::kRead, "W"},                 // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W
    {710, Use::kWrite, "DX"},               // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX
    {711, Use::kRead, "DY"},                // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY
    {715, Use::kWrite, "DW"},               // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW
    {716, Use::kRead, "X"},                 // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X
    {717, Use::kRead, "DY"},                // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY
    {751, Use::kRead, "X"},                 // CUDNN_ATTR_OPERATION_POINTWISE_XDESC
    {752, Use::kRead, "B"},                 // CUDNN_ATTR_OPERATION_POINTWISE_BDESC
    {753, Use::kWrite, "Y"},                // CUDNN_ATTR_OPERATION_POINTWISE_YDESC
    {756, Use::kWrite, "DX"},               // CUDNN_ATTR_OPERATION_POINTWISE_DXDESC
    {757, Use::kRead, "DY"},                // CUDNN_ATTR_OPERATION_POINTWISE_DYDESC
    {758, Use::kRead, "T"},                 // CUDNN_ATTR_OPERATION_POINTWISE_TDESC
    {1520, Use::kRead, "A"},                // CUDNN_ATTR_OPERATION_MATMUL_ADESC
    {1521, Use::kRead, "B"},                // CUDNN_ATTR_OPERATION_MATMUL_BDESC
    {1522, Use::kWrite, "C"},               // CUDNN_ATTR_OPERATION_MATMUL_CDESC
    {1610, Use::kRead, "X"},                // CUDNN_ATTR_OPERATION_REDUCTION_XDESC
    {1611, Use::kWrite, "Y"},               // CUDNN_ATTR_OPERATION_REDUCTION_YDESC
    {1710, Use::kRead, "X"},                // CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC
    {1711, Use::kWrite, "Y"},               // CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC
    {1712, Use::kWrite, "the indices"},     // CUDNN_ATTR_OPERATION_RESAMPLE_FWD_IDXDESC
    {1720, Use::kWrite, "DX"},              // CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC
    {1721, Use::kRead, "DY"},               // CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC
    {1722, Use::kRead, "the indices"},      // CUDNN_ATTR_OPERATION_RESAMPLE_BWD_IDXDESC
    {2200, Use::kRead, "X"},                // CUDNN_ATTR_OPERATION_RESHAPE_XDESC
    {2201, Use::kWrite, "Y"},               // CUDNN_ATTR_OPERATION_RESHAPE_YDESC
    {2310, Use::kWrite, "Y"},               // CUDNN_ATTR_OPERATION_RNG_YDESC
    {2311, Use::kRead, "the seed"},         // CUDNN_ATTR_OPERATION_RNG_SEED
    {2313, Use::kRead, "the offset"},       // CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC
    {2800, Use::kRead, "Q"},                // CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC
    {2801, Use::kRead, "K"},                // CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC
    {2802, Use::kRead, "V"},                // CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC
    {2803, Use::kWrite, "O"},               // CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC
    {2804, Use::kWrite, "its statistics"},  // CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC
    {2805, Use::kRead, "the scale"},        // CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC
};

// The tensors of an operation or a graph, as a list. Lists never change and are never freed, since a plan outlives the
// descriptors that it was made from. Equal lists are stored once, so building a graph again takes no memory.
struct UsedTensor {
  int64_t id;
  Extent extent;
  const TensorRole* role;  // null at the end of a list that is known to be whole
  const UsedTensor* next;
};
constexpr UsedTensor kEndOfTensors{};

struct GraphDescriptor {
  // Of a tensor:
  bool is_tensor;
  bool takes_no_memory[2];  // it is virtual, or passed by value
  bool is_irregular;
  int type;
  int64_t id;
  size_t rank;
  int64_t sizes[kMaxGraphTensorRank];
  int64_t strides[kMaxGraphTensorRank];
  // Of any other. Null if it is not known.
  const UsedTensor* tensors;
  bool is_started;
};

struct VariantPack {
  size_t id_count;
  size_t address_count;
  bool is_irregular;
  uint64_t workspace;
  int64_t ids[kMaxBoundTensors];
  uint64_t addresses[kMaxBoundTensors];
};

constinit SharedTable<GraphDescriptor, 4096> descriptors{};
constinit SharedTable<VariantPack, 256> variant_packs{};
Table<const UsedTensor*> known_lists;
std::span<UsedTensor> free_list_nodes;

// Null if `first.next` is, or if memory has run out.
const UsedTensor* prepend(const Lock&, const UsedTensor& first) {
  if (first.next == nullptr) return nullptr;
  uint64_t key = mix(reinterpret_cast<uintptr_t>(first.next), reinterpret_cast<uintptr_t>(first.role));
  const Extent& extent = first.extent;
  for (const uint64_t part :
       {static_cast<uint64_t>(first.id), static_cast<uint64_t>(extent.offset), extent.width, extent.rows, extent.pitch,
        extent.layers, extent.layer_pitch, static_cast<uint64_t>(extent.certainty)})
    key = mix(key, part);
  if (const UsedTensor* const* known = known_lists.find(key)) return *known;
  if (constexpr size_t kNodesAtOnce = 512; free_list_nodes.empty()) {
    auto* more = map_zeroed<UsedTensor>(kNodesAtOnce);
    if (more == nullptr) return nullptr;
    free_list_nodes = {more, kNodesAtOnce};
  }
  const UsedTensor* node = &(free_list_nodes.front() = first);
  free_list_nodes = free_list_nodes.subspan(1);
  return known_lists.set(key, node) ? node : nullptr;
}

const UsedTensor* with_tensor(const UsedTensor* list, const GraphDescriptor& tensor, int attribute) {
  const auto* role = std::ranges::find(kTensorRoles, attribute, &TensorRole::attribute);
  if (role == std::end(kTensorRoles)) return nullptr;
  if (tensor.takes_no_memory[0] || tensor.takes_no_memory[1]) return list;
  Shape shape(size_of_dnn_type(tensor.type));
  for (size_t i = 0; i < tensor.rank; ++i) shape.repeated(tensor.sizes[i], tensor.strides[i]);
  if (tensor.is_irregular || !shape.is_known()) return nullptr;
  return prepend(Lock(), {tensor.id, shape.extent(), role, list});
}

const UsedTensor* joined(const UsedTensor* list, const UsedTensor* more) {
  const Lock lock;
  for (; more != nullptr && more != &kEndOfTensors; more = more->next)
    list = prepend(lock, {more->id, more->extent, more->role, list});
  return more == nullptr ? nullptr : list;
}

bool is_written(const UsedTensor* list, int64_t id) {
  while (list != &kEndOfTensors && (list->id != id || list->role->use == Use::kRead)) list = list->next;
  return list != &kEndOfTensors;
}

// The values of an attribute, in the program's memory.
struct AttributeValues {
  HostMemory& memory;
  uint64_t address;
  size_t count;

  template <class T>
  [[nodiscard]] T at(size_t index = 0) const {
    T value{};
    memory.read(address + index * sizeof value, &value, sizeof value);
    return value;
  }
  // Returns how many there are, or 0 if they do not fit.
  template <class T, size_t kRoom>
  size_t copy_to(T (&out)[kRoom]) const {
    return count <= kRoom && memory.read(address, out, count * sizeof(T)) ? count : 0;
  }
};

void note_of_tensor(GraphDescriptor& tensor, GraphAttribute name, const AttributeValues& values) {
  using enum GraphAttribute;
  tensor.is_tensor = true;
  if (name == kDataType) tensor.type = values.at<int>();
  if (name == kUniqueId) tensor.id = values.at<int64_t>();
  if (name == kDimensions) tensor.rank = values.copy_to(tensor.sizes);
  if (name == kIsVirtual || name == kIsByValue) tensor.takes_no_memory[name == kIsVirtual] = values.at<uint8_t>() != 0;
  if ((name == kStrides && values.copy_to(tensor.strides) == 0) || name == kRaggedOffsets ||
      (name == kVectorCount && values.at<int64_t>() > 1) || (name == kReordering && values.at<int>() != 0))
    tensor.is_irregular = true;
}

void note_of_pack(VariantPack& pack, GraphAttribute name, const AttributeValues& values) {
  using enum GraphAttribute;
  if (name == kBoundIds) pack.id_count = values.copy_to(pack.ids);
  if (name == kBoundAddresses) pack.address_count = values.copy_to(pack.addresses);
  if (name == kWorkspace) pack.workspace = values.at<uint64_t>();
  if (name == kReshapedIds && values.count != 0) pack.is_irregular = true;
}

const UsedTensor* tensors_of(uint64_t descriptor) {
  const GraphDescriptor* found = descriptors.find(descriptor);
  return found == nullptr ? nullptr : found->tensors;
}

void note_parts(GraphDescriptor& whole, GraphAttribute name, const AttributeValues& values) {
  using enum GraphAttribute;
  if (name == kGraphOfHeuristic || name == kGraphOfEngine || name == kEngine || name == kConfiguration)
    return void(whole.tensors = tensors_of(values.at<uint64_t>()));
  if (name == kOperations) whole.tensors = &kEndOfTensors;
  for (size_t i = 0; i < values.count; ++i) {
    const GraphDescriptor* part = descriptors.find(values.at<uint64_t>(i));
    if (name == kOperations) whole.tensors = joined(whole.tensors, part == nullptr ? nullptr : part->tensors);
    if (part == nullptr || !part->is_tensor) continue;
    if (!std::exchange(whole.is_started, true)) whole.tensors = &kEndOfTensors;
    whole.tensors = with_tensor(whole.tensors, *part, static_cast<int>(name));
  }
}

bool is_among_hundred_of(int attribute, GraphAttribute member) {
  return attribute / 100 == static_cast<int>(member) / 100;
}

}  // namespace

void note_attribute(LibraryCall& call, uint64_t descriptor, int name, int type, int64_t count, uint64_t values) {
  const auto attribute = static_cast<GraphAttribute>(name);
  const AttributeValues given{call.memory(), values, static_cast<size_t>(count)};
  // cuDNN numbers the attributes of each kind of descriptor from a multiple of 100.
  const bool is_of_tensor = is_among_hundred_of(name, GraphAttribute::kDataType);
  if (is_among_hundred_of(name, GraphAttribute::kBoundIds)) {
    if (VariantPack* pack = variant_packs.find_or_add(descriptor)) note_of_pack(*pack, attribute, given);
  } else if (attribute == GraphAttribute::kSavedPlan) {
    descriptors.erase(descriptor);
  } else if (GraphDescriptor* known =
                 is_of_tensor || type == kDescriptorType ? descriptors.find_or_add(descriptor) : nullptr) {
    is_of_tensor ? note_of_tensor(*known, attribute, given) : note_parts(*known, attribute, given);
  }
}

void note_handed_out(LibraryCall& call, uint64_t descriptor, int name, int64_t room, uint64_t count, uint64_t values) {
  using enum GraphAttribute;
  const auto attribute = static_cast<GraphAttribute>(name);
  if (attribute != kProposals && attribute != kEngine && attribute != kConfiguration && attribute != kGraphOfEngine)
    return;
  int64_t filled = room;
  call.memory().read(count, &filled, sizeof filled);
  const AttributeValues parts{call.memory(), values,
                              static_cast<size_t>(std::clamp<int64_t>(filled, 0, std::max<int64_t>(room, 0)))};
  const UsedTensor* tensors = tensors_of(descriptor);
  for (size_t i = 0; i < parts.count; ++i) {
    if (GraphDescriptor* part = descriptors.find_or_add(parts.at<uint64_t>(i))) part->tensors = tensors;
  }
}

void forget_descriptor(uint64_t descriptor) {
  descriptors.erase(descriptor);
  variant_packs.erase(descriptor);
}

void declare_graph(LibraryCall& call, uint64_t plan, uint64_t variant_pack) {
  const UsedTensor* const all = tensors_of(plan);
  const VariantPack* pack = variant_packs.find(variant_pack);
  if (all == nullptr || pack == nullptr || pack->is_irregular || pack->id_count != pack->address_count)
    return call.give_up();
  const std::span ids(pack->ids, pack->id_count);
  for (const UsedTensor* tensor = all; tensor != &kEndOfTensors; tensor = tensor->next) {
    // What one operation makes for another is no input of the graph.
    if (tensor->role->use == Use::kRead && is_written(all, tensor->id)) continue;
    const auto bound = std::ranges::find(ids, tensor->id);
    if (bound == ids.end()) return call.give_up();
    call.declare(tensor->role->use, tensor->role->name, pack->addresses[bound - ids.begin()], tensor->extent);
  }
  call.declare(Use::kScratch, "its workspace", pack->workspace, of_unknown_length().or_none());
}

}  // namespace cuvet::interposer
