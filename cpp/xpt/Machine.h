// Emits the code that keeps a transducer's streams, stacks and variables, and talks to the runtime.
#pragma once

#include "../../xpt/runtime/protocol.h"
#include "Xpt.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace xpt {

/// A word of the state that is kept in a register while the code runs, unless it `staysInPlace`.
struct Register {
  Value local;
  Type type;
  int64_t word;
  bool staysInPlace;
};

/// A stream has `at` and `end`. A stack also has `base`, and its top is `at`. A variable has its
/// value in `at` and its depth in `end`. An array has only `word`.
struct Resource {
  StringRef name;
  Type type;
  int64_t number, word, bytes;
  Register base, at, end;
};

class Machine {
public:
  /// Starts `function`, whose first block is still empty.
  Machine(TransducerOp transducer, func::FuncOp function, Emitter &emit);

  Resource &operator[](Value declared) { return resources[declared]; }
  Value get(Register reg) { return LLVM::LoadOp::create(emit, reg.type, reg.local); }
  void set(Register reg, Value value) { LLVM::StoreOp::create(emit, value, reg.local); }
  Value wordAddress(int64_t word) { return advanced(words, 8 * word); }
  void save(Register reg);
  void restore(Register reg);

  Value advanced(Value pointer, Value bytes);
  Value advanced(Value pointer, int64_t bytes) { return advanced(pointer, integer(emit, bytes)); }
  Value distance(Value from, Value to);
  Value isBelow(Value pointer, Value end);
  Value compare(arith::CmpIPredicate predicate, Value left, int64_t right);
  /// The address of a constant, which is followed by a null.
  Value text(StringRef content);

  Block *newBlock(TypeRange arguments = {});
  void jump(Block *target, ValueRange values = {}) { cf::BranchOp::create(emit, target, values); }
  /// Runs `rare`, which must end its block, unless `condition` holds. It is given the way back.
  void unless(Value condition, function_ref<void(Block *)> rare);
  void check(Value condition, const Twine &message);
  void fail(const Twine &message);
  void leave(XptOutcome outcome, int64_t message = 0);

  /// Calls the runtime, and stops if it says so.
  Value ask(XptRequest request, Resource &resource, Value amount);
  /// Makes room for `bytes` in an output or on a stack.
  void reserve(Resource &target, Value bytes);
  void reserve(Resource &target, int64_t bytes);

  /// Adds the tables that protocol.h describes. `summed` says it for a loop and a resource.
  void describe(unsigned loops, function_ref<bool(unsigned, Value)> summed);

  llvm::MapVector<Value, Resource> resources;
  Register fuel, pause;

private:
  Register newRegister(int64_t word, Type type, bool staysInPlace = false);
  template <typename Kind> auto all() {
    return llvm::make_filter_range(resources,
                                   [](auto &each) { return isa<Kind>(each.second.type); });
  }
  void grow(Value hasRoom, Resource &target, Value bytes);
  LLVM::GlobalOp global(const Twine &suffix, Type type, Attribute value, LLVM::Linkage linkage);

  TransducerOp transducer;
  func::FuncOp function;
  Emitter &emit;
  Type pointerType, wordType;
  Value words;
  int64_t wordCount = XptHeaderWords;
  Block *exit;
  llvm::StringMap<LLVM::GlobalOp> texts;
  llvm::MapVector<StringAttr, int64_t> messages;
};

} // namespace xpt
