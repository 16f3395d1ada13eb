#pragma once

#include "Mlir.h"

#include "SmrDialect.h.inc"
#define GET_OP_CLASSES
#include "SmrOps.h.inc"

namespace smr {

/// The ops of the guard: the body up to its last requirement.
llvm::iterator_range<Block::iterator> guardOf(GuardedOp op);

/// Moves `ops` into the still empty fallback of `op`, whose results stand for those of the last.
void setOriginal(GuardedOp op, ArrayRef<Operation *> ops);

/// Replaces `op` by the contents of one of its two regions.
void keepOnly(GuardedOp op, Region &region);

/// Turns every smr op under `root` into upstream ops.
void lowerPlans(Operation *root);

} // namespace smr
