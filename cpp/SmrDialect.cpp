#include "SmrDialect.h"

#include "SmrDialect.cpp.inc"
#define GET_OP_CLASSES
#include "SmrOps.cpp.inc"

namespace smr {

void SmrDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "SmrOps.cpp.inc"
      >();
}

LogicalResult GuardedOp::verifyRegions() {
  for (Region *region : getRegions()) {
    auto yield = dyn_cast<YieldOp>(region->front().back());
    if (!yield || yield.getOperandTypes() != getResultTypes())
      return emitOpError("must yield its results from both regions");
  }
  return success();
}

llvm::iterator_range<Block::iterator> guardOf(GuardedOp op) {
  Block &work = op.getWork().front();
  Block::iterator end = work.begin();
  for (RequireOp require : work.getOps<RequireOp>())
    end = std::next(require->getIterator());
  return {work.begin(), end};
}

void setOriginal(GuardedOp op, ArrayRef<Operation *> ops) {
  Emitter emit(op.getLoc(), op.getContext());
  Block *fallback = emit.createBlock(&op.getOriginal());
  for (Operation *original : ops)
    original->moveBefore(fallback, fallback->end());
  ValueRange results = ops.back()->getResults().take_front(op.getNumResults());
  for (auto [result, replacement] : llvm::zip(results, op.getResults()))
    result.replaceAllUsesWith(replacement);
  YieldOp::create(emit, results);
}

void keepOnly(GuardedOp op, Region &region) {
  Operation *yield = region.front().getTerminator();
  op.replaceAllUsesWith(yield->getOperands());
  yield->erase();
  op->getBlock()->getOperations().splice(op->getIterator(), region.front().getOperations());
  op.erase();
}

} // namespace smr
