#include "analyzer/accesses/access.h"

namespace cuvet::accesses {
namespace {

bool do_kinds_conflict(const Touch& a, const Touch& b) {
  if (a.form == Form::kFree || b.form == Form::kFree) return true;
  if (a.is_signal || b.is_signal) return false;
  return (a.writes() || b.writes()) && (a.kind != Kind::kAtomic || b.kind != Kind::kAtomic);
}

bool is_guess(const Touch& touch) { return touch.certain.empty() && touch.doubt == Doubt::kHowFar; }

}  // namespace

Conflict conflict_of(const Touch& a, const Touch& b) {
  if (!do_kinds_conflict(a, b)) return Conflict::kNone;
  if (a.is_vague() || b.is_vague()) {
    // Wherever the vague one lands, the other one must be there too.
    const bool is_inescapable = a.is_vague() ? covers(b.certain, a.possible) : covers(a.certain, b.possible);
    return is_inescapable ? Conflict::kLikely : Conflict::kNone;
  }
  if (is_guess(a) || is_guess(b)) return a.bytes().address == b.bytes().address ? Conflict::kLikely : Conflict::kNone;
  if (!overlap(a.bytes(), b.bytes())) return Conflict::kNone;
  return a.certain.empty() || b.certain.empty() ? Conflict::kLikely : Conflict::kCertain;
}

}  // namespace cuvet::accesses
