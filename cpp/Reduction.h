// Rules accumulate in memory, whereas MLIR's reductions carry their values as `iter_args`.
#pragma once

#include "SmrDialect.h"

namespace smr {

/// Whether `op` is an innermost loop that carries numbers.
bool isReduction(Operation *op);

/// Puts `loop` in the fallback of a guarded op whose body does the same with variables in memory.
GuardedOp offerInMemory(Operation *loop);

} // namespace smr
