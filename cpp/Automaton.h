// A .pfa file in memory: two automata that find the entries which may match, and the entries.
// docs/pfa.md describes the format.
#pragma once

#include "PathStrings.h"

namespace smr {

using State = unsigned;

/// Strings with shared prefixes. State 0 is the start.
class Trie {
public:
  std::optional<State> step(State from, StringRef label) const;
  bool read(const llvm::json::Value &edges, llvm::json::Path path);

private:
  std::vector<llvm::StringMap<State>> transitions;
};

/// One thing to do about a match.
struct StoredAction {
  std::string rule;
  /// A module with `@smr.condition` and `@smr.replacement`; none if the rule only reports.
  std::optional<std::string> mlir;
  /// Set if the replacement is source text, which only a printer for that language can supply:
  /// the functions that the text calls.
  std::optional<std::vector<std::string>> sourceCalls;
};

/// One normal form.
struct StoredEntry {
  State control = 0;
  std::vector<uint64_t> paths;
  std::string mlir;
  std::vector<StoredAction> actions;
};

/// What a file holds. It belongs to no context, so that runs of the pass can share it.
struct Tables {
  std::string bytes;
  Trie control, data;
  std::vector<StoredEntry> entries;
  DenseSet<State> finalControl;
  /// Each entry, under its control state and the path that the fewest other entries share.
  DenseMap<std::pair<State, uint64_t>, SmallVector<unsigned>> byRarestPath;
};

struct Action : StoredAction {
  OwningOpRef<ModuleOp> module;
};

/// An entry that the automata have accepted. Only then is its MLIR parsed.
struct Entry {
  StringRef mlir;
  std::vector<Action> actions;
  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  std::unique_ptr<Fragment> pattern;
};

/// The body of a rule's function as a fragment, or null if there is nothing in it to match.
std::unique_ptr<Fragment> readPattern(func::FuncOp function);

class Automaton {
public:
  /// Reports a file that is missing, damaged or too new, and then gives nothing.
  static std::optional<Automaton> load(StringRef path, MLIRContext *context);

  /// Whether some entry has the control structure that leads to `state`.
  bool accepts(State state) const { return tables->finalControl.contains(state); }
  /// The entries whose path strings all occur in `tree`, in the order of the rules.
  SmallVector<Entry *> run(State controlState, const PathNode &tree);
  /// Parses the pattern and actions of `entry`, unless that has been done.
  LogicalResult prepare(Entry &entry);

  const Trie &control() const { return tables->control; }

private:
  Automaton(Location file, std::shared_ptr<const Tables> tables) : file(file), tables(tables) {}
  void walk(const PathNode &node, State state, DenseSet<State> &reached) const;
  Entry *entry(unsigned number);

  Location file;
  std::shared_ptr<const Tables> tables;
  std::map<unsigned, Entry> accepted;
};

} // namespace smr
