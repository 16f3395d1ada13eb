"""smr-cc in real build systems. Each project has a shared library, and spaces in its path."""

import json
import os
import re

import pytest
from support import PRODUCT_MAIN, need, product, run, run_traced, write

from smr.launcher.blas import find_blas

FORTRAN_KERNEL = """\
subroutine multiply(m, n, k, a, b, c) bind(c)
  use shapes
  integer, value :: m, n, k
  real(wp) :: a(k, m), b(n, k), c(n, m)
  do i = 1, m
    do j = 1, n
      do l = 1, k
        c(j, i) = c(j, i) + a(l, i) * b(j, l)
      end do
    end do
  end do
end
"""


@pytest.fixture(scope="module")
def wanted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    run("gcc", write(folder / "all.c", product() + PRODUCT_MAIN), "-o", folder / "plain")
    return run(folder / "plain").stdout


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    write(folder / "the kernel.c", product())
    write(folder / "main.c", PRODUCT_MAIN)
    write(folder / "kernel.f90", FORTRAN_KERNEL)
    write(folder / "shapes.f90", "module shapes\n  integer, parameter :: wp = kind(1d0)\nend module\n")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    for name in ("MAKEFLAGS", "MAKELEVEL"):
        monkeypatch.delenv(name, raising=False)
    return folder


def assert_calls_blas(program, wanted):
    log = program.with_name("calls")
    assert run(program, env={"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(log)}).stdout == wanted
    bindings = "".join(path.read_text(errors="replace") for path in log.parent.glob("calls.*"))
    assert re.search(r"binding file [^\n]*kernel[^\n]* symbol `cblas_dgemm'", bindings)


def test_make_with_ccache_and_response_files(project, wanted):
    need("ccache")
    write(project / "compile.rsp", '-O2 -fPIC -MD -c "the kernel.c"\n')
    write(
        project / "Makefile",
        "app: main.o libkernel.so\n\t$(CC) main.o -L. -lkernel '-Wl,-rpath,$$ORIGIN' -o $@\n"
        "libkernel.so: kernel.o\n\t$(CC) -shared -Wl,--no-undefined $< -o $@\n"
        "kernel.o: the\\ kernel.c\n\t$(CC) @compile.rsp -o $@\n",
    )
    for _ in range(2):
        run("make", "-B", "-j2", "CC=smr-cc ccache gcc")
        assert_calls_blas(project / "app", wanted)
    assert re.search(r"direct_cache_hit\s+[1-9]", run("ccache", "--print-stats").stdout)
    assert "the\\ kernel.c" in (project / "kernel.d").read_text()
    # The cache must not hand the rewritten object to a plain build.
    run("make", "-B", "CC=ccache gcc")
    assert "cblas" not in run("nm", "kernel.o").stdout


def test_cmake_with_launchers(project, wanted):
    write(
        project / "CMakeLists.txt",
        'cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_library(kernel SHARED "the kernel.c")\n'
        "add_executable(app main.c)\ntarget_link_libraries(app kernel)\n",
    )
    launchers = [f"-DCMAKE_C_COMPILER_LAUNCHER=smr-cc;{need('ccache')}", "-DCMAKE_C_LINKER_LAUNCHER=smr-cc"]
    run(need("cmake"), "-B", "the build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *launchers)
    run("cmake", "--build", "the build")
    assert_calls_blas(project / "the build" / "app", wanted)
    assert "the kernel.c:2:5: match" in run("smr", "scan", "-p", "the build", status=1).stdout


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_with_fortran(project, wanted, generator):
    write(
        project / "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(app C Fortran)\n"
        "add_library(kernel SHARED kernel.f90 shapes.f90)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app kernel)\n",
    )
    need("gfortran"), need("ninja")
    run(need("cmake"), "-B", "build", "-G", generator, env={"CC": "gcc", "FC": "smr-cc gfortran"})
    run("cmake", "--build", "build")
    assert_calls_blas(project / "build" / "app", wanted)


def test_meson(project, wanted):
    write(
        project / "meson.build",
        "project('app', 'c')\nkernel = shared_library('kernel', 'the kernel.c')\n"
        "executable('app', 'main.c', link_with: kernel)\n",
    )
    env = {"CC": "smr-cc --remarks gcc", "MESON_RSP_THRESHOLD": "0"}
    run(need("meson"), "setup", "the build", env=env)
    assert (
        "replaced by rule 'gemm'"
        in run("meson", "compile", "-C", "the build", "--ninja-args=-d,keeprsp").stdout
    )
    assert_calls_blas(project / "the build" / "app", wanted)
    report = json.loads(run("smr", "scan", "-p", "the build", "--output-format=json", status=1).stdout)
    assert [(each["file"], each["fixable"]) for each in report["findings"]] == [("the kernel.c", True)]


def test_several_sources_in_one_call_and_a_static_library(project, wanted):
    run("smr-cc", "gcc", "-O2", "-c", "main.c", "the kernel.c")
    run("ar", "rc", "libkernel.a", "the kernel.o")
    run("smr-cc", "gcc", "main.o", "-L.", "-lkernel", "-o", "app")
    output, called = run_traced(project / "app")
    assert output == wanted and "cblas_dgemm" in called


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("openblas", "libopenblas"),
        ("blis", "libblis"),
        ("reference", "/blas/libblas"),
        ("bundled", "libscipy_"),
    ],
)
def test_choice_of_blas(project, wanted, name, library):
    write(project / "smr.toml", f'blas = "{name}"')
    if not find_blas(["gcc"], name):
        pytest.skip(f"the {name} BLAS is not installed")
    run("smr-cc", "gcc", "main.c", "the kernel.c", "-o", "app")
    done = run(project / "app", env={"LD_DEBUG": "bindings"})
    assert done.stdout == wanted
    assert re.search(rf"app \[0\] to [^\n]*{library}[^\n]*cblas_dgemm", done.stderr)


def test_mkl_is_taken_from_its_root(project, wanted):
    """A library with MKL's name stands in for it."""
    stand_in = write(
        project / "mkl" / "lib" / "mkl.c", 'int puts(const char *); void cblas_dgemm(void) { puts("MKL"); }'
    )
    run("gcc", "-shared", "-fPIC", stand_in, "-o", stand_in.with_name("libmkl_rt.so.2"))
    command = ["smr-cc", "--blas", "mkl", "gcc", "main.c", "the kernel.c", "-o", "app"]
    run(*command, env={"MKLROOT": os.fspath(project / "mkl")})
    assert run(project / "app").stdout.startswith("MKL\n")
