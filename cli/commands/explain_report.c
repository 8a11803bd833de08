#include "commands/explain_report.h"

#include "common/memory.h"
#include "plot/bars.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_COLUMNS = 20, WIDEST_LABEL = 50 };

static int by_importance(const void *left, const void *right, void *importance) {
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    const double lead = ((const double *)importance)[b] - ((const double *)importance)[a];
    return lead != 0 ? (lead > 0) - (lead < 0) : (a > b) - (a < b);
}

static int64_t *rank_columns(const explained *result) {
    int64_t *order = allocate(result->columns, sizeof *order);
    for (int64_t j = 0; j < result->columns; j++) {
        order[j] = j;
    }
    qsort_r(order, (size_t)result->columns, sizeof *order, by_importance, result->found.importance);
    return order;
}

static double sum_of(const double *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static double mean_base(const explained *result) {
    double excess = 0;
    for (int64_t i = 0; i < result->rows; i++) {
        excess += (result->found.bases[i] - *result->found.bases) / (double)result->rows;
    }
    return *result->found.bases + excess;
}

static double row_score(const explained *result) {
    return *result->found.bases + sum_of(result->found.values, result->columns);
}

/* The root mean square, over the rows, of a column's standard errors. */
static double column_error(const explained *result, int64_t column) {
    double squares = 0;
    for (int64_t i = 0; i < result->rows; i++) {
        squares += pow(result->found.errors[i * result->columns + column], 2);
    }
    return sqrt(squares / (double)result->rows);
}

static double largest_error(const explained *result) {
    double largest = 0;
    for (int64_t j = 0; j < result->columns; j++) {
        largest = fmax(largest, column_error(result, j));
    }
    return largest;
}

/* The columns that matter most, and then all the others as one. */
static bars list_columns(const explained *result) {
    const int64_t *order = rank_columns(result);
    const double *values = result->row ? result->found.values : result->found.importance;
    const int64_t shown = result->columns > SHOWN_COLUMNS + 1 ? SHOWN_COLUMNS : result->columns;
    bars chart = {.count = shown + (shown < result->columns),
                  .labels = allocate(shown + 1, sizeof *chart.labels),
                  .lengths = allocate(shown + 1, sizeof *chart.lengths),
                  .errors = allocate(shown + 1, sizeof *chart.errors)};
    chart.labels[shown] = text_format("%" PRId64 " others", result->columns - shown);
    for (int64_t k = 0; k < result->columns; k++) {
        const int64_t j = order[k];
        const int64_t at = k < shown ? k : shown;
        chart.lengths[at] += values[j];
        chart.errors[at] = hypot(chart.errors[at], column_error(result, j));
        if (k < shown) {
            chart.labels[k] = result->row
                                  ? text_format("%s = %s", result->names[j], result->cells[j])
                                  : result->names[j];
        }
    }
    chart.errors = result->found.exact ? NULL : chart.errors;
    chart.title = result->row
                      ? text_format("row %" PRId64 ": %s is %.4g, from a base of %.4g", result->row,
                                    result->subject, row_score(result), mean_base(result))
                      : text_format("%s, over %" PRId64 " row%s", result->subject, result->rows,
                                    result->rows == 1 ? "" : "s");
    return chart;
}

void explained_print(const explained *result) {
    const bars chart = list_columns(result);
    int width = (int)strlen("column");
    for (int64_t k = 0; k < chart.count; k++) {
        chart.labels[k] = text_escape(chart.labels[k]);
        width = (int)fmax(width, (double)strnlen(chart.labels[k], WIDEST_LABEL));
    }
    print(stdout, "%s Shapley values for %s\n\n", chart.errors ? "sampled" : "exact",
          text_escape(chart.title));
    print(stdout, "%-*s  %10s%s\n", width, "column", result->row ? "value" : "importance",
          chart.errors ? "    stderr" : "");
    for (int64_t k = 0; k < chart.count; k++) {
        print(stdout, "%-*s  %10.4g%s\n", width, chart.labels[k], chart.lengths[k],
              chart.errors ? text_format("  %8.2g", chart.errors[k]) : "");
    }
}

static json_t *columns_to_json(const explained *result, const double *values) {
    const int64_t *order = rank_columns(result);
    json_t *list = json_array();
    for (const int64_t *j = order; j < order + result->columns; j++) {
        json_t *entry = json_object();
        put_json(entry, "column", to_json_text(result->names[*j]));
        put_json(entry, "value", to_json_number(values[*j]));
        put_json(entry, "stderr", to_json_number(column_error(result, *j)));
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *explained_to_json(const explained *result) {
    json_t *object = json_object();
    put_json(object, "method", to_json_text(result->found.exact ? "exact" : "sampled"));
    put_json(object, "rows", to_json_count(result->rows));
    put_json(object, "base", to_json_number(mean_base(result)));
    put_json(object, "stderr", to_json_number(largest_error(result)));
    put_json(object, "importance", columns_to_json(result, result->found.importance));
    put_json(object, "score", to_json_number(result->row ? row_score(result) : NAN));
    put_json(object, "values",
             result->row ? columns_to_json(result, result->found.values) : json_null());
    return object;
}

void explained_write(const explained *result, FILE *stream) {
    write_text_cell(stream, 0, "base");
    for (int64_t j = 0; j < result->columns; j++) {
        write_text_cell(stream, 1, result->names[j]);
    }
    for (int64_t i = 0; i < result->rows; i++) {
        print(stream, "\n");
        write_number_cell(stream, 0, result->found.bases[i]);
        for (int64_t j = 0; j < result->columns; j++) {
            write_number_cell(stream, 1, result->found.values[i * result->columns + j]);
        }
    }
    print(stream, "\n");
}

void explained_plot(const explained *result, const char *path) {
    bars chart = list_columns(result);
    chart.errors = result->row ? chart.errors : NULL; /* they are those of a single row's values */
    chart.axis = !result->row   ? "mean absolute Shapley value"
                 : chart.errors ? "Shapley value, ± 2 standard errors"
                                : "Shapley value";
    draw_bars(&chart, path);
}
