// What the automata read. The control-dependence graph (CDG) of a fragment is one string of
// tokens. Its data-dependence graph (DDG) is a tree, known by its paths from the root.
#pragma once

#include "Fragment.h"

namespace smr {

/// Gives `consume` the CDG tokens of one statement until it returns false, and says if it never
/// did.
bool controlTokens(Operation *statement, function_ref<bool(StringRef)> consume);

/// The whole CDG of a fragment that is an expression.
constexpr StringLiteral expressionToken = "expression";

struct PathNode {
  /// Empty where anything fits, as at a parameter.
  std::string label;
  /// The edge from the parent. Siblings whose order is free share one.
  std::string edge;
  /// What paths cannot express and binding checks: which parameter, and at what address.
  std::string detail;
  std::vector<PathNode> children;
};

PathNode dataTree(const Fragment &code);

/// The same, with details, for the spelling that is least among equivalent loop orders.
PathNode patternTree(const Fragment &pattern);

/// The tree as text, equal for patterns with one normal form.
std::string canonicalText(const PathNode &node);

} // namespace smr
