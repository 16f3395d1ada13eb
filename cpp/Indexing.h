// Reads index arithmetic and memref views as polynomials, so that `A[i, j]` of a subview and
// `a[i * lda + j]` are the same thing: a buffer and an address in it.
#pragma once

#include "Polynomial.h"

namespace smr {

/// What polynomials are made of: an integer that is not taken apart any further.
struct Symbol {
  enum Kind {
    Counter,  ///< The iterations that the loop of `value` has completed.
    Signed,   ///< `value`, an integer or index.
    Unsigned, ///< `value`, zero-extended.
    Size,     ///< These three describe the memref `value`.
    Stride,
    Offset
  } kind;
  Value value;
  unsigned dimension = 0;
};

/// One element of memory, counted from the aligned pointer of `buffer`.
struct Access {
  Value buffer;
  Polynomial address;

  bool operator==(const Access &other) const {
    return buffer == other.buffer && address == other.address;
  }
};

struct Layout {
  Value buffer;
  Polynomial offset;
  SmallVector<Polynomial> strides;
};

class Indexing {
public:
  /// A pattern's buffers may be bound at any offset, and nothing is assumed of their strides.
  explicit Indexing(bool isPattern) : isPattern(isPattern) {}

  Polynomial read(Value integer);
  std::optional<Polynomial> read(AffineExpr expression, unsigned dimensions, ValueRange operands);
  Polynomial size(Value memref, unsigned dimension);
  std::optional<Layout> layout(Value memref);
  /// The element that a memref or affine load or store touches.
  std::optional<Access> access(Operation *op);

  /// From here on, `variable` reads as `start` plus the returned counter.
  SymbolId enterLoop(Value variable, const Polynomial &start);
  Polynomial symbol(Symbol symbol);
  const Symbol &operator[](SymbolId id) const { return symbols[id]; }
  size_t symbolCount() const { return symbols.size(); }
  bool isCounter(SymbolId id) const { return symbols[id].kind == Symbol::Counter; }
  bool varies(const Polynomial &polynomial) const {
    return polynomial.mentions([&](SymbolId id) { return isCounter(id); });
  }

  /// Dynamic innermost strides that were read as 1, which the guard must test.
  std::set<SymbolId> assumedUnit;

private:
  Polynomial read(OpFoldResult integer);
  Polynomial expand(Value integer);
  std::optional<Layout> layoutOfBuffer(Value memref);

  bool isPattern;
  unsigned depth = 0;
  std::vector<Symbol> symbols;
  DenseMap<std::tuple<unsigned, Value, unsigned>, SymbolId> ids;
  DenseMap<Value, Polynomial> known;
};

} // namespace smr
