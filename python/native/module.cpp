// treadle._native: the C++ interface as plain Python values. The package checks the arguments.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <new>

#include "arrays.h"
#include "treadle/treadle.h"

namespace treadle::python {
namespace {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Names come from files and drivers, so they need not be valid UTF-8.
nb::object to_text(std::string_view bytes) {
  const auto size = static_cast<Py_ssize_t>(bytes.size());
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), size, "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

void translate_exception(const std::exception_ptr& thrown, void* error_type) {
  const auto raise = [&](std::string_view message) {
    PyErr_SetObject(static_cast<PyObject*>(error_type), to_text(message).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error.what());
  } catch (const std::bad_alloc&) {
    raise("there is not enough memory");
  }
}

void bind_error(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc("treadle.Error",
                                             "Any failure in treadle. The message names its cause.",
                                             PyExc_RuntimeError, nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(translate_exception, type);
}

// Each line here is a keyword of treadle.Session, with the words for its error message.
void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init())
      .def_rw("backends", &Options::backends, "a list of names, such as ['opencl', 'cpu']")
      .def_rw("threads", &Options::threads, "an integer")
      .def_rw("loop_timeout", &Options::loop_timeout, "a number of seconds");
}

nb::object describe_shape(const TensorInfo& info) {
  if (!info.shape) return nb::none();
  nb::list axes;
  for (const Dimension& axis : *info.shape) {
    axes.append(axis.size || axis.name.empty() ? nb::cast(axis.size) : to_text(axis.name));
  }
  return nb::tuple(axes);
}

nb::list describe_tensors(const std::vector<TensorInfo>& infos) {
  nb::list rows;
  for (const TensorInfo& info : infos) {
    rows.append(nb::make_tuple(to_text(info.name), name_of(info.dtype), describe_shape(info),
                               info.scale, info.zero_point));
  }
  return rows;
}

nb::list describe_devices() {
  nb::list rows;
  for (const Device& device : devices()) {
    rows.append(nb::make_tuple(device.id, device.backend, to_text(device.name), device.kind,
                               to_text(device.details)));
  }
  return rows;
}

Session from_path(const nb::bytes& path, const Options& options) {
  const std::string name(path.c_str(), path.size());
  const nb::gil_scoped_release released;
  return Session(Model::load(name), options);
}

Session from_memory(const InputArray& bytes, const Options& options) {
  const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.nbytes());
  return Session(Model::load(contents), options);
}

nb::dict run(const Session& session, const std::map<std::string, InputArray>& arrays) {
  NamedTensors inputs;
  for (const auto& [name, array] : arrays) inputs.set(name, view_as_tensor(array));
  const NamedTensors outputs = [&] {
    const nb::gil_scoped_release released;
    return session.run(inputs);
  }();
  nb::dict results;
  for (const auto& [name, tensor] : outputs) results[to_text(name)] = to_numpy(tensor);
  return results;
}

void bind_session(nb::module_& module) {
  nb::class_<Session>(module, "Session")
      .def_static("from_path", from_path)
      .def_static("from_memory", from_memory, WithoutGil())
      .def("inputs", [](const Session& self) { return describe_tensors(self.inputs()); })
      .def("outputs", [](const Session& self) { return describe_tensors(self.outputs()); })
      .def("run", run)
      .def("reset_state", &Session::reset_state, WithoutGil())
      .def("prepare", &Session::prepare, WithoutGil())
      .def(
          "plan_json", [](const Session& self) { return self.plan().to_json(); }, WithoutGil());
}

}  // namespace

NB_MODULE(_native, module) {
  bind_error(module);
  bind_options(module);
  bind_session(module);
  module.def("devices", describe_devices);
  module.def("version", version);
}

}  // namespace treadle::python
