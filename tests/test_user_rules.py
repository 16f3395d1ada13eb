"""Users' own rules, on C programs. Most change the result on purpose, which shows where they applied."""

import pytest
from support import ROOT, both_ways, build_rules, compare, run, write

HEAD = '#include <math.h>\n#include <stdio.h>\n#include <string.h>\n#include "case.h"\n'


def outputs(folder, rules, program, *flags, suffix=".pgl"):
    pfa = build_rules(folder, rules, suffix)
    before, after, _ = both_ways(folder, write(folder / "program.c", HEAD + program), *flags, pfa=pfa)
    return before.split(), after.split()


def test_no_loop_binds_locals_globals_fields_and_elements(tmp_path):
    rules = "decl sum_to_product(double(out, x, y)) { out = x + y; } = { out = x * y; }"
    program = """
    double global = 3;
    struct { double field; } s = {4};
    int main(void) {
      double a = 2, v[2] = {5, 0};
      const double declared = a + global;
      s.field = s.field + global;
      if (a) v[1] = a + v[0]; else v[1] = 1;
      global = a - v[0];
      printf("%g %g %g %g", declared, s.field, v[1], global);
    }"""
    assert outputs(tmp_path, rules, program) == (["5", "7", "7", "-3"], ["6", "12", "10", "-3"])


def test_several_nests_in_a_row(tmp_path):
    rules = """
    decl mean_removal(int(n), double(*x, sum)) {
      sum = 0;
      for (int i = 0; i < n; i++) sum += x[i];
      for (int i = 0; i < n; i++) x[i] -= sum / n;
    } = { sum = -n; }"""
    program = """
    int main(int count, char **arguments) {
      double v[4] = {1, 2, 3, 6}, w[4] = {1, 2, 3, 6}, other;
      int j, n = count + 3;
      double total = 0;
      for (j = 0; j < n; ++j) total = v[j] + total;
      int k;
      for (k = 0; k < n; k++) v[k] = v[k] - total / n;
      other = 0;
      for (j = 0; j < n; j++) other += w[j];
      for (j = 0; j < n; j++) v[j] -= other / n;
      printf("%g %g %d", total, other, k);
    }"""
    assert outputs(tmp_path, rules, program) == (["12", "12", "4"], ["-4", "12", "4"])


def test_conditions_choose_among_rules_at_run_time(tmp_path):
    rule = "decl {}(int(n), int(*x)) {{ for (int i = 0; i < n; i++) x[i] = 1; }} if ({}) = {{ x[0] = {}; }}\n"
    rules = rule.format("large", "n > 5 && x[0] == 0", 100) + rule.format("even", "n % 2 == 0 || n == 7", 200)
    program = """
    int ones(unsigned long n, int first) {
      int x[10] = {first};
      for (unsigned long i = 0; i != n; i++) x[i] = 1;
      return x[0];
    }
    int main(void) {
      printf("%d %d %d %d %d", ones(6, 0), ones(7, 9), ones(4, 0), ones(3, 0), ones(0, 9));
    }"""
    assert outputs(tmp_path, rules, program)[1] == ["100", "200", "200", "1", "9"]


def test_shared_values_and_constants_must_agree(tmp_path):
    rules = """
    decl f(int(n), double(*x, *y)) {
      for (int i = 0; i < n; i++) y[i] = 2 * x[i] * x[i];
    } = { y[0] = -1; }"""
    program = """
    int main(void) {
      double a[3] = {1, 1, 1}, b[3] = {1, 1, 1}, c[4][3];
      for (int i = 0; i < 3; i++) c[0][i] = a[i] * (a[i] * 2);
      for (int i = 0; i < 3; i++) c[1][i] = 2 * a[i] * b[i];
      for (int i = 0; i < 3; i++) c[2][i] = 3 * a[i] * a[i];
      for (int i = 0; i < 2; i++) c[3][i] = 2 * a[i] * a[i + 1];
      printf("%g %g %g %g", c[0][0], c[1][0], c[2][0], c[3][0]);
    }"""
    assert outputs(tmp_path, rules, program)[1] == ["-1", "2", "3", "2"]


def test_branches_temporaries_and_calls_in_patterns(tmp_path):
    rules = """
    decl largest(int(n), float(*x, best)) {
      for (int i = 0; i < n; i++) if (x[i] > best) best = x[i];
    } = { best = 100; }
    decl swap(int(n), float(*x, *y)) {
      for (int i = 0; i < n; i++) { float t = x[i]; x[i] = y[i]; y[i] = t; }
    } = { x[0] = 200; }
    decl shout(char(*text)) {
      #include <stdio.h>
      puts(text);
    } = {
      #include <stdio.h>
      printf("%s! ", text);
    }"""
    program = """
    int main(void) {
      float a[3] = {1, 5, 2}, b[3] = {0}, c[3] = {7}, high = 0, low = 9, keep;
      char word[] = "hey";
      for (int i = 0; i < 3; i++) { if (high < a[i]) high = a[i]; }
      for (int i = 0; i < 3; i++) { if (a[i] < low) low = a[i]; }
      for (int i = 0; i < 3; i++) { keep = a[i]; a[i] = b[i]; b[i] = keep; }
      for (int i = 0; i < 3; i++) { c[i] = b[i]; keep = c[i]; b[i] = keep; }
      puts(word);
      printf("%g %g %g %g", high, low, a[0], c[0]);
    }"""
    assert outputs(tmp_path, rules, program)[1] == ["hey!", "100", "1", "200", "0"]


def test_a_rule_gets_the_overlap_guard_and_any_loop_order(tmp_path):
    rules = """
    decl transpose(int(m, n), double(a[m][n], b[n][m])) {
      for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) b[j][i] = a[i][j];
    } = { b[0][0] = 100 * m + n; }"""
    program = """
    double flip(int rows, int columns, double *from, double *to) {
      for (int c = 0; c < columns; c++)
        for (int r = 0; r < rows; r++) to[c * rows + r] = from[columns * r + c];
      return to[0];
    }
    int main(void) {
      double v[12] = {7};
      printf("%g ", flip(2, 3, v, v + 6));
      printf("%g", flip(2, 3, v, v + 5));
    }"""
    assert outputs(tmp_path, rules, program)[1] == ["203", "7"]


def test_lifted_replacement_with_loops_keeps_integer_results(tmp_path):
    rules = """
    type whole: int | unsigned
    decl sum(long(n), $whole(*x, total)) { for (long i = 0; i < n; i++) total += x[i]; } = {
      #include <unistd.h>
      getppid();
      while (n > 1) { n -= 2; total += x[n] + x[n + 1]; }
      if (n) total += x[0];
    }"""
    program = """
    int main(void) {
      unsigned v[5] = {2000000000, 2000000000, 7, 4000000000, 1}, total = 3;
      for (int i = 0; i < 5; i++) total += v[i];
      show_int(total);
    }"""
    source = write(tmp_path / "program.c", HEAD + program)
    flags = ["-fsanitize=signed-integer-overflow", "-fsanitize-undefined-trap-on-error"]
    before, after, called = both_ways(tmp_path, source, *flags, pfa=build_rules(tmp_path, rules))
    assert before == after
    assert "getppid" in called


def test_replacement_kept_as_text_brings_its_headers(tmp_path):
    write(tmp_path / "helper.h", "#include <stdio.h>\nstatic inline int twice(int x) { return 2 * x; }\n")
    rules = """
    c {
      void count(int n, const int *x, int total) { for (int i = 0; i < n; i++) total += x[i]; }
    } = {
      #include "helper.h"
      void count(int size, const int *x, int result) { printf("summed "); result = twice(size); }
    }"""
    program = """
    #define size 3
    int main(void) {
      int v[size] = {1, 2, 4}, total = 0;
      for (int i = 0; i < size; i++) total += v[i];
      printf("%d", total);
    }"""
    assert outputs(tmp_path, rules, program, suffix=".pat") == (["7"], ["summed", "6"])


def test_narrowing_to_a_callee_is_tested(tmp_path):
    rules = """
    decl fill(long(n, step), char(*x)) { for (long i = 0; i < n; i++) x[i * step] = 1; } = {
      int putchar(int);
      putchar(step);
    }"""
    program = """
    void fill(long n, long step, char *x) { for (long i = 0; i < n; i++) x[i * step] = 1; }
    int main(void) { char c = 0; fill(1, 'A', &c); fill(1, (1L << 32) + 'B', &c); printf("%d", c); }"""
    assert outputs(tmp_path, rules, program)[1] == ["A1"]


def test_a_rule_in_mlir_rewrites_c(tmp_path):
    function = """
      func.func @negate(%n: index, %x: memref<?xf64>) {
        affine.for %i = 0 to %n {
          %v = affine.load %x[%i] : memref<?xf64>
          %w = BODY : f64
          affine.store %w, %x[%i] : memref<?xf64>
        }
        return
      }"""
    pattern, replacement = (function.replace("BODY", body) for body in ("arith.negf %v", "arith.addf %v, %v"))
    program = """
    void negate(int n, double *x) { for (int i = 0; i < n; i++) x[i] = -x[i]; }
    int main(void) {
      double v[4] = {1, 2, 3, 4};
      negate(1, v), negate(2, v + 2);
      printf("%g %g %g", v[0], v[1], v[3]);
    }"""
    rules = f"mlir {{ {pattern} }} if (n > 1) = {{ {replacement} }}"
    assert outputs(tmp_path, rules, program, suffix=".pat")[1] == ["-1", "2", "8"]


def test_the_shipped_patterns(tmp_path):
    program = """
    void bytes(int n, unsigned char *to, const unsigned char *from) {
      for (int i = 0; i < n; i++) to[i] = from[i];
      for (int i = 0; i < n / 2; i++) to[i] = 200;
    }
    int main(void) {
      unsigned char text[200];
      float *x = floats(100, 1), total = 0;
      for (int i = 0; i < 200; i++) text[i] = i;
      bytes(80, text + 100, text), bytes(80, text + 1, text);
      for (int i = 0; i < 200; i++) show_int(text[i]);
      for (int i = 0; i < 100; i++) total += x[i];
      double square = pow(x[0], 2);
      show_double(square + total);
    }"""
    source, pfa = write(tmp_path / "program.c", HEAD + program), tmp_path / "patterns.pfa"
    run("smr", "build", *sorted((ROOT / "patterns").glob("*.pgl")), "-o", pfa)
    compare(tmp_path, source, pfa=pfa)
    _, _, called = both_ways(tmp_path, source, "-O0", "-fno-builtin", pfa=pfa)
    assert {"memcpy", "memset"} <= called
    assert "pow" not in called
    remarks = run(
        "smr-cc", "--pfa", pfa, "gcc", f"-I{ROOT / 'tests/cases'}", "-c", source, cwd=tmp_path
    ).stderr
    assert remarks.startswith(f"{source}:16:7: remark: matches rule 'sum_in_float'\n")
    assert remarks.count("remark") == 1


def test_offsets_lower_bounds_and_steps_as_parameters(tmp_path):
    rules = """
    decl window(int(from, to), int(*x)) { for (int i = from; i < to; i++) x[i] = 1; } = { x[to - 1] = from; }
    decl pairs(int(n), int(*x)) { for (int i = 0; i < n; i += 2) x[i] = 2; } = { x[0] = n; }
    decl half(int(n), int(*x)) { for (int i = 0; i < n / 2; i++) x[i] = 3; } = { x[0] = -n; }
    decl half(int(n, unused), int(*x)) { for (int i = 0; i < n / 2; i++) x[i] = 3; }"""
    program = """
    int main(int one, char **arguments) {
      int v[4][9] = {{0}}, *a = v[0], size = 8 + one;
      for (int i = 3 * one; i < size; i++) a[i] = 1;
      for (int i = 0; i < size; i += 2) v[1][i] = 2;
      for (int i = 0; i < size / 2; i++) v[2][i] = 3;
      for (int i = 0; i < size / 3; i++) v[3][i] = 3;
      printf("%d %d %d %d", v[0][8], v[1][0], v[2][0], v[3][0]);
    }"""
    assert outputs(tmp_path, rules, program)[1] == ["3", "9", "-9", "3"]


@pytest.mark.parametrize(
    ("matrix", "seven"), [("static double table[40][50]", "7"), ("double **table", '*"\\a"')]
)
def test_variables_outside_the_function_are_parameters(tmp_path, matrix, seven):
    rule = f"""c {{
      {matrix}; int rows;
      void fill(void) {{ for (int i = 0; i < rows; i++) for (int j = 0; j < 50; j++) table[i][j] = 3; }}
    }} = {{
      {matrix}; int rows;
      void fill(void) {{ table[rows - 1][1] = {seven}; }}
    }}"""
    program = """#include <stdio.h>
      double other[40][50], rows;
      int main(void) {
        for (int r = 0; r < 30; r++) for (int c = 0; c < 50; c++) other[r][c] = 3;
        printf("%g %g", other[0][0], other[29][1]);
      }"""
    pfa = build_rules(tmp_path, rule, ".pat")
    assert both_ways(tmp_path, write(tmp_path / "main.c", program), pfa=pfa)[:2] == ("3 3", "0 7")
