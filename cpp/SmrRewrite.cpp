// The pass: runs the automata over each block and applies the best rule to each candidate.
#include "Passes.h"
#include "Reduction.h"
#include "Replacement.h"

#include "llvm/Support/Regex.h"

namespace smr {

#define GEN_PASS_DEF_SMRREWRITE
#define GEN_PASS_DEF_SMRPLAN
#include "Passes.h.inc"

namespace {

/// The routine that a BLAS symbol such as `cblas_dgemm` or `dgemm_` names, or nothing.
StringRef blasRoutine(StringRef symbol) {
  static const llvm::Regex fortran(
      "^i?[sdcz]{1,3}(axpb?y|copy|scal|swap|dot[uc]?|nrm2|asum|amax|rotm?g?"
      "|(g[eb]|(skew)?s[ybp]|h[ebp]|t[rbp])([ms][mv](tr?)?|r[uc2]?|r2?k))_$");
  symbol.consume_front("scipy_");
  if (symbol.consume_front("cblas_"))
    return symbol;
  return fortran.match(symbol) ? symbol.drop_back() : StringRef();
}

SmallVector<Operation *> statementsOf(Block &block) {
  return llvm::filter_to_vector(llvm::make_pointer_range(block), isStatement);
}

unsigned loopsAround(Operation *op) {
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  return loop ? 1 + loopsAround(loop) : 0;
}

/// The functions that replacements call, and whether the module allows it.
class Callees {
public:
  explicit Callees(ModuleOp module) : table(module) {
    auto define = [&](StringRef name) { defined.insert(identity(name)); };
    for (auto function : module.getOps<FunctionOpInterface>())
      if (!function.isExternal())
        define(function.getName());
    // A source front end lifts loops only, and lists the functions of its file here.
    if (auto names = module->getAttrOfType<ArrayAttr>("smr.defined"))
      llvm::for_each(names.getAsValueRange<StringAttr>(), define);
  }

  /// A module's own routine may do anything, such as run the very loop that would call it.
  bool allow(const Action &action) {
    for (const std::string &name : action.sourceCalls.value_or(std::vector<std::string>()))
      if (defined.contains(identity(name)))
        return false;
    return llvm::all_of(needed(*action.module), [&](Operation *symbol) {
      StringAttr name = SymbolTable::getSymbolName(symbol);
      Operation *existing = table.lookup(name);
      return !defined.contains(identity(name)) &&
             (!existing || OperationEquivalence::isEquivalentTo(
                               existing, symbol, OperationEquivalence::IgnoreLocations));
    });
  }

  void declare(ModuleOp action) {
    for (Operation *symbol : needed(action))
      if (!table.lookup(SymbolTable::getSymbolName(symbol)))
        table.insert(symbol->clone());
  }

private:
  static std::string identity(StringRef name) {
    return blasRoutine(name).empty() ? name.str() : "cblas_" + blasRoutine(name).str();
  }

  static SmallVector<Operation *> needed(ModuleOp action) {
    return llvm::filter_to_vector(llvm::make_pointer_range(action.getOps()), [](Operation *op) {
      return isa<SymbolOpInterface>(op) &&
             !SymbolTable::getSymbolName(op).strref().starts_with("smr.");
    });
  }

  SymbolTable table;
  llvm::StringSet<> defined;
};

class Rewriter {
public:
  Rewriter(Automaton &automaton, ModuleOp module, bool planning)
      : automaton(automaton), module(module), callees(module), planning(planning) {}

  LogicalResult run() {
    visit(*module.getBody());
    return failure(damaged);
  }

private:
  struct Replaced {
    GuardedOp op;
    unsigned depth;
  };

  void visitInside(Operation *op) {
    if (auto inner = dyn_cast<ModuleOp>(op)) {
      damaged |= failed(Rewriter(automaton, inner, planning).run());
    } else if (auto guarded = dyn_cast<GuardedOp>(op)) {
      visitNormalised(guarded);
    } else if (auto function = dyn_cast<FunctionOpInterface>(op)) {
      visitFunction(function);
    } else if (!llvm::is_contained({"gpu", "omp", "acc", "spirv", "linalg"},
                                   op->getName().getDialectNamespace()) &&
               !op->hasTrait<OpTrait::SymbolTable>() && !isa<SymbolOpInterface>(op)) {
      // Those regions run on a device or in a team of threads, or hold only scalar or constant
      // code.
      visitRegions(op);
    }
  }

  void visitRegions(Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        visit(block);
  }

  void visitFunction(FunctionOpInterface function) {
    auto procedure = function->getAttrOfType<StringAttr>("smr.procedure");
    matches.clear();
    if (blasRoutine(procedure ? procedure.strref() : function.getName()).empty())
      visitRegions(function);
    if (planning)
      function->setAttr("smr.matches", ArrayAttr::get(module.getContext(), matches));
  }

  /// The normaliser offers a nest in normal form. It is kept only if something in it is replaced.
  void visitNormalised(GuardedOp nest) {
    size_t before = replaced.size();
    visit(nest.getWork().front());
    settle(nest, before);
  }

  /// Keeps an offer if it has been replaced in since there were `before` replacements.
  bool settle(GuardedOp offer, size_t before) {
    if (replaced.size() == before) {
      keepOnly(offer, offer.getOriginal());
      return false;
    }
    // When its main idiom does not pay, the original nest is better than its pieces.
    auto main = std::max_element(replaced.begin() + before, replaced.end(),
                                 [](Replaced &a, Replaced &b) { return a.depth < b.depth; });
    if (main->op->getParentOp() == offer && main->op.getOriginal().getOps<GuardedOp>().empty())
      joinGuards(main->op, offer);
    return true;
  }

  void visit(Block &block) {
    auto statements = statementsOf(block);
    for (ArrayRef<Operation *> rest = statements; !rest.empty() && !damaged;) {
      size_t taken = replaceLongestPrefix(rest);
      if (taken == 0 && !replaceReduction(rest.front()))
        visitInside(rest.front());
      rest = rest.drop_front(std::max<size_t>(taken, 1));
    }
    std::optional<State> expression = automaton.control().step(0, expressionToken);
    if (!expression || isa<ModuleOp>(block.getParentOp()))
      return;
    // Last to first, so that an expression is tried before its parts.
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(block))))
      if (!isStatement(op) && op->getNumResults() == 1)
        replaceBest(op, op, *expression);
  }

  bool replaceReduction(Operation *loop) {
    if (!isReduction(loop))
      return false;
    GuardedOp offer = offerInMemory(loop);
    auto statements = statementsOf(offer.getWork().front());
    size_t before = replaced.size();
    // The rule may or may not include the stores that start the accumulators.
    for (ArrayRef<Operation *> rest = statements; !rest.empty() && replaced.size() == before;
         rest = rest.drop_front())
      replaceLongestPrefix(rest);
    return settle(offer, before);
  }

  size_t replaceLongestPrefix(ArrayRef<Operation *> statements) {
    SmallVector<State> states;
    std::optional<State> state = 0;
    auto consume = [&](StringRef token) {
      return (state = automaton.control().step(*state, token)).has_value();
    };
    while (states.size() < statements.size() && controlTokens(statements[states.size()], consume))
      states.push_back(*state);
    for (size_t length = states.size(); length > 0; --length)
      if (automaton.accepts(states[length - 1]) &&
          replaceBest(statements.front(), statements[length - 1], states[length - 1]))
        return length;
    return 0;
  }

  bool replaceBest(Operation *first, Operation *last, State control) {
    Fragment code(first, last, false);
    if (!code.obstacle.empty())
      return false;
    std::vector<std::pair<Entry *, Binding>> bound;
    for (Entry *entry : automaton.run(control, dataTree(code))) {
      if ((damaged |= failed(automaton.prepare(*entry))))
        return false;
      if (std::optional<Binding> binding = bind(*entry->pattern, code))
        bound.emplace_back(entry, std::move(*binding));
    }
    llvm::stable_sort(bound, [](auto &a, auto &b) { return a.second.implied < b.second.implied; });

    llvm::StringSet<> reported;
    for (auto &[entry, binding] : bound)
      for (const Action &action : entry->actions)
        if (!action.mlir && reported.insert(action.rule).second)
          record(action, code);
    return llvm::any_of(bound,
                        [&](auto &match) { return apply(*match.first, match.second, code); });
  }

  /// Each action of an entry is the fallback of the one before it.
  bool apply(const Entry &entry, const Binding &binding, const Fragment &code) {
    bool applied = false;
    for (const Action &action : entry.actions) {
      if (!action.mlir || (action.sourceCalls && !planning) || !callees.allow(action))
        continue;
      GuardedOp guarded = replace(code, entry, binding, *action.module);
      if (!guarded)
        continue;
      callees.declare(*action.module);
      if (!std::exchange(applied, true)) {
        replaced.push_back({guarded, code.depth});
        record(action, code);
      }
      if (guardOf(guarded).empty())
        break;
    }
    return applied;
  }

  void record(const Action &action, const Fragment &code) {
    Location location = code.ops.front()->getLoc();
    Builder build(module.getContext());
    if (planning)
      matches.push_back(build.getDictionaryAttr({
          {"rule", build.getStringAttr(action.rule)},
          {"replaced", build.getBoolAttr(action.mlir.has_value())},
          {"depth", build.getIndexAttr(code.depth)},
          {"around", build.getIndexAttr(loopsAround(code.ops.front()))},
          {"statements", build.getIndexAttr(code.statements.size())},
          {"location", LocationAttr(location)},
      }));
    else if (!action.mlir)
      emitRemark(location, "matches rule '") << action.rule << "'";
  }

  Automaton &automaton;
  ModuleOp module;
  Callees callees;
  bool planning, damaged = false;
  SmallVector<Replaced> replaced;
  SmallVector<Attribute> matches;
};

template <typename Base, bool planning> struct RewritePass : Base {
  using Base::Base;

  // Rules may use any dialect, and none can be loaded once the pipeline runs.
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<SmrDialect>();
    registry.addExtension(
        +[](MLIRContext *context, SmrDialect *) { context->loadAllAvailableDialects(); });
  }

  void runOnOperation() override {
    ModuleOp module = this->getOperation();
    if (this->pfa.empty()) {
      emitError(module.getLoc(),
                "no rules: give the pass a file, as in smr-rewrite{pfa=rules.pfa}");
      return this->signalPassFailure();
    }
    std::optional<Automaton> automaton = Automaton::load(this->pfa, module.getContext());
    if (!automaton || failed(Rewriter(*automaton, module, planning).run()))
      return this->signalPassFailure();
    if (!planning)
      lowerPlans(module);
  }
};

} // namespace

struct SmrRewrite : RewritePass<impl::SmrRewriteBase<SmrRewrite>, false> {
  using RewritePass::RewritePass;
};
struct SmrPlan : RewritePass<impl::SmrPlanBase<SmrPlan>, true> {
  using RewritePass::RewritePass;
};

} // namespace smr
