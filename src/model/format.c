#include "model/format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

static const char *const TASKS[] = {"auto", "classify", "regress", "novelty"};
static const char *const SCALES[] = {"auto", "none", "standard", "minmax", "rank"};
static const char *const DIGITS[] = {"0", "1"};
const char *const COLUMN_KINDS[] = {"number", "category", "date"};

#define AT(member) offsetof(stored_model, member)

const field FORMAT_FIELDS[] = {
    {"task", AT(model.chosen.task), FIELD_CHOICE, COUNT_OF(TASKS), TASKS},
    {"loss", AT(model.chosen.loss), FIELD_LOSS, 0, NULL},
    {"solver", AT(model.chosen.solver), FIELD_CHOICE, SOLVER_COUNT, SOLVER_NAMES},
    {"scale", AT(model.columns.scale), FIELD_CHOICE, COUNT_OF(SCALES), SCALES},
    {"first_index", AT(model.columns.first_index), FIELD_CHOICE, COUNT_OF(DIGITS), DIGITS},
    {"C", AT(model.chosen.C), FIELD_REAL, 0, NULL},
    {"lambda", AT(model.chosen.lambda), FIELD_REAL, 0, NULL},
    {"epsilon", AT(model.chosen.parameters.epsilon), FIELD_REAL, 0, NULL},
    {"nu", AT(model.chosen.parameters.nu), FIELD_REAL, 0, NULL},
    {"delta", AT(model.chosen.parameters.delta), FIELD_REAL, 0, NULL},
    {"quantile", AT(model.chosen.parameters.quantile), FIELD_REAL, 0, NULL},
    {"tolerance", AT(model.chosen.tolerance), FIELD_REAL, 0, NULL},
    {"centers", AT(model.chosen.centers), FIELD_COUNT, 0, NULL},
    {"intercept", AT(model.chosen.intercept), FIELD_FLAG, 0, NULL},
    {"probability", AT(model.chosen.probability), FIELD_FLAG, 0, NULL},
    {"ties_to_first_class", AT(model.chosen.ties_to_first_class), FIELD_FLAG, 0, NULL},
    {"predict_by_score", AT(model.chosen.predict_by_score), FIELD_FLAG, 0, NULL},
    {"inputs", AT(model.columns.columns), FIELD_COUNT, 0, NULL},
    {"features", AT(model.columns.features), FIELD_COUNT, 0, NULL},
    {"sparse", AT(model.columns.sparse), FIELD_FLAG, 0, NULL},
    {"stored_rows", AT(model.support.rows), FIELD_COUNT, 0, NULL},
    {"stored_values", AT(nonzeros), FIELD_COUNT, 0, NULL},
    {"entries", AT(entries), FIELD_COUNT, 0, NULL},
    {"dimension", AT(dimension), FIELD_COUNT, 0, NULL},
    {"knots", AT(knots), FIELD_COUNT, 0, NULL},
    {"drawn", AT(model.kernel.drawn_count), FIELD_COUNT, 0, NULL},
    {"rows", AT(model.result.rows), FIELD_COUNT, 0, NULL},
    {"total_weight", AT(model.result.total_weight), FIELD_REAL, 0, NULL},
    {"converged", AT(model.result.converged), FIELD_FLAG, 0, NULL},
    {"iterations", AT(model.result.iterations), FIELD_COUNT, 0, NULL},
    {"gap", AT(model.result.gap), FIELD_REAL, 0, NULL},
    {"slack", AT(model.result.slack), FIELD_REAL, 0, NULL},
    {"objective", AT(model.result.objective), FIELD_REAL, 0, NULL},
    {"norm", AT(model.result.norm), FIELD_REAL, 0, NULL},
    {"rank", AT(model.result.rank), FIELD_COUNT, 0, NULL},
    {"condition", AT(model.result.condition), FIELD_REAL, 0, NULL},
    {"interpolates", AT(model.result.interpolates), FIELD_FLAG, 0, NULL},
    /* The last FIELDS_OF_VERSION_4. */
    {"threshold_rule", AT(model.chosen.threshold_rule), FIELD_CHOICE, THRESHOLD_RULE_COUNT,
     THRESHOLD_RULES},
    {"threshold", AT(model.chosen.threshold), FIELD_REAL, 0, NULL},
    {"intervals", AT(model.chosen.intervals), FIELD_FLAG, 0, NULL},
    {"residuals", AT(model.intervals.residual_count), FIELD_COUNT, 0, NULL},
    {"ramps", AT(model.intervals.ramp_count), FIELD_COUNT, 0, NULL},
    {"noise_share", AT(model.intervals.noise_share), FIELD_REAL, 0, NULL},
    {"usual_novelty", AT(model.intervals.usual_novelty), FIELD_REAL, 0, NULL},
};
enum { FIELDS_OF_VERSION_4 = 7 };
const int FORMAT_FIELD_COUNT = COUNT_OF(FORMAT_FIELDS);

bool format_has_field(const stored_model *stored, const field *f) {
    if (f >= FORMAT_FIELDS + FORMAT_FIELD_COUNT - FIELDS_OF_VERSION_4) {
        return stored->version >= 4;
    }
    return f->offset != AT(knots) || stored->model.columns.scale == MERCER_SCALE_RANK;
}

static int oldest_version(const mercer_model *model) {
    if (model->columns.missing_count > 0) {
        return 5;
    }
    if (model->chosen.threshold_rule || model->chosen.intervals) {
        return 4;
    }
    const int scaling = model->columns.scale == MERCER_SCALE_RANK ? 3 : 1;
    const int function = MAX(model->chosen.loss->format, kernel_format_version(&model->kernel));
    return MAX(scaling, function);
}

stored_model format_sizes(const mercer_model *model) {
    const int64_t *knots = model->columns.knots.offsets;
    return (stored_model){
        .model = *model,
        .version = oldest_version(model),
        .entries = model->coefficients.offsets[model->coefficients.functions],
        .nonzeros = model->support.offsets ? model->support.offsets[model->support.rows] : 0,
        .dimension = model->feature_weights ? kernel_dimension(&model->kernel) : 0,
        .knots = knots ? knots[model->columns.features] : 0};
}

#define F64 "F64", sizeof(double)
#define I64 "I64", sizeof(int64_t)

int format_tensors(const stored_model *stored, tensor tensors[MOST_TENSORS]) {
    const mercer_model *m = &stored->model;
    const encoder *e = &m->columns;
    const interval_rule *rule = &m->intervals;
    const int64_t rows = m->support.rows;
    const int64_t functions = m->coefficients.functions;
    const bool has_points = !kernel_is_precomputed(&m->kernel);
    const bool scaled = e->scale != MERCER_SCALE_NONE;
    const bool ranked = e->scale == MERCER_SCALE_RANK;
    const tensor all[] = {
        {"intercepts", F64, &m->intercepts, functions, -1, true},
        {"coefficients.values", F64, &m->coefficients.values, stored->entries, -1, true},
        {"coefficients.offsets", I64, &m->coefficients.offsets, functions + 1, -1, true},
        {"coefficients.support", I64, &m->coefficients.sources, stored->entries, -1, true},
        {"weights", F64, &m->feature_weights, functions, stored->dimension, stored->dimension > 0},
        {"calibration", F64, &m->calibration, functions, 2, false},
        {"intervals.residuals", F64, &rule->residuals, m->target_count, rule->residual_count,
         rule->residual_count > 0},
        {"intervals.ramps", F64, &rule->ramps, rule->ramp_count, sizeof(ramp) / sizeof(double),
         rule->ramp_count > 0},
        {"reports", F64, &m->reports, functions, sizeof(function_report) / sizeof(double), true},
        {"class_totals", F64, &m->class_totals, m->classes.count, -1, m->classes.count > 0},
        {"kernel.drawn", F64, &m->kernel.drawn, m->kernel.drawn_count, -1,
         m->kernel.drawn_count > 0},
        {"columns.fills", F64, &e->fills, e->columns, -1, e->described != NULL},
        {"features.shifts", F64, &e->shifts, e->features, -1, scaled},
        {"features.divisors", F64, &e->divisors, e->features, -1, scaled},
        {"knots.offsets", I64, &e->knots.offsets, e->features + 1, -1, ranked},
        {"knots.inputs", F64, &e->knots.inputs, stored->knots, -1, ranked},
        {"knots.levels", F64, &e->knots.levels, stored->knots, -1, ranked},
        {"features.columns", I64, &e->kept, e->features, -1, false},
        {"support.rows", I64, &m->support_rows, rows, -1, true},
        {"support.weights", F64, &m->support_weights, rows, -1, false},
        {"support.values", F64, &m->support.values, e->sparse ? stored->nonzeros : rows,
         e->sparse ? -1 : e->features, has_points},
        {"support.offsets", I64, &m->support.offsets, rows + 1, -1, e->sparse},
        {"support.indices", "I32", sizeof(int32_t), &m->support.indices, stored->nonzeros, -1,
         e->sparse},
        {"features.seen", "U8", sizeof(uint8_t), &e->seen, e->features, -1, false},
    };
    _Static_assert(COUNT_OF(all) <= MOST_TENSORS, "raise MOST_TENSORS");
    memcpy(tensors, all, sizeof all);
    return COUNT_OF(all);
}

int64_t tensor_elements(const tensor *array) {
    return checked_product(array->rows, array->columns < 0 ? 1 : array->columns);
}

void format_checksum(const bytes *pieces, int count, char digits[CHECKSUM_DIGITS + 1]) {
    const Bytef *first = pieces->start;
    const size_t resume = CHECKSUM_OFFSET + CHECKSUM_DIGITS;
    uLong sum = crc32_z(crc32_z(0, first, CHECKSUM_OFFSET), first + resume, pieces->size - resume);
    for (int i = 1; i < count; i++) {
        sum = pieces[i].size ? crc32_z(sum, pieces[i].start, pieces[i].size) : sum;
    }
    (void)snprintf(digits, CHECKSUM_DIGITS + 1, "%08x", (unsigned)sum);
}

/* Whether `offsets` cuts `total` entries into runs whose indices rise from 0 to below `limit`. */
static bool runs_are_sound(const int64_t *offsets, int64_t runs, int64_t total, const void *indices,
                           bool narrow, int64_t limit) {
    for (int64_t run = 0; run < runs; run++) {
        if (offsets[run] < 0 || offsets[run + 1] < offsets[run] || offsets[run + 1] > total) {
            return false;
        }
        for (int64_t at = offsets[run], previous = -1; at < offsets[run + 1]; at++) {
            const int64_t index =
                narrow ? ((const int32_t *)indices)[at] : ((const int64_t *)indices)[at];
            if (index <= previous || index >= limit) {
                return false;
            }
            previous = index;
        }
    }
    return offsets[0] == 0 && offsets[runs] == total;
}

static bool all_finite(const stored_model *stored) {
    tensor tensors[MOST_TENSORS];
    for (int t = 0, count = format_tensors(stored, tensors); t < count; t++) {
        const double *values = NULL;
        memcpy(&values, tensors[t].pointer, sizeof values);
        const bool real = values && tensors[t].dtype[0] == 'F';
        for (int64_t i = 0, end = real ? tensor_elements(&tensors[t]) : 0; i < end; i++) {
            if (!isfinite(values[i])) {
                return false;
            }
        }
    }
    return true;
}

static bool columns_are_sound(const encoder *e) {
    int64_t features = e->described ? 0 : e->columns;
    for (int64_t j = 0; e->described && j < e->columns; j++) {
        const mercer_column *column = &e->described[j];
        features += column->kind == MERCER_COLUMN_CATEGORY ? column->category_count : 1;
    }
    if (e->kept) {
        return !e->described && runs_are_sound((int64_t[]){0, e->features}, 1, e->features, e->kept,
                                               false, e->columns);
    }
    return features == e->features;
}

/* Whether the knots cut into one run for each feature, whose map rises. */
static bool knots_are_sound(const encoder *e, int64_t total) {
    const rank_knots *knots = &e->knots;
    if (e->scale != MERCER_SCALE_RANK) {
        return !knots->offsets && !knots->inputs && !knots->levels;
    }
    for (int64_t j = 0; j < e->features; j++) {
        const int64_t first = knots->offsets[j];
        const int64_t end = knots->offsets[j + 1];
        if (first < 0 || end < first || end > total || e->divisors[j] <= 0) {
            return false;
        }
        for (int64_t k = first + 1; k < end; k++) {
            const double step = knots->inputs[k] - knots->inputs[k - 1];
            const double rise = knots->levels[k] - knots->levels[k - 1];
            if (step <= 0 || rise < 0 || !isfinite(step) || !isfinite(rise)) {
                return false;
            }
        }
    }
    return knots->offsets[0] == 0 && knots->offsets[e->features] == total;
}

static bool classes_are_sound(const mercer_model *m) {
    const bool classify = m->chosen.task == MERCER_TASK_CLASSIFY;
    bool any_present = false;
    for (int64_t c = 0; c < m->classes.count; c++) {
        any_present |= m->class_totals[c] > 0;
    }
    if (!classify) {
        return m->classes.count == 0 && !m->chosen.probability && !m->calibration;
    }
    return any_present && m->classes.count >= 2 && m->target_count == 1 && !m->support_weights &&
           m->chosen.probability == (m->calibration || m->chosen.loss->joint != NULL);
}

static bool threshold_is_sound(const mercer_model *m) {
    return (!m->positive || model_positive(m) >= 0) &&
           (!m->chosen.threshold_rule || (m->classes.count == 2 && isfinite(m->chosen.threshold)));
}

static bool intervals_are_sound(const mercer_model *m) {
    const interval_rule *rule = &m->intervals;
    for (int64_t i = 0; i < rule->ramp_count; i++) {
        const ramp *each = &rule->ramps[i];
        if (each->source < SOURCE_LOG_NOVELTY || each->source >= (double)m->columns.features ||
            each->from >= each->to) {
            return false;
        }
    }
    return !m->chosen.intervals || (m->chosen.task == MERCER_TASK_REGRESS &&
                                    (rule->residual_count == 0 || rule->usual_novelty >= 1));
}

static bool rows_are_sound(const mercer_model *m) {
    const bool precomputed = kernel_is_precomputed(&m->kernel);
    for (int64_t i = 0; i < m->support.rows; i++) {
        if (m->support_rows[i] < 0 || (precomputed && m->support_rows[i] >= m->columns.features) ||
            (m->support_weights && m->support_weights[i] <= 0)) {
            return false;
        }
    }
    return !(precomputed && (m->support.values || m->columns.sparse)) &&
           !(m->support_weights && (m->support.rows == 0 || !(m->chosen.C > 0)));
}

const char *format_find_fault(const stored_model *stored) {
    const mercer_model *m = &stored->model;
    const gram_coefficients *all = &m->coefficients;
    const matrix *points = &m->support;
    if (!all_finite(stored)) {
        return "it holds a number that is not finite";
    }
    if (!columns_are_sound(&m->columns) || !m->columns.shifts != !m->columns.divisors) {
        return "its columns and features disagree";
    }
    if (!knots_are_sound(&m->columns, stored->knots)) {
        return "its rank scaling is malformed";
    }
    if (!classes_are_sound(m) || m->chosen.task == MERCER_TASK_AUTO) {
        return "its task and classes disagree";
    }
    if (!threshold_is_sound(m) || !intervals_are_sound(m)) {
        return "its threshold or its intervals are malformed";
    }
    if (!runs_are_sound(all->offsets, all->functions, stored->entries, all->sources, false,
                        points->rows)) {
        return "its coefficients do not follow its support vectors";
    }
    const bool layout_sound = m->columns.sparse
                                  ? runs_are_sound(points->offsets, points->rows, stored->nonzeros,
                                                   points->indices, true, points->columns)
                                  : !points->offsets;
    if (!layout_sound || !rows_are_sound(m)) {
        return "its support vectors are malformed";
    }
    const int64_t dimension = m->feature_weights ? kernel_dimension(&m->kernel) : 0;
    if (stored->dimension != dimension || (m->feature_weights && dimension == 0)) {
        return "its weights do not fit its kernel";
    }
    return NULL;
}
