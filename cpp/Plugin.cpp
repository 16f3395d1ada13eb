// The entry points: one for mlir-opt, and a few C functions for smr/plugin.py.
#include "Automaton.h"
#include "Passes.h"
#include "SmrDialect.h"

#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace smr;
namespace json = llvm::json;

namespace smr {

static json::Value toJSON(const PathNode &node) {
  return json::Object{{"label", node.label},
                      {"edge", node.edge},
                      {"detail", node.detail},
                      {"children", json::Array(llvm::map_range(
                                       node.children, [](auto &child) { return toJSON(child); }))}};
}

/// Finds the parameters that a match binds, and whether the pattern depends on anything else.
struct Inputs {
  const Fragment &pattern;
  std::set<unsigned> parameters;
  Operation *foreign = nullptr;

  void add(Value input) {
    if (auto parameter = dyn_cast<BlockArgument>(input))
      parameters.insert(parameter.getArgNumber());
    else if (!input.getDefiningOp<memref::AllocaOp>())
      foreign = input.getDefiningOp();
  }

  void add(const Access &access) {
    if (access.buffer)
      add(access.buffer);
    for (auto &term : access.address.terms())
      for (SymbolId id : term.first)
        if (pattern.definitions.count(id))
          add(*pattern.definitions.at(id));
        else if (!pattern.indexing.isCounter(id))
          add(pattern.indexing[id].value);
  }

  void add(const Term &term) {
    if (term.kind == Term::Input)
      add(term.value);
    add(term.access);
    for (const Term *operand : llvm::concat<const Term *const>(term.operands, term.coefficients))
      add(*operand);
  }

  void add(ArrayRef<Statement> statements) {
    for (const Statement &statement : statements) {
      add(statement.target);
      add(Access{nullptr, statement.extent});
      for (const Term *operand : statement.operands)
        add(*operand);
      add(statement.body);
      add(statement.otherwise);
    }
  }
};

/// Matching ignores flags, so a pattern must not rely on one that the code may lack.
static WalkResult checkFlags(Operation *op) {
  auto licensed = arith::FastMathFlags::reassoc | arith::FastMathFlags::contract;
  auto floating = dyn_cast<arith::ArithFastMathInterface>(op);
  auto integer = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  bool promises = (floating && floating.getFastMathFlagsAttr() &&
                   bitEnumContainsAny(floating.getFastMathFlagsAttr().getValue(), ~licensed)) ||
                  (integer && (integer.hasNoSignedWrap() || integer.hasNoUnsignedWrap()));
  return promises ? WalkResult::interrupt() : WalkResult::advance();
}

static json::Object describePattern(func::FuncOp function) {
  std::unique_ptr<Fragment> pattern = readPattern(function);
  if (!pattern)
    return json::Object{
        {"obstacle", "it must do something, and may return only what its last op gives"}};
  if (!pattern->obstacle.empty())
    return json::Object{{"obstacle", pattern->obstacle}};
  if (function.walk(checkFlags).wasInterrupted())
    return json::Object{{"obstacle", "it has overflow or fastmath flags, which matching ignores"}};
  Inputs inputs{*pattern};
  inputs.add(pattern->statements);
  if (inputs.foreign)
    return json::Object{
        {"obstacle", llvm::formatv("it takes a bound, an array or too large an expression from "
                                   "'{0}' instead of from a parameter",
                                   inputs.foreign->getName())}};
  json::Array control;
  for (const Statement &statement : pattern->statements)
    if (statement.kind == Statement::Expression)
      control.push_back(expressionToken);
    else
      controlTokens(statement.op, [&](StringRef token) { return control.push_back(token), true; });
  PathNode tree = patternTree(*pattern);
  return json::Object{{"control", std::move(control)},
                      {"tree", toJSON(tree)},
                      {"form", canonicalText(tree)},
                      {"parameters", function.getNumArguments()},
                      {"statements", pattern->statements.size()},
                      {"bound", json::Array(inputs.parameters)}};
}

} // namespace smr

extern "C" {

PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "smr", "1", [] { registerSmrRewrite(); }};
}

void smrRegister(MLIRContext *context) {
  [[maybe_unused]] static bool once = (registerSmrPasses(), true);
  context->loadDialect<SmrDialect>();
}

/// JSON for `smr build`, valid until the thread's next call.
const char *smrDescribePattern(Operation *function) {
  thread_local std::string text;
  text = llvm::formatv("{0}", json::Value(describePattern(cast<func::FuncOp>(function))));
  return text.c_str();
}

/// The bindings call every text that they parse "-".
void smrNameSource(Operation *root, const char *name) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FileLineColLoc location) -> Attribute {
    if (location.getFilename() != "-")
      return location;
    return FileLineColLoc::get(root->getContext(), name, location.getLine(), location.getColumn());
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/false, /*replaceLocs=*/true);
}

bool smrIsStatement(Operation *op) { return isStatement(op); }
}
