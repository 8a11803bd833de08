/* Bias, variance and risk against whatever changes from one candidate to the next. */
#include "common/memory.h"
#include "common/order.h"
#include "plot/risk_picture.h"
#include "plot/span.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { X, BIAS2, VARIANCE, RISK, REALIZED, COLUMNS };

/* The candidates form a grid of kernels by lambdas. One side runs along the x axis, and the other
 * gives the series. */
typedef struct sweep {
    const mercer_risk_candidate *candidates;
    bool over_lambda;
    int64_t steps, series;
    const char *label;
    double *x; /* by step; NULL if the steps are kernels with no one number to tell them apart */
} sweep;

static const mercer_risk_candidate *candidate_at(const sweep *self, int64_t series, int64_t step) {
    return self->over_lambda ? &self->candidates[series * self->steps + step]
                             : &self->candidates[step * self->series + series];
}

/* Where the first number that differs between the kernels starts. */
static size_t find_change(const sweep *self) {
    const char *first = self->candidates->kernel;
    size_t shared = strlen(first);
    for (int64_t step = 1; step < self->steps; step++) {
        while (strncmp(first, candidate_at(self, 0, step)->kernel, shared) != 0) {
            shared--;
        }
    }
    while (shared > 0 && strchr("0123456789.e+-", first[shared - 1])) {
        shared--;
    }
    return shared;
}

/* Sets the axis to a number in the specs, if nothing else in them changes. */
static void find_parameter(sweep *self) {
    const char *first = self->candidates->kernel;
    const size_t start = find_change(self);
    double *x = allocate(self->steps, sizeof *x);
    const char *rest = scan_decimal(first + start, x);
    for (int64_t step = 0; step < self->steps; step++) {
        if (!rest || !text_equal(rest, scan_decimal(candidate_at(self, 0, step)->kernel + start,
                                                    &x[step]))) {
            return;
        }
    }
    size_t name = start - (start > 0 && first[start - 1] == '=');
    const size_t end = name;
    while (name > 0 && isalnum((unsigned char)first[name - 1])) {
        name--;
    }
    const char *symbol = name < end ? text_format("%.*s", (int)(end - name), first + name) : "p";
    self->label = text_format("%s in %.*s%s%s", symbol, (int)start, first, name < end ? "…" : "p",
                              plot_spec(rest));
    self->x = x;
}

static sweep plan_sweep(const mercer_risk_candidate *candidates, int64_t kernels, int64_t lambdas) {
    sweep self = {candidates, .steps = kernels, .series = lambdas, .label = "kernel"};
    if (lambdas > 1 && lambdas >= kernels) {
        self = (sweep){candidates, true, lambdas, kernels, "λ", allocate(lambdas, sizeof(double))};
        for (int64_t step = 0; step < lambdas; step++) {
            self.x[step] = candidates[step].lambda;
        }
    } else if (kernels > 1) {
        find_parameter(&self);
    }
    return self;
}

/* A row of figures for each step, by rising x. */
static double *tabulate(const sweep *self, int64_t series) {
    double *table = allocate_matrix(self->steps, COLUMNS, sizeof *table);
    for (int64_t step = 0; step < self->steps; step++) {
        const mercer_risk_candidate *one = candidate_at(self, series, step);
        const double row[COLUMNS] = {self->x ? self->x[step] : (double)step, one->bias2,
                                     one->variance, one->risk, one->realized};
        memcpy(table + step * COLUMNS, row, sizeof row);
    }
    qsort(table, (size_t)self->steps, COLUMNS * sizeof *table, by_value);
    return table;
}

/* Whether rising values grow by factors rather than by steps, from 0 or from above it. */
static bool is_geometric(const double *table, int64_t steps) {
    const int64_t first = table[0] == 0;
    const double low = first < steps ? table[first * COLUMNS] : 0;
    const double middle = table[(first + steps - 1) / 2 * COLUMNS];
    const double high = table[(steps - 1) * COLUMNS];
    return low > 0 && high >= 30 * low && middle < high / 4;
}

/* Returns gnuplot's expression for x. A logarithmic axis shows 0 a decade before the rest. */
static const char *set_x_axis(const plot *picture, const sweep *self, const double *table) {
    const span range = span_with(SPAN_EMPTY, table, self->steps, COLUMNS);
    if (!self->x) {
        const char **names = allocate(self->steps, sizeof *names);
        for (int64_t step = 0; step < self->steps; step++) {
            names[step] = plot_spec(candidate_at(self, 0, step)->kernel);
        }
        plot_tics(picture, "x", names, self->steps);
        plot_axis(picture, "x", self->label, (span){-0.5, range.high + 0.5});
        plot_line(picture, "set xtics rotate by 30 right\nset lmargin 22");
    } else if (is_geometric(table, self->steps)) {
        const double low = range.low > 0 ? range.low : pow(10, floor(log10(table[COLUMNS])) - 1);
        plot_axis(picture, "x", self->label, (span){low / 1.3, range.high * 1.3});
        plot_line(picture, "set logscale x\nset xtics add ('%g' %.17e)", range.low, low);
        return text_format("($1 > 0 ? $1 : %.17e)", low);
    } else {
        plot_axis(picture, "x", self->label, span_widen(range, 0.02));
    }
    return "1";
}

/* Logarithmic where the totals vary widely. A part far below every total is of no interest. */
static void set_y_axis(const plot *picture, const char *label, span totals, span all) {
    if (totals.low > 0 && totals.high > 20 * totals.low) {
        plot_axis(picture, "y", label,
                  (span){fmax(all.low, totals.low / 30) / 1.5, all.high * 1.5});
        plot_line(picture, "set logscale y\nunset mytics");
        if (all.high < 300 * totals.low) { /* too few decades to label */
            plot_line(picture, "set for [k=%d:%d] ytics add (3 * 10.0**k)",
                      (int)log10(totals.low) - 3, (int)log10(all.high));
        }
    } else {
        plot_axis(picture, "y", label, (span){0, all.high > 0 ? all.high * 1.05 : 1});
    }
    plot_line(picture, "set grid ytics linetype 1 linewidth 0.5 linecolor rgb '#dddddd'");
}

static const char *line_style(const sweep *self) {
    return !self->x ? "points pointsize 1.5" : self->steps > 30 ? "lines" : "linespoints";
}

static void draw_parts(const plot *picture, const sweep *self, const char *x) {
    static const struct part {
        int column;
        const char *title, *style;
    } parts[] = {{RISK, "risk = bias² + variance", "linecolor 'black' linewidth 3 pointtype 6"},
                 {BIAS2, "bias²", "linetype 1 pointtype 9"},
                 {VARIANCE, "variance", "linetype 2 pointtype 11"},
                 {REALIZED, "realized", "linetype 3 linewidth 1 pointtype 2"}};
    const double *table = tabulate(self, 0);
    plot_data(picture, "figures", table, self->steps, COLUMNS);
    const char *items = "";
    span all = SPAN_EMPTY;
    for (int i = 0; i < COUNT_OF(parts); i++) {
        all = span_with(all, table + parts[i].column, self->steps, COLUMNS);
        if (!isnan(table[parts[i].column])) {
            items =
                text_format("%s$figures using %s:%d with %s %s title '%s', ", items, x,
                            parts[i].column + 1, line_style(self), parts[i].style, parts[i].title);
        }
    }
    const int total = isnan(table[RISK]) ? VARIANCE : RISK;
    set_y_axis(picture, "mean squared error",
               span_with(SPAN_EMPTY, table + total, self->steps, COLUMNS), all);
    plot_line(picture, "plot %s", items);
}

static void draw_series(const plot *picture, const sweep *self, const char *x) {
    const int total = isnan(self->candidates->risk) ? VARIANCE : RISK;
    const char *items = "";
    span all = SPAN_EMPTY;
    for (int64_t i = 0; i < self->series; i++) {
        const double *table = tabulate(self, i);
        const mercer_risk_candidate *one = candidate_at(self, i, 0);
        const char *name = text_format("series%" PRId64, i);
        plot_data(picture, name, table, self->steps, COLUMNS);
        all = span_with(all, table + total, self->steps, COLUMNS);
        items = text_format("%s$%s using %s:%d with %s dashtype %" PRId64 " title %s, ", items,
                            name, x, total + 1, line_style(self), i / PLOT_COLOURS + 1,
                            plot_text(self->over_lambda ? plot_spec(one->kernel)
                                                        : text_format("λ = %g", one->lambda)));
    }
    set_y_axis(picture, total == RISK ? "risk" : "variance", all, all);
    plot_line(picture, "plot %s", items);
}

void risk_draw_sweep(const char *path, const mercer_risk_candidate *candidates, int64_t count,
                     int64_t lambdas) {
    const sweep self = plan_sweep(candidates, count / lambdas, lambdas);
    plot picture = plot_begin(path, 800, (self.x ? 480 : 600) + 12 * (int)self.series);
    const char *x = set_x_axis(&picture, &self, tabulate(&self, 0));
    (self.series == 1 ? draw_parts : draw_series)(&picture, &self, x);
    plot_finish(&picture);
}
