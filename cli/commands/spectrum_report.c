#include "commands/spectrum_report.h"

#include "common/memory.h"
#include "common/output.h"
#include "read/cells.h"

#include <inttypes.h>
#include <math.h>

/* The first ten, then 20, 50, 100, 200, ..., and the last. */
static bool is_shown(int64_t number, int64_t count) {
    int64_t leading = number;
    while (leading % 10 == 0) {
        leading /= 10;
    }
    return number <= 10 || number == count || leading == 1 || leading == 2 || leading == 5;
}

static void print_figure(double value) {
    print(stdout, "  %12s", isnan(value) ? "-" : text_format("%.6g", value));
}

static void print_spectrum(const mercer_spectrum_summary *found) {
    print(stdout, "%s on %" PRId64 " rows: trace %.6g", text_escape(found->kernel), found->rows,
          found->trace);
    if (!isnan(found->alignment)) {
        print(stdout, ", alignment %.6g", found->alignment);
    }
    print(stdout, "\n\n%6s  %12s  %12s  %12s  %12s%s\n", "i", "eigenvalue", "trace so far",
          "r(i-1)", "R(i-1)", found->target_power ? "  target power" : "");
    double sum = 0;
    for (int64_t k = 0; k < found->count; k++) {
        sum += found->eigenvalues[k];
        if (is_shown(k + 1, found->count)) {
            print(stdout, "%6" PRId64, k + 1);
            print_figure(found->eigenvalues[k]);
            print_figure(sum / found->trace);
            print_figure(found->r[k]);
            print_figure(found->R[k]);
            if (found->target_power) {
                print_figure(found->target_power[k]);
            }
            print(stdout, "\n");
        }
    }
}

/* Many categories, such as names, make a long flat tail that is easily misread. */
static void print_inputs(const schema *shape) {
    text_list names = {0};
    for (int64_t j = 0; j < shape->column_count; j++) {
        const int64_t categories = shape->columns[j].category_count;
        APPEND(names.items, names.count,
               categories
                   ? text_format("%s (%" PRId64 " categories)", input_name(shape, j), categories)
                   : input_name(shape, j));
    }
    print(stdout, "inputs, unscaled: %s\n", text_escape(text_join(names.items, names.count)));
}

void spectrum_print(const schema *shape, const mercer_spectrum_summary *spectra, int64_t count) {
    progress_clear();
    if (shape->columns) {
        print_inputs(shape);
    }
    for (int64_t i = 0; i < count; i++) {
        print(stdout, "%s", i ? "\n" : "");
        print_spectrum(&spectra[i]);
    }
}

static json_t *to_json(const mercer_spectrum_summary *found) {
    json_t *object = json_object();
    put_json(object, "kernel", to_json_text(found->kernel));
    put_json(object, "rows", to_json_count(found->rows));
    put_json(object, "converged", json_boolean(found->converged));
    put_json(object, "trace", to_json_number(found->trace));
    put_json(object, "eigenvalues", to_json_numbers(found->eigenvalues, found->count));
    put_json(object, "r", to_json_numbers(found->r, found->count));
    put_json(object, "R", to_json_numbers(found->R, found->count));
    if (found->target_power) {
        put_json(object, "alignment", to_json_number(found->alignment));
        put_json(object, "target_power", to_json_numbers(found->target_power, found->count));
    }
    return object;
}

void spectrum_print_json(const mercer_spectrum_summary *spectra, int64_t count) {
    if (count == 1) {
        write_json(stdout, to_json(spectra));
        return;
    }
    json_t *all = json_array();
    for (int64_t i = 0; i < count; i++) {
        json_array_append_new(all, to_json(&spectra[i]));
    }
    write_json(stdout, json_pack("{s:o}", "spectra", all));
}
