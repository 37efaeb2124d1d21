// A backend from outside, which gives float convolutions and matrix products to oneDNN, each with
// its bias. docs/backends.md walks through it.
#include <treadle/backend_api.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <dnnl.hpp>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// From <omp.h>, which not every compiler's tools bring along.
extern "C" void omp_set_num_threads(int threads);

namespace {

using Dims = dnnl::memory::dims;
using Layout = dnnl::memory::desc;
constexpr auto kFloat = dnnl::memory::data_type::f32;

const treadle_graph_api* api;

Dims list(treadle_integers integers) { return {integers.data, integers.data + integers.count}; }

int64_t product(std::span<const int64_t> sizes) {
  int64_t total = 1;
  for (const int64_t size : sizes) total *= size;
  return total;
}

// Reading the graph.

struct Graph {
  treadle_graph* handle;

  std::string_view op(int64_t node) const { return api->op(handle, node); }
  int64_t input(int64_t node, int index) const {
    return api->node_inputs(handle, node).data[index];
  }
  int64_t output(int64_t node) const { return api->node_outputs(handle, node).data[0]; }
  Dims shape(int64_t value) const { return list(api->shape(handle, value)); }
  Dims attribute(int64_t node, const char* name) const {
    return list(api->integers(handle, node, name));
  }
  bool is_constant(int64_t value) const {
    const treadle_key key = api->constant_key(handle, value);
    return key.low != 0 || key.high != 0;
  }

  /// The node that adds a constant to each channel of a node's result, if nothing else needs that.
  std::optional<int64_t> bias_after(int64_t node) const {
    const int64_t sums = output(node);
    const treadle_integers readers = api->readers(handle, sums);
    if (readers.count != 1 || std::ranges::count(list(api->outputs(handle)), sums) > 0) return {};
    const int64_t next = readers.data[0];
    if (std::string_view(api->text(handle, next, "function")) != "add") return {};
    const Dims bias = shape(input(next, 1));
    const bool fits = product(bias) == bias.back() && bias.back() == shape(sums).back();
    return fits && is_constant(input(next, 1)) ? std::optional(next) : std::nullopt;
  }
};

// Describing a layer to oneDNN.

Layout dense(const Dims& shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return {shape, kFloat, strides};
}

/// Treadle has the channels last. oneDNN names them before the spatial axes, at `position`.
Layout channels_last(const Dims& shape, int position = 1) {
  const int rank = static_cast<int>(shape.size());
  std::vector<int> order(rank, position);
  for (int axis = 0; axis + 1 < rank; ++axis) order[axis] = axis < position ? axis : axis + 1;
  return dense(shape).permute_axes(order);
}

/// Constant weights may take whatever form oneDNN's kernel likes best.
Layout preferred(const Layout& given, bool is_constant) {
  return is_constant ? Layout(given.dims(), kFloat, dnnl::memory::format_tag::any) : given;
}

/// oneDNN's own scratchpad belongs to the thread that has made the kernel, and any may run it.
dnnl::primitive_attr with_own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

struct Layer {
  dnnl::primitive_desc kernel;
  Layout weights;  ///< As treadle has them.
};

Layer describe_convolution(const Graph& graph, int64_t node, bool has_bias,
                           const dnnl::engine& engine) {
  Dims shape = graph.shape(graph.input(node, 1));
  const Layout bias = has_bias ? dense({shape[0]}) : Layout();
  const int64_t groups = graph.attribute(node, "groups")[0];
  if (groups > 1) {
    shape[0] /= groups;
    shape.insert(shape.begin(), groups);
  }
  const Layout weights = channels_last(shape, groups > 1 ? 2 : 1);
  Dims gaps = graph.attribute(node, "dilations");
  for (int64_t& gap : gaps) --gap;
  const dnnl::convolution_forward::desc convolution(
      dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      channels_last(graph.shape(graph.input(node, 0))),
      preferred(weights, graph.is_constant(graph.input(node, 1))), bias,
      channels_last(graph.shape(graph.output(node))), graph.attribute(node, "strides"), gaps,
      graph.attribute(node, "pads_before"), graph.attribute(node, "pads_after"));
  return {dnnl::convolution_forward::primitive_desc(convolution, with_own_scratchpad(), engine),
          weights};
}

Layer describe_product(const Graph& graph, int64_t node, bool has_bias,
                       const dnnl::engine& engine) {
  const Dims result = graph.shape(graph.output(node));
  Dims bias(result.size(), 1);
  bias.back() = result.back();
  const Layout weights = dense(graph.shape(graph.input(node, 1)));
  const dnnl::matmul::desc matmul(dense(graph.shape(graph.input(node, 0))), weights,
                                  has_bias ? dense(bias) : Layout(), dense(result));
  return {dnnl::matmul::primitive_desc(matmul, with_own_scratchpad(), engine), weights};
}

// The backend: one for each Session.

struct Backend {
  Layer describe(const Graph& graph, int64_t node) const {
    omp_set_num_threads(threads);
    const bool has_bias = graph.bias_after(node).has_value();
    return graph.op(node) == "Conv" ? describe_convolution(graph, node, has_bias, engine)
                                    : describe_product(graph, node, has_bias, engine);
  }

  /// Null if it takes the node.
  const char* reason_to_leave(const Graph& graph, int64_t node) const {
    if (graph.op(node) != "Conv" && graph.op(node) != "MatMul") {
      return "takes only convolutions and matrix products, with their biases";
    }
    if (api->dtype(graph.handle, graph.input(node, 0)) != TREADLE_FLOAT32) {
      return "takes only float32";
    }
    if (product(graph.shape(graph.output(node))) < min_results) return "leaves small layers";
    try {
      describe(graph, node);
      return nullptr;
    } catch (const std::exception&) {
      return "has no kernel for these sizes";
    }
  }

  /// The programs for all input shapes share one copy, where they want the same form.
  dnnl::memory constant(const Graph& graph, int64_t value, const Layout& given,
                        const Layout& wanted) {
    const treadle_key key = api->constant_key(graph.handle, value);
    std::vector<dnnl::memory>& forms = constants[{key.low, key.high}];
    for (const dnnl::memory& form : forms) {
      if (form.get_desc() == wanted) return form;
    }
    const void* elements = api->constant_data(graph.handle, value);
    if (elements == nullptr) throw std::bad_alloc();
    dnnl::memory source(given, engine, const_cast<void*>(elements));
    dnnl::memory form(wanted, engine);
    dnnl::reorder(source, form).execute(stream, source, form);
    stream.wait();
    return forms.emplace_back(form);
  }

  int threads = 1;
  int64_t min_results = 0;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::map<std::array<uint64_t, 2>, std::vector<dnnl::memory>> constants;
};

// A program: the layers of one step.

class Program {
 public:
  Program(Backend& backend, const Graph& graph)
      : backend_(backend),
        inputs_(list(api->inputs(graph.handle))),
        outputs_(list(api->outputs(graph.handle))) {
    for (int64_t node = 0; node < api->node_count(graph.handle); ++node) {
      if (graph.op(node) != "Elementwise") add_layer(graph, node);
    }
  }

  void run(const void* const* inputs, void* const* outputs, double* milliseconds) {
    omp_set_num_threads(backend_.threads);
    for (size_t index = 0; index < inputs_.size(); ++index) {
      place(inputs_[index], const_cast<void*>(inputs[index]));
    }
    for (size_t index = 0; index < outputs_.size(); ++index) place(outputs_[index], outputs[index]);
    for (const auto& [kernel, arguments] : kernels_) {
      const auto start = std::chrono::steady_clock::now();
      kernel.execute(backend_.stream, arguments);
      backend_.stream.wait();
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      if (milliseconds != nullptr) *milliseconds++ = time.count();
    }
  }

 private:
  using Arguments = std::unordered_map<int, dnnl::memory>;

  void add_layer(const Graph& graph, int64_t node) {
    const auto [kernel, weights] = backend_.describe(graph, node);
    Arguments arguments;
    const auto read = [&](int role, int64_t value, const Layout& given, const Layout& wanted) {
      arguments[role] = graph.is_constant(value) ? backend_.constant(graph, value, given, wanted)
                                                 : view(value, given);
    };
    read(DNNL_ARG_SRC, graph.input(node, 0), kernel.src_desc(), kernel.src_desc());
    read(DNNL_ARG_WEIGHTS, graph.input(node, 1), weights, kernel.weights_desc());
    Dims nodes = {node};
    if (const auto sum = graph.bias_after(node)) {
      read(DNNL_ARG_BIAS, graph.input(*sum, 1), kernel.weights_desc(1), kernel.weights_desc(1));
      nodes.push_back(*sum);
    }
    const int64_t result = graph.output(nodes.back());
    if (std::ranges::count(outputs_, result) == 0) {
      scratch_[result].resize(product(graph.shape(result)));
    }
    arguments[DNNL_ARG_DST] = view(result, kernel.dst_desc());
    arguments[DNNL_ARG_SCRATCHPAD] = dnnl::memory(kernel.scratchpad_desc(), backend_.engine);
    kernels_.emplace_back(dnnl::primitive(kernel), arguments);
    api->add_kernel(graph.handle, kernel.impl_info_str(), {nodes.data(), nodes.size()});
  }

  /// Of scratch memory, or else of what each run brings.
  dnnl::memory view(int64_t value, const Layout& layout) {
    void* data = scratch_.contains(value) ? scratch_[value].data() : nullptr;
    return views_[value].emplace_back(layout, backend_.engine, data);
  }

  void place(int64_t value, void* data) {
    for (const dnnl::memory& view : views_[value]) view.set_data_handle(data);
  }

  Backend& backend_;
  Dims inputs_;
  Dims outputs_;
  std::map<int64_t, std::vector<float>> scratch_;
  std::map<int64_t, std::vector<dnnl::memory>> views_;
  std::vector<std::pair<dnnl::primitive, Arguments>> kernels_;
};

// The table.

/// Null, or the message of what `action` throws.
template <typename Action>
const char* failure_of(const Action& action) {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

int describe(size_t number, treadle_backend_device* device) {
  static const std::string version = "version " + std::to_string(dnnl::version()->major) + "." +
                                     std::to_string(dnnl::version()->minor);
  *device = {.name = "oneDNN", .kind = "cpu", .details = version.c_str(), .heeds_fp16 = 0};
  return number == 0 ? 1 : 0;
}

const char* create(size_t /*device*/, const treadle_backend_settings* settings, void** result) {
  return failure_of([&] {
    auto backend = std::make_unique<Backend>();
    backend->threads = settings->threads;
    const std::string_view text = settings->values[0] == nullptr ? "0" : settings->values[0];
    const auto [end, error] = std::from_chars(text.begin(), text.end(), backend->min_results);
    if (error != std::errc() || end != text.end()) {
      throw std::invalid_argument("min_results must be an integer");
    }
    *result = backend.release();
  });
}

void claim(void* backend, treadle_graph* handle, const char** reasons) {
  const Graph graph{handle};
  std::vector<bool> is_bias(api->node_count(handle));
  for (int64_t node = 0; node < std::ssize(is_bias); ++node) {
    if (is_bias[node]) continue;
    reasons[node] = static_cast<Backend*>(backend)->reason_to_leave(graph, node);
    const auto bias = reasons[node] == nullptr ? graph.bias_after(node) : std::nullopt;
    if (bias) is_bias[*bias] = true;
  }
}

const char* compile(void* backend, treadle_graph* graph, void** program) {
  return failure_of([&] {
    *program = std::make_unique<Program>(*static_cast<Backend*>(backend), Graph{graph}).release();
  });
}

const char* run(void* program, const void* const* inputs, void* const* outputs,
                double* milliseconds) {
  return failure_of([&] { static_cast<Program*>(program)->run(inputs, outputs, milliseconds); });
}

template <typename Object>
void destroy(void* object) {
  delete static_cast<Object*>(object);
}

constexpr std::array<const char*, 2> kOptions = {"min_results", nullptr};

constexpr treadle_backend_api kBackend = {.version = TREADLE_BACKEND_VERSION,
                                          .size = sizeof(treadle_backend_api),
                                          .name = "onednn",
                                          .options = kOptions.data(),
                                          .describe = describe,
                                          .create = create,
                                          .destroy = destroy<Backend>,
                                          .claim = claim,
                                          .estimate = nullptr,
                                          .compile = compile,
                                          .release = destroy<Program>,
                                          .run = run};

}  // namespace

const treadle_backend_api* treadle_backend(const treadle_graph_api* graphs) {
  api = graphs;
  return graphs->size >= sizeof(treadle_graph_api) ? &kBackend : nullptr;
}
