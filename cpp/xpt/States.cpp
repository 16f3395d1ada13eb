// Topology reduction and block coalescing: the passes that make the graph of states smaller.
#include "Xpt.h"

namespace xpt {

#define GEN_PASS_DEF_XPTREDUCETOPOLOGY
#define GEN_PASS_DEF_XPTCOALESCEBLOCKS
#include "XptPasses.h.inc"

static bool bypassIfEmpty(Block &state) {
  auto step = dyn_cast<GotoOp>(state.front());
  if (!step || state.getNumArguments() || step->getNumOperands() || step.getNext() == &state ||
      state.use_empty())
    return false;
  state.replaceAllUsesWith(step.getNext());
  return true;
}

static bool dropPointlessChoice(Block &state) {
  Operation *choice = state.getTerminator();
  if (!isa<BranchOp, SwitchOp>(choice) || !llvm::all_equal(choice->getSuccessors()))
    return false;
  Emitter emit(choice->getLoc(), choice);
  GotoOp::create(emit, ValueRange(), choice->getSuccessor(0));
  choice->erase();
  return true;
}

void eraseUnreachable(Region &body) {
  DenseSet<Block *> reached = reachableFrom(&body.front());
  auto lost = llvm::filter_to_vector(llvm::make_pointer_range(llvm::drop_begin(body)),
                                     [&](Block *state) { return !reached.contains(state); });
  for (Block *state : lost)
    state->dropAllReferences();
  for (Block *state : lost)
    state->erase();
}

struct XptReduceTopology : impl::XptReduceTopologyBase<XptReduceTopology> {
  void runOnOperation() override {
    Region &body = getOperation().getBody();
    for (bool changed = true; std::exchange(changed, false); eraseUnreachable(body))
      for (Block &state : llvm::reverse(llvm::drop_begin(body))) {
        changed |= dropPointlessChoice(state);
        changed |= bypassIfEmpty(state);
      }
  }
};

struct XptCoalesceBlocks : impl::XptCoalesceBlocksBase<XptCoalesceBlocks> {
  void runOnOperation() override {
    Region &body = getOperation().getBody();
    eraseUnreachable(body);
    for (Block &state : llvm::drop_begin(body))
      while (auto step = dyn_cast<GotoOp>(state.getTerminator())) {
        Block *next = step.getNext();
        if (!next->hasOneUse())
          break;
        for (auto [argument, value] : llvm::zip(next->getArguments(), step.getValues()))
          argument.replaceAllUsesWith(value);
        step.erase();
        state.getOperations().splice(state.end(), next->getOperations());
        next->erase();
      }
  }
};

} // namespace xpt
