// Model, and what its file says about itself.
#include "treadle/model.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"

namespace treadle::python {
namespace {

namespace nb = nanobind;

Model from_path(const nb::bytes& path) {
  const std::string name(path.c_str(), path.size());
  return without_gil([&] { return Model::load(name); });
}

Model from_memory(const InputArray& bytes) {
  return Model::load({static_cast<const std::byte*>(bytes.data()), bytes.nbytes()});
}

nb::list external_files(const nb::bytes& path) {
  const std::string name(path.c_str(), path.size());
  nb::list files;
  for (const std::string& file : without_gil([&] { return Model::external_files(name); })) {
    files.append(to_text(file));
  }
  return files;
}

/// A size, a free axis's name, or None.
using Axis = std::variant<std::monostate, std::int64_t, std::string>;
using Sizes = std::vector<Axis>;

Dimension to_dimension(const Axis& axis) {
  if (const auto* size = std::get_if<std::int64_t>(&axis)) return {*size};
  if (const auto* name = std::get_if<std::string>(&axis)) return {std::nullopt, *name};
  return {};
}

Model with_input_shapes(const Model& model, const std::map<std::string, Sizes>& shapes) {
  std::map<std::string, std::vector<Dimension>> declared;
  for (const auto& [name, sizes] : shapes) {
    std::vector<Dimension>& axes = declared[name];
    for (const Axis& axis : sizes) axes.push_back(to_dimension(axis));
  }
  return model.with_input_shapes(declared);
}

/// Names from a file need not be UTF-8.
template <typename T>
nb::dict to_dict(const std::map<std::string, T>& entries) {
  nb::dict dict;
  for (const auto& [name, value] : entries) {
    if constexpr (std::is_same_v<T, std::string>) {
      dict[to_text(name)] = to_text(value);
    } else {
      dict[to_text(name)] = value;
    }
  }
  return dict;
}

nb::dict describe_metadata(const Model& model) {
  const Metadata& metadata = model.metadata();
  nb::dict fields = to_dict<std::string>({{"producer", metadata.producer},
                                          {"domain", metadata.domain},
                                          {"description", metadata.description},
                                          {"graph_name", metadata.graph_name},
                                          {"graph_description", metadata.graph_description}});
  fields["version"] = metadata.version;
  fields["properties"] = to_dict(metadata.properties);
  return fields;
}

nb::dict describe_signatures(const Model& model) {
  nb::dict signatures;
  for (const auto& [key, subgraph, inputs, outputs] : model.signatures()) {
    signatures[to_text(key)] = nb::make_tuple(subgraph, to_dict(inputs), to_dict(outputs));
  }
  return signatures;
}

nb::object describe_shape(const TensorInfo& info) {
  if (!info.shape) return nb::none();
  nb::list axes;
  for (const Dimension& axis : *info.shape) {
    axes.append(axis.size || axis.name.empty() ? nb::cast(axis.size) : to_text(axis.name));
  }
  return nb::tuple(axes);
}

nb::list describe_stored(const std::vector<TensorInfo>& infos) {
  nb::list rows;
  for (const TensorInfo& info : infos) {
    if (info.stored) rows.append(nb::make_tuple(info.stored->index, info.stored->shape));
  }
  return rows;
}

nb::list tflite_tensors(const Model& model, std::size_t subgraph) {
  nb::list rows;
  for (const auto& [info, scales, zero_points, axis] : model.tflite_tensors(subgraph)) {
    if (!info.stored || !info.shape) continue;
    std::vector<std::int64_t> signature;
    for (const Dimension& each : *info.shape) signature.push_back(each.size.value_or(-1));
    rows.append(nb::make_tuple(info.stored->index, to_text(info.name), to_text(name_of(info.dtype)),
                               info.stored->shape, signature, scales, zero_points, axis));
  }
  return rows;
}

}  // namespace

nb::list describe_tensors(const std::vector<TensorInfo>& infos) {
  nb::list rows;
  for (const TensorInfo& info : infos) {
    rows.append(nb::make_tuple(to_text(info.name), name_of(info.dtype), describe_shape(info),
                               info.scale, info.zero_point));
  }
  return rows;
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("from_path", from_path)
      .def_static("from_memory", from_memory, WithoutGil())
      .def_static("external_files", external_files)
      .def("subgraph", &Model::subgraph, WithoutGil())
      .def("with_input_shapes", with_input_shapes)
      .def("inputs", [](const Model& self) { return describe_tensors(self.inputs()); })
      .def("tflite_tensors", tflite_tensors)
      .def("format", &Model::format)
      .def("digest", &Model::digest)
      .def("operator_counts", [](const Model& self) { return to_dict(self.operator_counts()); })
      .def("metadata", describe_metadata)
      .def("signatures", describe_signatures)
      .def("stored_inputs", [](const Model& self) { return describe_stored(self.inputs()); })
      .def("stored_outputs", [](const Model& self) { return describe_stored(self.outputs()); });
}

}  // namespace treadle::python
