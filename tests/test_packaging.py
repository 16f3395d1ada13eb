"""A wheel holds everything, and its commands work away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
GEMM = """
#include <stdio.h>
static double a[20][30], b[30][40], c[20][40];
int main(void) {
  a[3][5] = 6, b[5][7] = 7;
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < 40; j++)
      for (int k = 0; k < 30; k++)
        c[i][j] += a[i][k] * b[k][j];
  printf("%g\\n", c[3][7]);
}
"""


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(kind, folder):
    """In the Makefile's build folder, where the plugin is compiled already."""
    hook = f"import sys, scikit_build_core.build as backend; backend.build_{kind}(sys.argv[1])"
    run(sys.executable, "-c", hook, folder, cwd=ROOT, SKBUILD_BUILD_DIR="build/dev")
    [archive] = folder.iterdir()
    return archive


def sources(*folders):
    return {
        path.relative_to(ROOT).as_posix()
        for folder in folders
        for path in (ROOT / folder).rglob("*.*")
        if path.suffix not in (".pyc", ".so", ".a")
    }


def install(wheel, folder):
    """Borrows our dependencies. A path in a .pth file does not bring the editable install with it."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        wheel,
        cwd=folder,
    )
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("platlib") + "\n")
    return packages


def test_sdist_holds_what_a_build_needs_and_no_binary(tmp_path):
    with tarfile.open(build("sdist", tmp_path)) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    needed = sources("pgc", "smr", "xpt", "cpp", "dialects", "patterns", "blas_idioms")
    assert needed | {"pyproject.toml", "CMakeLists.txt", "README.md", "LICENSE"} <= names
    assert not [
        name for name in names if name.endswith((".so", ".a")) or name.startswith((".venv/", "build/"))
    ]


# One test, because two workers must not build in the same folder at once.
def test_wheel_is_complete_and_works_outside_the_checkout(tmp_path, tmp_path_factory):
    wheel = build("wheel", tmp_path_factory.mktemp("dist"))
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name and not name.endswith("/")}
    rules = {f"smr/{name}" for name in sources("patterns", "blas_idioms")}
    built = {"smr/SMRPlugin.so", "smr/builtin.pfa", "smr/libsmr_check.a"}
    built |= {"xpt/libxpt_runtime.so", "xpt/libxpt_runtime.a"}
    assert names == sources("pgc", "smr", "xpt") | rules | built

    packages = install(wheel, tmp_path / "venv")

    def installed(name, *arguments):
        program = tmp_path / "venv" / "bin" / name
        return run(program, *arguments, cwd=tmp_path, SMR_STRICT="1")

    assert Path(installed("python", "-c", "import smr; print(smr.__path__[0])").strip()) == packages / "smr"

    installed("pgc", packages / "smr" / "blas_idioms" / "level3.pgl", "-o", "all.pat")
    gemm = next(
        rule for rule in (tmp_path / "all.pat").read_text().split("\nc {")[1:] if "cblas_dgemm" in rule
    )
    (tmp_path / "gemm.pat").write_text("c {" + gemm)
    installed("smr", "build", "gemm.pat", "-o", "gemm.pfa")
    (tmp_path / "gemm.c").write_text(GEMM)
    (tmp_path / "gemm.mlir").write_text(installed("smr", "lift", "gemm.c"))
    assert "call @cblas_dgemm" in installed("smr-opt", "--pfa", "gemm.pfa", "gemm.mlir")

    installed("smr-cc", "cc", "gemm.c", "-o", "gemm")
    assert b"cblas_dgemm" in (tmp_path / "gemm").read_bytes()
    assert run(tmp_path / "gemm", cwd=tmp_path) == "42\n"

    (tmp_path / "runs").write_text("aaab")
    assert installed("xpt", "run", "rle_encode", "runs") == "a\3b\1"
    installed("xpt", "build", "rle_encode", "--emit", "so", "-o", "librle.so")
    assert "rle_stream" in (tmp_path / "librle.h").read_text()
