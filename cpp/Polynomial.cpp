#include "Polynomial.h"

namespace smr {

Polynomial::Polynomial(Monomial monomial, int64_t coefficient) {
  llvm::sort(monomial);
  add(monomial, coefficient);
}

void Polynomial::add(const Monomial &monomial, uint64_t coefficient) {
  int64_t &sum = coefficients[monomial];
  sum = uint64_t(sum) + coefficient;
  if (sum == 0)
    coefficients.erase(monomial);
}

std::optional<int64_t> Polynomial::asConstant() const {
  if (coefficients.empty())
    return 0;
  if (coefficients.size() == 1 && coefficients.begin()->first.empty())
    return coefficients.begin()->second;
  return std::nullopt;
}

std::optional<SymbolId> Polynomial::asSymbol() const {
  if (coefficients.size() != 1)
    return std::nullopt;
  auto &[monomial, coefficient] = *coefficients.begin();
  if (monomial.size() != 1 || coefficient != 1)
    return std::nullopt;
  return monomial.front();
}

bool Polynomial::mentions(function_ref<bool(SymbolId)> wanted) const {
  return llvm::any_of(coefficients, [&](auto &term) { return llvm::any_of(term.first, wanted); });
}

std::map<Monomial, Polynomial> Polynomial::groupedBy(function_ref<bool(SymbolId)> chosen) const {
  std::map<Monomial, Polynomial> groups;
  for (auto &[monomial, coefficient] : coefficients) {
    Monomial key, rest;
    for (SymbolId id : monomial)
      (chosen(id) ? key : rest).push_back(id);
    groups[key].add(rest, coefficient);
  }
  return groups;
}

std::optional<Polynomial> Polynomial::dividedBy(const Polynomial &divisor) const {
  if (divisor.coefficients.size() != 1)
    return std::nullopt;
  auto &[symbols, factor] = *divisor.coefficients.begin();
  Polynomial quotient;
  for (auto &[monomial, coefficient] : coefficients) {
    Monomial rest;
    std::set_difference(monomial.begin(), monomial.end(), symbols.begin(), symbols.end(),
                        std::back_inserter(rest));
    quotient.add(rest, factor == -1 ? -uint64_t(coefficient) : coefficient / factor);
  }
  if (quotient * divisor != *this)
    return std::nullopt;
  return quotient;
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  for (auto &[monomial, coefficient] : other.coefficients)
    sum.add(monomial, coefficient);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial product;
  for (auto &[left, a] : coefficients)
    for (auto &[right, b] : other.coefficients) {
      Monomial merged;
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(merged));
      product.add(merged, uint64_t(a) * uint64_t(b));
    }
  return product;
}

} // namespace smr
