#include "plot/report_page.h"

#include "common/memory.h"
#include "read/cells.h"

#include <inttypes.h>
#include <string.h>

/* Past these many classes, the confusion matrix has no room for rates, and then for counts. */
enum { MOST_RATES_SHOWN = 6, MOST_COUNTS_SHOWN = 12, LONGEST_LEVEL_TICS = 28 };
enum { NAME_END = 7 }; /* in bytes */

static const span UNIT = {0, 1};
static const char DIAGONAL[] = "x with lines linecolor 'gray40' linewidth 1 dashtype 2 notitle";
static const char DOTS[] = "with points pointtype 7 pointsize 0.5 linewidth 0.1";

mercer_report *scene_judge(const scene *self, const char *positive) {
    if (self->summary.task != MERCER_TASK_NOVELTY && !self->data->has_target) {
        fail("the predictions are set against the target, but the data has no column '%s'; see "
             "--target and --labels",
             target_name(self->shape, 0));
    }
    mercer_report *report = NULL;
    check(self->run,
          mercer_judge(self->run->context, self->model, self->data->data, positive, &report));
    return report;
}

mercer_report_summary report_summary_of(const mercer_report *report) {
    mercer_report_summary summary = {.size = sizeof summary};
    mercer_report_describe(report, &summary);
    return summary;
}

/* The curves of one kind, written as data blocks $KIND_0, $KIND_1, .... */
typedef struct curves {
    const char *blocks[PLOT_COLOURS], *names[PLOT_COLOURS];
    int count;
    span x, y, differences; /* the last of x - y */
} curves;

/* Cuts the middle out of a long name, between characters: like names often differ at one end. */
static const char *shorten(const char *name) {
    if (strlen(name) <= 2 * NAME_END + 3) {
        return name;
    }
    int head = NAME_END;
    const char *tail = name + strlen(name) - NAME_END;
    while (head > 0 && is_continuation(name[head])) {
        head--;
    }
    while (is_continuation(*tail)) {
        tail++;
    }
    return text_format("%.*s..%s", head, name, tail);
}

/* Whether a class is among the commonest, as many of which are drawn as there are colours. */
static bool is_drawn(const mercer_report_summary *found, int64_t c) {
    int64_t ahead = 0;
    for (int64_t k = 0; k < found->class_count; k++) {
        ahead += found->class_weights[k] > found->class_weights[c] ||
                 (found->class_weights[k] == found->class_weights[c] && k < c);
    }
    return ahead < PLOT_COLOURS;
}

static curves write_curves(const plot *picture, const scene *self, const mercer_report *report,
                           mercer_curve kind) {
    const mercer_report_summary found = report_summary_of(report);
    const int64_t count = found.class_count ? found.class_count : self->summary.target_count;
    curves all = {.x = SPAN_EMPTY, .y = SPAN_EMPTY, .differences = SPAN_EMPTY};
    mercer_matrix points = {.size = sizeof points};
    for (int64_t i = 0; i < count && all.count < PLOT_COLOURS; i++) {
        if (!mercer_report_curve(report, kind, i, &points) || !is_drawn(&found, i)) {
            continue;
        }
        all.blocks[all.count] = text_format("curve_%d_%" PRId64, kind, i);
        all.names[all.count] =
            shorten(found.class_count ? found.classes[i] : target_name(self->shape, i));
        plot_data(picture, all.blocks[all.count++], points.values, points.rows, 2);
        all.x = span_with(all.x, points.values, points.rows, 2);
        all.y = span_with(all.y, points.values + 1, points.rows, 2);
        for (const double *at = points.values; at < points.values + 2 * points.rows; at += 2) {
            all.differences = span_with(all.differences, &(double){at[0] - at[1]}, 1, 1);
        }
    }
    return all;
}

/* `guide` is an item to draw beneath. Only several curves need a key. */
static void plot_curves(const plot *picture, const curves *all, const char *columns,
                        const char *style, const char *guide) {
    const char *items = guide;
    for (int i = 0; i < all->count; i++) {
        items = text_format("%s, $%s using %s %s linecolor rgb '#%s%06x' title %s", items,
                            all->blocks[i], columns, style, style == DOTS ? "70" : "00",
                            plot_colour(i), plot_text(all->count > 1 ? all->names[i] : ""));
    }
    plot_line(picture, "plot %s", items);
}

/* "auc 0.91", after a comma; or nothing. */
static const char *quote_score(const mercer_report_summary *found, const char *name) {
    const int at = text_find(name, found->score_names, (int)found->score_count);
    return at < 0 || isnan(found->scores[at]) ? ""
                                              : text_format(", %s %.3g", name, found->scores[at]);
}

static void set_title(const plot *picture, const char *title, const mercer_report *report,
                      const char *score) {
    const mercer_report_summary found = report_summary_of(report);
    plot_line(picture, "set title %s",
              plot_text(text_format("%s%s", title, quote_score(&found, score))));
}

void draw_confusion(const plot *picture, const scene *self, const mercer_report *report) {
    const mercer_report_summary found = report_summary_of(report);
    const int64_t rows = found.class_count;
    const int64_t count = self->summary.class_count;
    double(*cells)[4] = allocate(rows * count, sizeof *cells);
    const char **names = allocate(rows, sizeof *names);
    size_t letters = 0;
    for (int64_t c = 0, at = 0; c < rows; c++) {
        names[c] = shorten(found.classes[c]);
        letters += strlen(names[c]) + 2;
        for (int64_t k = 0; k < count; k++, at++) {
            const double weight = found.confusion[c * rows + k];
            const double share = weight > 0 ? weight / found.class_weights[c] : 0;
            memcpy(cells[at], (double[]){(double)k, (double)c, share, weight}, sizeof *cells);
        }
    }
    const char *name = target_name(self->shape, 0);
    plot_data(picture, "cells", *cells, rows * count, 4);
    plot_axis(picture, "x", text_format("predicted %s", name), (span){-0.5, (double)count - 0.5});
    plot_axis(picture, "y", text_format("actual %s", name), (span){(double)rows - 0.5, -0.5});
    plot_axis(picture, "cb", "share of the actual class", UNIT);
    plot_tics(picture, "x", names, count);
    plot_tics(picture, "y", names, rows);
    plot_line(picture, "set palette defined (0 '#f7fbff', 1 '#6baed6', 2 '#08306b')\nunset key%s%s",
              letters > LONGEST_LEVEL_TICS ? "\nset xtics rotate by 90 right" : "",
              rows > MOST_COUNTS_SHOWN ? "\nset xtics font ',7'\nset ytics font ',7'" : "");
    plot_line(picture,
              "plot $cells with image pixels, $cells using 1:2:(%s):($3 > 0.6 ? 0xffffff : 0) with "
              "labels textcolor rgb variable%s",
              rows <= MOST_RATES_SHOWN    ? "sprintf(\"%.6g\\n%.0f%%\", $4, 100 * $3)"
              : rows <= MOST_COUNTS_SHOWN ? "sprintf('%.4g', $4)"
                                          : "''",
              rows <= MOST_RATES_SHOWN ? " offset 0,0.5" : " font ',8'");
}

static void draw_rankings(const plot *picture, const scene *self, const mercer_report *report) {
    const mercer_report_summary found = report_summary_of(report);
    const curves roc = write_curves(picture, self, report, MERCER_CURVE_ROC);
    const curves precision = write_curves(picture, self, report, MERCER_CURVE_PRECISION_RECALL);
    set_title(picture, "ROC", report, "auc");
    plot_axis(picture, "x", "false positive rate", span_widen(UNIT, 0.01));
    plot_axis(picture, "y", "true positive rate", span_widen(UNIT, 0.01));
    plot_line(picture, "set key inside bottom right vertical");
    plot_curves(picture, &roc, "1:2", "with lines linewidth 2", DIAGONAL);
    set_title(picture, "precision and recall", report, "average-precision");
    plot_axis(picture, "x", "recall", span_widen(UNIT, 0.01));
    plot_axis(picture, "y", "precision", span_widen(UNIT, 0.01));
    plot_line(picture, "unset key");
    const int at = text_find("average-precision", found.score_names, (int)found.score_count);
    plot_curves(picture, &precision, "1:2", "with lines linewidth 2",
                text_format("%.17e%s", found.baselines[at], DIAGONAL + 1));
}

static void draw_calibration(const plot *picture, const scene *self, const mercer_report *report) {
    const curves all = write_curves(picture, self, report, MERCER_CURVE_CALIBRATION);
    const bool probable = self->summary.probability;
    set_title(picture, probable ? "calibration" : "no probabilities, so shares by score", report,
              "brier");
    plot_axis(picture, "x",
              probable ? "mean probability, in tenths of the rows"
                       : "mean score, in tenths of the rows",
              span_widen(probable ? UNIT : all.x, 0.02));
    plot_axis(picture, "y", "share that is of the class", span_widen(UNIT, 0.02));
    plot_curves(picture, &all, "1:2", "with linespoints pointtype 7 linewidth 2",
                probable ? DIAGONAL : "NaN notitle");
}

static const char *value_name(const scene *self) {
    return self->summary.target_count > 1 ? "value" : target_name(self->shape, 0);
}

void draw_predicted(const plot *picture, const scene *self, const mercer_report *report) {
    const curves all = write_curves(picture, self, report, MERCER_CURVE_AGREEMENT);
    const span both = {fmin(all.x.low, all.y.low), fmax(all.x.high, all.y.high)};
    plot_axis(picture, "x", text_format("actual %s", value_name(self)), span_widen(both, 0.04));
    plot_axis(picture, "y", text_format("predicted %s", value_name(self)), span_widen(both, 0.04));
    plot_curves(picture, &all, "1:2", DOTS, DIAGONAL);
}

static void draw_residuals(const plot *picture, const scene *self, const mercer_report *report) {
    const curves all = write_curves(picture, self, report, MERCER_CURVE_AGREEMENT);
    set_title(picture, "residuals", report, "rmse");
    plot_axis(picture, "x", text_format("predicted %s", value_name(self)), span_widen(all.y, 0.04));
    plot_axis(picture, "y", "actual less predicted",
              span_widen(span_with(all.differences, &(double){0}, 1, 1), 0.04));
    plot_line(picture, "unset key");
    plot_curves(picture, &all, "2:($1 - $2)", DOTS, text_format("0%s", DIAGONAL + 1));
}

static void draw_coverage(const plot *picture, const scene *self, const mercer_report *report) {
    const curves all = write_curves(picture, self, report, MERCER_CURVE_COVERAGE);
    set_title(picture, "intervals; at 0.9", report, "coverage");
    plot_axis(picture, "x", "level", UNIT);
    plot_axis(picture, "y", "share of the rows inside", span_widen(UNIT, 0.02));
    plot_curves(picture, &all, "1:2", "with linespoints pointtype 7 linewidth 2", DIAGONAL);
}

void draw_report_page(const scene *self, const mercer_report *report) {
    enum { PANEL_WIDTH = 540, PANEL_HEIGHT = 460 };
    const mercer_report_summary found = report_summary_of(report);
    const bool covers = mercer_report_curve(report, MERCER_CURVE_COVERAGE, 0,
                                            &(mercer_matrix){.size = sizeof(mercer_matrix)});
    const int down = found.class_count ? 2 : 1;
    const int across = covers ? 3 : 2;
    const char *title = text_format("%s on %" PRId64 " row%s", value_name(self), found.rows,
                                    found.rows == 1 ? "" : "s");
    title = found.positive < 0
                ? title
                : text_format("%s; the positive class is %s", title, found.classes[found.positive]);
    plot picture = plot_begin(self->path, across * PANEL_WIDTH, down * PANEL_HEIGHT + 30);
    plot_line(&picture, "set multiplot layout %d,%d title %s", down, across, plot_text(title));
    if (found.class_count) {
        draw_rankings(&picture, self, report);
        draw_calibration(&picture, self, report);
        set_title(&picture, "confusion", report, "accuracy");
        draw_confusion(&picture, self, report);
    } else {
        set_title(&picture, "predictions", report, "r2");
        plot_line(&picture, "set key inside top left vertical");
        draw_predicted(&picture, self, report);
        draw_residuals(&picture, self, report);
    }
    if (covers) {
        draw_coverage(&picture, self, report);
    }
    plot_line(&picture, "unset multiplot");
    plot_finish(&picture);
}
