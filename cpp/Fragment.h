// A fragment is a run of statements in one block, with its spelling removed. Rules and code are
// read by the same functions, so they cannot disagree about what a normal form is.
//
// Statements are the ops that do something: loops, branches, stores and ops of unknown effect.
// All other ops only compute values, and appear as the terms that statements use.
#pragma once

#include "Indexing.h"

namespace smr {

struct Term {
  enum Kind {
    Input,    ///< A value from before the fragment. In a pattern, a parameter.
    Constant, ///< Its label says which.
    Integer,  ///< An `index`, as `access.address`.
    Load,
    Address, ///< A pointer to `access`.
    Result,  ///< What the statement numbered `position` returned.
    Op,
    Sum,     ///< Floating-point additions, flattened. Every operand is a Product.
    Product, ///< The invariant `coefficients` times the varying `operands`.
  } kind;
  Value value;
  /// Equal labels mean the same operation on the same types.
  std::string label;
  SmallVector<const Term *> operands, coefficients;
  Access access;
  /// For a Load, the number of the statement that follows it.
  unsigned position = 0;
  bool negated = false;
  bool commutative = false;
  /// The same in every iteration, provided that the guard finds no overlap.
  bool invariant = false;
  /// Safe to compute before the fragment, once its loops are known not to be empty.
  bool hoistable = false;
  /// The number of nodes in the tree, in which shared values count each time.
  unsigned size = 1;
};

struct Statement {
  enum Kind { Loop, If, Store, Effect, Expression } kind;
  Operation *op;
  /// In program order, from 0.
  unsigned number;
  std::vector<Statement> body, otherwise;
  SmallVector<const Term *> operands;
  Access target;
  SymbolId counter = 0;
  Polynomial start, extent;
};

/// The elements that an access touches over all iterations, or a box around them.
struct Footprint {
  Value buffer;
  Polynomial offset;
  std::vector<Polynomial> sizes, strides;
  /// In a triangle, how much longer each row is than the one before.
  int64_t growth = 0;

  bool operator==(const Footprint &other) const {
    return buffer == other.buffer && offset == other.offset && sizes == other.sizes &&
           strides == other.strides && growth == other.growth;
  }
};

bool isStatement(Operation *op);
/// The operands of `op`, then the values that its regions use from outside.
SmallVector<Value> inputsOf(Operation *op);
/// The operation that `op` applies to those, as text; empty if it cannot be compared.
std::string labelOf(Operation *op);
/// `statement` and the loops perfectly nested in it, if those are all of its loops.
SmallVector<const Statement *> perfectNest(const Statement &statement);

class Fragment {
public:
  /// Reads the ops from `first` to `last`. One op that is no statement reads as an Expression.
  Fragment(Operation *first, Operation *last, bool isPattern);
  Fragment(const Fragment &) = delete;

  /// Whether `value` can be used just before the fragment.
  bool isAvailable(Value value) const;
  bool contains(Operation *op) const;
  /// Whether `op` runs in every iteration of the loops around it, none of which can be empty.
  bool alwaysRuns(Operation *op) const { return certainBlocks.contains(op->getBlock()); }
  /// Whether the moment at which `load` happens can change what it reads.
  bool isOrderSensitive(const Term &load) const;
  /// One dimension for each loop that moves the access, from its first element.
  Footprint box(const Access &access) const;
  /// The same, or a tighter box.
  Footprint footprint(const Access &access) const;
  /// Exactly what `op` touches, if that is a box or a stack of triangles.
  std::optional<Footprint> elements(const Access &access, Operation *op) const;

  enum class Reordering { Illegal, Legal, LegalIfInjective };
  /// Whether the loops of a perfect nest may run in `order`, given as positions in `nest`.
  Reordering reordering(ArrayRef<const Statement *> nest, ArrayRef<unsigned> order) const;

  /// Why this cannot be matched; empty if it can.
  std::string obstacle;
  std::vector<Statement> statements;
  Indexing indexing;
  /// The top-level ops that a replacement stands for.
  SmallVector<Operation *> ops;
  /// Ops between the statements that depend on none of them, and stay.
  SmallVector<Operation *> bystanders;
  /// The loops that are under no branch, and whose extents do not vary, outermost first.
  SmallVector<const Statement *> rectangularLoops;
  SmallVector<Access> writes;
  /// How the symbols that are no polynomials, such as `n / 2`, are computed.
  std::map<SymbolId, const Term *> definitions;
  unsigned depth = 0;

private:
  void refuse(const Twine &why);
  void collectOps(Operation *first, Operation *last);
  std::vector<Statement> readStatements(ArrayRef<Operation *> block, unsigned nesting);
  void readLoop(Statement &loop, unsigned nesting);
  void readOperands(std::vector<Statement> &block, bool certain, bool conditional);
  bool isNeverEmpty(const Statement &loop) const;
  bool isRecomputable(Value value, unsigned budget) const;
  bool isInvariantOrCounter(const Polynomial &polynomial) const;
  bool isAffine(const Access &access) const;

  // Terms.cpp
  const Term *term(Value value);
  void readDefinitions();
  Term readTerm(Value value);
  Term readLoad(Operation *load);
  Term readOp(Value value);
  Term flattened(const Term &arithmetic);
  const Term *keep(Term term);
  bool isJustBefore(Operation *load) const;

  Operation *first;
  DenseSet<Operation *> topLevel;
  DenseMap<Operation *, unsigned> numbers;
  struct Range {
    Polynomial extent;
    /// Invariant bounds on the extent.
    Polynomial least, most;
  };
  DenseMap<Operation *, SymbolId> loopCounters;
  std::map<SymbolId, Range> ranges;
  DenseSet<Block *> certainBlocks;
  bool hasUnknownEffects = false;
  unsigned termDepth = 0, outsideTerms = 0;
  std::deque<Term> terms;
  DenseMap<Value, const Term *> termOf;
};

/// The most loops that a fragment may nest, and the most whose orders are tried.
constexpr unsigned maxLoopDepth = 8;
constexpr unsigned maxReorderedLoops = 6;

} // namespace smr
