#include "commands/gram_map.h"

#include "commands/formula.h"
#include "common/memory.h"
#include "common/number_table.h"
#include "read/cells.h"

#include <inttypes.h>
#include <math.h>

mercer_matrix map_features(const session *run, const char *map, const dataset *data,
                           const mercer_data *other) {
    /* The features of `linear` are the inputs, but its note would name the wrong map. */
    mercer_features *encoded = NULL;
    const bool quiet = report_set_quiet(true);
    check(run, mercer_design_matrix(run->context, "linear", data->data, other, &encoded));
    report_set_quiet(quiet);
    const mercer_matrix inputs = view_of(encoded);
    if (!inputs_are_numbers(&data->schema) || inputs.columns != data->schema.column_count) {
        fail("--map needs inputs that are plain numbers, not categories or very wide sparse rows; "
             "set those aside with --ignore, or use --kernel");
    }
    formula *features = formula_parse("--map", map, &data->schema);
    const text_list names = formula_items(features);
    double *values = allocate_matrix(inputs.rows, names.count, sizeof *values);
    formula_evaluate(features, inputs.rows, inputs.values, values);
    formula_destroy(features);
    mercer_features_destroy(encoded);
    for (int64_t at = 0; at < inputs.rows * names.count; at++) {
        if (!isfinite(values[at])) {
            fail("--map: %s is not finite at row %" PRId64 " of %s",
                 text_excerpt(names.items[at % names.count]), at / names.count + 1,
                 run->arguments.items[other != NULL]);
        }
    }
    return (mercer_matrix){sizeof(mercer_matrix), inputs.rows, names.count, names.items, values};
}

static mercer_data *as_data(const session *run, mercer_matrix design) {
    mercer_data *data = NULL;
    check(run, mercer_data_dense(run->context, design.rows, design.columns, MERCER_FLOAT64,
                                 design.values, design.columns, 1, &data));
    return data;
}

void map_gram_bands(const session *run, const char *map, const dataset *data,
                    const mercer_data *other, mercer_band_receiver receive, void *user) {
    mercer_data *sources = as_data(run, map_features(run, map, data, NULL));
    mercer_data *queries = other ? as_data(run, map_features(run, map, data, other)) : NULL;
    check(run, mercer_gram_bands(run->context, "linear", sources, queries, receive, user));
    mercer_data_destroy(queries);
    mercer_data_destroy(sources);
}
