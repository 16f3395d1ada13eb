// The ops of a plan: what stands between a match and the upstream MLIR or the C it becomes.
// Stored rules use `smr.require`, `smr.finite`, `smr.invertible`, `smr.injective`, `smr.scale` and
// `smr.address`, which makes their syntax part of the .pfa format.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Smr_Dialect : Dialect {
  let name = "smr";
  let summary = "Guarded rewrites and the run-time tests that protect them";
  let cppNamespace = "::smr";
}

class Smr_Op<string mnemonic, list<Trait> traits = []> : Op<Smr_Dialect, mnemonic, traits>;

def Smr_GuardedOp
    : Smr_Op<"guarded", [RecursiveMemoryEffects, NoRegionArguments, SingleBlock]> {
  let summary = "Runs new code if its requirements hold, and otherwise the original";
  let description = [{
    The body is a guard, which ends at its last `smr.require` and writes nothing, followed by the
    work. The first requirement that fails passes control to the original, so each requirement
    protects everything after it.

    ```mlir
    smr.guarded {
      smr.require %large
      func.call @fast() : () -> ()
      smr.yield
    } else {
      func.call @slow() : () -> ()
      smr.yield
    }
    ```
  }];
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$work, SizedRegion<1>:$original);
  let assemblyFormat = "(`->` type($results)^)? $work `else` $original attr-dict";
  let hasRegionVerifier = 1;
}

def Smr_YieldOp : Smr_Op<"yield", [Pure, Terminator, HasParent<"GuardedOp">]> {
  let summary = "Ends a region of `smr.guarded` with its results";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Smr_RequireOp : Smr_Op<"require"> {
  let summary = "Gives up on the enclosing guard unless the condition holds";
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition attr-dict";
}

// A view is *measurable* if no size is below 1 and no `(size - 1) * stride` is beyond 2^54 in
// magnitude, which keeps all address arithmetic exact. The tests below fail on any other view.

def Smr_DisjointOp : Smr_Op<"disjoint", [Pure]> {
  let summary = "Whether two measurable views certainly share no byte";
  let description = [{
    They do not if their address ranges do not meet, or if they are blocks of one matrix in
    different columns: modulo the longest stride, each lies in a band, and the bands do not meet.
  }];
  let arguments = (ins AnyStridedMemRef:$first, AnyStridedMemRef:$second);
  let results = (outs I1:$result);
  let assemblyFormat = "$first `,` $second attr-dict `:` type($first) `,` type($second)";
}

def Smr_InjectiveOp : Smr_Op<"injective", [Pure]> {
  let summary = "Whether the dimensions of a measurable view nest, so that no element repeats";
  let arguments = (ins AnyStridedMemRef:$view);
  let results = (outs I1:$result);
  let assemblyFormat = "$view attr-dict `:` type($view)";
}

def Smr_WithinOp : Smr_Op<"within", [Pure, SameVariadicOperandSize]> {
  let summary = "Whether `start + sum(i * stride)` stays in `[low, high]` for all `0 <= i < size`";
  let arguments = (ins Index:$low, Index:$high, Index:$start, Variadic<Index>:$sizes,
                       Variadic<Index>:$strides);
  let results = (outs I1:$result);
  let assemblyFormat = "$low `,` $high `,` $start `[` $sizes `]` `[` $strides `]` attr-dict";
}

def Smr_FiniteOp : Smr_Op<"finite"> {
  let summary = "Whether a view of floating-point numbers holds no NaN and no Inf";
  let description = [{
    With `growth`, the view is a triangle: each row has that many more elements than the one
    before, and the first has as many as the view's last dimension.
  }];
  let arguments = (ins Arg<StridedMemRefOf<[AnyFloat, AnyComplex]>, "", [MemRead]>:$view,
                       DefaultValuedAttr<I64Attr, "0">:$growth);
  let results = (outs I1:$result);
  let assemblyFormat = "$view attr-dict `:` type($view)";
}

def Smr_InvertibleOp : Smr_Op<"invertible"> {
  let summary = "Whether a view holds no zero, and nothing as small as a subnormal number";
  let arguments = (ins Arg<StridedMemRefOf<[AnyFloat, AnyComplex]>, "", [MemRead]>:$view);
  let results = (outs I1:$result);
  let assemblyFormat = "$view attr-dict `:` type($view)";
}

def Smr_ScaleOp : Smr_Op<"scale", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A real number times each part of a complex one, so that a NaN stays in its part";
  let arguments = (ins AnyFloat:$factor, AnyComplex:$value);
  let results = (outs AnyComplex:$result);
  let assemblyFormat = "$factor `,` $value attr-dict `:` type($factor) `,` type($value)";
}

def Smr_AddressOp : Smr_Op<"address", [Pure]> {
  let summary = "The `!llvm.ptr` to the first element of a view, for a C function";
  let arguments = (ins AnyStridedMemRef:$view);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$view attr-dict `:` type($view) `to` type($result)";
}
