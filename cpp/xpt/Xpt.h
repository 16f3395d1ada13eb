// The xpt dialect and its passes.
#pragma once

#include "../Mlir.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace xpt {
using namespace mlir;
using Emitter = ImplicitLocOpBuilder;

/// The type of the symbols or elements of a stream, stack, variable or array.
Type elementType(Type resource);
/// The type in which those are computed with: i64 or f64.
Type numberType(Type resource);
} // namespace xpt

#include "XptDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "XptTypes.h.inc"
#define GET_OP_CLASSES
#include "XptOps.h.inc"

namespace xpt {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "XptPasses.h.inc"

using Predicate = arith::CmpIPredicate;

inline Value integer(Emitter &emit, int64_t value) {
  return arith::ConstantIntOp::create(emit, value, 64);
}

/// An empty state, placed after `previous`.
Block *stateAfter(Block *previous, TypeRange arguments, Location location);

/// The states that can follow `start` in one or more steps along the edges that `follow` allows.
DenseSet<Block *> reachableFrom(Block *start, function_ref<bool(Block *)> follow = nullptr);

/// Erases the blocks to which no path leads from the first.
void eraseUnreachable(Region &body);

/// Replaces a match by states that try one string after another.
void expandInTurn(MatchOp match);
} // namespace xpt
