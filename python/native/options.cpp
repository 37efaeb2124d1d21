// The keywords of treadle.Session.
#include "treadle/options.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "progress_bar.h"

namespace treadle::python {
namespace {

namespace nb = nanobind;

void log_warning(const std::string& message) {
  const nb::gil_scoped_acquire acquired;
  const nb::object logger = nb::module_::import_("logging").attr("getLogger")("treadle");
  logger.attr("warning")("%s", to_text(message));
}

/// Runs Python's signal handlers, which only the main thread may. What one raises, such as
/// KeyboardInterrupt, stays pending.
std::function<bool()> signal_check() {
  const nb::object main_thread = nb::module_::import_("threading").attr("main_thread")();
  return [main = nb::cast<std::uint64_t>(main_thread.attr("ident"))] {
    if (PyThread_get_thread_ident() != main) return false;
    const nb::gil_scoped_acquire acquired;
    return PyErr_CheckSignals() != 0;
  };
}

void define_choice(nb::class_<Options>& options, const char* name) {
  options.def_prop_rw(
      name, [](const Options&) { return nb::none(); },
      [name](Options& self, const std::string& value) { self.set(name, value); }, "a string");
}

/// Those that the environment has set under other names stay.
void add_backend_options(Options& options, const decltype(Options::backend_options)& given) {
  for (const auto& [backend, values] : given) {
    options.backend_options.try_emplace(backend);  // So that its name is checked.
    for (const auto& [name, value] : values) options.backend_options[backend][name] = value;
  }
}

}  // namespace

// Each line here is a keyword, with the words for its error message.
void bind_options(nb::module_& module) {
  nb::class_<Options> options(module, "Options");
  options
      .def("__init__",
           [](Options* self) {
             Options defaults = Options::from_environment();
             defaults.on_warning = log_warning;
             defaults.should_stop = signal_check();
             defaults.on_progress = show_progress_on_terminal();
             new (self) Options(std::move(defaults));
           })
      .def_rw("backends", &Options::backends, "a list of names, such as ['opencl', 'cpu']")
      .def_rw("fast_math", &Options::fast_math, "True or False")
      .def_rw("fp16", &Options::fp16, "True or False")
      .def_rw("threads", &Options::threads, "an integer")
      .def_rw("cache", &Options::cache, "True or False")
      .def_rw("cache_dir", &Options::cache_dir, "a path")
      .def_rw("cache_file", &Options::cache_file, "a path")
      .def_rw("loop_timeout", &Options::loop_timeout, "a number of seconds")
      .def_rw("deadline", &Options::deadline, "a number of seconds")
      .def_rw("memory_limit", &Options::memory_limit, "a number of bytes")
      .def_rw("seed", &Options::seed, "an integer from 0 to 2**32 - 1")
      .def_rw("backend_libraries", &Options::backend_libraries, "a list of paths")
      .def_prop_rw(
          "backend_options", [](const Options& self) { return self.backend_options; },
          add_backend_options, "a dict of dicts, such as {'cpu': {'threads': 2}}");
  for (const char* name : {"placement", "preference", "tuning"}) define_choice(options, name);
}

}  // namespace treadle::python
