/* A comparison's learning curves and forecasts, as tables and as JSON. */
#include "commands/compare_report.h"
#include "plot/gnuplot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The candidates to list, by rank, and the width of their labels. */
typedef struct listing {
    const ranking *result;
    const int64_t *order;
    int64_t count;
    int width;
} listing;

enum { NARROWEST_POINT = 10, RANGE_WIDTH = 22 };

static const char *cell_text(int digits, double value) {
    return isnan(value) ? "-" : text_format("%.*g", digits, value);
}

static void start_heading(const listing *table) {
    print(stdout, "rank   %-*s  %9s", table->width, "kernel",
          table->result->by_lambda ? "lambda" : "C");
}

static void start_row(const listing *table, int64_t rank) {
    const int64_t index = table->order[rank];
    print(stdout, "%4" PRId64 "   %-*s  %9s", rank + 1, table->width,
          plot_spec(table->result->labels[index]),
          cell_text(4, ranking_strength(table->result, index)));
}

static const char *point_text(const listing *table, int64_t rank, int64_t i) {
    const mercer_compare_candidate *row = &table->result->candidates[table->order[rank]];
    return isnan(row->curve_scores[i]) ? "-"
                                       : text_format("%.5g (%s)", row->curve_scores[i],
                                                     cell_text(2, row->curve_standard_errors[i]));
}

static void print_curves(const listing *table) {
    const mercer_compare_candidate *first = table->result->candidates;
    int width = NARROWEST_POINT;
    for (int64_t at = 0; at < table->count * first->curve_count; at++) {
        const char *text = point_text(table, at / first->curve_count, at % first->curve_count);
        width = (int)fmax(width, (double)strlen(text));
    }
    print(stdout, "\n%s (stderr) by training rows\n", table->result->summary.metric);
    start_heading(table);
    for (int64_t i = 0; i < first->curve_count; i++) {
        print(stdout, "  %*" PRId64, width, first->curve_rows[i]);
    }
    for (int64_t rank = 0; rank < table->count; rank++) {
        print(stdout, "\n");
        start_row(table, rank);
        for (int64_t i = 0; i < first->curve_count; i++) {
            print(stdout, "  %*s", width, point_text(table, rank, i));
        }
    }
    print(stdout, "\n");
}

static void print_forecasts(const listing *table) {
    const mercer_forecast *forecasts = table->result->forecasts;
    print(stdout, "\n%s forecast at %" PRId64 " rows, from further fits on about %" PRId64 "\n",
          table->result->summary.metric, forecasts->rows, forecasts->from_rows);
    start_heading(table);
    print(stdout, "  %10s  %*s  %8s\n", "forecast", RANGE_WIDTH, "likely range", "exponent");
    for (int64_t rank = 0; rank < table->count; rank++) {
        const mercer_forecast *row = &forecasts[table->order[rank]];
        start_row(table, rank);
        print(stdout, "  %10s  %*s  %8s%s%s\n", cell_text(4, row->score), RANGE_WIDTH,
              isnan(row->low) ? "-" : text_format("%.4g to %.4g", row->low, row->high),
              cell_text(2, row->exponent), row->caution ? "  " : "",
              row->caution ? row->caution : "");
    }
    print(stdout,
          "\nOn public data, about 9 in 10 such ranges held the real score. A forecast does "
          "not know\nthe noise in the labels, which no number of rows removes.\n");
}

void curves_print(const ranking *result, const int64_t *order, int64_t count) {
    listing table = {result, order, 0, (int)strlen("kernel")};
    for (; table.count < count && !result->candidates[order[table.count]].failure; table.count++) {
        const char *label = plot_spec(result->labels[order[table.count]]);
        table.width = (int)fmax(table.width, (double)strlen(label));
    }
    if (ranking_has_curves(result)) {
        print_curves(&table);
    }
    if (result->forecasts) {
        print_forecasts(&table);
    }
}

static json_t *curve_to_json(const mercer_compare_candidate *row) {
    json_t *points = json_array();
    for (int64_t i = 0; i < row->curve_count; i++) {
        json_t *point = json_object();
        put_json(point, "rows", to_json_count(row->curve_rows[i]));
        put_json(point, "score", to_json_number(row->curve_scores[i]));
        put_json(point, "stderr", to_json_number(row->curve_standard_errors[i]));
        if (json_array_append_new(points, point) != 0) {
            fail("out of memory");
        }
    }
    return points;
}

static json_t *forecast_to_json(const mercer_forecast *forecast) {
    json_t *object = json_object();
    put_json(object, "rows", to_json_count(forecast->rows));
    put_json(object, "score", to_json_number(forecast->score));
    put_json(object, "low", to_json_number(forecast->low));
    put_json(object, "high", to_json_number(forecast->high));
    put_json(object, "from_rows", to_json_count(forecast->from_rows));
    put_json(object, "from_score", to_json_number(forecast->from_score));
    put_json(object, "exponent", to_json_number(forecast->exponent));
    put_json(object, "caution", to_json_text(forecast->caution));
    return object;
}

void curves_put_json(const ranking *result, int64_t index, json_t *candidate) {
    if (ranking_has_curves(result)) {
        put_json(candidate, "curve", curve_to_json(&result->candidates[index]));
    }
    if (result->forecasts) {
        put_json(candidate, "forecast", forecast_to_json(&result->forecasts[index]));
    }
}
