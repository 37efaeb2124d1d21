// The positions of the fields that are read, in the tables of Arm NN's schema. Each layer's
// descriptor is named where the layer is imported.
#pragma once

#include <string_view>

namespace treadle::armnn::schema {

struct Graph {
  enum : int { layers = 0, input_ids = 1, output_ids = 2, feature_versions = 3 };
};

struct FeatureVersions {
  enum : int { binding_ids = 0, weights_layout = 1, constants_as_inputs = 2 };
};

struct AnyLayer {
  enum : int { type = 0, layer = 1 };
};

/// How the table of every kind of layer starts.
struct Layer {
  enum : int { base = 0, descriptor = 1 };
};

struct LayerBase {
  enum : int { index = 0, name = 1, input_slots = 3, output_slots = 4 };
};

/// The base of an input or an output.
struct BindableLayerBase {
  enum : int { base = 0, binding_id = 1 };
};

struct InputSlot {
  enum : int { index = 0, connection = 1, is_overridden = 2, overridden_info = 3 };
};

struct OutputSlot {
  enum : int { index = 0, info = 1 };
};

struct TensorInfo {
  enum : int {
    dimensions = 0,
    data_type = 1,
    scale = 2,
    offset = 3,
    scales = 4,
    quantization_axis = 5,
    dimensionality = 6,
    specificity = 7,
  };
};

struct ConstTensor {
  enum : int { info = 0, data_type = 1, data = 2 };
};

/// The name of a member of the union of layers, or empty if it is newer than this list. The union
/// is numbered differently from LayerType, which Arm NN's own reader does not go by.
std::string_view layer_name(int type);

}  // namespace treadle::armnn::schema
