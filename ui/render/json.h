// The JSON form of a report's parts.
#pragma once

#include <nlohmann/json.hpp>

#include "analyzer/findings/report.h"

namespace cuvet::render {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text);
Json to_json(const findings::Frame& frame);
Json to_json(const accesses::Coverage& coverage);
Json to_json(const findings::Report& report);
// Adds the keys location, call and stack.
void add_place(Json& json, const findings::Place& place);
// Invalid UTF-8 is replaced, never an error.
std::string json_text(const Json& json, int indent = -1);

}  // namespace cuvet::render
