#include "backend/interrupt.h"

#include "base/error.h"

namespace treadle::backend {

void Interrupt::check_closely() const {
  if (is_cancelled_) fail(ErrorCode::cancelled, "the run was cancelled");
  if (deadline_ && milliseconds() > 1000 * *deadline_) {
    fail(ErrorCode::deadline, "the run has passed its deadline of {} s", *deadline_);
  }
}

}  // namespace treadle::backend
