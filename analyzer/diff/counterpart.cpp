// A struct argument is often only partly filled in, as in PyTorch's optimizers. Its other words hold whatever was on
// the stack, such as pointers to tensors, and not the same ones in each run. So where several words point to a buffer
// that the launch wrote, the one to trust is the one whose buffer the other run wrote too.
#include "analyzer/diff/counterpart.h"

#include <algorithm>

#include "trace/digests.h"
#include "trace/reader/call.h"

namespace cuvet::diff {
namespace {

bool is_written_alike(const Buffer& a, const Buffer& b) {
  const size_t pages = output_pages(a, b);
  for (size_t page = 0; page < pages; ++page) {
    if (output_differs(a, b, page)) return false;
  }
  return true;
}

const Buffer* find_buffer(const Event& event, uint64_t Buffer::* key, uint64_t value) {
  const auto found = std::ranges::find(event.buffers, value, key);
  return found == event.buffers.end() ? nullptr : &*found;
}

// Two arguments with the same address share a buffer, which has the place of the first.
const Buffer* pointed_to(const Event& launch, size_t offset) {
  return find_buffer(launch, &Buffer::address, word_at(launch, offset));
}

// Returns a buffer that `other` wrote through a word which in `launch` points to `buffer`, if possible one with the
// same result.
const Buffer* written_partner(const Buffer& buffer, const Event& launch, const Event& other) {
  const Buffer* first = nullptr;
  for (size_t offset = buffer.place; offset < launch.arguments.size(); offset += 8) {
    const Buffer* partner = word_at(launch, offset) == buffer.address ? pointed_to(other, offset) : nullptr;
    if (partner == nullptr || !partner->is_written()) continue;
    if (is_written_alike(buffer, *partner)) return partner;
    if (first == nullptr) first = partner;
  }
  return first;
}

const Buffer* partner_in_launch(const Buffer& ours, const Pair& pair) {
  const Buffer* theirs = pointed_to(*pair.b, ours.place);
  if (ours.is_written()) {
    const Buffer* written = written_partner(ours, *pair.a, *pair.b);
    return written != nullptr ? written : theirs;
  }
  const bool is_taken =
      theirs != nullptr && theirs->is_written() && written_partner(*theirs, *pair.b, *pair.a) != nullptr;
  return is_taken ? nullptr : theirs;
}

}  // namespace

uint64_t word_at(const Event& event, size_t offset, size_t size) {
  if (offset >= event.arguments.size()) return 0;
  return trace::read_as<uint64_t>(
      trace::Bytes(event.arguments).subspan(offset, std::min(size, event.arguments.size() - offset)));
}

size_t common_pages(const Buffer& a, const Buffer& b) {
  const size_t pages = std::min(a.before.size(), b.before.size());
  return a.offset_of(pages) == b.offset_of(pages) ? pages : pages - 1;
}

size_t output_pages(const Buffer& a, const Buffer& b) {
  return std::min(common_pages(a, b), std::max(a.change.size(), b.change.size()));
}

bool output_differs(const Buffer& a, const Buffer& b, size_t page) {
  return (a.changed(page) || b.changed(page)) && a.after(page) != b.after(page);
}

const Buffer* counterpart(const Buffer& buffer, const Pair& pair) {
  const Buffer* found = pair.a->kind == Event::Kind::kLaunch ? partner_in_launch(buffer, pair)
                                                             : find_buffer(*pair.b, &Buffer::place, buffer.place);
  const bool is_comparable = found != nullptr && ((found->flags | buffer.flags) & trace::kHoldsAddresses) == 0 &&
                             (found->address - buffer.address) % trace::kPageAlignment == 0;
  return is_comparable ? found : nullptr;
}

}  // namespace cuvet::diff
