// Narrowing the cores that a test may use.
#pragma once

#include <gtest/gtest.h>
#include <sched.h>

namespace treadle::test {

/// Holds for the calling thread, until it ends.
inline void stay_on_one_core() {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(sched_getcpu(), &mask);
  ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
}

}  // namespace treadle::test
