/* Draws a comparison. Its scores form a table, of kernels by strengths. */
#include "commands/compare_report.h"
#include "common/memory.h"
#include "common/order.h"
#include "plot/span.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Errors that span this ratio get a logarithmic axis. */
static const double WIDE_RANGE = 100;
/* A score is wild if it lies this many times as far from the best as the median does, and
 * this many of the best's standard errors away. It is then drawn at the edge. */
static const double WILD_RATIO = 10, EDGE_MARGIN = 0.3;
enum { FEW_CURVES = 5 };

typedef struct chart {
    const ranking *result;
    text_list kernels;
    double *strengths; /* rising */
    int64_t strength_count;
    int64_t *kernel_of, *strength_of; /* by candidate */
    const char *no_strength;          /* what NaN among the strengths means */
    span shown;                       /* of the scores that are not wild */
    bool errors, wide, clipped;
} chart;

static void find_strengths(chart *table) {
    const int64_t count = table->result->summary.candidate_count;
    double *values = table->strengths = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        values[i] = ranking_strength(table->result, i);
    }
    qsort(values, (size_t)count, sizeof *values, by_value);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || by_value(&values[i], &values[table->strength_count - 1]) != 0) {
            values[table->strength_count++] = values[i];
        }
    }
    table->strength_of = allocate(count, sizeof *table->strength_of);
    for (int64_t i = 0; i < count; i++) {
        const double value = ranking_strength(table->result, i);
        const double *found =
            bsearch(&value, values, (size_t)table->strength_count, sizeof value, by_value);
        table->strength_of[i] = found - values;
    }
}

static bool is_drawn(const ranking *result, int64_t index) {
    return result->candidates[index].converged || index == result->summary.best;
}

static void find_shown(chart *table) {
    const ranking *result = table->result;
    const mercer_compare_candidate *best = &result->candidates[result->summary.best];
    double *lags = allocate(result->summary.candidate_count, sizeof *lags);
    int64_t count = 0;
    for (int64_t i = 0; i < result->summary.candidate_count; i++) {
        lags[count] = fabs(result->candidates[i].score - best->score);
        count += is_drawn(result, i);
    }
    qsort(lags, (size_t)count, sizeof *lags, by_value);
    const double reach = WILD_RATIO * fmax(lags[count / 2], best->standard_error);
    table->shown = SPAN_EMPTY;
    for (int64_t i = 0; i < result->summary.candidate_count; i++) {
        const double score = result->candidates[i].score;
        const bool wild = reach > 0 && fabs(score - best->score) > reach;
        table->clipped |= is_drawn(result, i) && wild;
        table->shown = span_with(table->shown, &score, is_drawn(result, i) && !wild, 1);
    }
}

bool ranking_scores_errors(const ranking *result) {
    static const char *const errors[] = {
        "mse", "rmse", "mae", "pinball", "log-loss", "brier", "poisson-deviance"};
    return text_find(result->summary.metric, errors, COUNT_OF(errors)) >= 0;
}

static chart lay_out(const ranking *result) {
    const int64_t count = result->summary.candidate_count;
    chart table = {.result = result,
                   .kernel_of = allocate(count, sizeof *table.kernel_of),
                   .no_strength = "none"};
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || !text_equal(result->labels[i], result->labels[i - 1])) {
            APPEND(table.kernels.items, table.kernels.count, result->labels[i]);
        }
        table.kernel_of[i] = table.kernels.count - 1;
        table.no_strength = result->candidates[i].options->learn_C ? "learned" : table.no_strength;
    }
    table.errors = ranking_scores_errors(result);
    find_shown(&table);
    table.wide =
        table.errors && table.shown.low > 0 && table.shown.high > WIDE_RANGE * table.shown.low;
    find_strengths(&table);
    return table;
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || strchr(".+-", letter);
}

/* Labels an axis with what differs between the kernels, under a title of what they share. */
static void label_kernels(const plot *picture, const char *axis, text_list kernels) {
    const char *first = kernels.items[0];
    const size_t length = strlen(first);
    size_t head = kernels.count > 1 ? length : 0;
    size_t tail = head;
    size_t shortest = length;
    for (int64_t k = 1; k < kernels.count; k++) {
        const char *other = kernels.items[k];
        const size_t own = strlen(other);
        shortest = own < shortest ? own : shortest;
        while (strncmp(first, other, head) != 0 || (head > 0 && is_in_word(first[head - 1]))) {
            head--;
        }
        while (tail > own || strcmp(first + length - tail, other + own - tail) != 0 ||
               (tail > 0 && is_in_word(first[length - tail]))) {
            tail--;
        }
    }
    tail = head == 0 || head + tail > shortest ? 0 : tail;
    const char **labels = allocate(kernels.count, sizeof *labels);
    for (int64_t k = 0; k < kernels.count; k++) {
        const char *other = kernels.items[k];
        labels[k] = text_format("%.*s", (int)(strlen(other) - head - tail), other + head);
    }
    plot_tics(picture, axis, labels, kernels.count);
    if (head > 0) {
        plot_line(picture, "set %slabel %s", axis,
                  plot_text(text_format("%.*s...%s", (int)head, first, first + length - tail)));
    } else if (*axis == 'x') {
        plot_line(picture, "set xtics rotate by 30 right");
    }
}

static const char *strength_name(const chart *table) {
    return table->result->by_lambda ? "lambda" : "C";
}

static void label_strengths(const plot *picture, const chart *table) {
    const char **labels = allocate(table->strength_count, sizeof *labels);
    for (int64_t s = 0; s < table->strength_count; s++) {
        labels[s] = isnan(table->strengths[s]) ? table->no_strength
                                               : text_format("%g", table->strengths[s]);
    }
    plot_tics(picture, "x", labels, table->strength_count);
    plot_line(picture, "set xlabel '%s'", strength_name(table));
}

enum { STRENGTH, KERNEL, SCORE, ERROR, EDGE, FIELDS };

/* $scores has the fields above for each cell, kernel by kernel, and $best for the winner. */
static void write_scores(const plot *picture, const chart *table) {
    const ranking *result = table->result;
    const int64_t cells = table->kernels.count * table->strength_count;
    double(*rows)[FIELDS] = allocate(cells, sizeof *rows);
    for (int64_t at = 0; at < cells; at++) {
        const int64_t kernel = at / table->strength_count;
        rows[at][STRENGTH] = (double)(at % table->strength_count);
        rows[at][KERNEL] = (double)kernel;
        rows[at][SCORE] = rows[at][ERROR] = rows[at][EDGE] = NAN;
    }
    for (int64_t i = 0; i < result->summary.candidate_count; i++) {
        const mercer_compare_candidate *tried = &result->candidates[i];
        double *row = rows[table->kernel_of[i] * table->strength_count + table->strength_of[i]];
        const bool wild = tried->score < table->shown.low || tried->score > table->shown.high;
        const span edges = span_widen(table->shown, EDGE_MARGIN);
        const double edge = table->errors ? edges.high : edges.low;
        row[SCORE] = !is_drawn(result, i) ? NAN : wild ? edge : tried->score;
        row[EDGE] = wild ? row[SCORE] : NAN;
        row[ERROR] = wild ? 0 : fmin(fmax(tried->standard_error, 0), edges.high - edges.low);
        if (i == result->summary.best) {
            plot_data(picture, "best", row, 1, FIELDS);
        }
    }
    plot_data(picture, "scores", *rows, cells, FIELDS);
}

/* An item of a plot, with its comma, that marks the wild scores; or nothing. */
static const char *mark_wild(const chart *table, const char *columns) {
    return !table->clipped ? ""
                           : text_format("$scores using %s with points pointtype 2 pointsize 1.5 "
                                         "linecolor 'red' title 'far worse than shown', ",
                                         columns);
}

/* One curve for each kernel over the strengths, or for each strength over the kernels. */
static void draw_curves(const plot *picture, const chart *table, bool over_kernels) {
    const int64_t strengths = table->strength_count;
    const int64_t curves = over_kernels ? strengths : table->kernels.count;
    if (over_kernels) {
        label_kernels(picture, "x", table->kernels);
    } else {
        label_strengths(picture, table);
    }
    plot_line(picture, "set xrange [-0.5:%g]\nset ylabel %s%s",
              (double)(over_kernels ? table->kernels.count : strengths) - 0.5,
              plot_text(table->result->summary.metric), table->wide ? "\nset logscale y" : "");
    plot_line(picture, "plot \\");
    for (int64_t c = 0; c < curves; c++) {
        const double strength = table->strengths[over_kernels ? c : 0];
        const char *title = !over_kernels ? table->kernels.items[c]
                            : isnan(strength)
                                ? text_format("%s: %s", strength_name(table), table->no_strength)
                                : text_format("%s = %g", strength_name(table), strength);
        const char *rows = over_kernels ? text_format("%" PRId64 "::%" PRId64, strengths, c)
                                        : text_format("::%" PRId64 "::%" PRId64, c * strengths,
                                                      (c + 1) * strengths - 1);
        plot_line(picture,
                  "$scores every %s using %d:3:4 with yerrorlines linetype %" PRId64
                  " pointsize 0.7 title %s, \\",
                  rows, 1 + over_kernels, c + 1, plot_text(title));
    }
    plot_line(picture, "%s\\", mark_wild(table, text_format("%d:5", 1 + over_kernels)));
    plot_line(picture,
              "$best using %d:3 with points pointtype 6 pointsize 2.5 linecolor 'black' "
              "title 'best'",
              1 + over_kernels);
}

/* Bright is good, whichever way the metric runs. */
static void draw_heat_map(const plot *picture, const chart *table) {
    label_strengths(picture, table);
    label_kernels(picture, "y", table->kernels);
    plot_colour_bar(picture);
    plot_line(picture, "set xrange [-0.5:%g]\nset yrange [%g:-0.5]\nset cblabel %s%s%s",
              (double)table->strength_count - 0.5, (double)table->kernels.count - 0.5,
              plot_text(table->result->summary.metric), table->wide ? "\nset logscale cb" : "",
              table->errors ? "\nset palette negative" : "");
    plot_line(picture,
              "plot $scores using 1:2:(0.5+0*$3):(0.5):3 with boxxyerror fillstyle solid "
              "noborder linecolor palette notitle, %s$best using 1:2 with points pointtype "
              "6 pointsize 2 linewidth 2 linecolor 'black' title 'best'",
              mark_wild(table, "1:($2 + 0 * $5)"));
}

void ranking_plot(const ranking *result, const char *path) {
    const chart table = lay_out(result);
    const bool over_kernels =
        table.strength_count <= 2 && table.kernels.count > table.strength_count;
    const bool heat = !over_kernels && table.kernels.count > FEW_CURVES;
    plot picture = plot_begin(path, heat ? 1000 : 800,
                              heat ? 260 + 18 * (int)fmin((double)table.kernels.count, 30) : 500);
    write_scores(&picture, &table);
    if (heat) {
        draw_heat_map(&picture, &table);
    } else {
        draw_curves(&picture, &table, over_kernels);
    }
    plot_finish(&picture);
}
