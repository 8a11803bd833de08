"""The bar charts of speed and accuracy that the docs show."""

import subprocess
from pathlib import Path
from statistics import geometric_mean

# A bar starts at 1, where mercer is level with the peer.
SPEED = """
set terminal svg size 760,110+17*|$ratios| font 'sans-serif,12' background 'white'
set style fill solid noborder
set border 1
set lmargin 28
set logscale x
set xrange [least:most*1.4]
set xtics (0.3, 1, 3, 10, 30, 100) format '%g×' scale 0
set yrange [-0.7:|$ratios|-0.3]
set ytics scale 0 noenhanced
set grid xtics linetype 1 linecolor '#dddddd'
set key below horizontal reverse Left samplen 1
set title 'Speed-up over the fastest peer'
plot for [k=1:|kinds|] $ratios using ($3 == k ? $2 : NaN):0:(1):2:($0-0.35):($0+0.35) \\
         with boxxyerror title kinds[k] linecolor rgb word('#0072b2 #e69f00 #009e73', k), \\
     '' using ($2 < 1 ? 1 : $2):0:(sprintf(' %.1f', $2)):ytic(1) with labels left font ',11' notitle
"""

SPEEDS: dict[str, dict[str, float]] = {}  # by kind of work and by row, as the suites find them


# Bars start at 1 on a logarithmic axis that reaches equally far each way.
ACCURACY = """
set terminal svg size 760,460 font 'sans-serif,13' background 'white'
set style fill solid noborder
set border 1
set lmargin 14
set logscale x
set xrange [1/reach:reach]
set xtics (0.25, 0.33, 0.5, 0.67, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3, 4) format '%g' scale 0
set yrange [-0.7:|$ratios|-0.3]
set ytics scale 0
set grid xtics linetype 1 linecolor '#dddddd'
set arrow from 1, graph 0 to 1, graph 1 nohead front
set key below horizontal reverse Left samplen 1
set title sprintf('Test error of --kernel auto over tuned LightGBM: %.2f in geometric mean', mean)
plot $ratios using 2:0:($2 < 1 ? $2 : 1):(1):($0-0.35):($0+0.35) with boxxyerror \\
         title 'mercer is better' linecolor '#0072b2', \\
     '' using 2:0:(1):($2 < 1 ? 1 : $2):($0-0.35):($0+0.35) with boxxyerror \\
         title 'LightGBM is better' linecolor '#d55e00', \\
     '' using ($2 < 1 ? $2 / reach**0.06 : $2 * reach**0.06):0:(sprintf('%.2f', $2)):ytic(1) \\
         with labels font ',11' notitle
"""


def render(rows: list[str], commands: str, path: Path) -> None:
    script = "\n".join(["$ratios << END", *rows, "END", commands])
    picture = subprocess.run(["gnuplot"], input=script.encode(), check=True, stdout=subprocess.PIPE)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(picture.stdout)
    print(f"The chart is {path}")


def draw_accuracy(ratios: dict[str, float], path: Path) -> None:
    """`ratios` holds, by table, mercer's error over tuned LightGBM's."""
    rows = [f"{name} {ratios[name]}" for name in sorted(ratios, key=lambda name: -ratios[name])]
    reach = max(1.1, *(max(ratio, 1 / ratio) for ratio in ratios.values())) ** 1.2
    render(rows, f"reach = {reach}; mean = {geometric_mean(ratios.values())}{ACCURACY}", path)


def add_speeds(kind: str, ratios: dict[str, float]) -> None:
    if ratios:
        SPEEDS[kind] = ratios


def draw_speed(path: Path) -> None:
    """Every row that was added, with the worst of each kind first."""
    bars = [
        (name, ratios[name], k)
        for k, ratios in enumerate(SPEEDS.values(), 1)
        for name in sorted(ratios, key=ratios.__getitem__)
    ]
    kinds = [
        f"'{kind}: {geometric_mean(each.values()):.1f}× in the mean'"
        for kind, each in SPEEDS.items()
    ]
    least, most = min(1, *(bar[1] for bar in bars)), max(1, *(bar[1] for bar in bars))
    settings = f"array kinds[{len(kinds)}] = [{', '.join(kinds)}]; least = {least}; most = {most}"
    render([" ".join(map(str, bar)) for bar in reversed(bars)], settings + SPEED, path)
