include "mlir/Pass/PassBase.td"

class Xpt_Pass<string name> : Pass<name, "::xpt::TransducerOp">;

def XptReduceTopology : Xpt_Pass<"xpt-reduce-topology"> {
  let summary = "Remove empty and unreachable states";
  let description = [{
    A state with no action and one epsilon transition gives its predecessors to its successor.
    A choice whose transitions then all lead to one state becomes an epsilon transition.
  }];
}

def XptCoalesceBlocks : Xpt_Pass<"xpt-coalesce-blocks"> {
  let summary = "Join states that always follow one another";
  let description = [{
    A state that is entered only by one epsilon transition becomes the end of the state before it.
  }];
}

def XptDisambiguateStrings : Xpt_Pass<"xpt-disambiguate-strings"> {
  let summary = "Turn each xpt.match into a deterministic tree of states";
  let description = [{
    Strings share the states of their common start, so each symbol is looked at once.
    A string that starts with another can never win, and is dropped.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def XptReduceStacks : Xpt_Pass<"xpt-reduce-stacks"> {
  let summary = "Make variables of the stacks that never hold two elements";
  let description = [{
    The greatest depth of each stack is followed along all transitions. A stack that is drained,
    drained into or matched stays one.
  }];
}

def ConvertXptToCf : Pass<"convert-xpt-to-cf", "::mlir::ModuleOp"> {
  let summary = "Lower transducers to the func, cf, arith and llvm dialects";
  let description = [{
    A transducer `@t` becomes a function `@t_step`, and two tables that describe its state to the
    runtime. An `xpt.match` that is left tries its strings one after another.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}
