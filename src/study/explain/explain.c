/* The public call of an explanation: it finds the background, picks a method, and runs that on a
 * batch of rows at a time. */
#include "base/random.h"
#include "base/sized.h"
#include "study/explain/explanation.h"

#include <string.h>

enum { BACKGROUND_ROWS = 100, FEWEST_BACKGROUND_ROWS = 3, BATCH = 64 };
/* Votes and means under a link are not sums over the support vectors. With so few columns, every
 * coalition can be scored instead. */
enum { MOST_COUNTED_COLUMNS = 10 };
/* Values that miss their score by less than this share of its size have only been rounded. */
static const double ROUNDING = 1e-9;

static const mercer_explain_options DEFAULTS = {.size = sizeof DEFAULTS, .output = -1};

typedef struct explainer {
    game rules;
    mercer_explain_options options;
    mercer_explanation *result;
    encoding lined_up;
    double *bases;      /* by output: the background's mean score */
    closed_form *exact; /* or NULL */
} explainer;

void mercer_explain_options_init(mercer_explain_options *options, size_t size) {
    memset(options, 0, size);
    options->size = size;
    copy_sized(options, &DEFAULTS);
}

mercer_status game_scores(mercer_context *context, const mercer_model *model, const matrix *points,
                          double *scores, double *values) {
    if (points->rows == 0) {
        return MERCER_OK;
    }
    RECYCLED_SCRATCH(context, scratch);
    const selection all = select_all(points);
    double *functions = NULL;
    ALLOCATE_RAW(context, scratch, functions, points->rows * model->coefficients.functions);
    TRY(model_functions(context, model, &all, NULL, functions));
    const bool regress = model->chosen.task == MERCER_TASK_REGRESS;
    const mercer_prediction wanted = {.values = regress ? scores : values,
                                      .scores = regress ? NULL : scores};
    return model_decide(context, model, functions, 0, points->rows, &wanted);
}

static mercer_status find_starts(mercer_context *context, pool *owner, game *rules) {
    const encoder *learned = &rules->model->columns;
    int64_t *starts = NULL;
    ALLOCATE(context, owner, starts, learned->columns + 1);
    rules->starts = starts;
    for (int64_t j = 0; j < learned->columns; j++) {
        const mercer_column *column = learned->described ? &learned->described[j] : NULL;
        const bool kept =
            !learned->kept || (starts[j] < learned->features && learned->kept[starts[j]] == j);
        starts[j + 1] =
            starts[j] +
            (column && column->kind == MERCER_COLUMN_CATEGORY ? column->category_count : kept);
    }
    return MERCER_OK;
}

static mercer_status line_up(mercer_context *context, pool *owner, const mercer_model *model,
                             const mercer_data *data, encoding *lined_up) {
    unseen_values unseen = {0};
    TRY(data_check(context, data));
    TRY(encoding_open(context, owner, &model->columns, data, lined_up));
    TRY(encoding_find_unseen(context, owner, lined_up, &unseen));
    unseen_warn(context, &model->columns, &unseen);
    return MERCER_OK;
}

/* A float64 copy, without what lies outside the model's columns. */
static mercer_status copy_points(mercer_context *context, pool *owner, const mercer_model *model,
                                 const selection *chosen, matrix *result) {
    TRY(kernel_check_domain(context, &model->kernel, chosen->points));
    TRY(matrix_gather(context, owner, chosen, result));
    result->outside = NULL;
    return MERCER_OK;
}

static mercer_status find_background(mercer_context *context, pool *owner, explainer *self) {
    SCRATCH(scratch);
    const mercer_model *model = self->rules.model;
    const mercer_data *given = self->options.background;
    encoding lined_up = self->lined_up;
    TRY(given ? line_up(context, scratch, model, given, &lined_up) : MERCER_OK);
    const int64_t count = lined_up.data->rows;
    if (count == 0) {
        return FAIL(context, MERCER_ERROR_INPUT, "the background has no rows");
    }
    if (!given && count < FEWEST_BACKGROUND_ROWS) {
        context_warn(context, MERCER_WARNING_DATA,
                     "with so few rows, each is mostly compared with itself; give the training "
                     "rows as background");
    }
    matrix points;
    int64_t *rows = NULL;
    TRY(encoding_points(context, scratch, &lined_up, 0, count, &points));
    ALLOCATE_RAW(context, scratch, rows, count);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = i;
    }
    const int64_t kept = given ? count : MIN(count, BACKGROUND_ROWS);
    random_shuffle(&(random_stream){context->options.seed}, rows, kept < count ? count : 0);
    TRY(copy_points(context, owner, model, &(selection){&points, rows, kept, 0},
                    &self->rules.background));
    const int64_t outputs = game_outputs(model);
    double *scores = NULL;
    ALLOCATE_RAW(context, owner, scores, kept * outputs);
    self->rules.scores = scores;
    ALLOCATE(context, owner, self->bases, outputs);
    TRY(game_scores(context, model, &self->rules.background, scores, NULL));
    for (int64_t at = 0; at < kept * outputs; at++) {
        self->bases[at % outputs] += scores[at] / (double)kept;
    }
    return MERCER_OK;
}

/* A row's base takes up what its values cannot: the rounding of a model that predicts in float32,
 * and the effect of sparse columns that training never saw. */
static mercer_status deliver(mercer_context *context, const explainer *self, const game_rows *rows,
                             const double *scores, int64_t done) {
    const mercer_explanation *result = self->result;
    const int64_t columns = self->rules.columns;
    for (int64_t i = 0; i < rows->points.rows; i++) {
        const double *values = rows->values + i * columns;
        const double score = scores[i * game_outputs(self->rules.model) + rows->outputs[i]];
        const double base = self->bases[rows->outputs[i]];
        const double rest = score - sum_of(values, columns);
        if (!isfinite(rest)) {
            return FAIL(context, MERCER_ERROR_NUMERIC,
                        "the explanation of row %lld overflows; its values are too large",
                        (long long)(self->options.first_row + done + i) + 1);
        }
        if (result->outputs) {
            result->outputs[done + i] = rows->outputs[i];
        }
        if (result->bases) {
            result->bases[done + i] =
                fabs(rest - base) > ROUNDING * (fabs(score) + fabs(base)) ? rest : base;
        }
        for (int64_t j = 0; result->importance && j < columns; j++) {
            result->importance[j] += fabs(values[j]) / (double)self->options.row_count;
        }
    }
    if (result->errors) {
        memcpy(result->errors + done * columns, rows->errors,
               (size_t)(rows->points.rows * columns) * sizeof *rows->errors);
    }
    return MERCER_OK;
}

static mercer_status explain_batch(mercer_context *context, const explainer *self, int64_t done,
                                   int64_t count) {
    SCRATCH(scratch);
    const mercer_model *model = self->rules.model;
    const int64_t columns = self->rules.columns;
    int64_t outputs[BATCH];
    double classes[BATCH] = {0};
    double *scores = NULL;
    matrix points;
    game_rows rows = {.outputs = outputs, .values = self->result->values + done * columns};
    memset(rows.values, 0, (size_t)(count * columns) * sizeof *rows.values);
    ALLOCATE(context, scratch, rows.errors, count * columns);
    ALLOCATE_RAW(context, scratch, scores, count * game_outputs(model));
    TRY(encoding_points(context, scratch, &self->lined_up, self->options.first_row + done, count,
                        &points));
    const selection all = select_all(&points);
    TRY(copy_points(context, scratch, model, &all, &rows.points));
    TRY(game_scores(context, model, &points, scores, classes));
    for (int64_t i = 0; i < count; i++) {
        outputs[i] = self->options.output >= 0  ? self->options.output
                     : model->classes.count > 2 ? (int64_t)classes[i]
                                                : 0;
    }
    mercer_context quiet = context_worker(context); /* which leaves the progress to the batches */
    const mercer_status status = self->exact ? closed_form_explain(&quiet, self->exact, &rows)
                                 : self->result->exact
                                     ? explain_by_coalitions(&quiet, &self->rules, &rows)
                                     : explain_by_orders(&quiet, &self->rules, &rows);
    TRY(context_join(context, &quiet, status));
    return deliver(context, self, &rows, scores, done);
}

static mercer_status check_request(mercer_context *context, explainer *self, int64_t rows) {
    const mercer_model *model = self->rules.model;
    mercer_explain_options *options = &self->options;
    if (kernel_is_precomputed(&model->kernel)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a precomputed kernel has no input columns to explain");
    }
    if (self->rules.columns > MERCER_MOST_EXPLAINED_COLUMNS) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the model has %lld columns, past the limit of %d for an explanation",
                    (long long)self->rules.columns, MERCER_MOST_EXPLAINED_COLUMNS);
    }
    if (!self->result->values || options->output < -1 || options->output >= game_outputs(model)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "an explanation needs room for its values, and an output from -1 to %lld",
                    (long long)game_outputs(model) - 1);
    }
    if (options->first_row < 0 || options->first_row >= rows || options->row_count < 0 ||
        options->row_count > rows - options->first_row) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the rows to explain must be among the data's %lld", (long long)rows);
    }
    options->row_count = options->row_count ? options->row_count : rows - options->first_row;
    return MERCER_OK;
}

static mercer_status explain(mercer_context *context, explainer *self, const mercer_data *data) {
    SCRATCH(scratch);
    const mercer_model *model = self->rules.model;
    TRY(check_request(context, self, data->rows));
    TRY(line_up(context, scratch, model, data, &self->lined_up));
    TRY(context_stage(context, "explaining"));
    TRY(find_starts(context, scratch, &self->rules));
    TRY(find_background(context, scratch, self));
    kernel_products products;
    const bool separable = kernel_multiply_out(&model->kernel, &products);
    const bool summed = !model_is_pairwise(model) && !model->chosen.loss->link;
    self->result->exact = separable && (summed || self->rules.columns <= MOST_COUNTED_COLUMNS);
    TRY(separable && summed
            ? closed_form_open(context, scratch, &self->rules, &products, &self->exact)
            : MERCER_OK);
    for (int64_t j = 0; self->result->importance && j < self->rules.columns; j++) {
        self->result->importance[j] = 0;
    }
    const int64_t count = self->options.row_count;
    for (int64_t done = 0; done < count; done += BATCH) {
        TRY(explain_batch(context, self, done, MIN(BATCH, count - done)));
        TRY(context_progress(context, (double)(done + BATCH) / (double)count));
    }
    return MERCER_OK;
}

mercer_status mercer_explain(mercer_context *context, const mercer_model *model,
                             const mercer_data *data, const mercer_explain_options *options,
                             mercer_explanation *explanation) {
    context_begin(context);
    mercer_explanation result = {.size = sizeof result};
    explainer self = {{model, .columns = model->columns.columns}, DEFAULTS, .result = &result};
    TRY(read_sized(context, "mercer_explain_options", &self.options, options));
    TRY(read_sized(context, "mercer_explanation", &result, explanation));
    TRY(explain(context, &self, data));
    copy_sized(explanation, &result);
    return MERCER_OK;
}
