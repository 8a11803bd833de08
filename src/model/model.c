/* Reading a model's parts, and getting it ready to predict. */
#include "model/model.h"

#include "base/sized.h"
#include "linalg/linalg.h"

#include <math.h>
#include <string.h>

void mercer_model_destroy(mercer_model *model) {
    if (model) {
        pool_release(&model->memory);
    }
}

mercer_status model_allocate(mercer_context *context, mercer_model **model) {
    pool memory = {0};
    ALLOCATE(context, &memory, *model, 1);
    (*model)->memory = memory;
    return MERCER_OK;
}

mercer_status model_keep_if_made(mercer_status status, mercer_model **model) {
    if (status != MERCER_OK) {
        mercer_model_destroy(*model);
        *model = NULL;
    }
    return status;
}

int64_t model_function_count(const mercer_model *model) {
    const int64_t classes = model->classes.count;
    if (classes <= 2) {
        return classes ? 1 : model->target_count;
    }
    return model_is_pairwise(model) ? classes * (classes - 1) / 2 : classes;
}

int64_t model_positive(const mercer_model *model) {
    if (model->classes.count != 2) {
        return -1;
    }
    /* Balanced classes differ by rounding. */
    return model->positive ? class_of_label(&model->classes, model->positive)
                           : model->class_totals[1] <= model->class_totals[0] * (1 + 1e-9);
}

void mercer_model_summary(const mercer_model *model, mercer_summary *summary) {
    const settings *chosen = &model->chosen;
    const outcome *result = &model->result;
    const int64_t functions = model->coefficients.functions;
    const bool found_epsilon = nu_finds(chosen, NU_FINDS_TUBE) && functions == 1;
    const mercer_summary full = {
        .size = sizeof full,
        .task = chosen->task,
        .scale = model->columns.scale,
        .kernel = model->kernel.spec,
        .loss = chosen->loss->name,
        .solver = SOLVER_NAMES[chosen->solver],
        .rows = result->rows,
        .columns = model->columns.columns,
        .features = model->columns.kept ? model->columns.columns : model->columns.features,
        .support = model->nonzero_rows,
        .class_count = model->classes.count,
        .classes = model->classes.names,
        .target_count = model->target_count,
        .target_names = model->target_names,
        .score_count = model->classes.count > 2 ? model->classes.count : functions,
        .function_count = functions,
        .intercepts = model->intercepts,
        .C = chosen->C,
        .lambda = chosen->lambda,
        .epsilon = found_epsilon ? model->reports->derived : chosen->parameters.epsilon,
        .nu = chosen->parameters.nu,
        .delta = chosen->parameters.delta,
        .quantile = chosen->parameters.quantile,
        .tolerance = chosen->tolerance,
        .gap = result->gap,
        .objective = result->objective,
        .norm = result->norm,
        .condition = result->condition,
        .rank = result->rank,
        .iterations = result->iterations,
        .first_index = model->columns.first_index,
        .table = model->columns.described != NULL,
        .intercept = chosen->intercept,
        .converged = result->converged,
        .interpolates = result->interpolates,
        .probability = chosen->probability,
        .ties_to_first_class = chosen->ties_to_first_class,
        .predict_by_score = chosen->predict_by_score,
        .centers = chosen->centers > 0 ? chosen->centers : -1,
        .path = *result->path ? result->path : NULL,
        .noise = model_noise(model),
        .positive = model_positive(model),
        .threshold = chosen->threshold_rule ? chosen->threshold : NAN,
        .residuals = chosen->intervals ? model->intervals.residual_count : -1,
        .missing_count = model->columns.missing_count,
        .missing = model->columns.missing,
    };
    copy_sized(summary, &full);
}

bool mercer_model_column(const mercer_model *model, int64_t column, mercer_column *description) {
    if (column < 0 || column >= model->columns.columns) {
        return false;
    }
    const mercer_column plain = {.size = sizeof plain};
    copy_sized(description, model->columns.described ? &model->columns.described[column] : &plain);
    return true;
}

int64_t mercer_model_coefficients(const mercer_model *model, int64_t function, int64_t *rows,
                                  double *coefficients) {
    const gram_coefficients *all = &model->coefficients;
    if (function < 0 || function >= all->functions) {
        return 0;
    }
    const int64_t first = all->offsets[function];
    const int64_t end = all->offsets[function + 1];
    const int64_t *row_of = model->support_rows;
    /* A pair's entries are two rising runs, one for each class, and are merged. */
    int64_t middle = MIN(first + 1, end);
    while (middle < end && row_of[all->sources[middle - 1]] < row_of[all->sources[middle]]) {
        middle++;
    }
    for (int64_t i = 0, a = first, b = middle; i < end - first; i++) {
        const bool from_a =
            b == end || (a < middle && row_of[all->sources[a]] < row_of[all->sources[b]]);
        const int64_t entry = from_a ? a++ : b++;
        if (rows) {
            rows[i] = row_of[all->sources[entry]];
        }
        if (coefficients) {
            coefficients[i] = all->values[entry];
        }
    }
    return end - first;
}

/* A linear kernel's features are the points, which may be sparse and very wide. */
static void sum_sparse_points(const mercer_model *model, const matrix *points, double *weights) {
    const gram_coefficients *all = &model->coefficients;
    memset(weights, 0, (size_t)(all->functions * points->columns) * sizeof *weights);
    for (int64_t f = 0; f < all->functions; f++, weights += points->columns) {
        for (int64_t entry = all->offsets[f]; entry < all->offsets[f + 1]; entry++) {
            sparse_row_add(points, all->sources[entry], all->values[entry], weights);
        }
    }
}

mercer_status model_sum_features(mercer_context *context, const mercer_model *model,
                                 double *weights) {
    SCRATCH(scratch);
    if (kernel_has_sparse_features(&model->kernel, &model->support)) {
        matrix lifted;
        TRY(kernel_lift(context, scratch, &model->kernel, &model->support, &lifted));
        sum_sparse_points(model, &lifted, weights);
        return MERCER_OK;
    }
    const gram_coefficients *all = &model->coefficients;
    const int64_t p = kernel_dimension(&model->kernel);
    const int64_t batch = MAX(1, (1 << 20) / p);
    double *features = NULL;
    int64_t *cursors = pool_copy(context, scratch, all->offsets, all->functions, sizeof *cursors);
    REQUIRE_MEMORY(cursors);
    ALLOCATE_RAW(context, scratch, features, MIN(batch, model->support.rows) * p);
    memset(weights, 0, (size_t)(all->functions * p) * sizeof *weights);
    for (int64_t first = 0; first < model->support.rows; first += batch) {
        const selection part = {&model->support, NULL, MIN(batch, model->support.rows - first),
                                first};
        TRY(kernel_features(context, &model->kernel, &part, features));
        for (int64_t f = 0; f < all->functions; f++) {
            int64_t at = cursors[f];
            for (; at < all->offsets[f + 1] && all->sources[at] < first + batch; at++) {
                const double *row = features + (all->sources[at] - first) * p;
                for (int64_t j = 0; j < p; j++) {
                    weights[f * p + j] += all->values[at] * row[j];
                }
            }
            cursors[f] = at;
        }
    }
    return MERCER_OK;
}

static mercer_status count_nonzero_rows(mercer_context *context, mercer_model *model) {
    const gram_coefficients *all = &model->coefficients;
    SCRATCH(scratch);
    bool *used = NULL;
    ALLOCATE(context, scratch, used, model->support.rows);
    model->nonzero_rows = 0;
    for (int64_t at = 0; at < all->offsets[all->functions]; at++) {
        model->nonzero_rows += !used[all->sources[at]];
        used[all->sources[at]] = true;
    }
    return MERCER_OK;
}

mercer_status model_prepare(mercer_context *context, pool *owner, mercer_model *model) {
    TRY(count_nonzero_rows(context, model));
    TRY(intervals_prepare(context, owner, model));
    model->gram = NULL;
    if (model->feature_weights) {
        return MERCER_OK;
    }
    matrix *lifted = NULL;
    ALLOCATE(context, owner, lifted, 1);
    TRY(kernel_lift(context, owner, &model->kernel, &model->support, lifted));
    return model_pack(context, owner, lifted, model);
}
