#include "plot/risk_sweep.h"

#include "common/memory.h"
#include "common/order.h"
#include "plot/span.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A series as a table. The figures are in the order in which they are preferred as the total. */
enum {
    X,
    RISK,
    MSE,
    VARIANCE,
    REALIZED,
    BIAS2,
    BIAS2_PLUS_NOISE,
    ERROR,
    EXCESS,
    TRUNCATED,
    BAND_LOW,
    BAND_HIGH,
    COLUMNS
};

static const struct figure {
    const char *name, *title, *style;
} figures[ERROR] = {
    [RISK] = {"risk", "risk = bias² + variance", "linecolor 'black' linewidth 3 pointtype 6"},
    [MSE] = {"mean squared error", "mse = bias² + noise + variance",
             "linecolor 'black' linewidth 3 pointtype 6"},
    [VARIANCE] = {"variance", "variance", "linetype 2 pointtype 11"},
    [REALIZED] = {"realized", "realized", "linetype 3 linewidth 1 pointtype 2"},
    [BIAS2] = {"bias²", "bias²", "linetype 1 pointtype 9"},
    [BIAS2_PLUS_NOISE] = {"bias² + noise", "bias² + noise", "linetype 1 pointtype 9"}};

enum { MOST_LABELLED_SIZES = 10 };

typedef struct drawing {
    plot picture;
    const sweep *plan;
    double **tables; /* by series; each is also the data block $seriesN */
    int total;       /* the column of the figure that matters most */
    double least_x;  /* where a smaller x, such as 0 on a logarithmic axis, is drawn */
} drawing;

/* A row for each step, by rising x. EXCESS is p - n, for a finite map. */
static double *tabulate(const sweep *plan, int64_t series) {
    double *table = allocate_matrix(plan->steps, COLUMNS, sizeof *table);
    for (int64_t step = 0; step < plan->steps; step++) {
        const mercer_risk_candidate *one = sweep_at(plan, series, step);
        const double row[COLUMNS] = {plan->x ? plan->x[step] : (double)step,
                                     one->risk,
                                     one->mse,
                                     one->variance,
                                     one->realized,
                                     one->bias2,
                                     one->bias2_plus_noise,
                                     plan->averaged ? one->error : NAN,
                                     one->features ? (double)(one->features - one->rows) : NAN,
                                     one->truncated};
        memcpy(table + step * COLUMNS, row, sizeof row);
    }
    qsort(table, (size_t)plan->steps, COLUMNS * sizeof *table, by_value);
    return table;
}

static span span_of(const drawing *self, span range, int column) {
    for (int64_t i = 0; i < self->plan->series; i++) {
        range = span_with(range, self->tables[i] + column, self->plan->steps, COLUMNS);
    }
    return range;
}

/* Whether rising values grow by factors rather than by steps, from 0 or from above it. */
static bool is_geometric(const double *table, int64_t steps, double least_ratio) {
    const int64_t first = table[0] == 0;
    const double low = first < steps ? table[first * COLUMNS] : 0;
    const double middle = table[(first + steps - 1) / 2 * COLUMNS];
    const double high = table[(steps - 1) * COLUMNS];
    return low > 0 && high >= least_ratio * low && middle - low < (high - low) / 3;
}

/* A logarithmic axis shows 0 a decade before the rest. */
static void set_x_axis(drawing *self) {
    const plot *picture = &self->picture;
    const sweep *plan = self->plan;
    const double *table = self->tables[0];
    const span range = span_of(self, SPAN_EMPTY, X);
    self->least_x = range.low;
    if (!plan->x) {
        const char **names = allocate(plan->steps, sizeof *names);
        for (int64_t step = 0; step < plan->steps; step++) {
            names[step] = plot_spec(sweep_at(plan, 0, step)->kernel);
        }
        plot_tics(picture, "x", names, plan->steps);
        plot_axis(picture, "x", plan->label, (span){-0.5, range.high + 0.5});
        plot_line(picture, "set xtics rotate by 30 right\nset lmargin 22");
    } else if (is_geometric(table, plan->steps, plan->along == SIDE_ROWS ? 4 : 30)) {
        self->least_x = range.low > 0 ? range.low : pow(10, floor(log10(table[COLUMNS])) - 1);
        plot_axis(picture, "x", plan->label, (span){self->least_x / 1.3, range.high * 1.3});
        plot_line(picture, "set logscale x\nset xtics add ('%g' %.17e)", range.low, self->least_x);
    } else {
        plot_axis(picture, "x", plan->label, span_widen(range, 0.02));
    }
    for (int64_t step = 0;
         plan->along == SIDE_ROWS && plan->steps <= MOST_LABELLED_SIZES && step < plan->steps;
         step++) {
        plot_line(picture, "set xtics %s(%.17e)", step > 0 ? "add " : "", plan->x[step]);
    }
    plot_line(picture, "shown_x(x) = x > %.17e ? x : %.17e", self->least_x, self->least_x);
}

/* Two standard errors each way. On a logarithmic axis they are those of the mean's logarithm. */
static void find_band(double *row, int total, bool logarithmic) {
    const double mean = row[total];
    const double reach = 2 * row[ERROR];
    row[BAND_LOW] = logarithmic ? mean * exp(-reach / mean) : fmax(mean - reach, 0);
    row[BAND_HIGH] = logarithmic ? mean * exp(reach / mean) : mean + reach;
}

/* Logarithmic where the totals vary widely. A part far below every total is of no interest. The
 * bands follow from that choice, so it fills them in. */
static void set_y_axis(drawing *self) {
    const plot *picture = &self->picture;
    const sweep *plan = self->plan;
    const char *label = plan->series > 1 ? figures[self->total].name : "mean squared error";
    const span totals = span_of(self, SPAN_EMPTY, self->total);
    span all = totals;
    for (int column = RISK; plan->series == 1 && column < ERROR; column++) {
        all = span_of(self, all, column);
    }
    const bool logarithmic = totals.low > 0 && totals.high > 20 * totals.low;
    for (int64_t i = 0; i < plan->series * plan->steps; i++) {
        double *row = self->tables[i / plan->steps] + i % plan->steps * COLUMNS;
        find_band(row, self->total, logarithmic);
        all.high = fmax(all.high, row[BAND_HIGH]);
    }
    if (logarithmic) {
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

/* Where a series first has as many features as rows, between two steps if need be; or NaN. */
static double find_threshold(const drawing *self, const double *table) {
    const double *last = table + (self->plan->steps - 1) * COLUMNS;
    for (const double *a = table; self->plan->x && a < last; a += COLUMNS) {
        const double *b = a + COLUMNS;
        if (a[EXCESS] * b[EXCESS] <= 0 && a[EXCESS] != b[EXCESS]) {
            return a[X] + (b[X] - a[X]) * a[EXCESS] / (a[EXCESS] - b[EXCESS]);
        }
    }
    return NAN;
}

static void mark_thresholds(const drawing *self) {
    double *places = allocate(self->plan->series, sizeof *places);
    int64_t count = 0;
    for (int64_t i = 0; i < self->plan->series; i++) {
        places[count] = find_threshold(self, self->tables[i]);
        count += !isnan(places[count]);
    }
    qsort(places, (size_t)count, sizeof *places, by_value);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || places[i] != places[i - 1]) {
            const double x = fmax(places[i], self->least_x);
            plot_line(&self->picture,
                      "set tmargin 2\n"
                      "set arrow from %.17e, graph 0 to %.17e, graph 1 nohead dashtype 3 linecolor "
                      "rgb '#444444' back\n"
                      "set label 'p = n' at %.17e, graph 1 center offset 0,0.7",
                      x, x, x);
        }
    }
}

/* What tells a series from the others. */
static const char *series_title(const sweep *plan, int64_t series) {
    const mercer_risk_candidate *one = sweep_at(plan, series, 0);
    const char *const parts[SIDES] = {plot_spec(one->kernel),
                                      text_format("n = %" PRId64, one->rows),
                                      text_format("λ = %g", one->lambda)};
    const char *title = "";
    for (int side = 0; side < SIDES; side++) {
        if (side != (int)plan->along && plan->lengths[side] > 1) {
            title = text_format("%s%s%s", title, *title ? ", " : "", parts[side]);
        }
    }
    return title;
}

/* Each of the next three adds items to the plot command, with their commas. */

static void put_bands(const drawing *self, const char *style) {
    const sweep *plan = self->plan;
    const char *centre = plan->x ? "" : text_format("%d:", self->total + 1);
    for (int64_t i = 0; i < plan->series; i++) {
        print(self->picture.script,
              "$series%" PRId64
              " using (shown_x($1)):%s%d:%d with %s linecolor rgb '#%06x' notitle, ",
              i, centre, BAND_LOW + 1, BAND_HIGH + 1, style, plan->series > 1 ? plot_colour(i) : 0);
    }
}

static void put_lines(const drawing *self) {
    const sweep *plan = self->plan;
    FILE *script = self->picture.script;
    const char *style = !plan->x           ? "points pointsize 1.5"
                        : plan->steps > 30 ? "lines"
                                           : "linespoints";
    for (int column = RISK; plan->series == 1 && column < ERROR; column++) {
        if (!isnan(self->tables[0][column])) {
            print(script, "$series0 using (shown_x($1)):%d with %s %s title '%s', ", column + 1,
                  style, figures[column].style, figures[column].title);
        }
    }
    for (int64_t i = 0; plan->series > 1 && i < plan->series; i++) {
        print(script,
              "$series%" PRId64 " using (shown_x($1)):%d with %s linetype %" PRId64
              " dashtype %" PRId64 " title %s, ",
              i, self->total + 1, style, i % PLOT_COLOURS + 1, i / PLOT_COLOURS + 1,
              plot_text(series_title(plan, i)));
    }
}

static void put_truncations(const drawing *self) {
    for (int64_t i = 0; i < self->plan->series; i++) {
        print(self->picture.script,
              "$series%" PRId64
              " using (shown_x($1)):($%d > 0 ? $%d : NaN) with points pointtype 4 "
              "pointsize 1.8 linecolor 'black' %s, ",
              i, TRUNCATED + 1, self->total + 1, i == 0 ? "title 'truncated fit'" : "notitle");
    }
}

static void put_plot(const drawing *self) {
    const bool banded = !isnan(self->tables[0][ERROR]);
    const char *band = self->plan->x ? "filledcurves fillstyle transparent solid 0.25 noborder"
                                     : "yerrorbars pointtype -1";
    print(self->picture.script, "plot ");
    if (banded) {
        put_bands(self, band);
    }
    put_lines(self);
    if (span_of(self, SPAN_EMPTY, TRUNCATED).high > 0) {
        put_truncations(self);
    }
    plot_line(
        &self->picture, "%s",
        banded ? text_format("keyentry with %s linecolor 'black' title '± 2 standard errors'", band)
               : "");
}

void sweep_draw(const char *path, const sweep *plan) {
    drawing self = {plot_begin(path, 800, (plan->x ? 480 : 600) + 12 * (int)plan->series), plan,
                    allocate(plan->series, sizeof(double *)), .total = RISK};
    for (int64_t i = 0; i < plan->series; i++) {
        self.tables[i] = tabulate(plan, i);
    }
    while (self.total < ERROR && isnan(self.tables[0][self.total])) {
        self.total++;
    }
    if (self.total == ERROR) {
        fail_usage("--plot has no figures to draw here; give --noise or a truth");
    }
    set_x_axis(&self);
    set_y_axis(&self);
    mark_thresholds(&self);
    for (int64_t i = 0; i < plan->series; i++) {
        plot_data(&self.picture, text_format("series%" PRId64, i), self.tables[i], plan->steps,
                  COLUMNS);
    }
    put_plot(&self);
    plot_finish(&self.picture);
}
