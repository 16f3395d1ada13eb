#include "Automaton.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

namespace json = llvm::json;

namespace smr {

constexpr unsigned formatVersion = 1;
constexpr uint64_t maxFileBytes = 1 << 30;

std::optional<State> Trie::step(State from, StringRef label) const {
  auto next = transitions[from].find(label);
  if (next == transitions[from].end())
    return std::nullopt;
  return next->second;
}

bool Trie::read(const json::Value &value, json::Path path) {
  const json::Array *edges = value.getAsArray();
  if (!edges)
    return path.report("expected edges"), false;
  transitions.resize(1);
  for (const json::Value &item : *edges) {
    const json::Array *edge = item.getAsArray();
    if (!edge || edge->size() != 2 || !(*edge)[1].getAsString() ||
        (*edge)[0].getAsUINT64().value_or(-1) >= transitions.size())
      return path.report("expected an edge from an earlier state"), false;
    transitions[*(*edge)[0].getAsUINT64()][*(*edge)[1].getAsString()] = transitions.size();
    transitions.emplace_back();
  }
  return true;
}

static bool fromJSON(const json::Value &value, Trie &trie, json::Path path) {
  return trie.read(value, path);
}

static bool fromJSON(const json::Value &value, Action &action, json::Path path) {
  json::ObjectMapper object(value, path);
  if (!object || !object.map("rule", action.rule) || !object.map("mlir", action.mlir))
    return false;
  const json::Value *source = value.getAsObject()->get("source");
  return !source || source->getAsNull() ||
         (source->getAsObject() &&
          json::ObjectMapper(*source, path).map("calls", action.sourceCalls));
}

static bool fromJSON(const json::Value &value, Entry &entry, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("control", entry.control) && object.map("paths", entry.paths) &&
         object.map("pattern", entry.mlir) && object.map("actions", entry.actions);
}

std::optional<Automaton> Automaton::load(StringRef path, MLIRContext *context) {
  Automaton automaton(FileLineColLoc::get(context, path, 1, 1));
  llvm::sys::fs::file_status status;
  if (!llvm::sys::fs::status(path, status) &&
      (!llvm::sys::fs::is_regular_file(status) || status.getSize() > maxFileBytes)) {
    emitError(automaton.file, "not a .pfa file: expected a regular file of at most 1 GiB");
    return std::nullopt;
  }
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    emitError(automaton.file, "cannot read the file: ") << buffer.getError().message();
  if (!buffer || failed(automaton.read((*buffer)->getBuffer())))
    return std::nullopt;
  automaton.indexEntries();
  return automaton;
}

LogicalResult Automaton::read(StringRef bytes) {
  auto [header, body] = bytes.split('\n');
  unsigned version;
  uint32_t checksum;
  if (!header.consume_front("SMR-PFA ") || header.consumeInteger(10, version))
    return emitError(file, "not a .pfa file; `smr build` makes one from .pgl or .pat files");
  if (version > formatVersion)
    return emitError(file, "this .pfa has format version ")
           << version << ", but this SMR reads up to " << formatVersion << "; upgrade SMR";
  body = body.rtrim();
  if (version == 0 || header.trim().getAsInteger(16, checksum) ||
      checksum != llvm::crc32(llvm::arrayRefFromStringRef(body)))
    return emitError(file, "damaged .pfa file: its checksum does not match; build it again");

  llvm::Expected<json::Value> document = json::parse(body);
  if (!document)
    return emitError(file, "damaged .pfa file: ") << llvm::toString(document.takeError());
  json::Path::Root root("pfa");
  json::ObjectMapper object(*document, root);
  if (!object || !object.map("control", control) || !object.map("data", data) ||
      !object.map("entries", entries))
    return emitError(file, "damaged .pfa file: ") << llvm::toString(root.getError());
  if (llvm::any_of(entries,
                   [](Entry &entry) { return entry.paths.empty() || entry.control >> 31; }))
    return emitError(file, "damaged .pfa file: an entry has no states");
  return success();
}

void Automaton::indexEntries() {
  std::map<uint64_t, unsigned> sharers;
  for (const Entry &entry : entries)
    for (uint64_t path : entry.paths)
      ++sharers[path];
  for (auto [number, entry] : llvm::enumerate(entries)) {
    auto rarest =
        llvm::min_element(entry.paths, [&](auto a, auto b) { return sharers[a] < sharers[b]; });
    byRarestPath[{entry.control, *rarest}].push_back(number);
    finalControl.insert(entry.control);
  }
}

void Automaton::walk(const PathNode &node, State state, DenseSet<State> &reached) const {
  std::optional<State> here = data.step(state, node.label);
  if (!here)
    return;
  reached.insert(*here);
  for (const PathNode &child : node.children)
    if (std::optional<State> below = data.step(*here, child.edge))
      walk(child, *below, reached);
}

SmallVector<Entry *> Automaton::run(State controlState, const PathNode &tree) {
  DenseSet<State> reached;
  walk(tree, 0, reached);
  SmallVector<Entry *> accepted;
  for (State state : reached)
    for (unsigned number : byRarestPath.lookup({controlState, state}))
      if (llvm::all_of(entries[number].paths, [&](State path) { return reached.contains(path); }))
        accepted.push_back(&entries[number]);
  llvm::sort(accepted);
  return accepted;
}

std::unique_ptr<Fragment> readPattern(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return nullptr;
  Block &body = function.getBody().front();
  // Allocations are the pattern's local variables, and not part of what it does.
  auto statements = llvm::filter_to_vector(llvm::make_pointer_range(body), [](Operation *op) {
    return isStatement(op) && !isa<memref::AllocaOp>(op);
  });
  ValueRange returned = body.getTerminator()->getOperands();
  if (!statements.empty() &&
      (returned.empty() || llvm::equal(returned, statements.back()->getResults())))
    return std::make_unique<Fragment>(statements.front(), statements.back(), true);
  Operation *root = returned.size() == 1 ? returned.front().getDefiningOp() : nullptr;
  if (root && root->getNumResults() == 1 && statements.empty())
    return std::make_unique<Fragment>(root, root, true);
  return nullptr;
}

/// Whether an action's functions can be called with what binding `pattern` gives.
static bool fits(ModuleOp action, func::FuncOp pattern) {
  auto condition = action.lookupSymbol<func::FuncOp>("smr.condition");
  auto replacement = action.lookupSymbol<func::FuncOp>("smr.replacement");
  return condition && replacement && condition.getBody().hasOneBlock() &&
         replacement.getBody().hasOneBlock() &&
         condition.getArgumentTypes() == replacement.getArgumentTypes() &&
         replacement.getNumArguments() + replacement.getNumResults() ==
             pattern.getNumArguments() + pattern.getNumResults();
}

LogicalResult Automaton::prepare(Entry &entry) {
  if (entry.module)
    return success();
  std::string cause = "its functions do not fit together";
  auto parse = [&](StringRef text) {
    ScopedDiagnosticHandler quiet(file.getContext(),
                                  [&](Diagnostic &error) { cause = error.str(); });
    return parseSourceString<ModuleOp>(text, ParserConfig(file.getContext()));
  };
  if ((entry.module = parse(entry.mlir)))
    entry.function = entry.module->lookupSymbol<func::FuncOp>("smr.pattern");
  if (entry.function)
    entry.pattern = readPattern(entry.function);
  bool valid = entry.pattern && entry.pattern->obstacle.empty();
  for (Action &action : entry.actions)
    if (valid && action.mlir)
      valid = (action.module = parse(*action.mlir)) && fits(*action.module, entry.function);
  if (!valid)
    return emitError(file, "cannot use a rule of this .pfa file: ") << cause;
  return success();
}

} // namespace smr
