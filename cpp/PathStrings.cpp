#include "PathStrings.h"

namespace smr {

bool controlTokens(Operation *statement, function_ref<bool(StringRef)> consume) {
  auto body = [&](unsigned region) {
    return llvm::all_of(statement->getRegion(region).getOps(), [&](Operation &op) {
      return !isStatement(&op) || controlTokens(&op, consume);
    });
  };
  if (isa<scf::ForOp, affine::AffineForOp>(statement))
    return consume("for") && body(0) && consume("end");
  if (isa<scf::IfOp>(statement))
    return consume("if") && body(0) && consume("else") && body(1) && consume("end");
  return consume(isa<memref::StoreOp, affine::AffineStoreOp>(statement) ? "store" : "effect");
}

std::string canonicalText(const PathNode &node) {
  std::vector<std::string> children;
  for (const PathNode &child : node.children)
    children.push_back(canonicalText(child));
  llvm::sort(children);
  return node.edge + ":" + node.label + "[" + node.detail + "](" + llvm::join(children, ",") + ")";
}

namespace {

class TreeBuilder {
public:
  TreeBuilder(const Fragment &fragment, bool detailed) : fragment(fragment), detailed(detailed) {}

  PathNode root() {
    PathNode node{"fragment"};
    for (auto [position, statement] : llvm::enumerate(fragment.statements))
      node.children.push_back(leastOrder(statement, std::to_string(position)));
    return node;
  }

private:
  PathNode leastOrder(const Statement &statement, const std::string &edge) {
    PathNode least = build(statement, edge);
    SmallVector<const Statement *> nest = perfectNest(statement);
    if (!detailed || nest.size() > maxReorderedLoops)
      return least;
    auto order = llvm::to_vector(llvm::seq<unsigned>(nest.size()));
    while (std::next_permutation(order.begin(), order.end())) {
      if (fragment.reordering(nest, order) != Fragment::Reordering::Legal)
        continue;
      for (auto [loop, position] : llvm::zip(nest, order))
        loopNames[nest[position]->counter] = loop->number;
      if (PathNode other = build(statement, edge); canonicalText(other) < canonicalText(least))
        least = other;
    }
    return least;
  }

  // Directly nested loops share a node, so that paths do not depend on their order.
  PathNode build(const Statement &statement, const std::string &edge) {
    PathNode node{"", edge};
    const Statement *inner = &statement;
    if (statement.kind == Statement::Loop) {
      for (;; inner = &inner->body.front()) {
        loopNames.try_emplace(inner->counter, inner->number);
        node.children.push_back(integer(inner->extent, "extent"));
        if (detailed)
          node.children.back().detail = name(inner->counter) + " < " + text(inner->extent);
        if (inner->body.size() != 1 || inner->body.front().kind != Statement::Loop)
          break;
      }
      node.label = "loops";
    } else if (statement.kind == Statement::Store) {
      node.label = llvm::formatv("store {0}", statement.op->getOperand(0).getType());
      addAccess(node, statement.target);
    } else {
      node.label = statement.kind == Statement::Effect ? labelOf(statement.op)
                   : statement.kind == Statement::If   ? "if"
                                                       : "value";
    }
    for (auto [position, operand] : llvm::enumerate(statement.operands))
      node.children.push_back(build(*operand, std::to_string(position)));
    for (auto [position, child] : llvm::enumerate(inner->body))
      node.children.push_back(build(child, "do " + std::to_string(position)));
    for (auto [position, child] : llvm::enumerate(inner->otherwise))
      node.children.push_back(build(child, "else " + std::to_string(position)));
    return node;
  }

  PathNode build(const Term &term, const std::string &edge) {
    if (term.kind == Term::Integer)
      return integer(term.access.address, edge);
    PathNode node{term.label, edge};
    if (term.kind == Term::Load || term.kind == Term::Address)
      addAccess(node, term.access);
    if (detailed && term.kind == Term::Load && fragment.isOrderSensitive(term))
      node.detail += " before " + std::to_string(term.position);
    if (detailed && term.kind == Term::Input)
      node.detail = llvm::formatv("{0} {1}", name(term.value), term.value.getType());
    if (detailed && term.negated)
      node.detail = "negated";
    for (auto [position, operand] : llvm::enumerate(term.operands))
      node.children.push_back(build(*operand, term.commutative ? "any" : std::to_string(position)));
    for (const Term *coefficient : term.coefficients)
      node.children.push_back(build(*coefficient, "coefficient"));
    return node;
  }

  PathNode integer(const Polynomial &value, const std::string &edge) {
    if (std::optional<int64_t> constant = value.asConstant())
      return {std::to_string(*constant), edge};
    return {"", edge, detailed ? text(value) : ""};
  }

  void addAccess(PathNode &node, const Access &access) {
    Footprint footprint = fragment.box(access);
    node.label += " rank " + std::to_string(footprint.strides.size());
    for (const Polynomial &stride : footprint.strides)
      if (stride.asConstant())
        node.children.push_back(integer(stride, "stride"));
    if (detailed)
      node.detail = name(access.buffer) + "[" + text(access.address) + "]";
  }

  std::string name(Value value) {
    if (auto parameter = dyn_cast<BlockArgument>(value))
      return "$" + std::to_string(parameter.getArgNumber());
    return "local" + std::to_string(locals.try_emplace(value, locals.size()).first->second);
  }

  std::string name(SymbolId id) {
    const Symbol &symbol = fragment.indexing[id];
    if (symbol.kind == Symbol::Counter)
      return "i" + std::to_string(loopNames.at(id));
    if (auto computed = fragment.definitions.find(id); computed != fragment.definitions.end())
      return canonicalText(
          build(*computed->second, symbol.kind == Symbol::Unsigned ? "unsigned" : ""));
    std::string owner = name(symbol.value), dimension = std::to_string(symbol.dimension);
    return symbol.kind == Symbol::Size     ? owner + ".size" + dimension
           : symbol.kind == Symbol::Stride ? owner + ".stride" + dimension
           : symbol.kind == Symbol::Offset ? owner + ".offset"
                                           : owner;
  }

  std::string text(const Polynomial &polynomial) {
    std::vector<std::string> terms;
    for (auto &[monomial, coefficient] : polynomial.terms()) {
      std::vector<std::string> factors;
      for (SymbolId id : monomial)
        factors.push_back(name(id));
      if (coefficient != 1 || factors.empty())
        factors.push_back(std::to_string(coefficient));
      llvm::sort(factors);
      terms.push_back(llvm::join(factors, "*"));
    }
    llvm::sort(terms);
    return terms.empty() ? "0" : llvm::join(terms, " + ");
  }

  const Fragment &fragment;
  bool detailed;
  std::map<SymbolId, unsigned> loopNames;
  DenseMap<Value, unsigned> locals;
};

} // namespace

PathNode dataTree(const Fragment &code) { return TreeBuilder(code, false).root(); }
PathNode patternTree(const Fragment &pattern) { return TreeBuilder(pattern, true).root(); }

} // namespace smr
