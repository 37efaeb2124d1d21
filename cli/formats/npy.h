// NumPy's .npy format, which holds one array.
#pragma once

#include <string>
#include <string_view>

#include "treadle/tensor.h"

namespace treadle::cli {

bool is_npy(std::string_view bytes);

/// Reads any version of the format, in either byte order and in C or Fortran order.
Tensor parse_npy(std::string_view bytes);

std::string serialize_npy(const Tensor& tensor);

}  // namespace treadle::cli
