"""Tables shorten long specs, and JSON keeps them whole."""

import numpy as np


def test_long_specs_are_shortened_and_still_told_apart(mercer):
    pair = mercer.table(x=[0, 1], y=[1.5, 2])

    def spec(changes):
        scales = ", ".join(str(changes.get(j, 1)) for j in range(61))
        return f"legendre(degree=60) | scale({scales})"

    def shown(specs):
        kernels = [word for each in specs for word in ("--kernel", each)]
        flags = (pair, "--target", "y", "--test", pair, *kernels)
        assert [one["kernel"] for one in mercer.json("risk", *flags)["candidates"]] == specs
        lines = mercer("risk", *flags).stdout.splitlines()[3 : 3 + len(specs)]
        return [line.split("  ")[1] for line in lines]

    cells = shown([spec({}), spec({30: 7}), spec({60: 8}), spec({}), "rbf(gamma=1)"])
    assert max(map(len, cells)) <= 60
    assert len(set(cells)) == 4
    assert cells[0] == cells[3]
    assert cells[1].startswith("legendre(degree=60)")
    assert "7" in cells[1]
    assert cells[2].endswith("8)")
    assert len(set(shown([spec({15: a, 45: b}) for a in (2, 3) for b in (2, 3)]))) == 4


def test_compare_shortens_its_table_but_names_the_best_in_full(mercer):
    data = mercer.table(x=np.linspace(-1, 1, 20), y=np.cos(np.arange(20)))
    spec = f"legendre(degree=40) | scale({'1, ' * 20}{{2, 3}}{', 1' * 20})"
    lines = mercer("compare", data, "--kernel", spec, "-C", 1).stdout.splitlines()
    labels = [line[7:].split("  ")[0] for line in lines if "..." in line]
    assert len(set(labels)) == 2
    assert max(map(len, labels)) <= 60
    assert lines[-1].count("1, ") >= 39
