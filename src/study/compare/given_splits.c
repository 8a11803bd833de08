/* Folds that are not drawn at random: forwards in time, or as the caller lists them. */
#include "study/compare/comparison.h"

#include <stdlib.h>

/* Fewer rows may be in order by chance, and give no forward folds worth having. */
enum { FEWEST_ORDERED_ROWS = 20 };

static int by_time(const void *left, const void *right, void *times) {
    const double a = ((const double *)times)[*(const int64_t *)left];
    const double b = ((const double *)times)[*(const int64_t *)right];
    return (a > b) - (a < b);
}

/* The last rows make runs of n / (folds + 1), as in scikit-learn's TimeSeriesSplit. Rows of one
 * time all go with the first of them, which may leave a run empty. */
mercer_status split_forwards(mercer_context *context, const double *times, int64_t folds,
                             split *result) {
    SCRATCH(scratch);
    const int64_t n = result->count;
    for (int64_t i = 0; i < n; i++) {
        if (!isfinite(times[result->rows[i]])) {
            return FAIL(context, MERCER_ERROR_INPUT, "row %lld has no time ({times}); give it one",
                        (long long)result->rows[i] + 1);
        }
    }
    int64_t *order = pool_copy(context, scratch, result->rows, n, sizeof *order);
    REQUIRE_MEMORY(order);
    qsort_r(order, (size_t)n, sizeof *order, by_time, (void *)times);
    const int64_t size = folds < n ? n / (folds + 1) : 0;
    result->forward = true;
    result->folds = 0;
    for (int64_t i = 0, next = n - folds * size; i < n; i++) {
        if (i >= next && times[order[i]] > times[order[i - 1]]) {
            result->folds++;
            next += ((i - next) / size + 1) * size;
        }
        result->fold_of[order[i]] = result->folds - 1;
    }
    if (result->folds < 2) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the %lld rows have too few different times ({times}) for %lld folds",
                    (long long)n, (long long)folds);
    }
    if (result->folds < folds) {
        context_note(context, "equal times stay together, which leaves %lld folds",
                     (long long)result->folds);
    }
    return MERCER_OK;
}

mercer_status split_by_roles(mercer_context *context, const int8_t *roles, int64_t folds,
                             split *result) {
    result->roles = roles;
    result->folds = folds;
    for (int64_t i = 0; i < result->count; i++) {
        result->fold_of[result->rows[i]] = -1;
    }
    for (int64_t fold = folds - 1; fold >= 0; fold--) {
        bool found[2] = {false};
        for (int64_t i = 0; i < result->count; i++) {
            const int64_t row = result->rows[i];
            const mercer_role role = split_role(result, fold, row);
            result->fold_of[row] = role == MERCER_ROLE_TEST ? fold : result->fold_of[row];
            found[0] |= role == MERCER_ROLE_TRAIN;
            found[1] |= role == MERCER_ROLE_TEST;
        }
        if (!found[0] || !found[1]) {
            return FAIL(context, MERCER_ERROR_INPUT, "split %lld has no rows to %s",
                        (long long)fold + 1, found[0] ? "score" : "fit");
        }
    }
    return MERCER_OK;
}

static bool is_in_order(const split *folds, int64_t column) {
    bool rises = false;
    bool falls = false;
    for (int64_t i = 1; i < folds->count && !(rises && falls); i++) {
        const double step = data_cell(folds->scored_data, folds->rows[i], column) -
                            data_cell(folds->scored_data, folds->rows[i - 1], column);
        rises |= step > 0;
        falls |= step < 0;
    }
    return rises != falls;
}

void note_date_order(mercer_context *context, const split *folds) {
    const mercer_data *data = folds->scored_data;
    for (int64_t j = 0; data->described && folds->count >= FEWEST_ORDERED_ROWS && j < data->columns;
         j++) {
        const mercer_column *column = &data->described[j];
        if (column->kind == MERCER_COLUMN_DATE && is_in_order(folds, j)) {
            context_note(context,
                         "the rows are in the order of the dates in '%s', and these folds mix past "
                         "and future; to score forecasts, give that column as the time ({times})",
                         column->name ? column->name : "a column");
            return;
        }
    }
}
