// The parts of the module, and what they share.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "treadle/model.h"

namespace treadle::python {

using WithoutGil = nanobind::call_guard<nanobind::gil_scoped_release>;

template <typename Function>
auto without_gil(const Function& function) {
  const nanobind::gil_scoped_release released;
  return function();
}

nanobind::list describe_tensors(const std::vector<TensorInfo>& infos);

void bind_model(nanobind::module_& module);
void bind_options(nanobind::module_& module);
void bind_session(nanobind::module_& module);

}  // namespace treadle::python
