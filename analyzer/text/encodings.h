// Files that people edit, and that their editors and shells save in many ways.
#pragma once

#include <string>
#include <string_view>

namespace cuvet::text {

// Turns UTF-16, UTF-32 or Latin-1 into UTF-8 and every line ending into "\n". Byte-order marks and zero-width spaces
// go, and a no-break space becomes a plain one.
std::string plain_text(std::string_view bytes);

}  // namespace cuvet::text
