#include "nnapi/result.h"

#include <iostream>
#include <new>

#include "treadle/error.h"

namespace treadle::neuralnetworks {
namespace {

ResultCode code_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_model:
    case ErrorCode::unsupported: return ANEURALNETWORKS_BAD_DATA;
    case ErrorCode::out_of_memory: return ANEURALNETWORKS_OUT_OF_MEMORY;
    case ErrorCode::timeout:
    case ErrorCode::deadline:
    case ErrorCode::cancelled: return ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT;
    default: return ANEURALNETWORKS_OP_FAILED;
  }
}

}  // namespace

int report_failure(const char* caller) noexcept {
  const auto report = [&](const std::exception& error, ResultCode code) {
    std::cerr << "treadle: " << caller << ": " << error.what() << '\n';
    return code;
  };
  try {
    throw;
  } catch (const Refusal& refusal) {
    // That one is an answer: the caller goes on to ask for the shape.
    if (refusal.code() == ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE) return refusal.code();
    return report(refusal, refusal.code());
  } catch (const Error& error) {
    return report(error, code_of(error.code()));
  } catch (const std::bad_alloc& error) {
    return report(error, ANEURALNETWORKS_OUT_OF_MEMORY);
  } catch (const std::exception& error) {
    return report(error, ANEURALNETWORKS_OP_FAILED);
  }
}

}  // namespace treadle::neuralnetworks
