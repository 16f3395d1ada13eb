// The two ways to run an xpt.match: as a tree, and one string after another.
//
// Both only peek until they know the answer, and then skip, so they also serve for looking ahead.
#include "Xpt.h"

namespace xpt {

#define GEN_PASS_DEF_XPTDISAMBIGUATESTRINGS
#include "XptPasses.h.inc"

namespace {

struct Case {
  StringRef text;
  Block *target;
};

class Expander {
public:
  explicit Expander(MatchOp match)
      : match(match), emit(match.getLoc(), match), last(match->getBlock()) {
    for (auto [text, target] :
         llvm::zip(match.getCases().getAsValueRange<StringAttr>(), match.getTargets()))
      cases.push_back({text, target});
    llvm::stable_sort(cases, [](Case a, Case b) { return a.text.size() < b.text.size(); });
  }
  ~Expander() { match.erase(); }

  void asTree() {
    struct Node {
      Block *state;
      size_t depth;
      SmallVector<Case> cases;
    };
    for (std::deque<Node> nodes{{start(), 0, cases}}; !nodes.empty(); nodes.pop_front()) {
      auto [state, depth, open] = nodes.front();
      emit.setInsertionPointToEnd(state);
      if (open.empty() || open.front().text.size() == depth) {
        leave(integer(emit, depth + open.empty()),
              open.empty() ? match.getOtherwise() : open.front().target);
        continue;
      }
      std::map<int64_t, SmallVector<Case>> bySymbol;
      for (Case each : open)
        bySymbol[uint8_t(each.text[depth])].push_back(each);
      nodes.push_back({newState(), depth, {}});
      Block *mismatch = nodes.back().state;
      Value symbol = peek(depth, mismatch);
      SmallVector<Block *> targets;
      for (auto &[_, going] : bySymbol)
        targets.push_back(nodes.emplace_back(Node{newState(), depth + 1, going}).state);
      SwitchOp::create(emit, symbol, llvm::to_vector(llvm::make_first_range(bySymbol)), mismatch,
                       targets);
    }
  }

  void inTurn() {
    emit.setInsertionPointToEnd(start());
    Value longest = integer(emit, 0);
    for (Case each : cases) {
      Block *nextCase = newState(emit.getI64Type());
      for (auto [depth, byte] : llvm::enumerate(each.text.bytes())) {
        Block *mismatch = newState(), *same = newState();
        SwitchOp::create(emit, peek(depth, mismatch), ArrayRef<int64_t>{byte}, mismatch, same);
        emit.setInsertionPointToEnd(mismatch);
        Value reached = arith::MaxUIOp::create(emit, longest, integer(emit, depth));
        GotoOp::create(emit, reached, nextCase);
        emit.setInsertionPointToEnd(same);
      }
      leave(integer(emit, each.text.size()), each.target);
      emit.setInsertionPointToEnd(nextCase);
      longest = nextCase->getArgument(0);
    }
    leave(arith::AddIOp::create(emit, longest, integer(emit, 1)), match.getOtherwise());
  }

private:
  Block *newState(TypeRange arguments = {}) {
    return last = stateAfter(last, arguments, emit.getLoc());
  }

  Block *start() {
    GotoOp::create(emit, ValueRange(), newState());
    return last;
  }

  Value peek(size_t ahead, Block *ended) {
    Block *seen = newState(emit.getI64Type());
    PeekOp::create(emit, match.getSource(), ahead, seen, ended);
    emit.setInsertionPointToEnd(seen);
    return seen->getArgument(0);
  }

  void leave(Value consumed, Block *target) {
    if (!match.getAhead())
      SkipOp::create(emit, match.getSource(), consumed);
    else if (consumed.use_empty())
      consumed.getDefiningOp()->erase();
    GotoOp::create(emit, ValueRange(), target);
  }

  MatchOp match;
  Emitter emit;
  Block *last;
  /// Shortest first.
  SmallVector<Case> cases;
};

} // namespace

void expandInTurn(MatchOp match) { Expander(match).inTurn(); }

struct XptDisambiguateStrings : impl::XptDisambiguateStringsBase<XptDisambiguateStrings> {
  void runOnOperation() override {
    for (MatchOp match : llvm::to_vector(getOperation().getOps<MatchOp>()))
      Expander(match).asTree();
  }
};

} // namespace xpt
