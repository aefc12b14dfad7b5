// The few things that several hundred API functions come down to.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

namespace cuvet::trace {
struct LibraryCall;
}

namespace cuvet::decode {

enum class Kind : uint8_t {
  kMemory,
  kContext,
  kGreenContext,
  kStream,
  kEvent,
  kModule,
  kLibrary,
  kFunction,  // a CUfunction or a CUkernel: launches accept either
  kLinkState,
  kArray,
  kMipmappedArray,
  kTexture,
  kSurface,
  kTextureReference,
  kPool,
  kPhysicalMemory,
  kExternalMemory,
  kExternalSemaphore,
  kGraph,
  kGraphExec,
  kGraphicsResource,
  kProgram,
  kJitLink,
  // The rest belong to libraries.
  kBlasHandle,
  kBlasLtHandle,
  kDnnHandle,
  kFftPlan,
  kRandomGenerator,
  kSolverHandle,
  kSparseHandle,
};
inline constexpr size_t kKindCount = static_cast<size_t>(Kind::kSparseHandle) + 1;
inline bool is_library_handle(Kind kind) { return kind >= Kind::kBlasHandle; }

enum class MemoryKind : uint8_t {
  kDevice,
  kManaged,
  kPinned,
  kRegistered,
  kAlias,  // the device's address for registered host memory
  kPool,
  kGraph,
  kIpc,
  kReservation,
  kMapping,
  kGlobal,
  kExternal,
};

// Where the memory of a pool, a mapping or a graph lies. For other kinds, the kind itself says that.
enum class Placement : uint8_t { kDevice, kHost, kManaged };

// Devices past the last bit count as members.
class DeviceSet {
 public:
  [[nodiscard]] bool has(int device) const { return !fits(device) || bits_[static_cast<size_t>(device)]; }
  void set(int device, bool value) {
    if (fits(device)) bits_[static_cast<size_t>(device)] = value;
  }

 private:
  static bool fits(int device) { return device >= 0 && device < 64; }
  std::bitset<64> bits_;
};

struct Handle {
  Kind kind = Kind::kMemory;
  uint64_t value = 0;
  bool operator==(const Handle&) const = default;
};

inline constexpr uint64_t kLegacyStream = 1;
inline constexpr uint64_t kPerThreadStream = 2;
inline constexpr int kNoDevice = -1;

enum class Access : uint8_t { kNone, kRead, kWrite };

// Rows of bytes, in layers.
struct Range {
  uint64_t address = 0;
  uint64_t width = 0;
  Access access = Access::kNone;
  bool is_device_side = false;  // the call promises that this is no pageable host memory
  uint64_t rows = 1;
  uint64_t pitch = 0;
  uint64_t layers = 1;
  uint64_t layer_pitch = 0;

  [[nodiscard]] bool empty() const { return width == 0 || rows == 0 || layers == 0; }
  // From the first byte to just past the last; it saturates.
  [[nodiscard]] uint64_t extent() const {
    const auto term = [](uint64_t count, uint64_t step) { return static_cast<__uint128_t>(count - 1) * step; };
    const __uint128_t total = empty()
                                  ? 0
                                  : (term(layers, layer_pitch) >> 64 != 0 ? UINT64_MAX : term(layers, layer_pitch)) +
                                        term(rows, pitch) + width;
    return total > UINT64_MAX - address ? UINT64_MAX - address : static_cast<uint64_t>(total);
  }
  [[nodiscard]] uint64_t bytes() const { return width * rows * layers; }
  bool operator==(const Range&) const = default;
};

// Changes nothing in the model; its handles are still checked.
struct Other {};

struct Create {
  Handle handle;
  Handle parent;             // what it comes from, if not the current context
  bool is_borrowed = false;  // the caller need not destroy it
  bool is_non_blocking = false;
  bool is_shared = false;  // another process can act on it
  bool syncs_memory_operations = false;
  int device = kNoDevice;
  uint64_t size = 0;
  uint32_t name = 0;  // ids in the trace
  uint32_t image = 0;
  Placement placement = Placement::kDevice;
};

struct Retain {
  Handle handle;
};

struct Destroy {
  Handle handle;
};

struct Allocate {
  MemoryKind kind;
  uint64_t address = 0;
  uint64_t size = 0;  // 0 if unknown
  Handle from;
  uint32_t name = 0;
  uint64_t host_address = 0;  // of an alias
  // Of a graph's allocation:
  int device = kNoDevice;
  Placement placement = Placement::kDevice;
  DeviceSet access;
};

struct Free {
  MemoryKind call_kind;  // the kind that this release call is named for
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_automatic = false;  // a graph frees the allocation of its previous launch
};

struct Transfer {
  enum class Form : uint8_t { kCopy, kPeerCopy, kMemset, kAdvice };
  Form form;
  std::vector<Range> ranges;
  bool is_async = false;

  // When the source of a copy in a batch is read.
  enum class Reading : uint8_t { kInStreamOrder, kDuringCall, kAtAnyTime };
  struct BatchEntry {
    uint32_t copy;  // counted from 0
    Reading reading;
  };
  std::vector<BatchEntry> batch;  // one for each range of a batch of copies, and otherwise empty

  [[nodiscard]] const BatchEntry& entry_of(const Range& range) const {
    return batch[static_cast<size_t>(&range - ranges.data())];
  }
};

struct Launch {
  uint64_t function = 0;
  uint32_t kernel = 0;  // an id in the trace
  std::span<const uint8_t> arguments;
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t shared_bytes = 0;
  // Events that the launch itself records. Work that waits for the first may run alongside the kernel.
  uint64_t start_event = 0;
  uint64_t end_event = 0;
  bool is_device_updatable = false;  // in a graph, other kernels can change its arguments
  // Of a launch on several devices: whether all their streams wait for each other before it, and after it.
  bool joins_before = false;
  bool joins_after = false;
  std::shared_ptr<const std::vector<uint8_t>> own_bytes;
  std::shared_ptr<const trace::LibraryCall> library_call;  // the one that launched it, if any

  // A copy that outlives the call.
  [[nodiscard]] Launch kept() const;
};

struct HostFunction {
  uint64_t token = 0;  // 0 if its start is not recorded
};

struct HostFunctionStart {
  uint64_t token;
};

struct RecordEvent {
  uint64_t event = 0;
  std::optional<Handle> context;  // instead of a stream
  bool is_external = false;
};

struct WaitEvent {
  uint64_t event = 0;
  std::optional<Handle> context;
  bool is_external = false;
};

// The host learns that a context's, a stream's or an event's work is done.
struct Synchronize {
  Handle target;  // a context of 0 is the current one
  bool is_query = false;
};

// The call waits for the current context's work, although that is not its purpose.
struct ImplicitWait {};

// A stream waits for something that the trace cannot follow.
struct WaitUnseen {
  bool signals = false;  // as a Marker can
};

// Takes a place in a stream.
struct Marker {
  bool signals = false;  // it shows the stream's progress to the host or to another process
  bool touches_unknown_memory = false;
};

// The host touched memory that device work may have been using. It is no call.
struct HostAccess {
  enum class Kind : uint8_t { kRead, kWrite, kChanged };  // as in the trace
  Kind kind;
  uint64_t address;
  uint64_t size;
  uint64_t submitted;  // of a source that has changed: when its upload was entered
};

struct SetContext {};

// Makes synchronous copies and memsets wait for the device, or stops that. With neither an address nor a device it
// applies to the current context.
struct SyncMemoryOperations {
  bool enabled = false;
  uint64_t address = 0;
  int device = kNoDevice;  // whose primary context it applies to
};

struct PrimaryContext {
  enum class Change : uint8_t { kRetain, kRelease, kReset };
  Change change;
  int device = kNoDevice;
  uint64_t handle = 0;
  bool ends_it = false;
};

struct PeerAccess {
  uint64_t peer = 0;
  bool enabled = false;
};

struct SetAccess {
  struct Grant {
    int device;
    bool allowed;
  };
  uint64_t pool = 0;  // or else the mappings in a range
  uint64_t address = 0;
  uint64_t size = 0;
  std::vector<Grant> grants;
};

struct SetPool {
  uint64_t pool = 0;
  int device = kNoDevice;
};

struct Dependency {
  uint64_t node = 0;
  bool is_on_start = false;  // it waits only until that kernel has begun
};

struct BeginCapture {
  uint32_t mode = 0;
  uint64_t graph = 0;
  std::vector<Dependency> dependencies;
};

struct EndCapture {
  uint64_t graph = 0;
};

struct UpdateCapture {
  std::vector<Dependency> dependencies;
  bool replaces = false;
};

// The program is given the graph of a capture, and the nodes that the stream's next one will depend on.
struct InspectCapture {
  uint64_t graph = 0;
  std::vector<uint64_t> nodes;
};

// The work of a node that runs at most one of its bodies, or one body any number of times.
struct Conditional {
  std::vector<uint64_t> bodies;  // empty in traces of earlier releases
};

// What a graph node does. A child graph is a LaunchGraph of a Kind::kGraph.
struct Action;

struct AddNode {
  uint64_t graph = 0;
  uint64_t node = 0;
  std::vector<Dependency> dependencies;
  std::shared_ptr<const Action> work;
  bool moves_child = false;  // the node takes over its child graph instead of copying it
};

struct EditNode {
  enum class Change : uint8_t { kSetWork, kEnable, kDisable, kRemove, kMakeDeviceUpdatable };
  Change change;
  uint64_t exec = 0;  // 0 to edit the node in its own graph
  uint64_t node = 0;
  std::shared_ptr<const Action> work;
};

struct ListNodes {
  uint64_t graph = 0;
  std::vector<uint64_t> nodes;
  uint64_t original = 0;  // the one node is this one's counterpart in a clone
  bool are_roots = false;
};

struct EditEdges {
  uint64_t graph = 0;
  std::vector<Dependency> from;
  std::vector<uint64_t> to;
  bool add = false;
};

// Clones, instantiates or updates.
struct CopyGraph {
  Handle target;
  uint64_t source = 0;
  bool is_update = false;
  bool frees_on_launch = false;
  bool launches_from_device = false;
};

struct UploadGraph {
  Handle graph;
};

struct LaunchGraph {
  Handle graph;
};

using Operation = std::variant<Other, Create, Retain, Destroy, Allocate, Free, Transfer, Launch, HostFunction,
                               HostFunctionStart, RecordEvent, WaitEvent, Synchronize, ImplicitWait, WaitUnseen, Marker,
                               SetContext, SyncMemoryOperations, PrimaryContext, PeerAccess, SetAccess, SetPool,
                               BeginCapture, EndCapture, UpdateCapture, InspectCapture, Conditional, AddNode, EditNode,
                               ListNodes, EditEdges, CopyGraph, UploadGraph, LaunchGraph, HostAccess>;

struct Action {
  Operation operation;
  uint64_t stream = 0;          // 0 if none applies: the default stream is kLegacyStream or kPerThreadStream
  std::vector<Handle> handles;  // all that the call was given, apart from its stream
};

}  // namespace cuvet::decode
