// Telling one set of input files from many that get a run each.
#pragma once

#include <string>
#include <vector>

#include "treadle/model.h"

namespace treadle::cli {

struct InputSeries {
  std::vector<std::string> common;  ///< The "[NAME=]FILE" words that every run reads.
  std::vector<std::string> files;   ///< One more for each run, unless no input is left for it.
  std::string prefix;               ///< The "NAME=" of those, if they have one.
  bool is_many = false;             ///< Whether they come from a folder, or are several.

  std::vector<std::string> words_with(const std::string& file) const;
};

/// A series is the files under a folder, or the files without a name if one input is left for them.
InputSeries find_series(const std::vector<std::string>& words,
                        const std::vector<TensorInfo>& inputs);

}  // namespace treadle::cli
