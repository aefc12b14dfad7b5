// The formats that a report can be written in. To add one, write its function and list it in formats.cpp.
#pragma once

#include <ostream>
#include <span>

#include "analyzer/findings/report.h"

namespace cuvet::render {

// What a run must have recorded to count as checked.
struct Demands {
  bool allows_no_calls = false;
  bool requires_complete = false;
};

struct Style {
  bool with_notes = false;  // JSON always holds them
  bool with_color = false;
  std::string source_root;   // empty to look for it
  std::string_view version;  // cuvet's own
  findings::Severity least_failing = findings::Severity::kError;
  bool never_fails = false;
  Demands demands;
};

struct Format {
  std::string_view name;
  void (*write)(const findings::Report&, const Style&, std::ostream&);
};

std::span<const Format> formats();
const Format* find_format(std::string_view name);

void write_text(const findings::Report& report, const Style& style, std::ostream& out);
void write_json(const findings::Report& report, const Style& style, std::ostream& out);
void write_sarif(const findings::Report& report, const Style& style, std::ostream& out);
void write_junit(const findings::Report& report, const Style& style, std::ostream& out);
void write_pytest(const findings::Report& report, const Style& style, std::ostream& out);

// The two parts of the text form.
std::string finding_text(const findings::Finding& finding, const findings::Summary& summary);
std::string summary_text(const findings::Summary& summary);

// Empty if the program was checked. If not, no format and no exit status may look like a pass.
std::string_view why_unchecked(const findings::Summary& summary, Demands demands);

// The user's line, as the text form shows it; nothing if the place has none.
void write_location(const findings::Place& place, bool with_color, std::ostream& out);

// As the report lists them, but with the minor ones last.
std::vector<const findings::Finding*> in_reading_order(const findings::Report& report);

}  // namespace cuvet::render
