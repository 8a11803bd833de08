/* Turns the numbers of a plain table into inputs and targets, in place where it can. */
#include "common/memory.h"
#include "read/formats.h"
#include "read/layout.h"
#include "read/plain_table.h"
#include "read/useless.h"

#include <math.h>

static column_values plain_column(const plain_table *table, int64_t column) {
    return (column_values){table->values + column, table->rows, table->head.width};
}

static double *copy_columns(const plain_table *table, const int64_t *columns, int64_t count) {
    double *copy = allocate_matrix(table->rows, count, sizeof *copy);
    for (int64_t at = 0, row = 0; row < table->rows; row++) {
        for (int64_t j = 0; j < count; j++) {
            copy[at++] = table->values[row * table->head.width + columns[j]];
        }
    }
    return copy;
}

/* Whether the labels are whole numbers, as the library would spell them itself. */
static bool are_usual_spellings(const dictionary *spellings) {
    bool usual = true;
    for (int64_t k = 0; usual && k < spellings->count; k++) {
        const char *text = spellings->words[k].text;
        double value = 0;
        usual = !parse_decimal(text, &value) ||
                (fabs(value) < 1e6 && text_equal(text, text_format("%d", (int)value)));
    }
    return usual;
}

/* The inputs move to the start of each row, where they stay. */
static void take_plain_inputs(const plain_table *table, const data_request *request, layout *plan,
                              dataset *out) {
    const bool *kept = layout_select(plan, "--keep", request->flags->keep);
    mercer_column *columns = allocate(plan->input_count, sizeof *columns);
    int64_t count = 0;
    bool in_place = true;
    for (int64_t j = 0; j < plan->input_count; j++) {
        const int64_t column = plan->inputs[j];
        columns[count] = (mercer_column){.size = sizeof *columns, .kind = MERCER_COLUMN_NUMBER};
        if (request->keep_columns || kept[column] ||
            !leave_out(&table->head, plan, column, &columns[count], plain_column(table, column))) {
            in_place &= column == count;
            plan->inputs[count++] = column;
        }
    }
    layout_keep_inputs(plan, count, columns);
    for (int64_t row = 0; !in_place && row < table->rows; row++) {
        double *values = table->values + row * table->head.width;
        for (int64_t j = 0; j < count; j++) {
            values[j] = values[plan->inputs[j]];
        }
    }
    out->schema.columns = columns;
    out->schema.column_count = count;
    out->values = table->values;
    out->row_stride = table->head.width;
    out->column_stride = 1;
}

bool read_plain_table(reading *in, dataset *out) {
    const data_request *request = in->request;
    bool wanted = !request->like && !request->precomputed && !request->flags->weights;
    for (int i = 0; i < request->aside_count; i++) {
        wanted &= !request->aside[i].column;
    }
    plain_table table;
    if (!wanted || !plain_table_open(request, &table)) {
        return false;
    }
    grid_find_data(&table.head, NULL);
    layout plan = layout_plan(request, table.head.file, table.head.names, table.head.width);
    if (!plain_table_read(&table, plan.target_count == 1 ? plan.targets[0] : -1, in->threads)) {
        return false;
    }
    out->rows = table.rows;
    out->schema.missing = table.head.missing;
    out->schema.header = layout_header(&plan);
    out->schema.target_count = plan.target_count;
    out->schema.target_names = layout_target_names(&plan);
    if (table.labels && !are_usual_spellings(&table.spellings)) {
        out->labels = table.labels;
    } else {
        release((void *)table.labels);
        out->targets = copy_columns(&table, plan.targets, plan.target_count);
    }
    take_plain_inputs(&table, request, &plan, out);
    grid_release(&table.head);
    source_close(&in->file);
    in->finished = true;
    return true;
}
