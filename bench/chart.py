"""The bar charts of speed and accuracy that the docs show."""

import subprocess
from pathlib import Path
from statistics import geometric_mean

SPEED = """
set terminal svg size 760,300 font 'sans-serif,13' background 'white'
set style data histograms
set style histogram clustered gap 1
set style fill solid noborder
set border 1
set logscale y
set yrange [1:*]
set ytics (1, 3, 10, 30, 100) format '%g×' scale 0
set xtics scale 0
set grid ytics linetype 1 linecolor '#dddddd'
set key top left horizontal reverse Left samplen 1
set title 'Speed-up over the fastest of LIBSVM, scikit-learn and oneDAL'
plot $ratios using 2:xtic(1) title 'fit' linecolor '#0072b2', \\
     '' using 3 title 'predict' linecolor '#e69f00', \\
     '' using ($0-0.17):2:(sprintf('%.0f', $2)) with labels offset 0,0.6 font ',11' notitle, \\
     '' using ($0+0.17):3:(sprintf('%.0f', $3)) with labels offset 0,0.6 font ',11' notitle
"""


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


def draw_speed(ratios: dict[str, dict[str, float]], path: Path) -> None:
    """`ratios` holds, by set, the speed-up to fit and to predict."""
    rows = [f"{name} {each['fit']} {each['predict']}" for name, each in ratios.items()]
    render(rows, SPEED, path)
