// The inputs that ExecuteNetwork's flags describe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "execute_network/command.h"
#include "treadle/model.h"
#include "treadle/tensor.h"

namespace treadle::cli {

/// Those of the model's inputs or outputs that `names` lists, in that order; all, if it is empty.
/// `kind` is "input" or "output".
std::vector<TensorInfo> in_order(const std::vector<TensorInfo>& all,
                                 const std::vector<std::string>& names, std::string_view kind);

/// At least one set of all the inputs. The iterations take them in turn.
std::vector<NamedTensors> read_input_sets(const ExecuteNetworkCommand& command, const Model& model);

}  // namespace treadle::cli
