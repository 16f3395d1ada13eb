#include "Reduction.h"

namespace smr {

bool isReduction(Operation *op) {
  return isa<scf::ForOp, affine::AffineForOp>(op) && op->getNumResults() > 0 &&
         llvm::all_of(op->getResultTypes(), [](Type type) { return type.isIntOrFloat(); }) &&
         op->getRegion(0).getOps<LoopLikeOpInterface>().empty();
}

static Operation *emptyCopy(Operation *loop, Emitter &emit) {
  if (auto op = dyn_cast<affine::AffineForOp>(loop))
    return affine::AffineForOp::create(emit, op.getLowerBoundOperands(), op.getLowerBoundMap(),
                                       op.getUpperBoundOperands(), op.getUpperBoundMap(),
                                       op.getStepAsInt());
  auto op = cast<scf::ForOp>(loop);
  auto copy = scf::ForOp::create(emit, op.getLowerBound(), op.getUpperBound(), op.getStep());
  copy.setUnsignedCmp(op.getUnsignedCmp());
  return copy;
}

GuardedOp offerInMemory(Operation *loop) {
  Emitter emit(loop->getLoc(), loop);
  auto guarded = GuardedOp::create(emit, loop->getResultTypes());
  emit.createBlock(&guarded.getWork());
  auto cells = llvm::map_to_vector(loop->getResultTypes(), [&](Type type) -> Value {
    return memref::AllocaOp::create(emit, MemRefType::get({}, type));
  });
  auto store = [&](ValueRange values) {
    for (auto [value, cell] : llvm::zip(values, cells))
      memref::StoreOp::create(emit, value, cell);
  };
  auto load = [&] {
    return llvm::map_to_vector(
        cells, [&](Value cell) -> Value { return memref::LoadOp::create(emit, cell); });
  };

  store(cast<LoopLikeOpInterface>(loop).getInits());
  Block &body = loop->getRegion(0).front(), &copy = emptyCopy(loop, emit)->getRegion(0).front();
  YieldOp::create(emit, load());

  emit.setInsertionPointToStart(&copy);
  IRMapping mapping;
  mapping.map(body.getArgument(0), copy.getArgument(0));
  for (auto [carried, value] : llvm::zip(body.getArguments().drop_front(), load()))
    mapping.map(carried, value);
  for (Operation &op : body.without_terminator())
    emit.clone(op, mapping);
  store(llvm::map_to_vector(body.getTerminator()->getOperands(),
                            [&](Value v) { return mapping.lookupOrDefault(v); }));

  setOriginal(guarded, loop);
  return guarded;
}

} // namespace smr
