#include "Fragment.h"
#include "SmrDialect.h"

namespace smr {

constexpr unsigned maxStatements = 1024;

static bool onlyComputes(Operation *op) {
  if (isa<memref::LoadOp, affine::AffineLoadOp, FiniteOp, InvertibleOp>(op))
    return true;
  if (isa<scf::IfOp>(op) && op->getNumResults() == 1)
    return llvm::all_of(op->getRegions(), [](Region &arm) {
      return llvm::all_of(arm.front(), [](Operation &inner) { return onlyComputes(&inner); });
    });
  return !isa<LoopLikeOpInterface>(op) && isMemoryEffectFree(op);
}

bool isStatement(Operation *op) {
  return !op->hasTrait<OpTrait::IsTerminator>() && !onlyComputes(op);
}

SmallVector<const Statement *> perfectNest(const Statement &statement) {
  SmallVector<const Statement *> nest;
  const Statement *loop = &statement;
  for (; loop->kind == Statement::Loop; loop = &loop->body.front()) {
    nest.push_back(loop);
    if (loop->body.size() != 1)
      break;
  }
  auto isStore = [](const Statement &inner) { return inner.kind == Statement::Store; };
  if (nest.empty() || !llvm::all_of(nest.back()->body, isStore))
    return {};
  return nest;
}

static SmallVector<Operation *> opsOf(Region &region) {
  return llvm::to_vector(llvm::make_pointer_range(region.getOps()));
}

Fragment::Fragment(Operation *first, Operation *last, bool isPattern)
    : indexing(isPattern), first(first) {
  collectOps(first, last);
  certainBlocks.insert(first->getBlock());
  if (!isStatement(first)) {
    statements.push_back({Statement::Expression, first, 0});
    statements.back().operands.push_back(term(first->getResult(0)));
    readDefinitions();
    return;
  }
  for (Operation *op : llvm::drop_end(ops))
    for (Operation *user : op->getUsers())
      if (!contains(user))
        refuse("a value computed in it is used after it");
  statements = readStatements(ops, 0);
  if (obstacle.empty())
    readOperands(statements, true, false);
  readDefinitions();
}

void Fragment::refuse(const Twine &why) {
  if (obstacle.empty())
    obstacle = why.str();
}

void Fragment::collectOps(Operation *first, Operation *last) {
  for (Operation &op : llvm::make_range(first->getIterator(), std::next(last->getIterator()))) {
    bool independent = &op != first && isPure(&op) && op.getNumRegions() == 0 &&
                       llvm::all_of(op.getOperands(), [&](Value v) { return isAvailable(v); });
    (independent ? bystanders : ops).push_back(&op);
    if (!independent)
      topLevel.insert(&op);
  }
}

bool Fragment::contains(Operation *op) const {
  while (op && !topLevel.contains(op))
    op = op->getParentOp();
  return op;
}

bool Fragment::isAvailable(Value value) const {
  Operation *owner = value.getDefiningOp();
  return !contains(owner ? owner : value.getParentBlock()->getParentOp());
}

bool Fragment::isRecomputable(Value value, unsigned budget) const {
  if (isAvailable(value))
    return true;
  Operation *op = value.getDefiningOp();
  return budget > 0 && op && op->getNumRegions() == 0 && isPure(op) &&
         llvm::all_of(op->getOperands(), [&](Value v) { return isRecomputable(v, budget - 1); });
}

bool Fragment::isInvariantOrCounter(const Polynomial &polynomial) const {
  return !polynomial.mentions([&](SymbolId id) {
    return !indexing.isCounter(id) && !isRecomputable(indexing[id].value, 6);
  });
}

bool Fragment::isAffine(const Access &access) const {
  auto groups = access.address.groupedBy([&](SymbolId id) { return indexing.isCounter(id); });
  return isAvailable(access.buffer) && isInvariantOrCounter(access.address) &&
         llvm::all_of(groups, [](auto &group) { return group.first.size() <= 1; });
}

std::vector<Statement> Fragment::readStatements(ArrayRef<Operation *> block, unsigned nesting) {
  std::vector<Statement> result;
  for (Operation *op : llvm::make_filter_range(block, isStatement)) {
    if (numbers.size() == maxStatements)
      refuse("it has more than " + Twine(maxStatements) + " statements");
    if (!obstacle.empty())
      break;
    Statement statement{Statement::Effect, op, unsigned(numbers.size())};
    numbers[op] = statement.number;
    if (isa<scf::ForOp, affine::AffineForOp>(op)) {
      readLoop(statement, nesting + 1);
    } else if (isa<scf::IfOp>(op) && op->getNumResults() == 0) {
      statement.kind = Statement::If;
      statement.body = readStatements(opsOf(op->getRegion(0)), nesting);
      statement.otherwise = readStatements(opsOf(op->getRegion(1)), nesting);
    } else if (isa<memref::StoreOp, affine::AffineStoreOp>(op)) {
      statement.kind = Statement::Store;
      std::optional<Access> target = indexing.access(op);
      if (target && isAffine(*target))
        writes.push_back(statement.target = *target);
      else
        refuse("a subscript is not linear in the loop variables");
    } else {
      hasUnknownEffects = true;
    }
    result.push_back(std::move(statement));
  }
  return result;
}

void Fragment::readLoop(Statement &loop, unsigned nesting) {
  std::optional<Polynomial> start, end;
  if (auto op = dyn_cast<scf::ForOp>(loop.op)) {
    if (op.getInductionVar().getType().isIndex() && !op.getUnsignedCmp() &&
        isOneInteger(op.getStep()))
      start = indexing.read(op.getLowerBound()), end = indexing.read(op.getUpperBound());
  } else if (auto op = cast<affine::AffineForOp>(loop.op); op.getStepAsInt() == 1) {
    auto read = [&](AffineMap map, ValueRange operands) {
      return map.getNumResults() == 1 ? indexing.read(map.getResult(0), map.getNumDims(), operands)
                                      : std::nullopt;
    };
    start = read(op.getLowerBoundMap(), op.getLowerBoundOperands());
    end = read(op.getUpperBoundMap(), op.getUpperBoundOperands());
  }
  if (!start || !end || loop.op->getNumResults() || !isInvariantOrCounter(*start) ||
      !isInvariantOrCounter(*end))
    return refuse("a loop does not count by 1 between known bounds");
  if (nesting > maxLoopDepth)
    return refuse("it nests more than " + Twine(maxLoopDepth) + " loops");

  loop.kind = Statement::Loop;
  loop.start = *start;
  loop.extent = *end - *start;
  Range range{loop.extent};
  for (auto &[counters, factor] :
       loop.extent.groupedBy([&](SymbolId id) { return indexing.isCounter(id); })) {
    if (counters.empty()) {
      range.least = range.least + factor;
      range.most = range.most + factor;
      continue;
    }
    if (counters.size() > 1 || !factor.asConstant())
      return refuse("a loop bound is not linear in the loop variables");
    Range &outer = ranges.at(counters.front());
    Polynomial &end = *factor.asConstant() > 0 ? range.most : range.least;
    end = end + factor * (outer.most - 1);
  }
  loop.counter = indexing.enterLoop(loop.op->getRegion(0).getArgument(0), loop.start);
  ranges[loop.counter] = range;
  loopCounters[loop.op] = loop.counter;
  depth = std::max(depth, nesting);
  loop.body = readStatements(opsOf(loop.op->getRegion(0)), nesting);
}

/// The guard tests a fixed extent. One that follows an outer loop must include the diagonal.
bool Fragment::isNeverEmpty(const Statement &loop) const {
  auto parts = loop.extent.groupedBy([&](SymbolId id) { return indexing.isCounter(id); });
  parts.erase(Monomial{});
  return parts.empty() || (parts.size() == 1 && ranges.at(loop.counter).least.asConstant() > 0);
}

void Fragment::readOperands(std::vector<Statement> &block, bool certain, bool conditional) {
  for (Statement &statement : block) {
    bool bodyRuns = certain && statement.kind == Statement::Loop && isNeverEmpty(statement);
    if (bodyRuns)
      certainBlocks.insert(&statement.op->getRegion(0).front());
    if (statement.kind == Statement::Loop && !conditional && !indexing.varies(statement.extent))
      rectangularLoops.push_back(&statement);
    if (statement.kind == Statement::Effect)
      for (Value operand : inputsOf(statement.op))
        statement.operands.push_back(term(operand));
    else if (statement.kind != Statement::Loop)
      statement.operands.push_back(term(statement.op->getOperand(0)));
    if (statement.kind == Statement::Effect && labelOf(statement.op).empty())
      refuse("'" + statement.op->getName().getStringRef() +
             "' has regions that cannot be compared");
    readOperands(statement.body, bodyRuns, conditional || statement.kind == Statement::If);
    readOperands(statement.otherwise, false, true);
  }
}

bool Fragment::isOrderSensitive(const Term &load) const {
  return hasUnknownEffects || llvm::any_of(writes, [&](const Access &write) {
           return write.buffer == load.access.buffer;
         });
}

Footprint Fragment::box(const Access &access) const {
  Footprint result{access.buffer};
  for (auto &[counters, factor] :
       access.address.groupedBy([&](SymbolId id) { return indexing.isCounter(id); })) {
    if (counters.empty()) {
      result.offset = factor;
    } else {
      result.sizes.push_back(ranges.at(counters.front()).most);
      result.strides.push_back(factor);
    }
  }
  return result;
}

// A triangle whose rows start at the diagonal lies in a slanted box, which sticks out of its
// matrix. Counted from the other end of each row, the box is the matrix.
Footprint Fragment::footprint(const Access &access) const {
  auto slant = [&](const Access &candidate) {
    double sum = 0;
    for (const Polynomial &stride : box(candidate).strides)
      for (auto &term : stride.terms())
        sum += std::abs(double(term.second));
    return sum;
  };
  Access best = access;
  for (auto &[counter, range] : llvm::reverse(ranges)) {
    if (!indexing.varies(range.extent))
      continue;
    Polynomial stride =
        best.address.groupedBy([id = counter](SymbolId other) { return other == id; })[{counter}];
    Access mirrored{best.buffer,
                    best.address + stride * (range.extent - 1 - Polynomial::symbol(counter) * 2)};
    if (slant(mirrored) < slant(best))
      best = mirrored;
  }
  return box(best);
}

std::optional<Footprint> Fragment::elements(const Access &access, Operation *op) const {
  SmallVector<SymbolId> sloped;
  for (op = op->getParentOp(); contains(op); op = op->getParentOp()) {
    if (!loopCounters.contains(op))
      return std::nullopt;
    if (indexing.varies(ranges.at(loopCounters.at(op)).extent))
      sloped.push_back(loopCounters.at(op));
  }
  if (sloped.empty())
    return box(access);
  auto isCounter = [&](SymbolId id) { return indexing.isCounter(id); };
  const Range &row = ranges.at(sloped.front());
  auto slopes = row.extent.groupedBy(isCounter);
  slopes.erase(Monomial{});
  int64_t slope = *slopes.begin()->second.asConstant();
  if (sloped.size() > 1 || slopes.size() > 1 || std::abs(slope) != 1 ||
      row.least.asConstant().value_or(2) > 1)
    return std::nullopt;

  // From the first element of the shortest row or of the longest, the steps to the other corners.
  SymbolId rows = slopes.begin()->first.front();
  auto steps = access.address.groupedBy(isCounter);
  Polynomial down = steps[{rows}], along = steps[{sloped.front()}], size = row.most;
  Footprint result = box({access.buffer, access.address - down * Polynomial::symbol(rows) -
                                             along * Polynomial::symbol(sloped.front())});
  if (slope > 0)
    result.offset = result.offset + down * (ranges.at(rows).extent - size);
  std::array<Polynomial, 3> corners{0, down, slope > 0 ? down + along : along};
  // Two corners coincide in a vector. Otherwise, rows of adjacent elements are the fastest to read.
  std::array<unsigned, 3> order{0, 1, 2};
  auto startsWithStep = [&](int64_t step) {
    while (corners[order[1]] - corners[order[0]] != step)
      if (!std::next_permutation(order.begin(), order.end()))
        return false;
    return true;
  };
  if (!startsWithStep(0))
    startsWithStep(1);
  result.offset = result.offset + corners[order[0]] * (size - 1);
  for (unsigned corner : {order[2], order[1]})
    if (Polynomial stride = corners[corner] - corners[order[0]];
        stride != 0 || corner == order[2]) {
      result.growth = corner == order[1] ? -1 : 0;
      result.sizes.push_back(size);
      result.strides.push_back(stride);
    }
  return result;
}

static void collectLoads(const Term &term, Value buffer, SmallVectorImpl<const Term *> &loads) {
  if (term.kind == Term::Load && term.access.buffer == buffer)
    loads.push_back(&term);
  for (const Term *operand : llvm::concat<const Term *const>(term.operands, term.coefficients))
    collectLoads(*operand, buffer, loads);
}

/// Whether `store` only adds to its target, which it reads once, so that any order will do.
static bool accumulates(const Statement &store) {
  const Term &value = *store.operands.front();
  return llvm::any_of(value.operands, [&](const Term *addend) {
    if (value.kind == Term::Sum && !addend->negated && addend->coefficients.empty() &&
        addend->operands.size() == 1)
      addend = addend->operands.front();
    else if (!value.value.getDefiningOp<arith::AddIOp>())
      return false;
    return addend->kind == Term::Load && addend->access == store.target;
  });
}

// Asked of a pattern, whose distinct buffers the guard keeps apart. If each statement keeps its
// target to itself and reads only the element it writes, all that matters is the sequence of
// updates that one element sees.
Fragment::Reordering Fragment::reordering(ArrayRef<const Statement *> nest,
                                          ArrayRef<unsigned> order) const {
  if (llvm::is_sorted(order))
    return Reordering::Legal;
  if (hasUnknownEffects)
    return Reordering::Illegal;
  Reordering verdict = Reordering::Legal;
  for (const Statement &store : nest.back()->body) {
    SmallVector<const Term *> loads;
    for (const Statement &other : nest.back()->body) {
      size_t before = loads.size();
      collectLoads(*other.operands.front(), store.target.buffer, loads);
      if (&other != &store && (loads.size() > before || other.target.buffer == store.target.buffer))
        return Reordering::Illegal;
    }
    for (const Term *load : loads)
      if (!(load->access == store.target) || load->position <= nest.back()->number)
        return Reordering::Illegal;
    if (loads.size() == 1 && accumulates(store))
      continue;
    auto repeatsElement = [&](unsigned position) {
      return !store.target.address.mentions(
          [&](SymbolId id) { return id == nest[position]->counter; });
    };
    if (!llvm::is_sorted(llvm::filter_to_vector(order, repeatsElement)))
      return Reordering::Illegal;
    verdict = Reordering::LegalIfInjective;
  }
  return verdict;
}

} // namespace smr
