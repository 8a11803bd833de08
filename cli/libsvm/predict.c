#include "libsvm/predict.h"

#include "common/memory.h"
#include "common/order.h"
#include "common/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* How far LIBSVM keeps the probabilities of two classes, and of one-class, from 0 and 1. */
static const double PAIR_MARGIN = 1e-7, DENSITY_MARGIN = 0.001;

/* The file does not say which indices training saw. So this context has no log, to which the
 * library would report those that the support vectors lack. */
static void evaluate(const svm_model *svm, const libsvm_rows *rows, mercer_prediction wanted) {
    const int64_t columns = svm_columns(svm);
    if (svm->kernel.form == PRECOMPUTED && rows->columns - 1 + rows->first_index < columns) {
        fail("the model needs kernel values up to index %" PRId64
             ", but the data's end at %" PRId64,
             columns, rows->columns - 1 + rows->first_index);
    }
    mercer_context_options options;
    mercer_context_options_init(&options, sizeof options);
    options.allocate = allocate_for_library;
    options.release = release_for_library;
    options.spell_option = spell_libsvm_flag;
    mercer_context *context = NULL;
    if (mercer_context_create(&options, &context) != MERCER_OK) {
        fail("out of memory");
    }
    mercer_model *model = svm_import(context, svm, columns, true);
    mercer_data *data = rows_wrap(context, rows);
    wanted.size = sizeof wanted;
    require(context, mercer_predict(context, model, data, &wanted));
    mercer_data_destroy(data);
    mercer_model_destroy(model);
    mercer_context_destroy(context);
}

static int64_t most_probable(double *chances, int64_t classes) {
    int64_t best = 0;
    for (int64_t c = 0; c < classes; c++) {
        chances[c] =
            classes == 2 ? fmin(fmax(chances[c], PAIR_MARGIN), 1 - PAIR_MARGIN) : chances[c];
        best = chances[c] > chances[best] ? c : best;
    }
    return best;
}

static void classify(const svm_model *svm, const libsvm_rows *rows, double *values,
                     double *probabilities) {
    const int64_t classes = svm->classes;
    if (classes > 1) {
        evaluate(svm, rows,
                 (mercer_prediction){.values = classes > 2 ? values : NULL,
                                     .scores = classes == 2 ? values : NULL,
                                     .probabilities = probabilities});
    }
    for (int64_t i = 0; i < rows->count; i++) {
        if (probabilities && classes == 1) {
            probabilities[i] = 1;
        }
        /* A score of exactly zero goes to the second of two classes. */
        const int64_t voted = classes == 2 ? values[i] >= 0 : (int64_t)values[i];
        values[i] = svm->labels[probabilities ? most_probable(probabilities + i * classes, classes)
                                              : voted];
    }
}

static double inlier_chance(const double *marks, double value) {
    int passed = 0;
    while (passed < DENSITY_MARKS && value >= marks[passed]) {
        passed++;
    }
    return fmin(fmax((double)passed / DENSITY_MARKS, DENSITY_MARGIN), 1 - DENSITY_MARGIN);
}

double *svm_predict(const svm_model *svm, const libsvm_rows *rows, double *probabilities) {
    double *values = allocate(rows->count, sizeof *values);
    if (rows->count == 0) {
        return values;
    }
    if (type_classifies(svm->type)) {
        classify(svm, rows, values, probabilities);
        return values;
    }
    evaluate(svm, rows, (mercer_prediction){.scores = values});
    for (int64_t i = 0; svm->type == ONE_CLASS && i < rows->count; i++) {
        if (probabilities) {
            probabilities[2 * i] = inlier_chance(svm->marks, values[i]);
            probabilities[2 * i + 1] = 1 - probabilities[2 * i];
        }
        values[i] = values[i] > 0 ? 1 : -1;
    }
    return values;
}

/* Zero, and the quintiles of the training rows' decision values on each side of it, stand for the
 * chances 0, 0.1, ..., 1. A mark lies halfway between two of them. */
void svm_mark_density(svm_model *svm, const libsvm_rows *training) {
    enum { SIDE = DENSITY_MARKS / 2 };
    double *values = allocate(training->count, sizeof *values);
    evaluate(svm, training, (mercer_prediction){.scores = values});
    qsort(values, (size_t)training->count, sizeof *values, by_value);
    int64_t outliers = 0;
    while (outliers < training->count && values[outliers] < 0) {
        outliers++;
    }
    const int64_t inliers = training->count - outliers;
    if (outliers < SIDE || inliers < SIDE) {
        warning("the model has no probabilities: they need %d training rows on each side, but "
                "%" PRId64 " are inliers and %" PRId64 " outliers",
                SIDE, inliers, outliers);
        return;
    }
    double levels[DENSITY_MARKS + 1] = {0};
    for (int i = 0; i < SIDE; i++) {
        levels[i] = values[i * outliers / SIDE];
        levels[SIDE + 1 + i] = values[outliers - 1 + (i + 1) * inliers / SIDE];
    }
    svm->marks = allocate(DENSITY_MARKS, sizeof *svm->marks);
    for (int i = 0; i < DENSITY_MARKS; i++) {
        svm->marks[i] = (levels[i] + levels[i + 1]) / 2;
    }
}
