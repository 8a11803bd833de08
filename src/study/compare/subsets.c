/* Chooses which of a fold's training rows a learning curve keeps. They are put in an order, and a
 * subset is the start of it. */
#include "study/compare/subsets.h"
#include "base/random.h"

#include <stdlib.h>

/* Rows are ordered by place, and then by the lots of their group and their own. A row without a
 * group is one by itself. */
typedef struct ordered_row {
    double place;
    uint64_t group_lot, lot;
    int64_t row, stratum;
} ordered_row;

static int by_order(const void *left, const void *right) {
    const ordered_row *a = left;
    const ordered_row *b = right;
    if (a->place != b->place) {
        return a->place < b->place ? -1 : 1;
    }
    return a->group_lot != b->group_lot ? (a->group_lot < b->group_lot ? -1 : 1)
                                        : (a->lot > b->lot) - (a->lot < b->lot);
}

static mercer_role role_of(const split *folds, int64_t fold, int64_t row) {
    return folds->kind == SPLIT_TEST ? MERCER_ROLE_TRAIN : split_role(folds, fold, row);
}

fold_sizes subset_sizes(const split *folds, subset wanted) {
    fold_sizes sizes = {.least = INT64_MAX, .complete = true};
    for (int64_t fold = 0; fold < folds->folds; fold++) {
        int64_t available = 0;
        for (int64_t i = 0; i < folds->count; i++) {
            available += role_of(folds, fold, folds->rows[i]) == MERCER_ROLE_TRAIN;
        }
        const int64_t rows = subset_rows(wanted, available);
        sizes.mean += (double)rows;
        sizes.least = MIN(sizes.least, rows);
        sizes.most = MAX(sizes.most, rows);
        sizes.complete &= rows == available;
    }
    sizes.mean /= (double)folds->folds;
    return sizes;
}

/* The k-th of a class's n groups gets the place k / n, so that any start of the order has the
 * classes in proportion, and the rarest among its first. A group's class is its first row's. */
static mercer_status stratify(mercer_context *context, const fit_job *whole, ordered_row *order,
                              int64_t count) {
    SCRATCH(scratch);
    double *groups = NULL;
    ALLOCATE(context, scratch, groups, whole->base.classes.count);
    qsort(order, (size_t)count, sizeof *order, by_order);
    for (int64_t i = 0; i < count; i++) {
        const bool starts = i == 0 || order[i].group_lot != order[i - 1].group_lot;
        order[i].stratum = starts ? whole->codes[order[i].row] : order[i - 1].stratum;
        order[i].place = starts ? groups[order[i].stratum]++ : order[i - 1].place;
    }
    for (int64_t i = 0; i < count; i++) {
        order[i].place /= groups[order[i].stratum];
    }
    return MERCER_OK;
}

static uint64_t lot_of(uint64_t salt, int64_t label, bool reversed) {
    const uint64_t lot = random_bits(&(random_stream){salt ^ (uint64_t)label});
    return reversed ? ~lot : lot;
}

mercer_status subset_draw(mercer_context *context, pool *owner, const mercer_comparison *study,
                          const fit_job *whole, subset wanted, int64_t draw, split *folds) {
    SCRATCH(scratch);
    const int64_t *groups = study->request->groups;
    const double *times = study->request->times;
    int8_t *roles = NULL;
    ordered_row *order = NULL;
    ALLOCATE(context, owner, roles, checked_product(folds->folds, study->data->rows));
    ALLOCATE_RAW(context, scratch, order, folds->count);
    random_stream salts = {lot_of(context->options.seed, draw / 2, true)};
    for (int64_t fold = 0; fold < folds->folds; fold++) {
        int8_t *own = roles + fold * study->data->rows;
        const uint64_t salt = random_bits(&salts);
        int64_t count = 0;
        for (int64_t i = 0; i < folds->count; i++) {
            const int64_t row = folds->rows[i];
            own[row] = (int8_t)role_of(folds, fold, row);
            order[count] =
                (ordered_row){.place = times ? -times[row] : 0,
                              .group_lot = lot_of(salt, groups ? groups[row] : row, draw % 2),
                              .lot = lot_of(~salt, row, draw % 2),
                              .row = row};
            count += own[row] == MERCER_ROLE_TRAIN;
        }
        TRY(whole->codes && !times ? stratify(context, whole, order, count) : MERCER_OK);
        qsort(order, (size_t)count, sizeof *order, by_order);
        for (int64_t i = subset_rows(wanted, count); i < count; i++) {
            own[order[i].row] = MERCER_ROLE_UNUSED;
        }
        TRY(context_poll(context));
    }
    folds->roles = roles;
    return MERCER_OK;
}
