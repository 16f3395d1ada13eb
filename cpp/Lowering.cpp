// Plans to upstream dialects. smr/c/runtime.h holds the same tests for plans that are printed as C.
#include "SmrDialect.h"

#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace smr {
namespace {

using Predicate = arith::CmpIPredicate;

constexpr int64_t maxReach = int64_t(1) << 54;

/// One element as a view of its own. Indexing is lowered to unsigned arithmetic, which a negative
/// stride would turn into poison.
Value elementOf(Value view, ValueRange indices, Emitter &emit) {
  auto metadata = memref::ExtractStridedMetadataOp::create(emit, view);
  Value offset = metadata.getOffset();
  for (auto [index, stride] : llvm::zip(indices, metadata.getStrides()))
    offset = arith::AddIOp::create(emit, offset, arith::MulIOp::create(emit, index, stride));
  auto layout = StridedLayoutAttr::get(emit.getContext(), ShapedType::kDynamic, {});
  MemRefType type =
      MemRefType::Builder(cast<MemRefType>(view.getType())).setShape({}).setLayout(layout);
  return memref::ReinterpretCastOp::create(emit, type, view, offset, ValueRange(), ValueRange());
}

class TestLowering {
public:
  explicit TestLowering(Operation *op) : emit(op->getLoc(), op), op(op) {}

  Value lower() {
    if (auto test = dyn_cast<DisjointOp>(op))
      return disjoint(test);
    if (auto test = dyn_cast<InjectiveOp>(op))
      return injective(test);
    if (auto test = dyn_cast<WithinOp>(op))
      return within(test);
    if (auto test = dyn_cast<FiniteOp>(op))
      return everyElement(test.getView(), test.getGrowth(), &TestLowering::isFinite);
    if (auto test = dyn_cast<InvertibleOp>(op))
      return everyElement(test.getView(), 0, &TestLowering::isInvertible);
    if (auto scale = dyn_cast<ScaleOp>(op)) {
      SmallVector<Value> scaled = llvm::map_to_vector(parts(scale.getValue()), [&](Value part) {
        return make<arith::MulFOp>(Value(scale.getFactor()), part);
      });
      return make<complex::CreateOp>(Type(scale.getType()), scaled[0], scaled[1]);
    }
    Value address = make<arith::IndexCastOp>(emit.getI64Type(), start(op->getOperand(0)));
    // By name, because the LLVM dialect's header alone would double the build time.
    return emit
        .OpBuilder::create(emit.getLoc(), emit.getStringAttr("llvm.inttoptr"), address,
                           op->getResultTypes())
        ->getResult(0);
  }

private:
  template <typename Op, typename... Args> Value make(Args... args) {
    return Op::create(emit, args...);
  }
  Value index(int64_t value) { return arith::ConstantIndexOp::create(emit, value); }
  Value truth() { return arith::ConstantIntOp::create(emit, 1, 1); }
  Value atMost(Value a, Value b) { return make<arith::CmpIOp>(Predicate::sle, a, b); }
  void also(Value &all, Value condition) { all = make<arith::AndIOp>(all, condition); }

  Value elementBytes(Value view) {
    Type element = cast<MemRefType>(view.getType()).getElementType();
    return index(llvm::PowerOf2Ceil(DataLayout::closest(op).getTypeSize(element)));
  }

  Value start(Value view) {
    Value offset = memref::ExtractStridedMetadataOp::create(emit, view).getOffset();
    Value base = make<memref::ExtractAlignedPointerAsIndexOp>(view);
    return make<arith::AddIOp>(base, make<arith::MulIOp>(offset, elementBytes(view)));
  }

  /// How far below and above its start a view reaches. Clears `valid` if it is not measurable.
  std::pair<Value, Value> reach(ValueRange sizes, ValueRange strides, Value &valid) {
    Value zero = index(0), one = index(1), below = zero, above = zero;
    auto wide = [&](Value value) {
      return make<arith::IndexCastOp>(emit.getIntegerType(128), value);
    };
    for (auto [size, stride] : llvm::zip(sizes, strides)) {
      Value steps = wide(make<arith::SubIOp>(size, one));
      Value exact = make<arith::MulIOp>(steps, wide(stride));
      also(valid, atMost(one, size));
      also(valid, atMost(wide(index(-maxReach)), exact));
      also(valid, atMost(exact, wide(index(maxReach))));
      Value distance = make<arith::IndexCastOp>(emit.getIndexType(), exact);
      below = make<arith::AddIOp>(below, make<arith::MinSIOp>(distance, zero));
      above = make<arith::AddIOp>(above, make<arith::MaxSIOp>(distance, zero));
    }
    return {below, above};
  }

  Value magnitude(Value value) {
    return make<arith::MaxSIOp>(value, make<arith::SubIOp>(index(0), value));
  }

  /// In bytes. Every `period`, from `low`, the view touches at most `band` of them.
  struct Range {
    Value low, length, period, band;
  };

  Range addressRange(Value view, Value &valid) {
    auto metadata = memref::ExtractStridedMetadataOp::create(emit, view);
    auto [below, above] = reach(metadata.getSizes(), metadata.getStrides(), valid);
    Value zero = index(0), one = index(1), period = zero, repeated = zero;
    for (auto [size, stride] : llvm::zip(metadata.getSizes(), metadata.getStrides())) {
      Value step = make<arith::SelectOp>(atMost(size, one), zero, magnitude(stride));
      Value distance = make<arith::MulIOp>(make<arith::SubIOp>(size, one), step);
      repeated = make<arith::SelectOp>(atMost(step, period), repeated, distance);
      period = make<arith::MaxSIOp>(period, step);
    }
    auto bytes = [&](Value count) { return make<arith::MulIOp>(count, elementBytes(view)); };
    Value length = make<arith::AddIOp>(make<arith::SubIOp>(above, below), one);
    return {make<arith::AddIOp>(start(view), bytes(below)), bytes(length), bytes(period),
            bytes(make<arith::SubIOp>(length, repeated))};
  }

  Value disjoint(DisjointOp test) {
    Value valid = truth();
    Range a = addressRange(test.getFirst(), valid), b = addressRange(test.getSecond(), valid);
    Value period = make<arith::MaxSIOp>(make<arith::MaxSIOp>(a.period, b.period), index(1));
    auto band = [&](Range &range) {
      return make<arith::SelectOp>(atMost(period, range.period), range.band, range.length);
    };
    Value distance = make<arith::SubIOp>(b.low, a.low);
    Value phase = make<arith::RemSIOp>(
        make<arith::AddIOp>(make<arith::RemSIOp>(distance, period), period), period);
    Value apart = atMost(band(a), phase);
    also(apart, atMost(make<arith::AddIOp>(phase, band(b)), period));
    apart = make<arith::OrIOp>(apart, atMost(a.length, distance));
    also(valid, make<arith::OrIOp>(apart, atMost(b.length, make<arith::SubIOp>(a.low, b.low))));
    return valid;
  }

  Value within(WithinOp test) {
    Value valid = truth();
    auto [below, above] = reach(test.getSizes(), test.getStrides(), valid);
    also(valid, atMost(make<arith::SubIOp>(test.getLow(), below), test.getStart()));
    also(valid, atMost(test.getStart(), make<arith::SubIOp>(test.getHigh(), above)));
    return valid;
  }

  Value injective(InjectiveOp test) {
    auto metadata = memref::ExtractStridedMetadataOp::create(emit, test.getView());
    Value valid = truth(), one = index(1);
    reach(metadata.getSizes(), metadata.getStrides(), valid);
    struct Dimension {
      Value single, step, span;
    };
    SmallVector<Dimension> earlier;
    for (auto [size, stride] : llvm::zip(metadata.getSizes(), metadata.getStrides())) {
      Value step = magnitude(stride);
      Dimension here{atMost(size, one), step, make<arith::MulIOp>(step, size)};
      also(valid, make<arith::OrIOp>(here.single, atMost(one, step)));
      for (Dimension other : earlier) {
        Value nested = make<arith::OrIOp>(here.single, other.single);
        nested = make<arith::OrIOp>(nested, atMost(here.span, other.step));
        also(valid, make<arith::OrIOp>(nested, atMost(other.span, here.step)));
      }
      earlier.push_back(here);
    }
    return valid;
  }

  SmallVector<Value> parts(Value number) {
    if (!isa<ComplexType>(number.getType()))
      return {number};
    return {make<complex::ReOp>(number), make<complex::ImOp>(number)};
  }

  Value isFinite(Value number) {
    Value all = truth();
    for (Value part : parts(number)) {
      Value difference = make<arith::SubFOp>(part, part);
      also(all, make<arith::CmpFOp>(arith::CmpFPredicate::ORD, difference, difference));
    }
    return all;
  }

  Value isInvertible(Value number) {
    Value any = arith::ConstantIntOp::create(emit, 0, 1);
    for (Value part : parts(number)) {
      auto type = cast<FloatType>(part.getType());
      Value least = arith::ConstantFloatOp::create(
          emit, type, APFloat::getSmallestNormalized(type.getFloatSemantics()));
      for (Value side : {part, make<arith::NegFOp>(part)})
        any = make<arith::OrIOp>(any, make<arith::CmpFOp>(arith::CmpFPredicate::UGE, side, least));
    }
    return any;
  }

  Value everyElement(Value view, int64_t growth, Value (TestLowering::*holds)(Value),
                     SmallVector<Value> indices = {}) {
    int64_t rank = cast<MemRefType>(view.getType()).getRank(), dimension = indices.size();
    if (dimension == rank)
      return (this->*holds)(make<memref::LoadOp>(elementOf(view, indices, emit)));
    Value zero = index(0), one = index(1), size = make<memref::DimOp>(view, dimension);
    if (dimension > 0 && dimension == rank - 1)
      size = make<arith::AddIOp>(size, make<arith::MulIOp>(indices.back(), index(growth)));
    auto loop = scf::ForOp::create(emit, zero, size, one, truth());
    OpBuilder::InsertionGuard restore(emit);
    emit.setInsertionPointToStart(loop.getBody());
    indices.push_back(loop.getInductionVar());
    Value inner = everyElement(view, growth, holds, indices);
    scf::YieldOp::create(emit, make<arith::AndIOp>(Value(loop.getRegionIterArg(0)), inner));
    return loop.getResult(0);
  }

  Emitter emit;
  Operation *op;
};

/// Stack space is only given back when a function returns, so it must not be taken in a loop.
void placeAllocation(memref::AllocaOp allocation) {
  if (allocation->getNumOperands() > 0)
    return;
  Operation *owner = allocation->getParentOp();
  while (
      isa<GuardedOp, scf::IfOp, scf::ForOp, scf::WhileOp, affine::AffineForOp, affine::AffineIfOp>(
          owner))
    owner = owner->getParentOp();
  if (auto function = dyn_cast<FunctionOpInterface>(owner))
    return allocation->moveBefore(&function.front(), function.front().begin());
  // The iterations of any other op may run at once, and each needs memory of its own.
  Emitter emit(allocation.getLoc(), allocation);
  Value memory = memref::AllocOp::create(emit, allocation.getType());
  emit.setInsertionPoint(allocation->getBlock()->getTerminator());
  memref::DeallocOp::create(emit, memory);
  allocation.replaceAllUsesWith(memory);
  allocation.erase();
}

void flattenAccesses(memref::ReinterpretCastOp view) {
  for (OpOperand &use : llvm::make_early_inc_range(view->getUses())) {
    Operation *access = use.getOwner();
    unsigned firstIndex = use.getOperandNumber() + 1;
    if (view.getType().getRank() == 0 || !isa<memref::LoadOp, memref::StoreOp>(access))
      continue;
    Emitter emit(access->getLoc(), access);
    use.set(elementOf(view, access->getOperands().drop_front(firstIndex), emit));
    access->eraseOperands(firstIndex, view.getType().getRank());
  }
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op))
      op.erase();
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      eraseDeadOps(*branch.thenBlock());
  }
}

/// Copies the guard as nested `scf.if`s, so that each test runs only if the earlier ones held.
Value evaluateGuard(GuardedOp op, Emitter &emit) {
  IRMapping copies;
  Value verdict = arith::ConstantIntOp::create(emit, 1, 1),
        no = arith::ConstantIntOp::create(emit, 0, 1);
  Value pending = verdict;
  Operation *outermost = nullptr;
  auto finishStage = [&](Value result) {
    if (outermost)
      scf::YieldOp::create(emit, result);
  };
  for (Operation &step : guardOf(op)) {
    if (auto require = dyn_cast<RequireOp>(step)) {
      pending =
          emit.createOrFold<arith::AndIOp>(copies.lookupOrDefault(require.getCondition()), pending);
      continue;
    }
    if (!isPure(&step) && pending != verdict) {
      auto stage = scf::IfOp::create(emit, emit.getI1Type(), pending, true);
      finishStage(stage.getResult(0));
      outermost = outermost ? outermost : stage;
      emit.setInsertionPointToStart(stage.elseBlock());
      scf::YieldOp::create(emit, no);
      emit.setInsertionPointToStart(stage.thenBlock());
      pending = verdict;
    }
    emit.clone(step, copies);
  }
  finishStage(pending);
  return outermost ? outermost->getResult(0) : pending;
}

void lowerGuarded(GuardedOp op) {
  Block &work = op.getWork().front();
  for (auto allocation : llvm::make_early_inc_range(work.getOps<memref::AllocaOp>()))
    placeAllocation(allocation);
  for (auto view : llvm::to_vector(work.getOps<memref::ReinterpretCastOp>()))
    flattenAccesses(view);
  if (guardOf(op).empty()) {
    eraseDeadOps(work);
    return keepOnly(op, op.getWork());
  }
  // The guard is built apart, so that only what the branch needs of it reaches the user's block.
  Block scratch;
  Emitter emit(op.getLoc(), op.getContext());
  emit.setInsertionPointToStart(&scratch);
  Value verdict = evaluateGuard(op, emit);
  emit.setInsertionPointToEnd(&scratch);
  auto branch = scf::IfOp::create(emit, op.getResultTypes(), verdict, false, false);
  for (auto require : llvm::make_early_inc_range(work.getOps<RequireOp>()))
    require.erase();
  for (auto [from, to] : llvm::zip(op->getRegions(), branch->getRegions())) {
    to.takeBody(from);
    Operation *yield = to.front().getTerminator();
    emit.setInsertionPoint(yield);
    scf::YieldOp::create(emit, yield->getOperands());
    yield->erase();
  }
  op.replaceAllUsesWith(branch.getResults());
  eraseDeadOps(scratch);
  op->getBlock()->getOperations().splice(op->getIterator(), scratch.getOperations());
  op.erase();
}

} // namespace

void lowerPlans(Operation *root) {
  root->walk([](GuardedOp op) { lowerGuarded(op); });
  root->walk([](Operation *op) {
    if (!isa<DisjointOp, InjectiveOp, WithinOp, FiniteOp, InvertibleOp, ScaleOp, AddressOp>(op))
      return;
    op->getResult(0).replaceAllUsesWith(TestLowering(op).lower());
    op->erase();
  });
}

} // namespace smr
