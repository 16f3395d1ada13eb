// Path strings see trees, and cannot say that two leaves are one value or which loop moves which
// subscript. Binding settles that by unification, and backtracks over operand and loop orders.
#pragma once

#include "Fragment.h"

namespace smr {

/// What a scalar parameter stands for: a product of invariant terms of the code.
struct Factors {
  SmallVector<const Term *> terms;
  bool negated = false;
};

/// Keys belong to the pattern and values to the code.
struct Binding {
  std::map<SymbolId, Polynomial> integers;
  DenseMap<Value, Value> buffers;
  DenseMap<Value, Factors> scalars;

  /// What the code reads and writes through each buffer of the pattern.
  struct Use {
    Value operand;
    Access access;
    bool written;
    Operation *op = nullptr;
  };
  SmallVector<Use> uses;
  /// Writes that must not repeat an element, because the loops run in another order.
  SmallVector<Access> injective;
  /// Coefficients that the code does not spell out. A rule that needs fewer fits better.
  unsigned implied = 0;
};

std::optional<Binding> bind(const Fragment &pattern, const Fragment &code);

} // namespace smr
