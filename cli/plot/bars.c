#include "plot/bars.h"

#include "common/memory.h"

void draw_bars(const bars *chart, const char *path) {
    double(*rows)[2] = allocate(chart->count, sizeof *rows);
    span range = {0, 0};
    for (int64_t i = 0; i < chart->count; i++) {
        const double length = rows[i][0] = chart->lengths[i];
        const double reach = rows[i][1] = chart->errors ? 2 * chart->errors[i] : 0;
        range = span_with(range, (double[]){length - reach, length + reach}, 2, 1);
    }
    plot picture = plot_begin(path, 820, 150 + 26 * (int)chart->count);
    plot_data(&picture, "bars", *rows, chart->count, 2);
    plot_axis(&picture, "x", chart->axis, span_widen(range, 0.03));
    plot_tics(&picture, "y", chart->labels, chart->count);
    plot_line(&picture, "set title %s\nset yrange [%g:-0.7]\nset ytics scale 0\nunset key",
              plot_text(chart->title), (double)chart->count - 0.3);
    plot_line(&picture,
              "set yzeroaxis linetype -1 linecolor rgb '#444444'\n"
              "plot $bars using ($1 / 2):0:(abs($1) / 2):(0.35):($1 < 0 ? %u : %u) with boxxyerror "
              "fillstyle solid noborder linecolor rgb variable%s",
              plot_colour(1), plot_colour(0),
              chart->errors ? ", $bars using 1:0:2 with xerrorbars pointtype -1 linewidth 1 "
                              "linecolor 'black'"
                            : "");
    plot_finish(&picture);
}
