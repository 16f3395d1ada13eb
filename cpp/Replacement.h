// Puts a rule's replacement in the place of a match, behind the guard that makes it safe.
#pragma once

#include "Automaton.h"
#include "Binding.h"
#include "SmrDialect.h"

namespace smr {

/// Moves the ops of `code` into the fallback of a new guarded op, and returns that op.
/// Changes nothing and returns null if the guard could never hold.
GuardedOp replace(const Fragment &code, const Entry &entry, const Binding &binding,
                  ModuleOp action);

/// Moves the requirements of `inner`, as far as that is safe, into the guard of its parent.
void joinGuards(GuardedOp inner, GuardedOp outer);

} // namespace smr
