#include "commands/risk_table.h"

#include "common/memory.h"
#include "common/output.h"
#include "read/cells.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char NORM_CAUTION[] =
    "each norm is in its own kernel's space, so norms of different kernels are not comparable";

static const struct column {
    const char *heading;
    bool is_text;
} columns[] = {{"#", false},        {"kernel", true},  {"lambda", false},   {"rank", false},
               {"norm", false},     {"bias2", false},  {"variance", false}, {"risk", false},
               {"realized", false}, {"stderr", false}, {"method", true},    {"note", true}};
enum { COLUMNS = COUNT_OF(columns) };

static double error_under(const mercer_risk_candidate *candidate, const char *method) {
    return text_equal(candidate->method, method) ? candidate->error : NAN;
}

static bool norms_need_caution(const mercer_risk_candidate *candidates, int64_t count) {
    bool differ = false;
    for (int64_t i = 1; i < count; i++) {
        differ = differ || !text_equal(candidates[i].kernel, candidates->kernel);
    }
    return differ && !isnan(candidates->norm);
}

static const char *figure(double value, int digits) {
    return isnan(value) ? "" : text_format("%.*g", digits, value);
}

static const char *remark(const mercer_risk_candidate *candidate) {
    if (candidate->same_as < 0) {
        return candidate->truncated ? "truncated" : "";
    }
    return text_format("%ssame predictor as %" PRId64, candidate->truncated ? "truncated; " : "",
                       candidate->same_as + 1);
}

static void fill_row(const mercer_risk_candidate *candidate, int64_t index, const char **row) {
    const char *const cells[COLUMNS] = {text_format("%" PRId64, index + 1),
                                        text_escape(candidate->kernel),
                                        figure(candidate->lambda, 6),
                                        text_format("%" PRId64, candidate->rank),
                                        figure(candidate->norm, 6),
                                        figure(candidate->bias2, 6),
                                        figure(candidate->variance, 6),
                                        figure(candidate->risk, 6),
                                        figure(candidate->realized, 6),
                                        figure(error_under(candidate, "sampled"), 2),
                                        candidate->method,
                                        remark(candidate)};
    memcpy(row, cells, sizeof cells);
}

/* A column of width 0 is left out. */
static void print_row(const char *const *cells, const int *widths) {
    int end = COLUMNS;
    while (widths[end - 1] == 0 || !*cells[end - 1]) {
        end--;
    }
    for (int j = 0; j < end; j++) {
        const int padded = !columns[j].is_text ? widths[j] : j + 1 < end ? -widths[j] : 0;
        if (widths[j] > 0) {
            print(stdout, "%s%*s", j > 0 ? "  " : "", padded, cells[j]);
        }
    }
    print(stdout, "\n");
}

static void print_sample(const dataset *data) {
    text_list names = {0};
    for (int64_t j = 0; j < data->schema.column_count; j++) {
        APPEND(names.items, names.count, input_name(&data->schema, j));
    }
    print(stdout, "%" PRId64 " rows; inputs: %s; target: %s\n\n", data->rows,
          text_escape(text_join(names.items, names.count)),
          data->has_target ? text_escape(target_name(&data->schema, 0)) : "none");
}

void risk_print(const dataset *data, const mercer_risk_candidate *candidates, int64_t count) {
    const char **cells = allocate_matrix(count + 1, COLUMNS, sizeof *cells);
    for (int64_t i = 0; i < count; i++) {
        fill_row(&candidates[i], i, cells + (i + 1) * COLUMNS);
    }
    int widths[COLUMNS] = {0};
    for (int j = 0; j < COLUMNS; j++) {
        cells[j] = columns[j].heading;
        for (int64_t i = 1; i <= count; i++) {
            const size_t length = strlen(cells[i * COLUMNS + j]);
            widths[j] = (int)fmax(widths[j], length ? fmax(length, strlen(cells[j])) : 0);
        }
    }
    print_sample(data);
    for (int64_t i = 0; i <= count; i++) {
        print_row(cells + i * COLUMNS, widths);
    }
    if (norms_need_caution(candidates, count)) {
        print(stdout, "\nNote: %s.\n", NORM_CAUTION);
    }
}

static json_t *candidate_to_json(const mercer_risk_candidate *candidate) {
    json_t *object = json_object();
    put_json(object, "kernel", to_json_text(candidate->kernel));
    put_json(object, "lambda", to_json_number(candidate->lambda));
    put_json(object, "rank", to_json_count(candidate->rank));
    put_json(object, "truncated", json_boolean(candidate->truncated));
    put_json(object, "norm", to_json_number(candidate->norm));
    put_json(object, "bias2", to_json_number(candidate->bias2));
    put_json(object, "variance", to_json_number(candidate->variance));
    put_json(object, "risk", to_json_number(candidate->risk));
    put_json(object, "realized", to_json_number(candidate->realized));
    put_json(object, "method", to_json_text(candidate->method));
    put_json(object, "stderr", to_json_number(error_under(candidate, "sampled")));
    put_json(object, "quadrature_error", to_json_number(error_under(candidate, "quadrature")));
    put_json(object, "same_as", to_json_count(candidate->same_as));
    return object;
}

void risk_print_json(const dataset *data, const mercer_risk_candidate *candidates, int64_t count,
                     double seconds) {
    json_t *entries = json_array();
    for (int64_t i = 0; i < count; i++) {
        json_array_append_new(entries, candidate_to_json(&candidates[i]));
    }
    if (norms_need_caution(candidates, count)) {
        note("%s", NORM_CAUTION);
    }
    write_json(stdout, json_pack("{s:o, s:{s:f, s:f}}", "candidates", entries, "seconds", "read",
                                 data->seconds, "risk", seconds));
}
