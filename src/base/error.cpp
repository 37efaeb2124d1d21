#include "base/error.h"
#include "base/printable.h"

namespace treadle {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, printable(fmt::vformat(format, arguments)));
}

}  // namespace treadle
