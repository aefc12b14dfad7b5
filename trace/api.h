// The description of the CUDA API. The tables are generated from the toolkit's headers and overlay.txt.
#pragma once

#include <cstdint>
#include <span>

#include "trace/format.h"

namespace cuvet::trace {

// The sections of overlay.txt, which says what each one means.
enum class CallClass : uint8_t {
  kOther,
  kLookUp,
  kProbe,
  kGetter,
  kQuery,
  kInitialize,
  kCreate,
  kBorrow,
  kRetain,
  kDestroy,
  kAllocate,
  kFree,
  kRuntimeRelease,
  kCopy,
  kMemset,
  kAdvise,
  kLaunch,
  kHostFunction,
  kRecordEvent,
  kWaitEvent,
  kSynchronize,
  kImplicitWait,
  kWaitUnseen,
  kSignal,
  kStreamWork,
  kSetContext,
  kPrimaryContext,
  kPeerAccess,
  kSetAccess,
  kSetPool,
  kSetFlags,
  kBeginCapture,
  kEndCapture,
  kUpdateCapture,
  kAddNode,
  kSetNode,
  kSetNodeAttribute,
  kEnableNode,
  kRemoveNode,
  kListNodes,
  kEditEdges,
  kCopyGraph,
  kUpdateGraph,
  kUploadGraph,
  kLaunchGraph,
  kCompile,
  kCompiledImage,
  kCallback,        // not a call: the start of a host function
  kCallbackReturn,  // not a call: its end
  kHostAccess,      // not a call: the host touched memory that the device may be using
};

enum class Variant : uint8_t {
  kNone,
  // Kinds of memory.
  kDevice,
  kPitched,
  kManaged,
  kPinned,
  kRegistered,
  kAlias,
  kPool,
  kIpc,
  kReservation,
  kMapping,
  kGlobal,
  kExternal,
  // Forms of the other classes.
  kPeer,
  kBatch,
  kRetain,
  kRelease,
  kReset,
  kAdd,
  kRemove,
  kWait,
  kCapture,
  kRoots,
};

enum class Role : uint8_t {
  kTarget,  // what the call creates, destroys or acts on
  kFrom,    // the object that the target comes from or belongs to
  kDevice,
  kFlags,
  kName,
  kPath,
  kSource,
  kImage,
  kAddress,
  kWrites,
  kReads,
  kSize,
  kPitch,
  kWidth,
  kHeight,
  kValue,
  kKernel,
  kParameters,  // a struct or array that describes the work
  kGraph,
  kNode,
  kDependencies,
};
inline constexpr int kRoleCount = static_cast<int>(Role::kDependencies) + 1;

// ---- For the interposer: how to call a function and what to record of it.

// Where the recorder finds a field's value.
enum class Source : uint8_t {
  kValue,              // the argument itself
  kValueStruct,        // a struct passed by value
  kPointee,            // the scalar that the argument points to
  kStruct,             // the struct that it points to
  kArray,              // `count` holds the number of elements
  kArrayCountedBy,     // `count` points to the number of elements
  kText,               // a C string
  kTextPointee,        // a pointer to a C string that the library owns
  kTextList,           // an array of C strings
  kImage,              // a module image; `count`, if any, holds its size
  kLaunchAttributes,   // the attributes that a CUlaunchConfig points to
  kArguments,          // kernelParams, with `extra` in `count`
  kNodeArguments,      // the same inside a CUDA_KERNEL_NODE_PARAMS of `size` bytes
  kAnyNodeArguments,   // the same inside a CUgraphNodeParams
  kListArguments,      // the same inside an array of CUDA_LAUNCH_PARAMS
  kCaptureFrontier,    // the nodes that cuStreamGetCaptureInfo gives; `count` points to their number
  kConditionalBodies,  // the graphs that a CUgraphNodeParams of a conditional node has been given
  kAllocationAccess,   // the access descriptors of an allocation node, in either kind of node parameters
};

inline constexpr uint8_t kNoArgument = 0xff;

struct FieldSpec {
  const char* name;
  const char* type;
  Encoding encoding;
  Source source;
  bool is_output;
  uint8_t argument;
  uint8_t count;
  uint16_t size;  // of the scalar, the struct or one element
};

struct ParameterSpec {
  uint16_t size;
  bool is_float;
};

struct FunctionSpec {
  const char* symbol;
  const char* name;  // without _v2 or _ptsz
  Library library;
  CallClass call_class;
  Variant variant;
  bool per_thread;  // stream 0 is the calling thread's default stream
  int version;      // the CUDA version from which cuGetProcAddress hands out this ABI
  std::span<const ParameterSpec> parameters;
  std::span<const FieldSpec> fields;
  uint8_t role_fields[kRoleCount];  // an index into `fields`, or kNoArgument
  uint8_t stream_field;

  [[nodiscard]] const FieldSpec* field(Role role) const {
    const uint8_t index = role_fields[static_cast<int>(role)];
    return index == kNoArgument ? nullptr : &fields[index];
  }
};

// A name under which libcuvet.so exports a function. Its place in the table is the number of its hook.
struct ExportSpec {
  const char* symbol;
  const char* version;  // the ELF symbol version, or null
  uint16_t function;
};

extern const std::span<const FunctionSpec> kFunctions;  // sorted by name, then by version
extern const std::span<const ExportSpec> kExports;      // sorted by symbol
extern const int kToolkitVersion;

// ---- For the analyzer: what a recorded function means. Found by name, so any build reads any build's trace.

struct RoleSpec {
  Role role;
  const char* argument;
};

struct Meaning {
  const char* name;
  CallClass call_class;
  Variant variant;
  std::span<const RoleSpec> roles;
};

struct Constant {
  const char* name;
  int64_t value;
};

// An enum, or a family of flag macros.
struct ConstantSet {
  const char* name;
  std::span<const Constant> constants;
};

struct Member {
  const char* name;
  const char* type;
  uint16_t offset;
  uint16_t size;
};

struct StructLayout {
  const char* name;
  uint16_t size;
  std::span<const Member> members;
};

// Each sorted by name.
extern const std::span<const Meaning> kMeanings;
extern const std::span<const ConstantSet> kConstantSets;
extern const std::span<const StructLayout> kStructLayouts;

}  // namespace cuvet::trace
