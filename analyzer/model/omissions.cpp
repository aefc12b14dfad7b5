#include "analyzer/model/omissions.h"

#include "analyzer/model/objects.h"
#include "analyzer/model/ordering.h"
#include "analyzer/model/plan.h"

namespace cuvet::model {
namespace {

std::string reason_text(Omission reason) {
  switch (reason) {
    case Omission::kGraphTooDeep:
      return "graphs nested more than " + std::to_string(Graph::kMaxNesting) + " deep were not checked";
    case Omission::kGraphTooLarge: return "a graph was too large to be checked in full";
    case Omission::kUnknownNode:
      return "a graph's nodes were not checked after a change to one that cuvet could not identify";
    case Omission::kUnknownEdges: return "races within a graph were not checked, since some of its edges are unknown";
    case Omission::kDeviceUpdatableNode:
      return "a graph has nodes that the device can change, and only their first arguments were checked";
    case Omission::kUnknownGraph: return "a graph whose creation is not in the trace was not checked";
    case Omission::kDeviceLaunch: return "a graph can be launched from the device, and such launches are not seen";
    case Omission::kDecompression: return "the memory that cuMemBatchDecompressAsync touches was not checked";
    case Omission::kTooManyWaits: return "too many host functions or polling threads were pending to follow each one";
    case Omission::kForgottenObject:
      return "a handle or address may be one that was released too long ago; cuvet remembers the latest " +
             std::to_string(Objects::kMaxDead);
    case Omission::kTooManyStreams:
      return "work waited for more than " + std::to_string(Ordering::kMaxClockSize) +
             " unfinished streams or graph branches, so races with the oldest were not checked";
    case Omission::kHostNode:
      return "races with the work before a graph's host function may be missed, since that can tell any thread to go "
             "on";
    case Omission::kUnseenSignal:
      return "races around writes of and waits for values or semaphores may be missed, since those can order anything";
  }
  return {};
}

}  // namespace

std::string describe(Omission reason, uint64_t count) {
  return reason_text(reason) + (count == 1 ? "" : " (" + std::to_string(count) + " times)");
}

}  // namespace cuvet::model
