// The data flow of a fragment: its values as trees, with sums and products flattened.
#include "Fragment.h"
#include "SmrDialect.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

namespace smr {

constexpr unsigned maxTermSize = 4096;
constexpr unsigned maxTermDepth = 256;
/// How many values from before the fragment are taken apart, before they count as inputs.
constexpr unsigned maxOutsideTerms = 512;
constexpr unsigned maxOutsideSize = 256;

static bool multiplies(Operation *op) { return isa<arith::MulFOp, complex::MulOp, ScaleOp>(op); }
static bool negates(Operation *op) { return isa<arith::NegFOp, complex::NegOp>(op); }
static bool subtracts(Operation *op) { return isa<arith::SubFOp, complex::SubOp>(op); }
static bool adds(Operation *op) { return isa<arith::AddFOp, complex::AddOp>(op); }

static SetVector<Value> capturesOf(Operation *op) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  return captures;
}

SmallVector<Value> inputsOf(Operation *op) {
  SmallVector<Value> inputs = op->getOperands();
  llvm::append_range(inputs, capturesOf(op));
  return inputs;
}

/// Writes `op` with its regions, in which values are numbered. Fails on unstructured control flow.
static bool describe(Operation *op, DenseMap<Value, unsigned> &names, raw_ostream &out) {
  out << op->getName();
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (!isa<arith::FastMathFlagsAttr, arith::IntegerOverflowFlagsAttr>(attribute.getValue()) &&
        attribute.getName() != "linalg.memoized_indexing_maps")
      out << ' ' << attribute.getName().strref() << '=' << attribute.getValue();
  if (!op->isRegistered() && op->getPropertiesAsAttribute())
    out << ' ' << op->getPropertiesAsAttribute();
  for (Type type : op->getResultTypes())
    out << ' ' << type;
  auto name = [&](Value value) { return names.try_emplace(value, names.size()).first->second; };
  for (Region &region : op->getRegions()) {
    if (region.getBlocks().size() > 1)
      return false;
    out << " {";
    for (Value argument : region.getArguments())
      out << " %" << name(argument) << ": " << argument.getType();
    for (Operation &inner : region.getOps()) {
      if (!describe(&inner, names, out << "; "))
        return false;
      for (Value operand : inner.getOperands())
        out << " %" << name(operand);
      for (Value result : inner.getResults())
        out << " -> %" << name(result);
    }
    out << '}';
  }
  return true;
}

std::string labelOf(Operation *op) {
  std::string label;
  llvm::raw_string_ostream out(label);
  DenseMap<Value, unsigned> names;
  for (Value capture : capturesOf(op))
    names.try_emplace(capture, names.size());
  return describe(op, names, out) ? label : "";
}

/// Turns `a > b` into `b < a`, and names the comparison.
static void orientComparison(Term &term, StringRef predicate) {
  std::string name = predicate.str();
  if (size_t greater = name.find('g'); greater != std::string::npos) {
    name[greater] = 'l';
    std::swap(term.operands[0], term.operands[1]);
  }
  term.label = llvm::formatv("{0} {1} {2}", term.value.getDefiningOp()->getName(), name,
                             term.operands[0]->value.getType());
  term.commutative = !StringRef(name).contains('l');
}

const Term *Fragment::keep(Term term) {
  term.size = 1;
  for (const Term *operand : llvm::concat<const Term *>(term.operands, term.coefficients))
    term.size += operand->size;
  if (term.size > maxOutsideSize && term.value && isAvailable(term.value)) {
    term = {Term::Input, term.value};
    term.invariant = term.hoistable = true;
  } else if (term.size > maxTermSize) {
    refuse("an expression has more than " + Twine(maxTermSize) + " operations");
    term = {Term::Input, term.value};
  }
  return &terms.emplace_back(std::move(term));
}

const Term *Fragment::term(Value value) {
  if (const Term *known = termOf.lookup(value))
    return known;
  llvm::SaveAndRestore deeper(termDepth, termDepth + 1);
  outsideTerms += isAvailable(value);
  Term result = readTerm(value);
  if (isAvailable(value))
    result.invariant = result.hoistable = true;
  else if (result.kind == Term::Input)
    refuse("it computes a value in a way that cannot be compared");
  return termOf[value] = keep(std::move(result));
}

void Fragment::readDefinitions() {
  for (SymbolId id = 0; id < indexing.symbolCount() && outsideTerms < maxOutsideTerms; ++id) {
    Symbol symbol = indexing[id];
    Operation *op = symbol.value.getDefiningOp();
    if (op && op != first && isa_and_nonnull<arith::ArithDialect>(op->getDialect()) &&
        symbol.value.getType().isIntOrIndex() && isAvailable(symbol.value))
      definitions[id] = keep(readOp(symbol.value));
  }
}

Term Fragment::readTerm(Value value) {
  Term result{Term::Input, value};
  Operation *op = value.getDefiningOp();
  if (termDepth > maxTermDepth || (outsideTerms > maxOutsideTerms && isAvailable(value)))
    return result;
  // As an expression's root, an index keeps its op, or every index would match.
  if (value.getType().isIndex() && op != first)
    if (Polynomial integer = indexing.read(value); isInvariantOrCounter(integer)) {
      result.kind = Term::Integer;
      result.access.address = integer;
      result.invariant = result.hoistable = !indexing.varies(integer);
      return result;
    }
  if (!op)
    return result;
  if (Attribute constant; matchPattern(value, m_Constant(&constant))) {
    result.kind = Term::Constant;
    result.label = llvm::formatv("{0}", constant);
    result.invariant = result.hoistable = true;
  } else if (auto statement = numbers.find(op); statement != numbers.end()) {
    result.kind = Term::Result;
    result.label = llvm::formatv("result {0} of {1}", cast<OpResult>(value).getResultNumber(),
                                 statement->second);
  } else if (isa<memref::LoadOp, affine::AffineLoadOp>(op)) {
    return readLoad(op);
  } else if (isa<AddressOp>(op)) {
    std::optional<Layout> view = indexing.layout(op->getOperand(0));
    if (view && isAffine({view->buffer, view->offset})) {
      result.kind = Term::Address;
      result.label = "address";
      result.access = {view->buffer, view->offset};
    }
  } else if (!isStatement(op) && !(isAvailable(value) && isa<MemRefType>(value.getType()))) {
    return readOp(value);
  }
  return result;
}

/// Whether nothing can have written to memory between `load` and the start of the fragment.
bool Fragment::isJustBefore(Operation *load) const {
  Operation *anchor = first->getBlock()->findAncestorOpInBlock(*load), *op = first->getPrevNode();
  for (unsigned steps = 0; op && op != anchor; op = op->getPrevNode())
    if (isStatement(op) || ++steps > maxOutsideSize)
      return false;
  return op;
}

Term Fragment::readLoad(Operation *load) {
  Term result{Term::Input, load->getResult(0)};
  bool early = !contains(load);
  if (early && !isJustBefore(load))
    return result;
  std::optional<Access> access = indexing.access(load);
  if (!access || !isAffine(*access)) {
    if (!early)
      refuse("a subscript is not linear in the loop variables");
    return result;
  }
  result.kind = Term::Load;
  result.label = llvm::formatv("load {0}", result.value.getType());
  result.access = *access;
  if (early)
    return result;

  Operation *next = load;
  while (next->getParentOp() && contains(next->getParentOp()) &&
         !numbers.contains(next->getParentOp()))
    next = next->getParentOp();
  while (next && !numbers.contains(next))
    next = next->getNextNode();
  result.position = numbers.lookup(next);
  result.invariant = !hasUnknownEffects && !indexing.varies(access->address) &&
                     !llvm::is_contained(writes, *access);
  result.hoistable = result.invariant && alwaysRuns(load);
  return result;
}

Term Fragment::readOp(Value value) {
  Operation *op = value.getDefiningOp();
  Term result{Term::Op, value};
  SmallVector<Value> operands = inputsOf(op);
  if (auto choice = dyn_cast<scf::IfOp>(op))
    operands = {choice.getCondition(), choice.thenYield().getOperand(0),
                choice.elseYield().getOperand(0)};
  result.label = isa<scf::IfOp, arith::SelectOp>(op)
                     ? llvm::formatv("select {0}", value.getType()).str()
                     : labelOf(op);
  if (result.label.empty())
    return {Term::Input, value};
  if (op->getNumResults() > 1)
    result.label += " #" + std::to_string(cast<OpResult>(value).getResultNumber());

  result.invariant = true;
  result.hoistable = op->getNumRegions() == 0 && (isPure(op) || alwaysRuns(op));
  for (Value operand : operands) {
    result.operands.push_back(term(operand));
    result.invariant &= result.operands.back()->invariant;
    result.hoistable &= result.operands.back()->hoistable;
  }
  result.commutative = op->hasTrait<OpTrait::IsCommutative>();
  if (auto comparison = dyn_cast<arith::CmpFOp>(op))
    orientComparison(result, stringifyEnum(comparison.getPredicate()));
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    orientComparison(result, stringifyEnum(comparison.getPredicate()));
  if (!result.invariant && isa<FloatType, ComplexType>(value.getType()) &&
      (adds(op) || subtracts(op) || multiplies(op) || negates(op)))
    return flattened(result);
  return result;
}

static void multiply(Term &product, const Term *factor) {
  if (factor->kind == Term::Product) {
    product.negated ^= factor->negated;
    llvm::append_range(product.operands, factor->operands);
    llvm::append_range(product.coefficients, factor->coefficients);
  } else if (factor->kind == Term::Op && multiplies(factor->value.getDefiningOp())) {
    for (const Term *operand : factor->operands)
      multiply(product, operand);
  } else {
    (factor->invariant ? product.coefficients : product.operands).push_back(factor);
  }
}

Term Fragment::flattened(const Term &arithmetic) {
  auto productOf = [](ArrayRef<const Term *> factors, bool negated) {
    Term product{Term::Product};
    product.negated = negated;
    product.commutative = true;
    for (const Term *factor : factors)
      multiply(product, factor);
    product.label = "product of " + std::to_string(product.operands.size());
    return product;
  };
  Operation *op = arithmetic.value.getDefiningOp();
  Term result{Term::Sum};
  if (multiplies(op) || negates(op)) {
    result = productOf(arithmetic.operands, negates(op));
  } else {
    for (auto [position, operand] : llvm::enumerate(arithmetic.operands)) {
      bool subtracted = position == 1 && subtracts(op);
      for (const Term *addend : operand->kind == Term::Sum ? ArrayRef(operand->operands) : operand)
        result.operands.push_back(keep(productOf(addend, subtracted)));
    }
    result.commutative = true;
    result.label = "sum of " + std::to_string(result.operands.size());
  }
  result.value = arithmetic.value;
  return result;
}

} // namespace smr
