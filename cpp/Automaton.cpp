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

static bool fromJSON(const json::Value &value, StoredAction &action, json::Path path) {
  json::ObjectMapper object(value, path);
  if (!object || !object.map("rule", action.rule) || !object.map("mlir", action.mlir))
    return false;
  const json::Value *source = value.getAsObject()->get("source");
  return !source || source->getAsNull() ||
         (source->getAsObject() &&
          json::ObjectMapper(*source, path).map("calls", action.sourceCalls));
}

static bool fromJSON(const json::Value &value, StoredEntry &entry, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("control", entry.control) && object.map("paths", entry.paths) &&
         object.map("pattern", entry.mlir) && object.map("actions", entry.actions);
}

static LogicalResult read(Tables &tables, Location file) {
  auto [header, body] = StringRef(tables.bytes).split('\n');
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
  if (!object || !object.map("control", tables.control) || !object.map("data", tables.data) ||
      !object.map("entries", tables.entries))
    return emitError(file, "damaged .pfa file: ") << llvm::toString(root.getError());
  if (llvm::any_of(tables.entries,
                   [](StoredEntry &entry) { return entry.paths.empty() || entry.control >> 31; }))
    return emitError(file, "damaged .pfa file: an entry has no states");
  return success();
}

static void indexEntries(Tables &tables) {
  std::map<uint64_t, unsigned> sharers;
  for (const StoredEntry &entry : tables.entries)
    for (uint64_t path : entry.paths)
      ++sharers[path];
  for (auto [number, entry] : llvm::enumerate(tables.entries)) {
    auto rarest =
        llvm::min_element(entry.paths, [&](auto a, auto b) { return sharers[a] < sharers[b]; });
    tables.byRarestPath[{entry.control, *rarest}].push_back(number);
    tables.finalControl.insert(entry.control);
  }
}

std::optional<Automaton> Automaton::load(StringRef path, MLIRContext *context) {
  Location file = FileLineColLoc::get(context, path, 1, 1);
  llvm::sys::fs::file_status status;
  if (!llvm::sys::fs::status(path, status) &&
      (!llvm::sys::fs::is_regular_file(status) || status.getSize() > maxFileBytes)) {
    emitError(file, "not a .pfa file: expected a regular file of at most 1 GiB");
    return std::nullopt;
  }
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) {
    emitError(file, "cannot read the file: ") << buffer.getError().message();
    return std::nullopt;
  }
  // Parsing a file takes far longer than most runs of the pass, and the next run has the same one.
  thread_local std::shared_ptr<const Tables> last;
  if (!last || last->bytes != (*buffer)->getBuffer()) {
    auto tables = std::make_shared<Tables>();
    tables->bytes = (*buffer)->getBuffer();
    if (failed(read(*tables, file)))
      return std::nullopt;
    indexEntries(*tables);
    last = tables;
  }
  return Automaton(file, last);
}

void Automaton::walk(const PathNode &node, State state, DenseSet<State> &reached) const {
  std::optional<State> here = tables->data.step(state, node.label);
  if (!here)
    return;
  reached.insert(*here);
  for (const PathNode &child : node.children)
    if (std::optional<State> below = tables->data.step(*here, child.edge))
      walk(child, *below, reached);
}

SmallVector<Entry *> Automaton::run(State controlState, const PathNode &tree) {
  DenseSet<State> reached;
  walk(tree, 0, reached);
  SmallVector<unsigned> numbers;
  for (State state : reached)
    for (unsigned number : tables->byRarestPath.lookup({controlState, state}))
      if (llvm::all_of(tables->entries[number].paths,
                       [&](State path) { return reached.contains(path); }))
        numbers.push_back(number);
  llvm::sort(numbers);
  return llvm::map_to_vector(numbers, [&](unsigned number) { return entry(number); });
}

Entry *Automaton::entry(unsigned number) {
  auto [position, isNew] = accepted.try_emplace(number);
  Entry &entry = position->second;
  if (isNew) {
    entry.mlir = tables->entries[number].mlir;
    for (const StoredAction &action : tables->entries[number].actions)
      entry.actions.push_back({action, nullptr});
  }
  return &entry;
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
