/* Shows a model's parts, and builds a model from such parts. */
#include "base/sized.h"
#include "fit/fit.h"
#include "model/format.h"

#include <math.h>
#include <string.h>

/* A model file holds only finite numbers, so an unknown report is marked by its count. */
static const function_report UNKNOWN_REPORT = {.iterations = -1};

void mercer_model_support(const mercer_model *model, mercer_support *support) {
    const mercer_support full = {.size = sizeof full,
                                 .count = model->support.rows,
                                 .rows = model->support_rows,
                                 .features = model->columns.features,
                                 .values = model->support.values,
                                 .offsets = model->support.offsets,
                                 .indices = model->support.indices,
                                 .feature_columns = model->columns.kept};
    copy_sized(support, &full);
}

/* A loaded report may hold any finite number. */
static int64_t count_of(double value) {
    return value >= 0 && value < 0x1p53 ? (int64_t)value : -1;
}

bool mercer_model_function(const mercer_model *model, int64_t index, mercer_function *function) {
    const gram_coefficients *all = &model->coefficients;
    if (index < 0 || index >= all->functions) {
        return false;
    }
    const settings *chosen = &model->chosen;
    const function_report *report = &model->reports[index];
    const bool dual = loss_is_dual(chosen->loss) && report->iterations >= 0;

    const sigmoid curve = model->calibration ? model->calibration[index] : (sigmoid){NAN, NAN};
    const mercer_function full = {
        .size = sizeof full,
        .count = all->offsets[index + 1] - all->offsets[index],
        .support = all->sources + all->offsets[index],
        .coefficients = all->values + all->offsets[index],
        .intercept = model->intercepts[index],
        .slope = curve.slope,
        .offset = curve.offset,
        .iterations = count_of(report->iterations),
        .bounded = dual ? count_of(report->bounded) : -1,
        .dual_objective = dual ? report->dual_objective : NAN,
        .C = nu_finds(chosen, NU_FINDS_MARGIN) ? report->derived : chosen->C,
        .epsilon = nu_finds(chosen, NU_FINDS_TUBE) ? report->derived : chosen->parameters.epsilon};
    copy_sized(function, &full);
    return true;
}

void mercer_model_functions(const mercer_model *model, mercer_function *functions) {
    const size_t size = functions->size;
    for (int64_t f = 0; f < model->coefficients.functions; f++) {
        mercer_function *next = (mercer_function *)((char *)functions + (size_t)f * size);
        next->size = size;
        (void)mercer_model_function(model, f, next);
    }
}

static mercer_status refuse(mercer_context *context, const char *fault) {
    return FAIL(context, MERCER_ERROR_INPUT, "these parts make no model: %s", fault);
}

static mercer_status take_settings(mercer_context *context, const mercer_parts *parts,
                                   mercer_model *model) {
    const loss_function *loss = loss_find(parts->loss);
    const bool classify = loss->also_classifies && parts->class_count > 0;
    model->chosen = (settings){.task = classify ? MERCER_TASK_CLASSIFY : loss->task,
                               .loss = loss,
                               .C = NAN,
                               .lambda = NAN,
                               .parameters = {NAN, NAN, NAN, NAN},
                               .tolerance = NAN,
                               .intercept = true,
                               .probability = parts->calibrated || loss->joint != NULL,
                               .ties_to_first_class = parts->ties_to_first_class,
                               .predict_by_score = parts->predict_by_score};
    model->result = (outcome){.rows = -1,
                              .iterations = -1,
                              .rank = -1,
                              .total_weight = NAN,
                              .gap = NAN,
                              .objective = NAN,
                              .norm = NAN,
                              .condition = NAN,
                              .converged = true};
    const bool regress = model->chosen.task == MERCER_TASK_REGRESS;
    model->target_count = regress ? MAX(parts->function_count, 1) : 1;
    return copy_texts(context, &model->memory, NULL, model->target_count, &model->target_names);
}

static mercer_status take_classes(mercer_context *context, const mercer_parts *parts,
                                  mercer_model *model) {
    class_set *classes = &model->classes;
    classes->count = parts->class_count;
    if (classes->count < 0 || classes->count > MOST_CLASSES) {
        return FAIL(context, MERCER_ERROR_INPUT, "a model has up to %d classes, not %lld",
                    MOST_CLASSES, (long long)classes->count);
    }
    TRY(copy_texts(context, &model->memory, parts->classes, classes->count, &classes->names));
    double *totals = NULL;
    ALLOCATE_RAW(context, &model->memory, totals, classes->count);
    model->class_totals = classes->count ? totals : NULL;
    for (int64_t c = 0; c < classes->count; c++) {
        totals[c] = 1;
        if (!classes->names[c]) {
            return refuse(context, "a class has no name");
        }
    }
    TRY(classes_parse(context, &model->memory, classes));
    for (int64_t c = 1; !classes->values && c < classes->count; c++) {
        if (strcmp(classes->names[c - 1], classes->names[c]) >= 0) {
            return refuse(context, "its classes are not distinct and sorted");
        }
    }
    return MERCER_OK;
}

static mercer_status take_points(mercer_context *context, pool *scratch, const mercer_data *data,
                                 const int64_t *positions, mercer_model *model) {
    if (data->described) {
        return refuse(context, "its support vectors are a table, not plain numbers");
    }
    TRY(data_check(context, data));
    TRY(encoder_learn(context, &model->memory, data, positions, data->rows, MERCER_SCALE_NONE, true,
                      &model->columns));
    model->columns.seen = NULL; /* training saw more than the support vectors */
    TRY(kernel_bind(context, &model->memory, data, &model->columns, &model->kernel));
    matrix points;
    TRY(encoder_apply(context, scratch, &model->columns, data, &points));
    TRY(kernel_check_domain(context, &model->kernel, &points));
    const selection all = select_all(&points);
    return matrix_gather(context, &model->memory, &all, &model->support);
}

static mercer_status take_support(mercer_context *context, pool *scratch, const mercer_parts *parts,
                                  mercer_model *model) {
    const mercer_data *data = parts->support;
    TRY(kernel_parse(context, &model->memory, parts->kernel, &model->kernel));
    if (kernel_needs_spread(&model->kernel)) {
        return refuse(context, "its kernel lacks a width");
    }
    int64_t *positions = NULL;
    ALLOCATE_RAW(context, scratch, positions, data->rows);
    for (int64_t i = 0; i < data->rows; i++) {
        positions[i] = i;
    }
    REQUIRE_MEMORY(model->support_rows =
                       pool_copy(context, &model->memory, parts->rows ? parts->rows : positions,
                                 data->rows, sizeof *positions));
    if (kernel_is_precomputed(&model->kernel)) {
        model->support.rows = data->rows;
        model->columns = (encoder){.columns = data->columns,
                                   .features = data->columns,
                                   .first_index = 1,
                                   .scale = MERCER_SCALE_NONE};
    } else {
        TRY(take_points(context, scratch, data, positions, model));
    }
    return kernel_resolve(context, &model->memory,
                          &(kernel_spread){.columns = model->columns.features}, &model->kernel);
}

static mercer_status take_functions(mercer_context *context, const mercer_parts *parts,
                                    mercer_model *model) {
    const int64_t count = model_function_count(model);
    if (parts->function_count != count) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "this loss and these classes need %lld functions, but the parts have %lld",
                    (long long)count, (long long)parts->function_count);
    }
    SCRATCH(scratch);
    fitted_function *functions = NULL;
    sigmoid *curves = NULL;
    ALLOCATE(context, scratch, functions, count);
    ALLOCATE_RAW(context, &model->memory, curves, count);
    for (int64_t f = 0; f < count; f++) {
        /* The caller's array is spaced by the caller's version of the struct. */
        mercer_function given = {.size = sizeof given};
        TRY(read_sized(context, "mercer_function", &given,
                       (const char *)parts->functions + (size_t)f * parts->functions->size));
        if (given.count < 0 || given.count > model->support.rows ||
            (given.count > 0 && (!given.support || !given.coefficients))) {
            return refuse(context, "its coefficients do not follow its support vectors");
        }
        functions[f] = (fitted_function){.count = given.count,
                                         .rows = (int64_t *)given.support,
                                         .coefficients = (double *)given.coefficients,
                                         .intercept = given.intercept,
                                         .report = UNKNOWN_REPORT};
        curves[f] = (sigmoid){given.slope, given.offset};
    }
    model->calibration = parts->calibrated ? curves : NULL;
    model->coefficients.functions = count;
    return model_take_functions(context, &model->memory, functions, NULL, model);
}

static mercer_status finish(mercer_context *context, const mercer_parts *parts,
                            mercer_model *model) {
    TRY(take_functions(context, parts, model));
    const stored_model stored = format_sizes(model);
    const char *fault = format_find_fault(&stored);
    if (fault) {
        return refuse(context, fault);
    }
    TRY(model_collapse(context, &model->memory, model));
    return model_prepare(context, &model->memory, model);
}

static mercer_status create(mercer_context *context, const mercer_parts *parts,
                            mercer_model *model) {
    if (!loss_find(parts->loss) || !parts->kernel || !parts->support || !parts->functions) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "a model's parts need a kernel, a known loss, support vectors and functions");
    }
    SCRATCH(scratch);
    TRY(take_settings(context, parts, model));
    TRY(take_classes(context, parts, model));
    TRY(take_support(context, scratch, parts, model));
    return finish(context, parts, model);
}

mercer_status model_of_functions(mercer_context *context, const space *known,
                                 const selection *support, const mercer_function *functions,
                                 int64_t count, mercer_model *model) {
    const mercer_parts parts = {.loss = "squared", .function_count = count, .functions = functions};
    TRY(take_settings(context, &parts, model));
    TRY(take_classes(context, &parts, model));
    model->columns = known->columns;
    model->kernel = known->kernel;
    model->support.rows = support->count;
    REQUIRE_MEMORY(model->support_rows = pool_copy(context, &model->memory, support->rows,
                                                   support->count, sizeof *support->rows));
    TRY(kernel_is_precomputed(&model->kernel)
            ? MERCER_OK
            : matrix_gather(context, &model->memory, support, &model->support));
    return finish(context, &parts, model);
}

mercer_status mercer_model_create(mercer_context *context, const mercer_parts *parts,
                                  mercer_model **model) {
    context_begin(context);
    mercer_parts given = {.size = sizeof given};
    *model = NULL;
    TRY(read_sized(context, "mercer_parts", &given, parts));
    TRY(model_allocate(context, model));
    return model_keep_if_made(create(context, &given, *model), model);
}
