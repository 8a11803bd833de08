/* Draws the best candidates' learning curves, each with a band of one standard error, and their
 * forecasts as dashed power laws that end in a range. */
#include "commands/compare_report.h"
#include "common/memory.h"
#include "plot/span.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS, SCORE, LOW, HIGH, FIELDS };
enum { MOST_CURVES = 6, LAW_STEPS = 20, FEW_DECADES = 3 };
/* Errors that span this ratio get a logarithmic axis. */
static const double WIDE_RANGE = 10;
/* The ratio of rows between the ranges of neighbouring forecasts, so that none hides another. */
static const double RANGE_OFFSET = 1.015;

typedef struct drawing {
    plot picture;
    const ranking *result;
    bool errors;
    span rows, scores;
} drawing;

static void write_block(drawing *work, const char *name, int64_t rank, const double *cells,
                        int64_t count) {
    plot_data(&work->picture, text_format("%s%" PRId64, name, rank), cells, count, FIELDS);
    work->rows = span_with(work->rows, cells + ROWS, count, FIELDS);
    for (int field = SCORE; field < FIELDS; field++) {
        work->scores = span_with(work->scores, cells + field, count, FIELDS);
    }
}

static void write_curve(drawing *work, const mercer_compare_candidate *entry) {
    double(*points)[FIELDS] = allocate(entry->curve_count, sizeof *points);
    for (int64_t i = 0; i < entry->curve_count; i++) {
        const double score = entry->curve_scores[i];
        const double low = score - entry->curve_standard_errors[i];
        const double high = score + entry->curve_standard_errors[i];
        points[i][ROWS] = (double)entry->curve_rows[i];
        points[i][SCORE] = score;
        points[i][LOW] = work->errors && low < 0 ? 0 : low;
        points[i][HIGH] = !work->errors && high > 1 ? 1 : high;
    }
    write_block(work, "curve", entry->rank, *points, entry->curve_count);
}

static void write_forecast(drawing *work, int64_t rank, const mercer_forecast *forecast) {
    const double perfect = work->errors ? 0 : 1;
    const double reach = (double)forecast->rows / (double)forecast->from_rows;
    double law[LAW_STEPS + 1][FIELDS];
    for (int step = 0; step <= LAW_STEPS; step++) {
        const double ratio = pow(reach, (double)step / LAW_STEPS);
        law[step][ROWS] = (double)forecast->from_rows * ratio;
        law[step][SCORE] = law[step][LOW] = law[step][HIGH] =
            perfect + (forecast->from_score - perfect) * pow(ratio, -forecast->exponent);
    }
    const double end[FIELDS] = {(double)forecast->rows * pow(RANGE_OFFSET, (double)rank),
                                forecast->score, forecast->low, forecast->high};
    write_block(work, "law", rank, *law, LAW_STEPS + 1);
    write_block(work, "end", rank, end, 1);
}

/* Over a few decades, the powers of ten are too few labels. */
static void set_log_scores(const drawing *work) {
    const span range = {work->scores.low / 1.15, work->scores.high * 1.15};
    plot_line(&work->picture, "set logscale y\nset yrange [%g:%g]\nset ylabel %s", range.low,
              range.high, plot_text(work->result->summary.metric));
    for (int i = 0; range.high < pow(10, FEW_DECADES) * range.low && i <= FEW_DECADES; i++) {
        const double decade = pow(10, floor(log10(range.low)) + i);
        plot_line(&work->picture, "set ytics add ('%g' %g, '%g' %g)", 2 * decade, 2 * decade,
                  5 * decade, 5 * decade);
    }
}

static void set_axes(const drawing *work) {
    const mercer_compare_candidate *first = work->result->candidates;
    const mercer_forecast *forecast = work->result->forecasts;
    plot_line(&work->picture,
              "set logscale x\nset xrange [%g:%g]\nset xlabel 'training rows'\nset xtics ()",
              work->rows.low / 1.15, work->rows.high * 1.15);
    /* A label needs a twelfth of the axis to itself. */
    const double gap = pow(work->rows.high / work->rows.low, 1.0 / 12);
    double last = 0;
    for (int64_t i = 0; i < first->curve_count + (forecast ? 2 : 0); i++) {
        const int64_t rows = i < first->curve_count    ? first->curve_rows[i]
                             : i == first->curve_count ? forecast->from_rows
                                                       : forecast->rows;
        if ((double)rows >= last * gap) {
            plot_line(&work->picture, "set xtics add ('%" PRId64 "' %" PRId64 ")", rows, rows);
            last = (double)rows;
        }
    }
    const char *metric = work->result->summary.metric;
    if (work->errors && work->scores.low > 0 && work->scores.high > WIDE_RANGE * work->scores.low) {
        set_log_scores(work);
    } else {
        plot_axis(&work->picture, "y", metric, span_widen(work->scores, 0.04));
    }
}

static const char *title_of(const ranking *result, int64_t index) {
    const double strength = ranking_strength(result, index);
    const char *label = plot_spec(result->labels[index]);
    return isnan(strength)
               ? label
               : text_format("%s, %s = %g", label, result->by_lambda ? "lambda" : "C", strength);
}

static void draw_candidate(const drawing *work, int rank, const char *title) {
    /* A single point has no band to show its standard error. */
    const bool single = work->result->candidates->curve_count == 1;
    plot_line(&work->picture,
              "$curve%d using 1:3:4 with filledcurves fillcolor rgb '#%06x' fillstyle transparent "
              "solid 0.18 noborder notitle, "
              "$curve%d using %s linetype %d pointsize 0.7 title %s, \\",
              rank, plot_colour(rank), rank,
              single ? "1:2:3:4 with yerrorbars" : "1:2 with linespoints", rank + 1,
              plot_text(title));
    if (work->result->forecasts) {
        plot_line(&work->picture,
                  "$law%d using 1:2 with linespoints linetype %d dashtype 2 pointtype 6 "
                  "pointinterval %d notitle, "
                  "$end%d using 1:2:3:4 with yerrorbars linetype %d pointtype 6 notitle, \\",
                  rank, rank + 1, LAW_STEPS + 1, rank, rank + 1);
    }
}

void curves_plot(const ranking *result, const char *path) {
    drawing work = {plot_begin(path, 800, 540), result, ranking_scores_errors(result), SPAN_EMPTY,
                    SPAN_EMPTY};
    const char *titles[MOST_CURVES] = {0};
    int count = 0;
    for (int64_t i = 0; i < result->summary.candidate_count; i++) {
        const mercer_compare_candidate *entry = &result->candidates[i];
        if (entry->rank < MOST_CURVES && !entry->failure) {
            titles[entry->rank] = title_of(result, i);
            count++;
            write_curve(&work, entry);
            if (result->forecasts) {
                write_forecast(&work, entry->rank, &result->forecasts[i]);
            }
        }
    }
    set_axes(&work);
    if (count < result->summary.candidate_count) {
        plot_line(&work.picture, "set title 'the best %d of %" PRId64 " candidates'", count,
                  result->summary.candidate_count);
    }
    plot_line(&work.picture, "plot \\");
    for (int rank = 0; rank < count; rank++) {
        draw_candidate(&work, rank, titles[rank]);
    }
    plot_line(&work.picture, "NaN with lines linewidth 2 linecolor 'black' dashtype 2 %s",
              result->forecasts ? "title 'forecast, with its range'" : "notitle");
    plot_finish(&work.picture);
}
