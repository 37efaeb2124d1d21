// From exceptions to NNAPI's result codes.
#pragma once

#include <stdexcept>
#include <string>

#include "treadle/nnapi/android/NeuralNetworks.h"

namespace treadle::neuralnetworks {

class Refusal : public std::runtime_error {
 public:
  Refusal(ResultCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ResultCode code() const { return code_; }

 private:
  ResultCode code_;
};

inline void check(bool condition, const char* complaint,
                  ResultCode code = ANEURALNETWORKS_BAD_DATA) {
  if (!condition) throw Refusal(code, complaint);
}

inline void check_state(bool condition, const char* complaint) {
  check(condition, complaint, ANEURALNETWORKS_BAD_STATE);
}

template <typename... Targets>
void check_given(const Targets*... pointers) {
  check(((pointers != nullptr) && ...), "an argument is null", ANEURALNETWORKS_UNEXPECTED_NULL);
}

/// The code for the exception that is being handled. Its message goes to standard error, as it
/// goes to Android's log there, since no function gives it.
int report_failure(const char* caller) noexcept;

/// The body of a function of the interface.
template <typename Action>
int result_of(const Action& action, const char* caller = __builtin_FUNCTION()) noexcept {
  try {
    action();
    return ANEURALNETWORKS_NO_ERROR;
  } catch (...) {
    return report_failure(caller);
  }
}

}  // namespace treadle::neuralnetworks
