// What a process held when it was killed or crashed. None of it is a leak, but it often shows why the process ended.
#pragma once

#include "analyzer/findings/ownership.h"
#include "analyzer/findings/report.h"
#include "analyzer/model/model.h"

namespace cuvet::findings {

Holdings holdings_of(const model::Model& model, Places& places);

}  // namespace cuvet::findings
