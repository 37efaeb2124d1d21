// Matching the Error that a call throws.
#pragma once

#include <gmock/gmock.h>

#include "treadle/error.h"

namespace treadle::test {

/// Matches a function that throws an Error with this code, whose message has `part` in it.
inline auto Fails(ErrorCode code, const std::string& part) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(part))));
}

}  // namespace treadle::test
