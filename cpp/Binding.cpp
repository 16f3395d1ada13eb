#include "Binding.h"

namespace smr {
namespace {

/// Past this many steps a candidate counts as no match, so that no input can hang a build.
constexpr unsigned maxSteps = 50000;
constexpr int64_t maxShift = 4;

struct Attempt : Binding {
  /// Equations, pattern on the left, that still have more than one unknown.
  std::vector<std::pair<Polynomial, Polynomial>> pending;
};

/// The rest of the search. Each step calls it once for every way in which it can succeed.
using Next = function_ref<bool(Attempt &)>;
using Terms = ArrayRef<const Term *>;

bool sameValue(const Term *a, const Term *b) {
  return a == b || (a->kind == b->kind && a->kind != Term::Input && a->label == b->label &&
                    a->access == b->access && a->position == b->position &&
                    llvm::equal(a->operands, b->operands, sameValue));
}

/// Every step may spoil the attempt it is given, so a step with alternatives passes copies.
class Binder {
public:
  Binder(const Fragment &pattern, const Fragment &code) : pattern(pattern), code(code) {}

  std::optional<Binding> run() {
    Attempt start;
    std::optional<Binding> result;
    statements(pattern.statements, code.statements, true, start, [&](Attempt &matched) {
      return definitions(pattern.definitions.begin(), matched, [&](Attempt &defined) {
        return withDefaults(defined, [&](Attempt &attempt) {
          if (integersAgree(attempt) && operandsMayBeDisjoint(attempt))
            result = attempt;
          return result.has_value();
        });
      });
    });
    return result;
  }

private:
  /// A symbol such as `n / 2` must be bound to one that the code computes in the same way.
  bool definitions(std::map<SymbolId, const Term *>::const_iterator wanted, Attempt &attempt,
                   Next next) {
    if (wanted == pattern.definitions.end())
      return next(attempt);
    auto value = attempt.integers.find(wanted->first);
    std::optional<SymbolId> id =
        value == attempt.integers.end() ? std::nullopt : value->second.asSymbol();
    return id && code.definitions.count(*id) &&
           code.indexing[*id].kind == pattern.indexing[wanted->first].kind &&
           term(*wanted->second, *code.definitions.at(*id), attempt,
                [&](Attempt &done) { return definitions(std::next(wanted), done, next); });
  }

  /// In `x[i + first]`, any part of the code's offset may go to `x`. None does, if that works.
  bool withDefaults(Attempt &start, Next next) {
    if (start.pending.empty())
      return next(start);
    SmallVector<SymbolId> open;
    for (auto &[wanted, found] : llvm::reverse(start.pending))
      for (auto &term : wanted.terms())
        for (SymbolId id : term.first)
          if (!start.integers.count(id) && !llvm::is_contained(open, id))
            open.insert(pattern.indexing[id].kind == Symbol::Offset ? open.begin() : open.end(),
                        id);
    return llvm::any_of(open, [&](SymbolId id) {
      Attempt attempt = start;
      attempt.integers[id] = 0;
      return ++steps < maxSteps && solve(attempt) && withDefaults(attempt, next);
    });
  }

  bool statements(ArrayRef<Statement> wanted, ArrayRef<Statement> found, bool topLevel,
                  Attempt &attempt, Next next) {
    if (wanted.size() != found.size())
      return false;
    if (wanted.empty())
      return next(attempt);
    auto rest = [&](Attempt &done) {
      return statements(wanted.drop_front(), found.drop_front(), topLevel, done, next);
    };
    auto wantedNest = perfectNest(wanted.front()), foundNest = perfectNest(found.front());
    if (topLevel && wantedNest.size() > 1 && wantedNest.size() <= maxReorderedLoops &&
        wantedNest.size() == foundNest.size())
      return nestInAnyOrder(wantedNest, foundNest, attempt, rest);
    return statement(wanted.front(), found.front(), attempt, rest);
  }

  bool nestInAnyOrder(ArrayRef<const Statement *> wanted, ArrayRef<const Statement *> found,
                      const Attempt &start, Next next) {
    auto order = llvm::to_vector(llvm::seq<unsigned>(wanted.size()));
    do {
      Fragment::Reordering verdict = pattern.reordering(wanted, order);
      if (verdict == Fragment::Reordering::Illegal)
        continue;
      Attempt attempt = start;
      for (auto [loop, position] : llvm::zip(found, order))
        attempt.integers[wanted[position]->counter] = Polynomial::symbol(loop->counter);
      bool extentsFit = true;
      for (auto [loop, position] : llvm::zip(found, order))
        extentsFit = extentsFit && equate(wanted[position]->extent, loop->extent, attempt);
      if (verdict == Fragment::Reordering::LegalIfInjective)
        for (const Statement &store : found.back()->body)
          attempt.injective.push_back(store.target);
      if (extentsFit && statements(wanted.back()->body, found.back()->body, false, attempt, next))
        return true;
    } while (steps < maxSteps && std::next_permutation(order.begin(), order.end()));
    return false;
  }

  bool statement(const Statement &wanted, const Statement &found, Attempt &attempt, Next next) {
    if (wanted.kind != found.kind)
      return false;
    if (wanted.kind == Statement::Loop) {
      attempt.integers[wanted.counter] = Polynomial::symbol(found.counter);
      if (!equate(wanted.extent, found.extent, attempt))
        return false;
    }
    if (wanted.kind == Statement::Store && !access(wanted.target, found.target, found.op, attempt))
      return false;
    if (wanted.kind == Statement::Effect && labelOf(wanted.op) != labelOf(found.op))
      return false;
    return inOrder(wanted.operands, found.operands, attempt, [&](Attempt &head) {
      return statements(wanted.body, found.body, false, head, [&](Attempt &body) {
        return statements(wanted.otherwise, found.otherwise, false, body, next);
      });
    });
  }

  bool inOrder(Terms wanted, Terms found, Attempt &attempt, Next next) {
    if (wanted.size() != found.size())
      return false;
    if (wanted.empty())
      return next(attempt);
    return term(*wanted.front(), *found.front(), attempt, [&](Attempt &done) {
      return inOrder(wanted.drop_front(), found.drop_front(), done, next);
    });
  }

  /// Pairs each wanted term with a found one, and passes on the found ones that are left.
  bool inAnyOrder(Terms wanted, Terms found, Attempt &start,
                  function_ref<bool(Attempt &, Terms)> next) {
    if (wanted.empty())
      return next(start, found);
    for (size_t chosen = 0; chosen < found.size() && steps < maxSteps; ++chosen) {
      Attempt attempt = start;
      SmallVector<const Term *> others(found);
      others.erase(others.begin() + chosen);
      if (term(*wanted.front(), *found[chosen], attempt,
               [&](Attempt &done) { return inAnyOrder(wanted.drop_front(), others, done, next); }))
        return true;
    }
    return false;
  }

  bool term(const Term &wanted, const Term &found, Attempt &attempt, Next next) {
    if (++steps >= maxSteps)
      return false;
    if (wanted.kind == Term::Input)
      return wanted.value.getType() == found.value.getType() &&
             scalar(wanted.value, {{&found}}, attempt) && next(attempt);
    if (wanted.kind != found.kind || wanted.label != found.label ||
        wanted.operands.size() != found.operands.size())
      return false;
    if (wanted.kind == Term::Integer)
      return equate(wanted.access.address, found.access.address, attempt) && next(attempt);
    if (wanted.kind == Term::Load)
      return (!pattern.isOrderSensitive(wanted) || wanted.position == found.position) &&
             access(wanted.access, found.access, found.value.getDefiningOp(), attempt) &&
             next(attempt);
    if (wanted.kind == Term::Address)
      return place(wanted.access, found.access, attempt) && next(attempt);
    if (!wanted.commutative)
      return inOrder(wanted.operands, found.operands, attempt, next);
    return inAnyOrder(wanted.operands, found.operands, attempt, [&](Attempt &done, Terms) {
      return wanted.kind == Term::Product ? coefficients(wanted, found, done, next) : next(done);
    });
  }

  /// One parameter among the coefficients takes the sign and all that the others leave.
  bool coefficients(const Term &wanted, const Term &found, Attempt &attempt, Next next) {
    SmallVector<const Term *> exact = wanted.coefficients;
    auto open = llvm::find_if(
        exact, [&](const Term *t) { return t->kind == Term::Input && llvm::count(exact, t) == 1; });
    Value parameter = open == exact.end() ? Value() : (*open)->value;
    if (parameter)
      exact.erase(open);
    bool negated = wanted.negated != found.negated;
    return inAnyOrder(exact, found.coefficients, attempt, [&](Attempt &done, Terms left) {
      if (!parameter)
        return left.empty() && !negated && next(done);
      done.implied += left.empty() + negated;
      return scalar(parameter, {SmallVector<const Term *>(left), negated}, done) && next(done);
    });
  }

  bool scalar(Value parameter, Factors factors, Attempt &attempt) {
    Type type = parameter.getType();
    Type part = isa<ComplexType>(type) ? cast<ComplexType>(type).getElementType() : type;
    for (const Term *factor : factors.terms)
      if (!factor->invariant || !factor->hoistable ||
          !llvm::is_contained({type, part}, factor->value.getType()))
        return false;
    auto [entry, isNew] = attempt.scalars.try_emplace(parameter, factors);
    const Factors &known = entry->second;
    return isNew || (known.negated == factors.negated &&
                     std::is_permutation(known.terms.begin(), known.terms.end(),
                                         factors.terms.begin(), factors.terms.end(), sameValue));
  }

  bool access(const Access &wanted, const Access &found, Operation *op, Attempt &attempt) {
    attempt.uses.push_back({wanted.buffer, found, isStatement(op), op});
    return place(wanted, found, attempt);
  }

  bool place(const Access &wanted, const Access &found, Attempt &attempt) {
    auto a = cast<MemRefType>(wanted.buffer.getType()),
         b = cast<MemRefType>(found.buffer.getType());
    if (a.getElementType() != b.getElementType() || a.getMemorySpace() != b.getMemorySpace())
      return false;
    // A replacement leaves out the pattern's local variables, so nobody else may see the code's.
    if (wanted.buffer.getDefiningOp() &&
        (!found.buffer.getDefiningOp<memref::AllocaOp>() ||
         !llvm::all_of(found.buffer.getUsers(), [&](Operation *user) {
           return code.contains(user) && user->getNumResults() <= isa<memref::LoadOp>(user);
         })))
      return false;
    return attempt.buffers.try_emplace(wanted.buffer, found.buffer).first->second == found.buffer &&
           equate(wanted.address, found.address, attempt);
  }

  Polynomial evaluate(const Polynomial &wanted, const Attempt &attempt) {
    Polynomial sum;
    for (auto &[monomial, coefficient] : wanted.terms()) {
      Polynomial product = coefficient;
      for (SymbolId id : monomial)
        product = product * attempt.integers.at(id);
      sum = sum + product;
    }
    return sum;
  }

  /// Two polynomials are equal in every iteration if the coefficients of their counters are.
  bool equate(const Polynomial &wanted, const Polynomial &found, Attempt &attempt) {
    auto foundGroups = found.groupedBy([&](SymbolId id) { return code.indexing.isCounter(id); });
    for (auto &[counters, factor] :
         wanted.groupedBy([&](SymbolId id) { return pattern.indexing.isCounter(id); })) {
      Monomial key = evaluate(Polynomial(counters, 1), attempt).terms().begin()->first;
      if (!key.empty() && !foundGroups.count(key))
        return false;
      attempt.pending.push_back({factor, foundGroups[key]});
      foundGroups.erase(key);
    }
    return foundGroups.empty() && solve(attempt);
  }

  bool solve(Attempt &attempt) {
    for (size_t position = 0; position < attempt.pending.size();) {
      auto [wanted, found] = attempt.pending[position];
      auto groups = wanted.groupedBy([&](SymbolId id) { return !attempt.integers.count(id); });
      Polynomial remainder = found - evaluate(groups[{}], attempt);
      groups.erase(Monomial{});
      if (groups.size() > 1 || (groups.size() == 1 && groups.begin()->first.size() > 1)) {
        ++position;
        continue;
      }
      if (groups.size() == 1) {
        auto &[unknown, factor] = *groups.begin();
        std::optional<Polynomial> value = remainder.dividedBy(evaluate(factor, attempt));
        if (!value) {
          ++position;
          continue;
        }
        attempt.integers[unknown.front()] = *value;
      } else if (remainder != 0) {
        return false;
      }
      attempt.pending.erase(attempt.pending.begin() + position);
      position = 0;
    }
    return true;
  }

  /// A parameter that is used both in subscripts and as data must stand for one value.
  bool integersAgree(const Attempt &attempt) {
    for (auto &[id, value] : attempt.integers) {
      const Symbol &symbol = pattern.indexing[id];
      auto bound = attempt.scalars.find(symbol.value);
      if (bound == attempt.scalars.end())
        continue;
      Value data = bound->second.terms.front()->value;
      std::optional<SymbolId> plain = value.asSymbol();
      bool same =
          plain ? code.indexing[*plain].value == data && code.indexing[*plain].kind == symbol.kind
                : value.asConstant() && value.asConstant() == getConstantIntValue(data);
      if (!same)
        return false;
    }
    return true;
  }

  bool operandsMayBeDisjoint(const Attempt &attempt) {
    for (const Binding::Use &write : attempt.uses)
      for (const Binding::Use &other : attempt.uses)
        if (write.written && write.operand != other.operand &&
            write.access.buffer == other.access.buffer &&
            alwaysMeet(code.box(write.access), code.box(other.access)))
          return false;
    return true;
  }

  /// Or at least once a loop runs more than a few times, as `x[i]` and `x[i - 1]` do.
  static bool alwaysMeet(const Footprint &a, const Footprint &b) {
    bool isShifted = a.strides.size() == 1 && a.strides == b.strides && a.sizes == b.sizes;
    int64_t most =
        isShifted ? std::min(a.sizes[0].asConstant().value_or(maxShift + 1) - 1, maxShift) : 0;
    for (int64_t shift = 1; shift <= most; ++shift)
      if (Polynomial gap = a.strides[0] * shift;
          a.offset + gap == b.offset || b.offset + gap == a.offset)
        return true;
    return a.offset == b.offset;
  }

  const Fragment &pattern, &code;
  unsigned steps = 0;
};

} // namespace

std::optional<Binding> bind(const Fragment &pattern, const Fragment &code) {
  return Binder(pattern, code).run();
}

} // namespace smr
