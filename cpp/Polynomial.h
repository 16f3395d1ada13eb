// Integer polynomials: the form in which sizes, strides and addresses are compared. Arithmetic
// wraps at 64 bits, as `index` does.
#pragma once

#include "Mlir.h"

namespace smr {

using SymbolId = unsigned;
/// A product of symbols, sorted. The empty product is 1.
using Monomial = std::vector<SymbolId>;

class Polynomial {
public:
  Polynomial(int64_t constant = 0) { add({}, constant); }
  Polynomial(Monomial monomial, int64_t coefficient);
  static Polynomial symbol(SymbolId id) { return Polynomial(Monomial{id}, 1); }

  const std::map<Monomial, int64_t> &terms() const { return coefficients; }
  std::optional<int64_t> asConstant() const;
  std::optional<SymbolId> asSymbol() const;
  bool mentions(function_ref<bool(SymbolId)> wanted) const;

  /// The polynomial as one in the `chosen` symbols, whose coefficients hold all the others.
  std::map<Monomial, Polynomial> groupedBy(function_ref<bool(SymbolId)> chosen) const;
  /// The exact quotient, if `divisor` is a single term that divides every term.
  std::optional<Polynomial> dividedBy(const Polynomial &divisor) const;

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator-(const Polynomial &other) const { return *this + other * -1; }
  Polynomial operator*(const Polynomial &other) const;
  bool operator==(const Polynomial &other) const { return coefficients == other.coefficients; }
  bool operator!=(const Polynomial &other) const { return !(*this == other); }

private:
  void add(const Monomial &monomial, uint64_t coefficient);

  std::map<Monomial, int64_t> coefficients;
};

} // namespace smr
