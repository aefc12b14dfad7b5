// The trace file format, as docs/contributing/trace-format.md describes it. Every number here is stored in traces, so
// add new numbers and never change existing ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cuvet::trace {

inline constexpr char kMagic[8] = {'C', 'U', 'V', 'E', 'T', 'T', 'R', 'C'};
inline constexpr uint32_t kFormatVersion = 1;
inline constexpr char kFileSuffix[] = ".cuvet";

// The file header and every chunk start at a multiple of this.
inline constexpr size_t kBlockSize = 4096;
inline constexpr size_t kMaxChunkSize = size_t{80} << 20;
inline constexpr size_t kMaxTextSize = size_t{64} << 20;  // a string or a stored image
inline constexpr size_t kMaxBytesSize = size_t{1} << 20;  // a struct, an array or a kernel's parameters
inline constexpr uint32_t kMaxFunctionId = 65535;
inline constexpr uint32_t kDefinitionLane = 0;
inline constexpr unsigned kHostRegionBits = 21;  // a kHostMemory remark stands for its whole region
inline constexpr unsigned kGetterSlots = 128;
inline constexpr unsigned kBytesSlots = 1024;

// A 56-bit value with a check byte in one word. One store updates both, and the reader can detect damage.
class Sealed {
 public:
  static constexpr uint64_t seal(uint64_t value) {
    uint64_t check = 0xa5;
    for (int shift = 0; shift < 56; shift += 8) check += (value >> shift) & 0xff;
    return value | (check << 56);
  }
  static constexpr uint64_t value_of(uint64_t sealed) { return sealed & ((uint64_t{1} << 56) - 1); }
  static constexpr bool intact(uint64_t sealed) { return seal(value_of(sealed)) == sealed; }
};

enum class Ending : uint8_t { kNotSeen = 0, kExit = 1, kExec = 2 };

// Why recording stopped early. The header holds this in its low byte and errno above it.
enum class Loss : uint8_t { kNone = 0, kCannotGrow = 1, kSizeLimit = 2, kCannotMap = 3, kOutOfMemory = 4 };

struct FileHeader {
  char magic[8];
  uint32_t version;
  uint32_t reserved;
  // All sealed.
  uint64_t size;  // where the last chunk ends
  uint64_t lanes;
  uint64_t ending;
  uint64_t loss;
  uint64_t skipped_calls;  // made while the recorder could not serve their thread
};

// `cuvet run` and `cuvet record` put this in the header's block if the process was killed. It is all zeros otherwise.
struct LastSighting {
  static constexpr size_t kOffset = 2048;
  // Both sealed.
  uint64_t milliseconds;   // when the process was last seen alive, on the clock of its calls
  uint64_t has_timed_out;  // 1 if --hang-timeout ended it
};
// The reader gives those two as properties, the first in nanoseconds. A running process was last seen just now.
inline constexpr char kLastSeenProperty[] = "last_seen";
inline constexpr char kTimedOutProperty[] = "timed_out";

// `cuvet run --live` keeps a sealed number at this offset of the header's block: how many bytes of chunks it has read
// and turned into holes. It is all zeros until the first.
inline constexpr size_t kGivenBackOffset = LastSighting::kOffset + sizeof(LastSighting);

// A process that is about to give up its right to open its file makes the file end in a hole of this size, from which
// it can still take chunks. It also sets the byte at this offset, which asks the launcher to keep the hole that large.
inline constexpr uint64_t kRoomAhead = uint64_t{64} << 20;
inline constexpr size_t kWantsRoomOffset = kGivenBackOffset + sizeof(uint64_t);

// A packed trace, once decompressed, is this header and then entries, each followed by its bytes.
inline constexpr char kPackedMagic[8] = {'C', 'U', 'V', 'E', 'T', 'P', 'A', 'K'};

struct PackedHeader {
  char magic[8];
  uint32_t version;
  uint32_t reserved;
};

enum class PackedKind : uint32_t { kProcess = 1, kResolved = 2 };

struct PackedEntry {
  PackedKind kind;
  uint32_t reserved;
  uint64_t size;
};

inline constexpr uint32_t kChunkMagic = 0x4b4e4843;

struct ChunkHeader {
  uint32_t magic;
  uint32_t lane;
  uint32_t sequence;  // within the lane
  uint32_t size;      // with this header
  uint32_t check;
  uint32_t getter_in_flight;  // a function id, from before a getter is called until it is recorded
  uint64_t commit;            // bytes of records in the low half, their checksum in the high half

  [[nodiscard]] constexpr uint32_t expected_check() const { return magic + lane * 3 + sequence * 5 + size * 7; }
};

// The checksum of a chunk's records. Each position has an odd weight, so any one changed byte changes the sum, and the
// writer can extend it byte by byte.
inline uint32_t checksum(uint32_t sum, size_t position, const uint8_t* bytes, size_t size) {
  // The sum of (byte + 1) * (2 * position + 1), with the multiplications taken out of the loop.
  uint32_t plain = 0;
  uint32_t from_end = 0;
  for (size_t i = 0; i < size; ++i) from_end += plain += bytes[i] + 1U;
  return sum + plain * static_cast<uint32_t>(2 * (position + size) + 1) - 2 * from_end;
}

// A record is its kind, the length of its payload as a varint, and the payload.
enum class RecordKind : uint8_t {
  // In any lane.
  kContinued = 1,
  // In the definition lane.
  kProperty = 2,
  kFunction = 3,
  kString = 4,
  kModule = 5,
  kStack = 6,
  kKernel = 7,
  kImage = 8,
  kDevice = 9,
  kGap = 10,
  // In the other lanes.
  kThread = 32,
  kContext = 33,
  kGetter = 34,
  kEnter = 35,
  kExit = 36,
  kRemark = 37,
  kRepeat = 38,
  kCallback = 39,
  kGpuSpan = 48,
  kRangeBegin = 49,
  kRangeEnd = 50,
  kLibraryBegin = 51,
  kLibraryEnd = 52,
  kRunningTest = 56,
  kDigests = 64,  // see digests.h
  kHostAccess = 72,
  kRuntimeFailure = 73,
  kCallbackReturn = 74,
  kPiece = 80,
  // A record of one byte: this bit plus a slot number. The getter in that slot was called again with the same values.
  kGetterAgain = 0x80,
};

// The status that the process gave to exit(), from 0 to 255. A process that ended in any other way lacks it.
inline constexpr char kExitStatusProperty[] = "exit_status";
inline constexpr char kExitTimeProperty[] = "exit_time";

// The number that --split-gpu was given, if it was.
inline constexpr char kSplitProperty[] = "split_gpu";

// The string that names the test or fixture which was running when the trace began. kRunningTest records replace it.
inline constexpr char kRunningTestProperty[] = "running_test";

// Properties that are set if the lanes may hold kGpuSpan records, or those of ranges.
inline constexpr char kGpuTimingProperty[] = "gpu_timing";
inline constexpr char kRangesProperty[] = "nvtx_ranges";

// The start of kRepeat's payload. The writer updates it in place, so the checksum counts it as zeros.
struct RepeatPayload {
  uint64_t count;    // sealed; all zeros until the first repeat
  uint64_t elapsed;  // sealed; from the exit before this record to that of the last repeat
};

enum class Library : uint8_t {
  kDriver = 0,
  kNvrtc = 1,
  kJitLink = 2,
  kRuntime = 3,
  kCompiler = 4,
  kGpuLibrary = 5,       // cuBLAS, NCCL and the others of libraries.txt
  kRuntimeByCupti = 32,  // a function of the runtime that CUPTI reported, without its arguments
};

// What a library call does with an operand. A scratch area is written, but only by kernels that are given its address.
enum class OperandUse : uint8_t { kRead = 0, kWrite = 1, kUpdate = 2, kScratch = 3 };

// How much of an operand's bytes a library call touches.
enum class Certainty : uint8_t {
  kAll = 0,
  kAllOrNone = 1,
  kSome = 2,
  kFromHere = 3,  // all of them, and an unknown number after them
};

// NCCL puts off the work of the calls in a group until the outermost group ends.
enum class Grouping : uint8_t { kNone = 0, kMember = 1, kStart = 2, kEnd = 3 };

// A piece is a part of a block that an allocator of the program's handed out, such as a tensor.
enum class Allocator : uint8_t { kPyTorch = 0, kCuPy = 1, kNvtx = 2 };

enum class PieceAction : uint8_t {
  kHandOut = 0,
  kHandBack = 1,
  kResize = 2,
  kRefuse = 3,  // it had no room for this size
  kExpose = 4,  // the program asked a tensor for this address; 0 if one was exported whole
  kOpenPool = 5,
  kEmptyPool = 6,
  kClosePool = 7,
  kUnknownVersion = 8,
};

// Set to 0 if the process was recorded with --no-tensors.
inline constexpr char kTensorsProperty[] = "tensors";

// What the host did to memory that device work may have been using.
enum class HostAccessKind : uint8_t { kRead = 0, kWrite = 1, kChanged = 2 };

// How the caller found the function.
enum class Route : uint8_t { kLinked = 0, kDlsym = 1, kProcAddress = 2 };

enum class Encoding : uint8_t {
  kUnsigned = 0,
  kSigned = 1,
  kFloat = 2,
  kFlags = 3,
  kString = 4,
  kStringList = 5,
  kBytes = 6,
  kImage = 7,
  kArguments = 8,
};

enum class FrameKind : uint8_t { kNative = 0, kPython = 1, kInferredPython = 2 };

// A cubin that is built with line information has its PTX in a section of this name.
inline constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";

enum class ImagePlace : uint8_t { kNotKept = 0, kStored = 1, kInModule = 2 };

// Facts about the call in progress that its arguments do not hold.
enum class RemarkKind : uint8_t {
  kDriverLog = 0,      // a string
  kCompilerLog = 1,    // a string
  kContextEnded = 2,   // 1 if releasing the primary context ended it, else 0
  kSyncResult = 3,     // the result of the wait that --sync-launches added
  kHostMemory = 4,     // an address among a kernel's arguments that is in the host's own memory
  kCallbackToken = 5,  // what the callback record of this host function will carry
  kHashed = 16,        // 1 if --hash-buffers hashed the memory of this call, 0 if it had to leave it out
  kDigests = 17,       // made by the reader: where a kDigests record lies in the call's storage, as offset << 32 | size
  kEntered = 32,       // made by the reader: when a failed call of the runtime was entered
};

enum class GapKind : uint8_t {
  kUnknownFunction = 0,
  kDeepBind = 1,
  kNoParameterLayout = 2,
  kUnknownPython = 3,
  kNoUnwinder = 4,
  kOtherNamespace = 5,  // a driver was loaded where the hooks are not
  kOutOfHooks = 6,
  kCutArgument = 7,          // the subject is the function, an array of which was too long to keep
  kUnseenHandleRelease = 8,  // the program may destroy libraries' handles without that being recorded
  kNoGpuTiming = 16,         // the subject says why
  kNotSplit = 24,            // the subject is a module that saw one device in spite of --split-gpu
  kHostNotWatched = 32,      // the same
  kNoRuntimeCalls = 33,      // the same
};

}  // namespace cuvet::trace
