/* Turns a table's columns into inputs, targets and weights. */
#include "common/memory.h"
#include "read/arff.h"
#include "read/cell.h"
#include "read/column.h"
#include "read/formats.h"
#include "read/layout.h"
#include "read/useless.h"

#include <math.h>
#include <string.h>

static const text_list nothing_known = {0};

static void require_cells(const grid *table, int64_t column, const double *values,
                          const char *user) {
    for (int64_t i = 0; i < table->row_count; i++) {
        if (isnan(values[i])) {
            grid_fail(table, i, column,
                      text_format("is a missing cell, but %s needs a value", user));
        }
    }
}

/* Reads a column as `description` says, and adds any new categories to that. */
static void read_input(const grid *table, int64_t column, mercer_column *description,
                       double *values) {
    if (description->kind == MERCER_COLUMN_NUMBER) {
        column_read_numbers(table, column, values);
    } else if (description->kind == MERCER_COLUMN_DATE) {
        column_read_dates(table, column, values);
    } else {
        const text_list known = {(const char **)description->categories,
                                 description->category_count};
        const text_list all = column_read_categories(table, column, known, CASE_MERGE, values);
        description->categories = all.items;
        description->category_count = all.count;
    }
}

/* Finds what each input holds, and removes from the plan those that are no use. */
static mercer_column *learn_inputs(const grid *table, const data_request *request, layout *plan,
                                   double *values) {
    const bool *categorical = layout_select(plan, "--categorical", table->flags->categorical);
    const bool *kept = layout_select(plan, "--keep", table->flags->keep);
    mercer_column *columns = allocate(plan->input_count, sizeof *columns);
    int64_t count = 0;
    for (int64_t j = 0; j < plan->input_count; j++) {
        const int64_t column = plan->inputs[j];
        double *cells = values + count * table->row_count;
        columns[count] = (mercer_column){
            .size = sizeof *columns,
            .kind = categorical[column]
                        ? MERCER_COLUMN_CATEGORY
                        : column_find_kind(table, column,
                                           "name the column in --categorical or --ignore")};
        read_input(table, column, &columns[count], cells);
        if (!request->keep_columns && !kept[column] && !categorical[column] &&
            leave_out(table, plan, column, &columns[count],
                      (column_values){cells, table->row_count, 1})) {
            release((void *)columns[count].categories);
        } else {
            plan->inputs[count++] = column;
        }
    }
    layout_keep_inputs(plan, count, columns);
    return columns;
}

static void read_inputs(const grid *table, const data_request *request, layout *plan,
                        dataset *out) {
    const int64_t rows = table->row_count;
    const schema *like = request->like;
    double *values = allocate_matrix(rows, plan->input_count, sizeof *values);
    if (request->precomputed || (like && !like->columns)) {
        for (int64_t j = 0; j < plan->input_count; j++) {
            column_read_numbers(table, plan->inputs[j], values + j * rows);
            require_cells(table, plan->inputs[j], values + j * rows, "this use of the table");
        }
    } else if (like) {
        mercer_column *columns = allocate(plan->input_count, sizeof *columns);
        for (int64_t j = 0; j < plan->input_count; j++) {
            columns[j] = like->columns[j];
            read_input(table, plan->inputs[j], &columns[j], values + j * rows);
        }
        out->schema.columns = columns;
    } else {
        out->schema.columns = learn_inputs(table, request, plan, values);
    }
    out->schema.column_count = plan->input_count;
    out->schema.header = layout_header(plan);
    out->values = values;
    out->row_stride = 1;
    out->column_stride = rows;
}

static bool is_text_target(const grid *table, const data_request *request, int64_t column,
                           bool any_labels) {
    if (request->like) {
        for (int64_t k = 0; k < request->like->classes.count; k++) {
            double value = 0;
            if (!parse_decimal(request->like->classes.items[k], &value)) {
                return true;
            }
        }
        any_labels = request->like->classes.count > 0;
        if (!any_labels) {
            return false;
        }
    }
    for (int64_t i = 0; any_labels && i < table->row_count; i++) {
        const char *cell = grid_cell(table, i, column);
        if (!cell_is_number(cell) && !grid_is_missing(table, cell)) {
            return true;
        }
    }
    return column_find_kind(table, column, "give --task classify") != MERCER_COLUMN_NUMBER;
}

static void read_labels(const grid *table, const data_request *request, int64_t column,
                        bool any_labels, dataset *out) {
    double *values = allocate(table->row_count, sizeof *values);
    out->labels = allocate(table->row_count, sizeof *out->labels);
    char mark = '\0';
    if (is_text_target(table, request, column, any_labels)) {
        out->schema.classes = column_read_categories(
            table, column, request->like ? request->like->classes : nothing_known, CASE_MERGE_RARE,
            values);
    } else {
        mark = column_read_numbers(table, column, values);
    }
    for (int64_t i = 0; i < table->row_count; i++) {
        const char *cell = grid_cell(table, i, column);
        char plain[LONGEST_NUMBER];
        if (isnan(values[i])) {
            continue;
        }
        if (!mark) {
            cell = out->schema.classes.items[(int64_t)values[i]];
        } else if (cell_respell_number(cell, mark, plain) && !text_equal(cell, plain)) {
            cell = text_format("%s", plain);
        }
        out->labels[i] = cell;
    }
    release(values);
}

static void read_targets(const grid *table, const data_request *request, const layout *plan,
                         dataset *out) {
    const int64_t count = plan->target_count;
    out->schema.target_count = count;
    out->schema.target_names = layout_target_names(plan);
    if (count == 1) {
        out->declares_classes =
            table->declared && table->declared[plan->targets[0]].kind == MERCER_COLUMN_CATEGORY;
        const bool *categorical = layout_select(plan, "--categorical", table->flags->categorical);
        read_labels(table, request, plan->targets[0],
                    request->any_labels || categorical[plan->targets[0]], out);
        return;
    }
    out->targets = allocate_matrix(table->row_count, count, sizeof *out->targets);
    double *values = allocate(table->row_count, sizeof *values);
    for (int64_t t = 0; t < count; t++) {
        column_read_numbers(table, plan->targets[t], values);
        for (int64_t i = 0; i < table->row_count; i++) {
            out->targets[i * count + t] = values[i];
        }
    }
    release(values);
}

static double *read_values(const grid *table, int64_t column, const char *flag, aside_kind kind) {
    if (column < 0) {
        return NULL;
    }
    double *values = allocate(table->row_count, sizeof *values);
    const char *advice = text_format("give %s another column", flag);
    const mercer_column_kind holds =
        kind == ASIDE_TIMES ? column_find_kind(table, column, advice) : MERCER_COLUMN_NUMBER;
    if (kind == ASIDE_LABELS) {
        column_read_categories(table, column, nothing_known, CASE_MERGE, values);
    } else if (holds == MERCER_COLUMN_CATEGORY) {
        int64_t row = 0;
        while (row + 1 < table->row_count && cell_is_number(grid_cell(table, row, column))) {
            row++;
        }
        grid_fail(table, row, column, text_format("is neither a number nor a date; %s", advice));
    } else if (holds == MERCER_COLUMN_DATE) {
        column_read_dates(table, column, values);
    } else {
        column_read_numbers(table, column, values);
    }
    require_cells(table, column, values, flag);
    return values;
}

static void read_aside(const grid *table, int64_t column, aside_column *aside) {
    if (aside->kind != ASIDE_TEXT) {
        aside->values = read_values(table, column, aside->flag, aside->kind);
        return;
    }
    aside->name = table->names ? text_format("%s", table->names[column]) : NULL;
    aside->texts = allocate(table->row_count, sizeof *aside->texts);
    for (int64_t i = 0; i < table->row_count; i++) {
        aside->texts[i] = grid_cell(table, i, column);
    }
    text_pack(aside->texts, table->row_count);
}

/* Frees the batch's cells, once the dataset has its own copy of the text that it uses. */
static void leave_grid(const grid *table, dataset *out) {
    const mercer_column *columns = out->schema.columns;
    for (int64_t j = 0; columns && j < out->schema.column_count; j++) {
        if (columns[j].kind == MERCER_COLUMN_CATEGORY) {
            text_pack((const char **)columns[j].categories, columns[j].category_count);
        }
    }
    text_pack(out->schema.classes.items, out->schema.classes.count);
    text_pack(out->labels, out->labels ? table->row_count : 0);
    grid_release(table);
}

typedef struct table_state {
    grid table;
    layout plan;
} table_state;

/* The first batch settles the layout. */
static table_state *next_batch(reading *in, bool arff) {
    table_state *state = in->state;
    if (!state) {
        in->state = state = allocate(1, sizeof *state);
        state->table = grid_start(in->request, &in->file);
    }
    grid *table = &state->table;
    if (arff) {
        arff_split(table, &in->file, in->batch);
    } else {
        grid_split(table, &in->file, in->batch);
        grid_find_data(table, in->request->like);
    }
    if (table->rows_before == 0) {
        state->plan = layout_plan(in->request, table->file, table->names, table->width);
    }
    in->finished = table->is_last;
    return state;
}

static double *read_weights(const grid *table, int64_t column) {
    if (table->weights && column >= 0) {
        fail("%s gives its rows weights in braces; remove those, or leave out --weights",
             table->file);
    }
    double *weights = read_values(table, column, "--weights", ASIDE_NUMBERS);
    for (int64_t i = 0; weights && i < table->row_count; i++) {
        if (weights[i] < 0) {
            grid_fail(table, i, column, "is negative, which a weight cannot be");
        }
    }
    return weights ? weights : table->weights;
}

static void read_columns(const data_request *request, const table_state *state, dataset *out) {
    const grid table = state->table;
    layout plan = state->plan;
    out->rows = table.row_count;
    read_inputs(&table, request, &plan, out);
    read_targets(&table, request, &plan, out);
    out->weights = read_weights(&table, plan.weights);
    out->schema.missing = table.missing;
    for (int i = 0; i < request->aside_count; i++) {
        read_aside(&table, plan.aside[i], &request->aside[i]);
    }
    if (request->needs_target && !request->flags->target && !request->any_labels &&
        is_free_text(out->schema.classes.count, out->rows)) {
        fail("%s: %s is last, but looks like an identifier or free text; name the target with "
             "--target",
             table.file, grid_column_label(&table, plan.targets[0]));
    }
    leave_grid(&table, out);
}

void read_table(reading *in, dataset *out) {
    if (!read_plain_table(in, out)) {
        read_columns(in->request, next_batch(in, false), out);
    }
}

void read_arff(reading *in, dataset *out) {
    read_columns(in->request, next_batch(in, true), out);
}

void read_table_targets(reading *in, dataset *out) {
    const data_request *request = in->request;
    grid table = {.file = in->file.name, .flags = request->flags};
    grid_split(&table, &in->file, WHOLE_FILE);
    if (table.row_count == out->file_rows + 1 && !request->flags->no_header &&
        (request->flags->header || !cell_is_number(grid_cell(&table, 0, 0)))) {
        grid_take_header(&table);
    }
    grid_check_lengths(&table);
    layout plan = {.file = table.file, .width = table.width, .names = table.names};
    for (int64_t j = 0; j < table.width; j++) {
        APPEND(plan.targets, plan.target_count, j);
    }
    read_targets(&table, request, &plan, out);
    check_label_count(in, table.row_count, out);
    leave_grid(&table, out);
}
