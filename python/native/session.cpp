// Session, Execution, and tensors on a device.
#include "treadle/session.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"

namespace treadle::python {
namespace {

namespace nb = nanobind;

NamedTensors to_tensors(const nb::dict& values) {
  NamedTensors tensors;
  for (const auto& [name, value] : values)
    tensors.set(nb::cast<std::string>(name), to_tensor(value));
  return tensors;
}

nb::dict from_tensors(const NamedTensors& tensors) {
  nb::dict values;
  for (const auto& [name, tensor] : tensors) values[to_text(name)] = from_tensor(tensor);
  return values;
}

nb::dict run(const Session& session, const nb::dict& values) {
  const NamedTensors inputs = to_tensors(values);
  return from_tensors(without_gil([&] { return session.run(inputs); }));
}

nb::tuple observe(const Session& session, const nb::dict& values,
                  const std::vector<std::string>& names) {
  const NamedTensors inputs = to_tensors(values);
  NamedTensors seen;
  const auto note = [&](const Session::Observation& what) { seen.set(what.name, what.tensor); };
  const NamedTensors outputs = without_gil([&] { return session.observe(inputs, note, names); });
  return nb::make_tuple(from_tensors(outputs), from_tensors(seen));
}

void bind_execution(nb::module_& module) {
  nb::class_<Tensor>(module, "DeviceTensor", "An output that was left on a device.")
      .def_prop_ro("shape", [](const Tensor& self) { return nb::tuple(nb::cast(self.shape())); })
      .def_prop_ro("dtype",
                   [](const Tensor& self) {
                     return nb::module_::import_("numpy").attr("dtype")(name_of(self.dtype()));
                   })
      .def(
          "numpy",
          [](const Tensor& self) {
            return from_tensor(without_gil([&] { return self.to_host(); }));
          },
          "A copy in host memory.");

  nb::class_<Execution>(module, "Execution")
      .def("bind",
           [](Execution& self, std::string_view name, nb::handle value) {
             const Tensor tensor = to_tensor(value);
             // An output on a device waits for the plan. For any other, the GIL is not worth giving
             // up.
             if (!tensor.is_on_device()) return self.bind(name, tensor);
             without_gil([&] { self.bind(name, tensor); });
           })
      .def(
          "allocate",
          [](Execution& self, std::string_view name, const std::optional<Shape>& shape) {
            return from_tensor(without_gil([&] { return self.allocate(name, shape); }));
          },
          nb::arg(), nb::arg().none())
      .def("keep_on_device", &Execution::keep_on_device, WithoutGil())
      .def("carry", &Execution::carry)
      .def("run",
           [](Execution& self, const nb::dict& values) {
             const NamedTensors inputs = to_tensors(values);
             without_gil([&] { self.run(inputs); });
           })
      .def("output", [](const Execution& self,
                        std::string_view name) { return from_tensor(self.output(name)); })
      .def("cancel", &Execution::cancel)
      .def("reset_state", &Execution::reset_state);
}

}  // namespace

void bind_session(nb::module_& module) {
  bind_execution(module);
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Model&, const Options&>(), WithoutGil())
      .def("inputs", [](const Session& self) { return describe_tensors(self.inputs()); })
      .def("outputs", [](const Session& self) { return describe_tensors(self.outputs()); })
      .def("run", run)
      .def("observe", observe)
      .def("execution", &Session::execution)
      .def("reset_state", &Session::reset_state, WithoutGil())
      .def("prepare", &Session::prepare, WithoutGil())
      .def(
          "plan_json", [](const Session& self) { return self.plan().to_json(); }, WithoutGil());
}

}  // namespace treadle::python
