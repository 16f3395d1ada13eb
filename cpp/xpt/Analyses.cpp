#include "Analyses.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetOperations.h"

namespace xpt {

constexpr size_t maxMeetingPoints = 16;

/// Where a number from another state is live. MLIR's Liveness would also carry every resource
/// through every state, which takes far longer.
static DenseSet<Block *> statesThatNumbersEnter(Region &body) {
  DenseSet<Block *> entered;
  for (Block &state : llvm::drop_begin(body)) {
    SmallVector<Block *> pending;
    auto addUsers = [&](ValueRange values) {
      for (Value value : values)
        for (Operation *user : value.getUsers())
          pending.push_back(user->getBlock());
    };
    addUsers(state.getArguments());
    for (Operation &op : state)
      addUsers(op.getResults());
    for (DenseSet<Block *> visited{&state}; !pending.empty();)
      if (Block *next = pending.pop_back_val(); visited.insert(next).second) {
        entered.insert(next);
        llvm::append_range(pending, next->getPredecessors());
      }
  }
  return entered;
}

SmallVector<WhileInputOp> meetingPoints(TransducerOp transducer) {
  Region &body = transducer.getBody();
  if (llvm::count_if(body.getOps<DeclareOp>(),
                     [](DeclareOp each) { return isa<InputType>(each.getType()); }) != 1)
    return {};
  DenseSet<Block *> crossed = statesThatNumbersEnter(body);
  auto heads = llvm::filter_to_vector(body.getOps<WhileInputOp>(), [&](WhileInputOp head) {
    return head.getChunks() && !crossed.contains(head->getBlock());
  });
  // Each one has code to save every variable.
  heads.truncate(std::min(heads.size(), maxMeetingPoints));
  return heads;
}

/// Whether a path from `head` meets an op that `reads` the variable before one that sets it.
static bool isLive(Value variable, Block *head, function_ref<bool(Operation *)> reads) {
  DenseSet<Block *> visited{head};
  for (SmallVector<Block *> pending{head}; !pending.empty();) {
    Block *state = pending.pop_back_val();
    auto decisive = llvm::find_if(*state, [&](Operation &op) {
      return llvm::is_contained(op.getOperands(), variable) &&
             (reads(&op) || isa<PushOp, AssignOp, PopOp, ClearOp>(op));
    });
    if (decisive != state->end() && reads(&*decisive))
      return true;
    for (Block *next : state->getSuccessors())
      if (decisive == state->end() && visited.insert(next).second)
        pending.push_back(next);
  }
  return false;
}

bool isValueLive(Value variable, Block *head) {
  return isLive(variable, head,
                [](Operation *op) { return isa<TopOp, PopOp>(op) && !op->use_empty(); });
}

bool isDepthLive(Value variable, Block *head) {
  return isLive(variable, head, llvm::IsaPred<DepthOp, PopOp>);
}

/// Whether `last` always follows `first`, with no change to a stack or an array between them.
static bool isUndisturbed(Operation *first, Operation *last) {
  unsigned steps = 0;
  for (Operation *op = last; op != first;) {
    Block *before = op->getBlock()->getSinglePredecessor();
    op = op->getPrevNode() ? op->getPrevNode() : before ? before->getTerminator() : nullptr;
    if (!op || ++steps > 1000 ||
        isa<PushOp, AssignOp, PopOp, ClearOp, DrainOp, SkipOp, StoreOp, WhileInputOp>(op))
      return false;
  }
  return true;
}

/// Whether two values that are both computed before `user` are surely equal.
/// One value can be an operand many times, so each pair is compared only once.
static bool isSame(Value a, Value b, Operation *user, DenseSet<std::pair<Value, Value>> &compared) {
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  if (a == b || !first || !second)
    return a == b;
  // A pair that differed would have ended the whole comparison.
  if (!compared.insert({a, b}).second)
    return true;
  if (isa<TopOp>(first) ? !isUndisturbed(first, user) || !isUndisturbed(second, user)
                        : !isa<arith::ArithDialect>(first->getDialect()))
    return false;
  return OperationEquivalence::isEquivalentTo(
      first, second, [&](Value x, Value y) { return success(isSame(x, y, user, compared)); },
      nullptr, OperationEquivalence::IgnoreLocations);
}

/// The op that puts back what `read` gave, with something added, if nothing else sees it.
static Operation *writeBack(Operation *read) {
  Value sum = read->getResult(0);
  while (sum.hasOneUse()) {
    OpOperand &use = *sum.use_begin();
    Operation *user = use.getOwner();
    if (isa<arith::AddIOp>(user) || (isa<arith::SubIOp>(user) && use.getOperandNumber() == 0)) {
      sum = user->getResult(0);
      continue;
    }
    bool stores = isa<AssignOp, StoreOp>(user) && user->getOperand(0) == read->getOperand(0) &&
                  use.getOperandNumber() == user->getNumOperands() - 1 && isUndisturbed(read, user);
    if (DenseSet<std::pair<Value, Value>> compared; stores && isa<StoreOp>(user))
      stores = isSame(read->getOperand(1), user->getOperand(1), user, compared);
    return stores ? user : nullptr;
  }
  return nullptr;
}

bool isSummed(Value resource, Block *head) {
  DenseSet<Block *> after = reachableFrom(head), inLoop;
  for (SmallVector<Block *> pending{head}; !pending.empty();)
    for (Block *before : pending.pop_back_val()->getPredecessors())
      if (after.contains(before) && inLoop.insert(before).second)
        pending.push_back(before);
  DenseSet<Operation *> writes, additions;
  for (Operation *user : resource.getUsers()) {
    if (!inLoop.contains(user->getBlock()))
      continue;
    if (!isa<TopOp, LoadOp>(user))
      writes.insert(user);
    else if (Operation *write = writeBack(user); !write || !additions.insert(write).second)
      return false;
  }
  return !writes.empty() && llvm::set_is_subset(writes, additions);
}

DenseSet<Block *> idleCycleStates(TransducerOp transducer) {
  auto isIdle = [](Block *state) {
    auto read = state->hasOneUse() ? dyn_cast<ReadOp>(*state->user_begin()) : nullptr;
    return (!read || read.getNext() != state) && state->getOps<WriteOp>().empty();
  };
  // Every cycle has an edge that does not go forward in this order.
  DenseMap<Block *, unsigned> order;
  for (Block *state : llvm::ReversePostOrderTraversal<Block *>(&transducer.getBody().front()))
    order.try_emplace(state, order.size());
  DenseSet<Block *> found;
  for (auto [state, position] : order)
    for (Block *next : state->getSuccessors())
      if (order[next] <= position && isIdle(next) && reachableFrom(next, isIdle).contains(state))
        found.insert(next);
  return found;
}

DenseMap<Operation *, int64_t> symbolsAtHand(TransducerOp transducer) {
  using Counts = llvm::SmallDenseMap<Value, int64_t>;
  DenseMap<Operation *, int64_t> result;
  // It is known only along the edges into states that have no other way in.
  DenseMap<Block *, Counts> known;
  for (Block *state : llvm::ReversePostOrderTraversal<Block *>(&transducer.getBody().front())) {
    Counts counts = known.lookup(state);
    for (SkipOp skip : state->getOps<SkipOp>()) {
      result[skip] = counts[skip.getSource()];
      counts[skip.getSource()] = 0;
    }
    Operation *transition = state->getTerminator();
    bool looks =
        isa<ReadOp, PeekOp>(transition) && isa<InputType>(transition->getOperandTypes()[0]);
    if (looks)
      result[transition] = counts[transition->getOperand(0)];
    for (auto [position, next] : llvm::enumerate(state->getSuccessors())) {
      if (!next->hasOneUse())
        continue;
      Counts &there = known[next] = counts;
      if (isa<WhileInputOp>(transition)) {
        there.clear();
        there[transition->getOperand(0)] = position == 0 && transition->getNumOperands() == 1;
      } else if (looks) {
        int64_t &count = there[transition->getOperand(0)];
        auto peek = dyn_cast<PeekOp>(transition);
        count = position ? 0
                : peek   ? std::max<int64_t>(count, peek.getAhead() + int64_t(1))
                         : std::max<int64_t>(count - 1, 0);
      }
    }
  }
  return result;
}

} // namespace xpt
