#include "Indexing.h"

#include "llvm/Support/SaveAndRestore.h"

namespace smr {

// Past these limits a value stays a symbol, which keeps the cost of a candidate constant.
constexpr unsigned maxDepth = 48;
constexpr unsigned maxTerms = 64;
constexpr unsigned maxDegree = 8;

static bool isSmall(const Polynomial &polynomial) {
  return polynomial.terms().size() <= maxTerms && llvm::all_of(polynomial.terms(), [](auto &term) {
           return term.first.size() <= maxDegree;
         });
}

Polynomial Indexing::symbol(Symbol symbol) {
  auto [entry, isNew] =
      ids.try_emplace({unsigned(symbol.kind), symbol.value, symbol.dimension}, symbols.size());
  if (isNew)
    symbols.push_back(symbol);
  return Polynomial::symbol(entry->second);
}

SymbolId Indexing::enterLoop(Value variable, const Polynomial &start) {
  Polynomial counter = symbol({Symbol::Counter, variable});
  known[variable] = start + counter;
  return *counter.asSymbol();
}

Polynomial Indexing::read(OpFoldResult integer) {
  if (auto value = dyn_cast<Value>(integer))
    return read(value);
  return *getConstantIntValue(integer);
}

Polynomial Indexing::read(Value integer) {
  if (auto entry = known.find(integer); entry != known.end())
    return entry->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Polynomial result = depth <= maxDepth ? expand(integer) : symbol({Symbol::Signed, integer});
  if (!isSmall(result))
    result = symbol({Symbol::Signed, integer});
  return known[integer] = result;
}

Polynomial Indexing::expand(Value integer) {
  APInt constant;
  if (matchPattern(integer, m_ConstantInt(&constant)) && constant.getBitWidth() <= 64)
    return constant.getSExtValue();
  Operation *op = integer.getDefiningOp();
  // Narrower arithmetic wraps sooner than a polynomial does.
  if (!op || !integer.getType().isIndex())
    return symbol({Symbol::Signed, integer});

  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
    Polynomial left = read(op->getOperand(0)), right = read(op->getOperand(1));
    return isa<arith::AddIOp>(op)   ? left + right
           : isa<arith::SubIOp>(op) ? left - right
                                    : left * right;
  }
  if (isa<arith::IndexCastOp>(op))
    return read(op->getOperand(0));
  if (isa<arith::IndexCastUIOp>(op))
    return symbol({Symbol::Unsigned, op->getOperand(0)});
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    if (auto result =
            read(apply.getMap().getResult(0), apply.getMap().getNumDims(), op->getOperands()))
      return *result;
  if (auto dim = dyn_cast<memref::DimOp>(op))
    if (auto type = dyn_cast<MemRefType>(dim.getSource().getType()))
      if (auto index = dim.getConstantIndex(); index && *index >= 0 && *index < type.getRank())
        return size(dim.getSource(), *index);
  if (auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(op))
    if (std::optional<Layout> source = layout(metadata.getSource())) {
      unsigned rank = source->strides.size(), position = cast<OpResult>(integer).getResultNumber();
      if (position == 1)
        return source->offset;
      return position < 2 + rank ? size(metadata.getSource(), position - 2)
                                 : source->strides[position - 2 - rank];
    }
  return symbol({Symbol::Signed, integer});
}

std::optional<Polynomial> Indexing::read(AffineExpr expression, unsigned dimensions,
                                         ValueRange operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return Polynomial(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return read(operands[dimension.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return read(operands[dimensions + symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expression);
  auto left = read(binary.getLHS(), dimensions, operands);
  auto right = read(binary.getRHS(), dimensions, operands);
  if (!left || !right || !isSmall(*left) || !isSmall(*right))
    return std::nullopt;
  if (binary.getKind() == AffineExprKind::Add)
    return *left + *right;
  if (binary.getKind() == AffineExprKind::Mul)
    return *left * *right;
  return std::nullopt;
}

Polynomial Indexing::size(Value memref, unsigned dimension) {
  auto type = cast<MemRefType>(memref.getType());
  if (!type.isDynamicDim(dimension))
    return type.getDimSize(dimension);
  Operation *op = memref.getDefiningOp();
  if (isa_and_nonnull<memref::AllocOp, memref::AllocaOp>(op))
    return read(op->getOperand(type.getDynamicDimIndex(dimension)));
  if (auto view = dyn_cast_or_null<OffsetSizeAndStrideOpInterface>(op))
    if (int64_t(view.getStaticSizes().size()) == type.getRank())
      return read(view.getMixedSizes()[dimension]);
  return symbol({Symbol::Size, memref, dimension});
}

std::optional<Layout> Indexing::layoutOfBuffer(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  SmallVector<int64_t> strides;
  int64_t offset;
  if (failed(type.getStridesAndOffset(strides, offset)) ||
      !isa<IntegerType, IndexType, FloatType, ComplexType, VectorType>(type.getElementType()))
    return std::nullopt;
  Layout result{memref, offset, SmallVector<Polynomial>(strides.size())};
  if (isPattern || ShapedType::isDynamic(offset))
    result.offset = symbol({Symbol::Offset, memref});
  for (unsigned rank = strides.size(), dimension = rank; dimension-- > 0;) {
    Polynomial &stride = result.strides[dimension];
    if (!ShapedType::isDynamic(strides[dimension]))
      stride = strides[dimension];
    else if (type.getLayout().isIdentity())
      stride = result.strides[dimension + 1] * size(memref, dimension + 1);
    else
      stride = symbol({Symbol::Stride, memref, dimension});
    // Bufferization gives matrices fully dynamic strides, though their rows are contiguous.
    if (!isPattern && rank > 1 && dimension == rank - 1 && stride.asSymbol()) {
      assumedUnit.insert(*stride.asSymbol());
      stride = 1;
    }
  }
  return result;
}

std::optional<Layout> Indexing::layout(Value memref) {
  if (!isa<MemRefType>(memref.getType()))
    return std::nullopt;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = depth <= maxDepth ? memref.getDefiningOp() : nullptr;
  if (!isa_and_nonnull<memref::CastOp, memref::SubViewOp, memref::ReinterpretCastOp,
                       memref::TransposeOp, memref::ExtractStridedMetadataOp>(op))
    return layoutOfBuffer(memref);
  std::optional<Layout> source = layout(op->getOperand(0));
  if (!source)
    return layoutOfBuffer(memref);
  if (isa<memref::CastOp>(op))
    return source;

  Layout result{source->buffer, 0, {}};
  if (auto view = dyn_cast<memref::ReinterpretCastOp>(op)) {
    result.offset = read(view.getMixedOffsets().front());
    for (OpFoldResult stride : view.getMixedStrides())
      result.strides.push_back(read(stride));
  } else if (auto view = dyn_cast<memref::SubViewOp>(op)) {
    result.offset = source->offset;
    llvm::SmallBitVector dropped = view.getDroppedDims();
    for (auto [dimension, stride] : llvm::enumerate(source->strides)) {
      result.offset = result.offset + stride * read(view.getMixedOffsets()[dimension]);
      if (!dropped[dimension])
        result.strides.push_back(stride * read(view.getMixedStrides()[dimension]));
    }
  } else if (auto view = dyn_cast<memref::TransposeOp>(op)) {
    result.offset = source->offset;
    for (unsigned dimension = 0; dimension < source->strides.size(); ++dimension)
      result.strides.push_back(source->strides[view.getPermutation().getDimPosition(dimension)]);
  }
  if (!isSmall(result.offset) || !llvm::all_of(result.strides, isSmall))
    return layoutOfBuffer(memref);
  return result;
}

std::optional<Access> Indexing::access(Operation *op) {
  bool isStore = isa<memref::StoreOp, affine::AffineStoreOp>(op);
  ValueRange indices = op->getOperands().drop_front(isStore + 1);
  std::optional<Layout> view = layout(op->getOperand(isStore));
  if (!view)
    return std::nullopt;
  AffineMap map = AffineMap::getMultiDimIdentityMap(indices.size(), op->getContext());
  if (auto load = dyn_cast<affine::AffineLoadOp>(op))
    map = load.getMap();
  if (auto store = dyn_cast<affine::AffineStoreOp>(op))
    map = store.getMap();
  Access result{view->buffer, view->offset};
  for (auto [expression, stride] : llvm::zip(map.getResults(), view->strides)) {
    std::optional<Polynomial> index = read(expression, map.getNumDims(), indices);
    if (!index)
      return std::nullopt;
    result.address = result.address + *index * stride;
  }
  return result;
}

} // namespace smr
