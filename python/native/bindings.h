// The parts of the extension, by the file that holds each.
#pragma once

#include <nanobind/nanobind.h>

namespace treadle::python {

void bind_options(nanobind::module_& module);
void bind_session(nanobind::module_& module);

}  // namespace treadle::python
