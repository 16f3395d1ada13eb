include "mlir/Pass/PassBase.td"

class Smr_Pass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let options = [Option<"pfa", "pfa", "std::string", "", "The rules, as written by `smr build`">];
}

def SmrRewrite : Smr_Pass<"smr-rewrite"> {
  let summary = "Find the idioms of a .pfa file and replace them, behind run-time guards";
  let description = [{
    Runs the automata over every block, outermost and longest candidates first. A match becomes
    an `scf.if` that keeps the original as its fallback. A rule with no replacement gives a remark.
  }];
}

def SmrPlan : Smr_Pass<"smr-plan"> {
  let summary = "Internal to the smr commands: smr-rewrite, stopped before it lowers the smr ops";
  let description = [{
    The C printer reads the `smr` ops. Each function gets its matches as `smr.matches`.
  }];
}
