// Random numbers. Each is a hash of its position, its node's seed and the number of the run, so
// they are made on any backend, and differ from run to run.
#include <numbers>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

Value shifted_right(const Value& x, int bits) { return binary(ScalarOp::shift_right, x, bits); }

/// MurmurHash3's finaliser, in which each bit of a uint32 flips each other half of the time.
Value mixed(Value x) {
  x = (x ^ shifted_right(x, 16)) * 0x85ebca6bU;
  x = (x ^ shifted_right(x, 13)) * 0xc2b2ae35U;
  return x ^ shifted_right(x, 16);
}

class Generator {
 public:
  explicit Generator(NodeReader& node) : run_number_(node.add_run_number()) {
    const std::optional<double> seed = node.optional_real("seed");
    seed_ = static_cast<std::uint32_t>(
        hash_of(seed ? fmt::format("{}", *seed) : join(node.origin()->output_names)).low);
  }

  /// Between 0 and 1, and neither. Each `stream` is independent of the others.
  Value uniform(const Arguments& in, const Sizes& shape, int stream = 0) const {
    constexpr int kBits = 23;  // With the half that is added, they fill a float32.
    const Value key = mixed(mixed(in[run_number_] ^ seed_) + stream);
    const Value positions = cast(iota(in.builder(), element_count(shape)), DataType::uint32);
    const Value bits = shifted_right(mixed(mixed(positions) ^ key), 32 - kBits);
    return reshape((cast(bits, DataType::float32) + 0.5) / (1 << kBits), shape);
  }

  /// By the method of Box and Muller.
  Value normal(const Arguments& in, const Sizes& shape) const {
    const Value angle = uniform(in, shape, 1) * (2 * std::numbers::pi);
    return sqrt(log(uniform(in, shape)) * -2) * elementwise(ScalarOp::cos, {angle});
  }

 private:
  size_t run_number_;
  std::uint32_t seed_ = 0;
};

using Distribution = std::function<Value(const Arguments&, const Sizes&)>;

Distribution read_normal(NodeReader& node) {
  const double mean = node.real("mean", 0);
  const double scale = node.real("scale", 1);
  return [=, generator = Generator(node)](const Arguments& in, const Sizes& shape) {
    return generator.normal(in, shape) * scale + mean;
  };
}

Distribution read_uniform(NodeReader& node) {
  const double low = node.real("low", 0);
  const double high = node.real("high", 1);
  return [=, generator = Generator(node)](const Arguments& in, const Sizes& shape) {
    return generator.uniform(in, shape) * (high - low) + low;
  };
}

Distribution read_bernoulli(NodeReader& node) {
  return [generator = Generator(node)](const Arguments& in, const Sizes& shape) {
    return less(generator.uniform(in, shape), cast(in[0], DataType::float32));
  };
}

OperatorImporter of_given_shape(Distribution (*read)(NodeReader&)) {
  return [=](NodeReader& node) -> Composite {
    const DataType dtype = node.optional_type("dtype").value_or(DataType::float32);
    return [=, draw = read(node), shape = node.integers("shape")](const Arguments& in) {
      return cast(draw(in, shape), dtype);
    };
  };
}

OperatorImporter like_input(Distribution (*read)(NodeReader&)) {
  return [=](NodeReader& node) -> Composite {
    return [draw = read(node), dtype = node.optional_type("dtype")](const Arguments& in) {
      return cast(draw(in, in[0].shape()), dtype.value_or(in[0].dtype()));
    };
  };
}

}  // namespace

OperatorTable random_operators() {
  return {{"Bernoulli", like_input(read_bernoulli)},
          {"RandomNormal", of_given_shape(read_normal)},
          {"RandomNormalLike", like_input(read_normal)},
          {"RandomUniform", of_given_shape(read_uniform)},
          {"RandomUniformLike", like_input(read_uniform)}};
}

}  // namespace treadle::onnx
