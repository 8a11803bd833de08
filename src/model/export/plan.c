#include "model/export/plan.h"

#include "kernel/steps.h"
#include "model/model.h"

#include <string.h>

/* A table is sparse if at most one in so many of its cells is other than zero. */
enum { SPARSE_SHARE = 3 };

/* The command reads these as missing cells. */
static const char *const MISSING_MARKS[] = {"",    "NA", "na",   "N/A",  "n/a",  "NaN", "nan",
                                            "NAN", "?",  "NULL", "null", "#N/A", "<NA>"};

static const struct {
    const char *name, *summand;
} MEASURES[] = {
    [MEASURES_DOT] = {"dot", "x * z"},
    [MEASURES_SQUARES] = {"squares", "gap = x - z\ngap * gap"},
    [MEASURES_MAGNITUDES] = {"magnitudes", "fabs(x - z)"},
    [MEASURES_CHI2] = {"chi2", "gap = x - z\n"
                               "choose(x < 0, NAN, choose(x + z > 0, gap * gap / (x + z), 0))"},
};

typedef struct owned_plan {
    export_plan plan;
    pool memory;
} owned_plan;

typedef struct planner {
    mercer_context *context;
    pool *owner;
    const mercer_model *model;
    export_plan *plan;
    double numbers; /* so far */
} planner;

static mercer_status count_numbers(planner *job, int64_t more) {
    job->numbers += (double)more;
    return export_admit(job->context, job->numbers);
}

static mercer_status list_missing(const planner *job) {
    const encoder *learned = &job->model->columns;
    const char **marks = NULL;
    const int64_t count = COUNT_OF(MISSING_MARKS) + learned->missing_count;
    ALLOCATE(job->context, job->owner, marks, count);
    memcpy(marks, MISSING_MARKS, sizeof MISSING_MARKS);
    for (int64_t i = 0; i < learned->missing_count; i++) {
        marks[COUNT_OF(MISSING_MARKS) + i] = learned->missing[i];
    }
    job->plan->missing = marks;
    job->plan->missing_count = count;
    job->plan->missing_numbers = learned->missing_numbers;
    job->plan->missing_number_count = learned->missing_number_count;
    return MERCER_OK;
}

static void scale_column(const encoder *learned, int64_t feature, export_column *column) {
    column->shift = learned->shifts[feature];
    column->divisor = learned->divisors[feature];
    if (learned->knots.offsets) {
        const int64_t first = learned->knots.offsets[feature];
        column->knot_count = learned->knots.offsets[feature + 1] - first;
        column->knots = learned->knots.inputs + first;
        column->levels = learned->knots.levels + first;
    }
}

/* Very wide data has a feature for every column here, and not just for those that the model kept,
 * since the others count in distances. */
static mercer_status plan_columns(planner *job) {
    const encoder *learned = &job->model->columns;
    job->plan->features = learned->kept ? learned->columns : learned->features;
    if (!learned->described && !learned->shifts) {
        return MERCER_OK;
    }
    export_column *columns = NULL;
    TRY(count_numbers(job, checked_product(learned->columns, 3)));
    ALLOCATE(job->context, job->owner, columns, learned->columns);
    job->plan->columns = columns;
    for (int64_t j = 0, feature = 0; j < learned->columns; j++) {
        export_column *column = &columns[j];
        *column = (export_column){.feature = learned->kept ? j : feature, NAN, .divisor = 1};
        if (learned->described) {
            column->described = learned->described[j];
            column->fill = learned->fills[j];
        }
        if (column->described.kind == MERCER_COLUMN_CATEGORY) {
            feature += column->described.category_count;
        } else if (!learned->kept || (feature < learned->features && learned->kept[feature] == j)) {
            if (learned->shifts) {
                scale_column(learned, feature, column);
            }
            feature++;
        }
    }
    return learned->described ? list_missing(job) : MERCER_OK;
}

/* Copies the columns of a matrix from `first` up to `end`. `positions` is NULL, or gives the place
 * of each among the table's `width`. */
static mercer_status copy_table(planner *job, const matrix *source, int64_t first, int64_t end,
                                const int64_t *positions, int64_t width, export_table *table) {
    int64_t entries = 0;
    for (int64_t i = 0; i < source->rows; i++) {
        for (int64_t at = matrix_seek(source, i, first), stop = matrix_seek(source, i, end);
             at < stop; at++) {
            entries += matrix_value(source, at) != 0;
        }
    }
    const int64_t cells = checked_product(source->rows, width);
    const bool sparse = entries * SPARSE_SHARE < cells;
    double *values = NULL;
    int64_t *offsets = NULL;
    int32_t *indices = NULL;
    TRY(count_numbers(job, sparse ? 2 * entries : cells));
    ALLOCATE(job->context, job->owner, values, sparse ? entries : cells);
    if (sparse) {
        ALLOCATE(job->context, job->owner, offsets, source->rows + 1);
        ALLOCATE(job->context, job->owner, indices, entries);
    }
    *table = (export_table){source->rows, width, values, offsets, indices};
    for (int64_t i = 0, next = 0; i < source->rows; i++) {
        const int64_t start = matrix_seek(source, i, first);
        for (int64_t at = start, stop = matrix_seek(source, i, end); at < stop; at++) {
            const int64_t own = source->offsets ? source->indices[at] - first : at - start;
            const int64_t column = positions ? positions[own] : own;
            const double value = matrix_value(source, at);
            if (!sparse) {
                values[i * width + column] = value;
            } else if (value != 0) {
                indices[next] = (int32_t)column;
                values[next++] = value;
            }
        }
        if (sparse) {
            offsets[i + 1] = next;
        }
    }
    return MERCER_OK;
}

/* The block that a term reads, whose vectors are the columns of `source` from `first` to `end`. */
static mercer_status plan_block(planner *job, const kernel_term *term, const matrix *source,
                                int64_t first, int64_t end, export_block *block) {
    const encoder *learned = &job->model->columns;
    if (learned->kept && term->curve->embed && !term->view) {
        return FAIL(job->context, MERCER_ERROR_INPUT,
                    "on such wide data, %s cannot be exported; list its columns with on=[...]",
                    term->kind->name);
    }
    step_list *list = NULL;
    ALLOCATE(job->context, job->owner, list, 1);
    *list = (step_list){job->context, job->owner, .width = job->plan->features};
    TRY(steps_of_term(list, term, job->model->feature_weights, learned->kept, learned->features));
    *block = (export_block){list->count, .steps = list->steps};
    for (const export_step *step = list->steps; step < list->steps + list->count; step++) {
        TRY(count_numbers(job, step->outputs * (step->kind == STEP_MATRIX ? step->inputs : 2)));
    }
    return copy_table(job, source, first, end, list->count ? NULL : learned->kept, list->width,
                      &block->vectors);
}

static mercer_status add_norms(const planner *job, export_block *block) {
    const export_table *table = &block->vectors;
    const matrix vectors = {table->rows, table->columns, table->values, .offsets = table->offsets};
    double *norms = NULL;
    ALLOCATE(job->context, job->owner, norms, table->rows);
    for (int64_t i = 0; i < table->rows; i++) {
        for (int64_t at = matrix_start(&vectors, i); at < matrix_end(&vectors, i); at++) {
            norms[i] += table->values[at] * table->values[at];
        }
    }
    block->norms = norms;
    return MERCER_OK;
}

static mercer_status plan_term(const planner *job, const kernel_term *term, export_term *result) {
    if (term->role != TERM_OPERAND) {
        result->operation = term->role == TERM_SUM ? '+' : '*';
        return MERCER_OK;
    }
    const bool gentle = (term->traits & TRAIT_SMOOTH) && term_rate(term) > 0;
    *result = (export_term){.name = term->kind ? term->kind->name : "factor",
                            .measure = MEASURES[term->curve->measure].name,
                            .summand = MEASURES[term->curve->measure].summand,
                            .block = term->block,
                            .slope = gentle ? term_rate(term) : INFINITY};
    return term_formula(job->context, job->owner, term, &result->formula);
}

static mercer_status plan_expansion(planner *job, export_term *terms, export_block *blocks) {
    const kernel_function *kernel = &job->model->kernel;
    for (int i = 0; i < kernel->term_count; i++) {
        TRY(plan_term(job, &kernel->terms[i], &terms[i]));
    }
    SCRATCH(scratch);
    matrix lifted;
    TRY(kernel_lift(job->context, scratch, kernel, &job->model->support, &lifted));
    for (int i = 0; i < kernel->term_count; i++) {
        const int b = terms[i].block;
        if (terms[i].measure) {
            TRY(blocks[b].steps ? MERCER_OK
                                : plan_block(job, &kernel->terms[i], &lifted, kernel->starts[b],
                                             kernel->starts[b + 1], &blocks[b]));
            TRY(formula_uses(terms[i].formula, "zz") ? add_norms(job, &blocks[b]) : MERCER_OK);
        }
    }
    return MERCER_OK;
}

/* Weights on a map's features are an expansion too: of their dot product, with one vector for each
 * function. */
static mercer_status plan_weights(planner *job, export_term *term, export_block *block) {
    const mercer_model *model = job->model;
    const kernel_term linear = {TERM_OPERAND, &linear_kind, .curve = &linear_kind};
    const matrix weights = {model->coefficients.functions, kernel_dimension(&model->kernel),
                            .values = model->feature_weights};
    TRY(plan_term(job, &linear, term));
    return plan_block(job, model->kernel.terms, &weights, 0, weights.columns, block);
}

/* The model has them function by function, and the plan vector by vector. */
static mercer_status plan_coefficients(planner *job, const gram_coefficients *all,
                                       int64_t vectors) {
    SCRATCH(scratch);
    const int64_t entries = all->offsets[all->functions];
    int64_t *offsets = NULL;
    int32_t *indices = NULL;
    double *values = NULL;
    ALLOCATE(job->context, scratch, offsets, vectors + 2);
    ALLOCATE(job->context, scratch, indices, entries);
    ALLOCATE(job->context, scratch, values, entries);
    for (int64_t at = 0; at < entries; at++) {
        offsets[all->sources[at] + 2]++;
    }
    for (int64_t i = 2; i < vectors + 2; i++) {
        offsets[i] += offsets[i - 1];
    }
    for (int32_t f = 0; f < all->functions; f++) {
        for (int64_t at = all->offsets[f]; at < all->offsets[f + 1]; at++) {
            const int64_t place = offsets[all->sources[at] + 1]++;
            indices[place] = f;
            values[place] = all->values[at];
        }
    }
    const matrix turned = {vectors, all->functions, values, .offsets = offsets, .indices = indices};
    return copy_table(job, &turned, 0, all->functions, NULL, all->functions,
                      &job->plan->coefficients);
}

static mercer_status plan_identity(planner *job, int64_t functions) {
    SCRATCH(scratch);
    int64_t *counting = NULL;
    double *ones = NULL;
    ALLOCATE(job->context, scratch, counting, functions + 1);
    ALLOCATE(job->context, scratch, ones, functions);
    for (int64_t f = 0; f < functions; f++) {
        counting[f + 1] = f + 1;
        ones[f] = 1;
    }
    return plan_coefficients(job, &(gram_coefficients){functions, ones, counting, counting},
                             functions);
}

static mercer_status plan_functions(planner *job) {
    const mercer_model *model = job->model;
    export_plan *plan = job->plan;
    export_term *terms = NULL;
    export_block *blocks = NULL;
    plan->term_count = model->kernel.term_count;
    plan->block_count = model->feature_weights ? 1 : model->kernel.block_count;
    ALLOCATE(job->context, job->owner, terms, plan->term_count);
    ALLOCATE(job->context, job->owner, blocks, plan->block_count);
    plan->terms = terms;
    plan->blocks = blocks;
    TRY(count_numbers(job, model->coefficients.functions));
    if (model->feature_weights) {
        TRY(plan_weights(job, terms, blocks));
        return plan_identity(job, model->coefficients.functions);
    }
    TRY(plan_expansion(job, terms, blocks));
    return plan_coefficients(job, &model->coefficients, model->support.rows);
}

mercer_status export_plan_create(mercer_context *context, const mercer_model *model,
                                 export_plan **plan) {
    context_begin(context);
    *plan = NULL;
    SCRATCH(keep);
    owned_plan *made = NULL;
    ALLOCATE(context, keep, made, 1);
    made->plan = (export_plan){
        .summary = {.size = sizeof made->plan.summary},
        .link = model->chosen.loss->inverse_formula,
        .slack = model->result.slack,
        .class_totals = model->class_totals,
        .calibration = (const double *)model->calibration,
        .pairwise = model_is_pairwise(model),
        .most_probable = model->calibration && !model->chosen.predict_by_score,
    };
    mercer_model_summary(model, &made->plan.summary);
    planner job = {context, keep, model, .plan = &made->plan};
    TRY(plan_columns(&job));
    TRY(plan_functions(&job));
    model_warn_if_unconverged(context, model);
    if (model->chosen.intervals) {
        context_note(context, "the exported model gives values, without their intervals");
    }
    pool_adopt(&made->memory, keep);
    *plan = &made->plan;
    return MERCER_OK;
}

void export_plan_destroy(export_plan *plan) {
    if (plan) {
        pool_release(&((owned_plan *)plan)->memory);
    }
}
