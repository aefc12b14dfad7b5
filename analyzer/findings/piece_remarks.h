// What the summary says about allocators whose pieces were not followed, or made no sense.
#pragma once

#include "analyzer/findings/ownership.h"
#include "analyzer/findings/report.h"
#include "analyzer/model/pieces.h"

namespace cuvet::findings {

void add_piece_remarks(const model::Pieces& pieces, const trace::Definitions& definitions, Places& places,
                       ProcessSummary& summary);

}  // namespace cuvet::findings
