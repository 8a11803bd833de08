"""The layer check passes what the design allows and names what it does not."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"
HEADERS = [
    "base/pool.h",
    "base/ranks.h",
    "data/share.h",
    "gram/gram.h",
    "gram/stored.h",
    "gram/tiles/plan.h",
    "solver/ridge.h",
    "solver/smo/smo.h",
    "solver/newton/newton.h",
    "solver/direct/direct.h",
]


@pytest.mark.parametrize(
    ("source", "line", "complaint"),
    [
        ("src/gram/a.c", '#include "base/pool.h"', None),
        ("src/gram/a.c", "/* cblas_dgemm and _mm512_add_ps */", None),
        ("src/simd/a.c", "#include <immintrin.h>", None),
        ("src/linalg/a.c", "dpotrf_(&upper);", None),
        ("cli/a.c", '#include "mercer.h"', None),
        ("src/base/a.c", '#include "gram/gram.h"', "src/base may not include gram/gram.h"),
        ("src/base/a.c", '#include "../gram/gram.h"', "may not include"),
        ("cli/a.c", '#include "base/pool.h"', "cli may not include base/pool.h"),
        ("cli/a.c", '#include "../src/base/pool.h"', "may not include"),
        ("src/gram/a.c", "x = _mm512_add_ps(a, b);", "_mm512_add_ps belongs in src/simd"),
        ("src/gram/a.c", "x = vfmaq_f32(a, b, c);", "vfmaq_f32 belongs in src/simd"),
        ("src/solver/a.c", "dpotrf_(&upper);", "dpotrf_ belongs in src/linalg"),
        ("cli/a.c", "#include <cblas.h>", "cblas.h belongs in src/linalg"),
        ("src/other/a.c", "", "src/other is not a layer"),
        # Flags.
        ("src/fit/a.c", 'FAIL("raise it (--time-limit)");', "--time-limit is the command's flag"),
        ("src/fit/a.c", r'FAIL("see \"a//b\", or --tol");', "--tol is the command's flag"),
        ("src/fit/a.c", 'FAIL("raise it ({time_limit})", --count, "%d");', None),
        ("src/fit/a.c", """f('"', --count, '"'); /* "--wrap" */""", None),
        ("cli/a.c", 'fail("raise it (--time-limit)");', None),
        # Ranks.
        ("src/solver/a.c", "x = ranks_total(sharers, x);", "ranks, as ranks_total does"),
        ("src/solver/smo/a.c", "context->together = false;", "ranks, as together does"),
        ("src/solver/a.c", "options.all_reduce(user, x, 1);", "ranks, as all_reduce does"),
        ("src/solver/a.h", "int rank_count;", "ranks, as rank_count does"),
        ("src/solver/a.c", "MPI_Barrier(world);", "ranks, as MPI_Barrier does"),
        ("src/solver/a.c", '#include "base/ranks.h"', "may not include base/ranks.h"),
        ("src/solver/smo/a.c", '#include "data/share.h"', "may not include data/share.h"),
        ("src/solver/a.c", 'note("together", spectrum_rank(rank)); /* together */', None),
        ("src/fit/a.c", '#include "base/ranks.h"\nx = ranks_total(sharers, x);', None),
        # The Gram operator's interface.
        ("src/solver/a.c", '#include "gram/gram.h"', None),
        ("src/gram/a.c", '#include "gram/tiles/plan.h"', None),
        ("src/solver/a.c", '#include "gram/stored.h"', "may not include gram/stored.h"),
        ("src/model/a.c", '#include "gram/tiles/plan.h"', "may not include gram/tiles/plan.h"),
        ("tests/unit/a.c", '#include "gram/tiles/plan.h"', None),
        # The solvers.
        ("src/solver/smo/a.c", '#include "solver/smo/smo.h"\n#include "solver/ridge.h"', None),
        ("src/solver/a.c", '#include "solver/newton/newton.h"', None),
        ("src/solver/smo/a.c", '#include "solver/newton/newton.h"', "smo may not include"),
        ("src/solver/newton/a.c", '#include "solver/direct/direct.h"', "newton may not include"),
        ("src/solver/direct/a.c", '#include "../smo/smo.h"', "direct may not include"),
    ],
)
def test_one_line(tmp_path, source, line, complaint):
    for name, text in ({f"src/{name}": "" for name in HEADERS} | {source: line}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = subprocess.run(
        [sys.executable, SCRIPT, tmp_path], capture_output=True, text=True, check=False
    )
    assert result.returncode == (1 if complaint else 0)
    assert (complaint or "") in result.stdout
