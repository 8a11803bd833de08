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
} columns[] = {{"#", false},        {"kernel", true}, {"rows", false},  {"lambda", false},
               {"rank", false},     {"norm", false},  {"bias2", false}, {"bias2+noise", false},
               {"variance", false}, {"mse", false},   {"risk", false},  {"realized", false},
               {"stderr", false},   {"method", true}, {"note", true}};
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

static void fill_row(const risk_report *report, int64_t index, const char *kernel,
                     const char **row) {
    const mercer_risk_candidate *candidate = &report->candidates[index];
    const bool many_samples = report->options->rows_count || report->options->splits;
    const char *const cells[COLUMNS] = {text_format("%" PRId64, index + 1),
                                        kernel,
                                        many_samples ? text_format("%" PRId64, candidate->rows)
                                                     : "",
                                        figure(candidate->lambda, 6),
                                        text_format("%" PRId64, candidate->rank),
                                        figure(candidate->norm, 6),
                                        figure(candidate->bias2, 6),
                                        figure(candidate->bias2_plus_noise, 6),
                                        figure(candidate->variance, 6),
                                        figure(candidate->mse, 6),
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

static void print_sample(const risk_report *report) {
    const dataset *data = report->data;
    const mercer_risk_options *options = report->options;
    text_list names = {0};
    for (int64_t j = 0; j < data->schema.column_count; j++) {
        APPEND(names.items, names.count, input_name(&data->schema, j));
    }
    const char *inputs = text_escape(text_join(names.items, names.count));
    if (options->rows_count) {
        print(stdout, "means over %" PRId64 " drawn sample%s; inputs: %s\n\n", options->repeats,
              options->repeats == 1 ? "" : "s", inputs);
        return;
    }
    print(stdout, "%" PRId64 " rows%s; inputs: %s; target: %s\n\n", data->rows,
          options->splits ? text_format(" in %" PRId64 " parts", options->splits) : "", inputs,
          data->has_target ? text_escape(target_name(&data->schema, 0)) : "none");
}

void risk_print(const risk_report *report) {
    const int64_t count = report->count;
    const char **kernels = allocate(count, sizeof *kernels);
    for (int64_t i = 0; i < count; i++) {
        kernels[i] = text_escape(report->candidates[i].kernel);
    }
    kernels = text_shorten(kernels, count);
    const char **cells = allocate_matrix(count + 1, COLUMNS, sizeof *cells);
    for (int64_t i = 0; i < count; i++) {
        fill_row(report, i, kernels[i], cells + (i + 1) * COLUMNS);
    }
    int widths[COLUMNS] = {0};
    for (int j = 0; j < COLUMNS; j++) {
        cells[j] = columns[j].heading;
        for (int64_t i = 1; i <= count; i++) {
            const size_t length = strlen(cells[i * COLUMNS + j]);
            widths[j] = (int)fmax(widths[j], length ? fmax(length, strlen(cells[j])) : 0);
        }
    }
    print_sample(report);
    for (int64_t i = 0; i <= count; i++) {
        print_row(cells + i * COLUMNS, widths);
    }
    if (norms_need_caution(report->candidates, count)) {
        print(stdout, "\nNote: %s.\n", NORM_CAUTION);
    }
}

static json_t *candidate_to_json(const mercer_risk_candidate *candidate, int64_t beta_count) {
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
    put_json(object, "rows", to_json_count(candidate->rows));
    put_json(object, "features", to_json_count(candidate->features ? candidate->features : -1));
    put_json(object, "mse", to_json_number(candidate->mse));
    put_json(object, "bias2_plus_noise", to_json_number(candidate->bias2_plus_noise));
    put_json(object, "unseen_beta",
             candidate->unseen_beta ? to_json_numbers(candidate->unseen_beta, beta_count)
                                    : json_null());
    return object;
}

void risk_print_json(const risk_report *report, double seconds) {
    json_t *entries = json_array();
    for (int64_t i = 0; i < report->count; i++) {
        json_array_append_new(
            entries, candidate_to_json(&report->candidates[i], report->options->beta_count));
    }
    if (norms_need_caution(report->candidates, report->count)) {
        note("%s", NORM_CAUTION);
    }
    write_json(stdout, json_pack("{s:o, s:{s:f, s:f}}", "candidates", entries, "seconds", "read",
                                 report->data->seconds, "risk", seconds));
}

void risk_write_predictions(const risk_report *report, const char *path, int64_t rows) {
    output file = output_open(path);
    for (int64_t i = 0; i < report->count; i++) {
        const mercer_risk_candidate *one = &report->candidates[i];
        write_text_cell(
            file.stream, i,
            report->options->lambda_count > 1
                ? text_format("%s lambda=%s", one->kernel, format_decimal(one->lambda).text)
                : one->kernel);
    }
    print(file.stream, "\n");
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < report->count; i++) {
            write_number_cell(file.stream, i, report->candidates[i].predictions[row]);
        }
        print(file.stream, "\n");
    }
    output_close(&file);
}
