"""smr-opt and smr lift."""

import numpy as np
import pytest
from execution import same_results
from support import CASES, build_rules, run, write

random = np.random.default_rng(2)

# Flat buffers with 32-bit index arithmetic, an accumulator, and a scaled result.
GEMM = """
func.func @main(%m: index, %n: index, %k: index, %a: memref<?xf64>, %b: memref<?xf64>, %c: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %k32 = arith.index_cast %k : index to i32
  scf.for %i = %c0 to %m step %c1 {
    %i32 = arith.index_cast %i : index to i32
    %row32 = arith.muli %i32, %k32 : i32
    %row = arith.index_cast %row32 : i32 to index
    scf.for %j = %c0 to %n step %c1 {
      %sum = scf.for %p = %c0 to %k step %c1 iter_args(%partial = %zero) -> f64 {
        %ia = arith.addi %row, %p : index
        %ib = affine.apply affine_map<(p, j)[n] -> (p * n + j)>(%p, %j)[%n]
        %x = memref.load %a[%ia] : memref<?xf64>
        %y = memref.load %b[%ib] : memref<?xf64>
        %product = arith.mulf %x, %y : f64
        %next = arith.addf %product, %partial : f64
        scf.yield %next : f64
      }
      %ic = affine.apply affine_map<(i, j)[n] -> (i * n + j)>(%i, %j)[%n]
      %old = memref.load %c[%ic] : memref<?xf64>
      %scaled = arith.mulf %sum, %half : f64
      %new = arith.subf %old, %scaled : f64
      memref.store %new, %c[%ic] : memref<?xf64>
    }
  }
  return
}
"""


def test_the_normaliser_runs_before_the_pass():
    after = run("smr-opt", stdin=GEMM).stdout
    store = random.uniform(-1, 1, 3000)
    assert same_results(GEMM, after, 20, 30, 25, store[:500], store[500:1250], store[1250:]) == [
        "cblas_dgemm"
    ]
    assert same_results(GEMM, after, 20, 30, 25, store[:500], store[500:1250], store[1249:]) == []
    assert same_results(GEMM, after, 20, 30, 0, store[:500], store[500:1250], store[1250:]) == []


def test_code_without_idioms_is_left_alone():
    text = GEMM.replace("arith.mulf %x, %y", "arith.divf %x, %y")
    after = run("smr-opt", stdin=text).stdout
    assert "scf.if" not in after
    assert "iter_args" in after


def test_an_mlir_rule_with_two_loops_and_a_result(tmp_path):
    head = "func.func @main(%n: index, %x: memref<?xf64>) -> f64 {"
    loops = """
      %zero = arith.constant 0.0 : f64
      affine.for %i = 0 to %n {
        %v = affine.load %x[%i] : memref<?xf64>
        %w = math.absf %v : f64
        affine.store %w, %x[%i] : memref<?xf64>
      }
      %sum = affine.for %i = 0 to %n iter_args(%partial = %zero) -> f64 {
        %v = affine.load %x[%i] : memref<?xf64>
        %next = arith.addf %partial, %v : f64
        affine.yield %next : f64
      }"""
    replacement = """
      %zero = arith.constant 0.0 : f64
      %sum = affine.for %i = 0 to %n iter_args(%partial = %zero) -> f64 {
        %v = affine.load %x[%i] : memref<?xf64>
        %w = math.copysign %v, %zero : f64
        affine.store %w, %x[%i] : memref<?xf64>
        %next = arith.addf %partial, %w : f64
        affine.yield %next : f64
      }"""
    rules = (
        f"mlir {{ {head} {loops} return %sum : f64 }} }} = {{ {head} {replacement} return %sum : f64 }} }}"
    )
    text = f"""func.func @main(%n: index, %x: memref<?xf64>, %out: memref<f64>) {{ {loops}
      memref.store %sum, %out[] : memref<f64>
      return }}"""
    after = run("smr-opt", "--pfa", build_rules(tmp_path, rules, ".pat"), stdin=text).stdout
    assert "math.copysign" in after
    same_results(text, after, 7, random.uniform(-1, 1, 9), np.array(0.0))


def test_flags_and_streams(tmp_path):
    source = tmp_path / "in.mlir"
    source.write_bytes(b"\xef\xbb\xbf" + GEMM.replace("\n", "\r\n").encode())
    plain = run("smr-opt", "-", stdin=GEMM).stdout
    assert run("smr-opt", source, "-o", tmp_path / "out.mlir").stdout == ""
    assert (tmp_path / "out.mlir").read_text() == plain
    assert (
        run("smr-opt", "-split-input-file", stdin=f"{GEMM}// -----\n{GEMM}").stdout
        == f"{plain}// -----\n{plain}"
    )
    assert '"func.call"' in run("smr-opt", "--mlir-print-op-generic", source).stdout
    assert f'"{source}":8:3' in run("smr-opt", "--mlir-print-debuginfo", source).stdout
    assert "scf." not in run("smr-opt", source, "--canonicalize", "--convert-scf-to-cf").stdout
    run("smr-opt", source, "--emit-bytecode", "-o", tmp_path / "out.mlirbc")
    assert "cblas_dgemm" in run("smr-opt", tmp_path / "out.mlirbc").stdout
    assert "some.op" in run("smr-opt", "--allow-unregistered-dialect", stdin='"some.op"() : () -> ()').stdout


@pytest.mark.parametrize(
    ("arguments", "text", "status", "message"),
    [
        ([], "func.func @f() {\n  return %x : i32 }", 1, "<stdin>:2:10: error: use of undeclared SSA value"),
        (["--split-input-file"], "\n// -----\n  oops", 1, "<stdin>:3:3: error:"),
        ([], "module {" * 100_000, 1, "brackets nest more than 200 deep"),
        (["missing.mlir"], "", 1, "missing.mlir:1:1: error: cannot read"),
        (["--no-such-pass"], "", 2, "no such flag or pass"),
    ],
    ids=["syntax", "later part", "nesting", "missing", "flag"],
)
def test_bad_input(arguments, text, status, message):
    assert message in run("smr-opt", *arguments, stdin=text, status=status).stderr


def test_lifted_c_is_mlir_that_computes_the_same(tmp_path):
    source = write(
        tmp_path / "a.c",
        """void f(long n, double *a, double *x, double *y) {
          for (long i = 0; i < n; i++) {
            double s = 0;
            for (long j = 0; j < WIDTH; j++) s += a[i * WIDTH + j] * x[j];
            y[i] = s;
          }
          while (*y > 0) y++;
        }""",
    )
    lifted = run("smr", "lift", source, "--", "-DWIDTH=30").stdout
    assert f"// {source}:2:11: @f_0(n, a, x, y)\n" in lifted
    assert f"// {source}:7:11: not lifted: " in lifted
    text = lifted.replace("@f_0", "@main")
    a, x = random.uniform(-1, 1, 600), random.uniform(-1, 1, 30)
    assert same_results(text, run("smr-opt", stdin=text).stdout, 20, a, x, np.zeros(20)) == ["cblas_dgemv"]


def test_lift_reports_bad_c(tmp_path):
    source = write(tmp_path / "a.c", "void f(void) {\n  x = 1;\n}")
    assert run("smr", "lift", source, status=1).stderr.startswith(f"{source}:2:3: error: ")
    assert "case.h" in run("smr", "lift", CASES / "plain" / "dot.c", status=1).stderr
    assert "no such file" in run("smr", "lift", tmp_path / "b.c", status=1).stderr


@pytest.mark.parametrize(
    "extra",
    [
        "%w = arith.constant 170141183460469231731687303715884105727 : i128",
        "%w = llvm.mlir.addressof @global : !llvm.ptr",
        '%w = arith.negf %x {"a b" = 1} : f64\n memref.store %w, %b[%ib] : memref<?xf64>',
    ],
)
def test_unusual_ops_in_a_nest(extra):
    text = "llvm.mlir.global @global(0 : i32) : i32\n" + GEMM.replace("%product =", f"{extra}\n%product =")
    assert "func.func @main" in run("smr-opt", stdin=text).stdout


def test_pieces_that_stay_loops_may_walk_backwards():
    backwards = """%last = affine.apply affine_map<(i, j)[m, n] -> (m * n - 1 - i * n - j)>(%i, %j)[%m, %n]
      memref.store %half, %d[%last] : memref<?xf64>
      %f = memref.load %d[%ic] : memref<?xf64>
      memref.store %f, %d[%c0] : memref<?xf64>
      %old ="""
    text = GEMM.replace("%old =", backwards).replace(
        "%c: memref<?xf64>", "%c: memref<?xf64>, %d: memref<?xf64>"
    )
    data = [random.uniform(-1, 1, 800) for _ in range(4)]
    assert same_results(text, run("smr-opt", stdin=text).stdout, 20, 30, 25, *data) == ["cblas_dgemm"]
