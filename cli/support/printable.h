// Showing text that comes from a file. The library's own function for this is not public.
#pragma once

#include <string>
#include <string_view>

namespace treadle::cli {

/// A name from a model, with its control characters spelt out so that they cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace treadle::cli
