#include "Replacement.h"

namespace smr {
namespace {

using Predicate = arith::CmpIPredicate;

func::FuncOp functionOfArgument(Value buffer) {
  auto argument = dyn_cast<BlockArgument>(buffer);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  return dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
}

/// Whether `buffer` is marked as sharing no memory with `other`, which is no view of something.
bool isNoAlias(Value buffer, Value other) {
  func::FuncOp function = functionOfArgument(buffer);
  return function &&
         function.getArgAttr(cast<BlockArgument>(buffer).getArgNumber(), "llvm.noalias") &&
         (functionOfArgument(other) ||
          isa_and_nonnull<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(
              other.getDefiningOp()));
}

/// Whether `buffer` is a variable that nothing else can reach.
bool isPrivate(Value buffer) {
  auto local = buffer.getDefiningOp<memref::AllocaOp>();
  return local && local.getType().getRank() == 0 &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           return isa<memref::LoadOp>(user) ||
                  (isa<memref::StoreOp>(user) && user->getOperand(0) != buffer);
         });
}

/// Affine ops accept an index only from certain ops, and a guard's result is not among them.
bool feedsAffineOp(Operation *root) {
  SetVector<Operation *> reached;
  reached.insert(root);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next]->getUsers()) {
      if (isa_and_nonnull<affine::AffineDialect>(user->getDialect()))
        return true;
      if (isPure(user))
        reached.insert(user);
    }
  return false;
}

/// Whether `op` does the same when a memref operand has another layout type.
bool acceptsAnyLayout(Operation *op) {
  return isa<memref::LoadOp, memref::StoreOp, memref::DimOp, memref::CopyOp,
             memref::ExtractStridedMetadataOp>(op) ||
         llvm::is_contained({"smr", "linalg"}, op->getName().getDialectNamespace());
}

bool isDivisor(Operation *load) {
  return llvm::any_of(load->getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<arith::DivFOp, complex::DivOp>(user) ? use.getOperandNumber() == 1
                                                    : isa<complex::ConjOp>(user) && isDivisor(user);
  });
}

class Replacer {
public:
  Replacer(const Fragment &code, const Entry &entry, const Binding &binding, Emitter &emit)
      : code(code), pattern(*entry.pattern),
        parameters(func::FuncOp(entry.function).getArguments()), binding(binding), emit(emit) {}

  /// Writes the guard and the replacement. Fails if the guard is false whatever the input.
  LogicalResult write(ModuleOp action) {
    auto condition = action.lookupSymbol<func::FuncOp>("smr.condition");
    auto replacement = action.lookupSymbol<func::FuncOp>("smr.replacement");
    // Before the views below add users to the buffers.
    for (auto [parameter, buffer] : binding.buffers)
      if (isPrivate(buffer))
        privateBuffers.insert(buffer);
    requireShape();
    SmallVector<Value> arguments;
    for (auto [tested, used] : llvm::zip(condition.getArguments(), replacement.getArguments()))
      arguments.push_back(argument(tested, used, condition));
    if (impossible)
      return failure();
    inlineBody(condition, arguments, /*fold=*/true);
    requireNoOverlap();
    SmallVector<Value> results = inlineBody(replacement, arguments, /*fold=*/false);
    // The results of a rule with statements became trailing parameters of its pattern.
    for (BlockArgument output : parameters.drop_front(arguments.size())) {
      Value target = view(output, cast<MemRefType>(output.getType()), false);
      if (target)
        memref::StoreOp::create(emit, results.front(), target);
      results.erase(results.begin());
    }
    YieldOp::create(emit, results);
    return failure(impossible);
  }

private:
  void require(Value condition) {
    impossible |= matchPattern(condition, m_Zero());
    if (!matchPattern(condition, m_One()))
      RequireOp::create(emit, condition);
  }

  void require(const Polynomial &left, Predicate predicate, const Polynomial &right) {
    require(emit.createOrFold<arith::CmpIOp>(predicate, integer(left), integer(right)));
  }

  void requireShape() {
    for (SymbolId stride : code.indexing.assumedUnit)
      require(Polynomial::symbol(stride), Predicate::eq, 1);
    for (const Statement *loop : code.rectangularLoops) {
      if (loop->start != 0)
        require(loop->start, Predicate::slt, loop->start + loop->extent);
      require(loop->extent, Predicate::sgt, 0);
    }
  }

  void requireNoOverlap() {
    SmallVector<Binding::Use> uses = binding.uses;
    for (const Access &read : hoistedReads)
      uses.push_back({nullptr, read, false});
    std::vector<std::pair<Footprint, Footprint>> tested;
    for (const Binding::Use &write : uses)
      for (const Binding::Use &other : uses) {
        Value a = write.access.buffer, b = other.access.buffer;
        if (!write.written || write.operand == other.operand ||
            (a != b && (privateBuffers.contains(a) || privateBuffers.contains(b) ||
                        isNoAlias(a, b) || isNoAlias(b, a))))
          continue;
        std::pair pair(code.footprint(write.access), code.footprint(other.access));
        if (llvm::is_contained(tested, pair))
          continue;
        tested.insert(tested.end(), {pair, {pair.second, pair.first}});
        Value first = view(pair.first), second = view(pair.second);
        require(DisjointOp::create(emit, first, second));
      }
    for (const Access &write : binding.injective)
      require(InjectiveOp::create(emit, view(code.footprint(write))));
  }

  /// `value` where the guard can use it: itself, or a copy of what computes it.
  Value hoist(Value value) {
    if (code.isAvailable(value) || hoisted.contains(value))
      return hoisted.lookupOrDefault(value);
    for (Value operand : value.getDefiningOp()->getOperands())
      hoist(operand);
    emit.clone(*value.getDefiningOp(), hoisted);
    return hoisted.lookup(value);
  }

  // A load is rebuilt from its address, because the view it went through may vary.
  Value hoist(const Term &term) {
    if (code.isAvailable(term.value) || hoisted.contains(term.value))
      return hoist(term.value);
    if (term.kind == Term::Integer)
      hoisted.map(term.value, integer(term.access.address));
    if (term.kind == Term::Load) {
      hoistedReads.push_back(term.access);
      hoisted.map(term.value,
                  memref::LoadOp::create(emit, view(code.footprint(term.access))).getResult());
    }
    for (const Term *operand : term.operands)
      hoist(*operand);
    return hoist(term.value);
  }

  Value integer(const Symbol &symbol) {
    Value value = hoist(symbol.value);
    if (symbol.kind == Symbol::Unsigned)
      return emit.createOrFold<arith::IndexCastUIOp>(emit.getIndexType(), value);
    if (symbol.kind == Symbol::Signed)
      return value.getType().isIndex()
                 ? value
                 : arith::IndexCastOp::create(emit, emit.getIndexType(), value);
    auto metadata = memref::ExtractStridedMetadataOp::create(emit, value);
    return symbol.kind == Symbol::Offset ? Value(metadata.getOffset())
           : symbol.kind == Symbol::Size ? metadata.getSizes()[symbol.dimension]
                                         : metadata.getStrides()[symbol.dimension];
  }

  Value integer(const Polynomial &polynomial) {
    Value sum = arith::ConstantIndexOp::create(emit, 0);
    for (auto &[monomial, coefficient] : llvm::reverse(polynomial.terms())) {
      Value product = arith::ConstantIndexOp::create(emit, coefficient);
      for (SymbolId id : monomial)
        product = emit.createOrFold<arith::MulIOp>(integer(code.indexing[id]), product);
      sum = emit.createOrFold<arith::AddIOp>(sum, product);
    }
    return sum;
  }

  Value view(const Footprint &footprint) {
    auto dynamic = [&](ArrayRef<Polynomial> values) {
      return llvm::map_to_vector(values,
                                 [&](const Polynomial &p) { return OpFoldResult(integer(p)); });
    };
    auto buffer = cast<MemRefType>(footprint.buffer.getType());
    SmallVector<int64_t> unknown(footprint.sizes.size(), ShapedType::kDynamic);
    auto type =
        MemRefType::get(unknown, buffer.getElementType(),
                        StridedLayoutAttr::get(emit.getContext(), ShapedType::kDynamic, unknown),
                        buffer.getMemorySpace());
    OpFoldResult offset = integer(footprint.offset);
    auto sizes = dynamic(footprint.sizes), strides = dynamic(footprint.strides);
    return memref::ReinterpretCastOp::create(emit, type, footprint.buffer, offset, sizes, strides);
  }

  std::optional<Polynomial> bound(Symbol::Kind kind, Value parameter, unsigned dimension = 0) {
    for (auto &[id, value] : binding.integers)
      if (const Symbol &symbol = pattern.indexing[id];
          symbol.kind == kind && symbol.value == parameter && symbol.dimension == dimension)
        return value;
    return std::nullopt;
  }

  /// The size of a dimension that the pattern never asks for: as far as its loops go.
  Polynomial coveredSize(Value parameter, const Polynomial &stride) {
    for (const Binding::Use &use : binding.uses) {
      Footprint footprint = code.box(use.access);
      for (auto [size, step] : llvm::zip(footprint.sizes, footprint.strides))
        if (use.operand == parameter && step == stride)
          return size;
    }
    return 1;
  }

  Value view(Value parameter, MemRefType type, bool exactType) {
    std::optional<Polynomial> start = bound(Symbol::Offset, parameter);
    if (!start || !type.isStrided())
      return impossible = true, nullptr;
    auto [strides, offset] = type.getStridesAndOffset();
    Footprint whole{binding.buffers.lookup(parameter), *start};
    whole.sizes.resize(type.getRank());
    whole.strides.resize(type.getRank());
    for (unsigned d = type.getRank(); d-- > 0;) {
      whole.strides[d] = !ShapedType::isDynamic(strides[d]) ? strides[d]
                         : type.getLayout().isIdentity()
                             ? whole.strides[d + 1] * whole.sizes[d + 1]
                             : bound(Symbol::Stride, parameter, d).value_or(1);
      whole.sizes[d] = !type.isDynamicDim(d)
                           ? type.getDimSize(d)
                           : bound(Symbol::Size, parameter, d)
                                 .value_or(coveredSize(parameter, whole.strides[d]));
    }
    if (exactType && !ShapedType::isDynamic(offset))
      require(*start, Predicate::eq, offset);
    Value result = view(whole);
    if (!exactType)
      type = MemRefType::Builder(cast<MemRefType>(result.getType())).setShape(type.getShape());
    return result.getType() != type ? memref::CastOp::create(emit, type, result) : result;
  }

  /// `value` in the type of a parameter, which the guard tests that it fits.
  Value narrow(const Polynomial &value, Type type, bool isUnsigned) {
    if (type.isIndex())
      return integer(value);
    if (std::optional<SymbolId> id = value.asSymbol())
      if (const Symbol &symbol = code.indexing[*id];
          symbol.value.getType() == type &&
          symbol.kind == (isUnsigned ? Symbol::Unsigned : Symbol::Signed))
        return hoist(symbol.value);
    unsigned bits = type.getIntOrFloatBitWidth();
    bool isExtent =
        llvm::any_of(code.rectangularLoops, [&](auto *loop) { return loop->extent == value; });
    if (!isExtent && (isUnsigned || bits < 64))
      require(value, Predicate::sge, isUnsigned ? 0 : llvm::minIntN(bits));
    if (bits < 64)
      require(value, Predicate::sle, isUnsigned ? llvm::maxUIntN(bits) : llvm::maxIntN(bits));
    if (std::optional<int64_t> constant = value.asConstant())
      return arith::ConstantOp::create(
          emit, emit.getIntegerAttr(type, APInt(64, *constant).sextOrTrunc(bits)));
    return arith::IndexCastOp::create(emit, type, integer(value));
  }

  /// The factors of a complex parameter may be real.
  Value product(const Factors &factors, Type type) {
    Value plain, mixed;
    for (const Term *term : factors.terms) {
      Value factor = hoist(*term);
      if (isa<ComplexType>(factor.getType()))
        mixed = mixed ? complex::MulOp::create(emit, mixed, factor) : factor;
      else
        plain = plain ? emit.createOrFold<arith::MulFOp>(plain, factor) : factor;
    }
    if (mixed) {
      mixed = plain ? ScaleOp::create(emit, plain, mixed) : mixed;
      return factors.negated ? complex::NegOp::create(emit, mixed) : mixed;
    }
    Type part = isa<ComplexType>(type) ? cast<ComplexType>(type).getElementType() : type;
    auto number = [&](double value) -> Value {
      return arith::ConstantOp::create(emit, emit.getFloatAttr(part, value));
    };
    plain = plain ? plain : number(1);
    plain = factors.negated ? emit.createOrFold<arith::NegFOp>(plain) : plain;
    return part == type ? plain : complex::CreateOp::create(emit, type, plain, number(0));
  }

  Value argument(BlockArgument tested, BlockArgument used, func::FuncOp condition) {
    Value parameter = parameters[used.getArgNumber()];
    Type type = used.getType();
    if (auto scalar = binding.scalars.find(parameter); scalar != binding.scalars.end())
      return product(scalar->second, type);
    if (binding.buffers.contains(parameter) && isa<MemRefType>(type))
      return view(parameter, cast<MemRefType>(type),
                  !llvm::all_of(tested.getUsers(), acceptsAnyLayout) ||
                      !llvm::all_of(used.getUsers(), acceptsAnyLayout));
    for (Symbol::Kind kind : {Symbol::Signed, Symbol::Unsigned})
      if (std::optional<Polynomial> value = bound(kind, parameter); value && type.isIntOrIndex())
        return narrow(*value, type,
                      bool(condition.getArgAttr(used.getArgNumber(), "smr.unsigned")));
    impossible |= !tested.use_empty() || !used.use_empty();
    return nullptr;
  }

  /// In a rule, `all_finite(x)` speaks of the elements that the pattern touches through `x`, and
  /// `safe_divisors(x)` of those that it divides by.
  Value testElements(Value parameter, bool onlyDivisors) {
    Value result;
    SmallVector<Footprint> scanned;
    for (const Binding::Use &use : binding.uses) {
      if (use.operand != parameter || (onlyDivisors && !isDivisor(use.op)))
        continue;
      // A box around other shapes, or around a branch's elements, may reach beyond the array.
      std::optional<Footprint> elements = code.elements(use.access, use.op);
      impossible |= !elements || (onlyDivisors && elements->growth);
      if (impossible || llvm::is_contained(scanned, *elements))
        continue;
      scanned.push_back(*elements);
      Value holds = onlyDivisors ? InvertibleOp::create(emit, view(*elements)).getResult()
                                 : FiniteOp::create(emit, view(*elements), elements->growth);
      result = result ? arith::AndIOp::create(emit, result, holds) : holds;
    }
    impossible |= !result;
    return result ? result : arith::ConstantIntOp::create(emit, 0, 1);
  }

  SmallVector<Value> inlineBody(func::FuncOp function, ArrayRef<Value> arguments, bool fold) {
    IRMapping mapping;
    for (auto [parameter, value] : llvm::zip(function.getArguments(), arguments))
      if (value)
        mapping.map(parameter, value);
    Block &body = function.getBody().front();
    for (Operation &op : body.without_terminator()) {
      if (auto requirement = dyn_cast<RequireOp>(op)) {
        require(mapping.lookup(requirement.getCondition()));
        continue;
      }
      Operation *copy = emit.clone(op, mapping);
      copy->walk([&](Operation *inner) { inner->setLoc(emit.getLoc()); });
      SmallVector<Value> folded;
      if (fold && succeeded(emit.tryFold(copy, folded)) && !folded.empty()) {
        mapping.map(op.getResults(), folded);
        copy->erase();
      }
      op.walk([&](Operation *test) {
        if (!isa<FiniteOp, InvertibleOp>(test))
          return;
        auto operand = dyn_cast<BlockArgument>(test->getOperand(0));
        if (!operand || operand.getOwner() != &body)
          return;
        OpBuilder::InsertionGuard restore(emit);
        Value whole = mapping.lookup(test->getResult(0));
        emit.setInsertionPoint(whole.getDefiningOp());
        Value touched = testElements(parameters[operand.getArgNumber()], isa<InvertibleOp>(test));
        whole.replaceAllUsesWith(touched);
        whole.getDefiningOp()->erase();
        mapping.map(test->getResult(0), touched);
      });
    }
    return llvm::map_to_vector(body.getTerminator()->getOperands(),
                               [&](Value v) { return mapping.lookup(v); });
  }

  const Fragment &code, &pattern;
  ArrayRef<BlockArgument> parameters;
  const Binding &binding;
  Emitter &emit;
  DenseSet<Value> privateBuffers;
  IRMapping hoisted;
  SmallVector<Access> hoistedReads;
  bool impossible = false;
};

} // namespace

GuardedOp replace(const Fragment &code, const Entry &entry, const Binding &binding,
                  ModuleOp action) {
  Operation *first = code.ops.front();
  TypeRange results = func::FuncOp(entry.function).getResultTypes();
  if (results.empty() && !code.ops.back()->use_empty())
    return nullptr;
  if (!results.empty() && isa<IntegerType, IndexType>(results.front()) &&
      !first->getParentOp()->hasTrait<OpTrait::AffineScope>() && feedsAffineOp(code.ops.back()))
    return nullptr;
  for (Operation *bystander : code.bystanders)
    if (bystander->getBlock() == first->getBlock())
      bystander->moveBefore(first);

  Emitter emit(first->getLoc(), first);
  auto guarded = GuardedOp::create(emit, results);
  emit.createBlock(&guarded.getWork());
  if (failed(Replacer(code, entry, binding, emit).write(action))) {
    guarded.erase();
    return nullptr;
  }
  setOriginal(guarded, code.ops);
  return guarded;
}

void joinGuards(GuardedOp inner, GuardedOp outer) {
  Block &pieces = outer.getWork().front();
  // Just before the first piece, nothing has been written yet.
  auto isPiece = [](Operation &op) {
    return isa<GuardedOp>(op) || (isStatement(&op) && !isa<memref::AllocaOp>(op));
  };
  Operation *firstPiece = &*std::find_if(guardOf(outer).end(), pieces.end(), isPiece);
  bool complete = true;
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(inner.getWork().front().begin(), guardOf(inner).end()))) {
    auto isReady = [&](Value value) {
      Operation *source = value.getDefiningOp();
      return !source || !outer->isAncestor(source) ||
             (source->getBlock() == &pieces && source->isBeforeInBlock(firstPiece));
    };
    bool movable = (isa<RequireOp>(op) || (isPure(&op) && op.getNumRegions() == 0) ||
                    (complete && firstPiece == inner)) &&
                   llvm::all_of(op.getOperands(), isReady);
    if (movable)
      op.moveBefore(firstPiece);
    complete &= movable;
  }
}

} // namespace smr
