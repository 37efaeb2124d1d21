// What ExecuteNetwork can show besides the outputs. Each of these runs the model once more.
#pragma once

#include "treadle/session.h"

namespace treadle::cli {

void print_profile(const Session& session, const NamedTensors& inputs);

/// One line of JSON for each tensor, with Arm NN's keys.
void print_layers(const Session& session, const NamedTensors& inputs);

/// One .npy file for each tensor, in the folder that Arm NN uses.
void write_layers(const Session& session, const NamedTensors& inputs);

}  // namespace treadle::cli
