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

/// Adds the parameters that a match binds, and says whether nothing else is left open.
static bool collectParameters(const Fragment &pattern, ArrayRef<Statement> statements,
                              std::set<unsigned> &bound) {
  bool closed = true;
  auto value = [&](Value input) {
    if (auto parameter = dyn_cast<BlockArgument>(input))
      bound.insert(parameter.getArgNumber());
    else
      closed &= bool(input.getDefiningOp<memref::AllocaOp>());
  };
  auto access = [&](const Access &place) {
    if (place.buffer)
      value(place.buffer);
    for (auto &term : place.address.terms())
      for (SymbolId id : term.first)
        if (!pattern.indexing.isCounter(id))
          value(pattern.indexing[id].value);
  };
  for (const Statement &statement : statements) {
    access(statement.target);
    access({nullptr, statement.extent});
    for (SmallVector<const Term *> open = statement.operands; !open.empty();) {
      const Term *term = open.pop_back_val();
      if (term->kind == Term::Input)
        value(term->value);
      access(term->access);
      open.append(term->operands);
      open.append(term->coefficients);
    }
    closed &= collectParameters(pattern, statement.body, bound);
    closed &= collectParameters(pattern, statement.otherwise, bound);
  }
  return closed;
}

static json::Object describePattern(func::FuncOp function) {
  std::unique_ptr<Fragment> pattern = readPattern(function);
  if (!pattern)
    return json::Object{
        {"obstacle", "it must do something, and may return only what its last op gives"}};
  if (!pattern->obstacle.empty())
    return json::Object{{"obstacle", pattern->obstacle}};
  std::set<unsigned> bound;
  if (!collectParameters(*pattern, pattern->statements, bound))
    return json::Object{
        {"obstacle", "its bounds and subscripts may only add and multiply parameters"}};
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
                      {"statements", pattern->statements.size()},
                      {"bound", json::Array(bound)}};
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
