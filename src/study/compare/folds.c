/* Chooses which rows of a comparison are held out together. */
#include "base/random.h"
#include "study/compare/comparison.h"

#include <stdlib.h>

enum { USUAL_FOLDS = 5 };

/* Something to sort: by key, then by class, then by lot. */
typedef struct item {
    int64_t key, code;
    uint64_t lot;
    int64_t index;
} item;

static int by_key(const void *left, const void *right) {
    const item *a = left;
    const item *b = right;
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    return a->code != b->code ? (a->code < b->code ? -1 : 1)
                              : (a->lot > b->lot) - (a->lot < b->lot);
}

typedef struct dealer {
    const fit_job *whole;
    split *result;
    random_stream stream;
    /* By class, from 1 in order of first appearance, so that folds ignore the classes' names. */
    int64_t *places;
    item *rows;      /* sorted, so that each group is a run */
    int64_t *starts; /* of each run, and then the end */
    int64_t groups;
} dealer;

static mercer_status find_usable(mercer_context *context, pool *owner, const mercer_data *data,
                                 int64_t **rows, int64_t *count) {
    ALLOCATE_RAW(context, owner, *rows, data->rows);
    *count = 0;
    for (int64_t row = 0; row < data->rows; row++) {
        (*rows)[*count] = row;
        *count += data_has_target(data, row) && data_weight(data, row) > 0;
    }
    return MERCER_OK;
}

/* Sorts the rows by their labels, or with NULL by class, and otherwise at random. */
static void sort_rows(dealer *work, const int64_t *labels) {
    const split *result = work->result;
    for (int64_t i = 0; i < result->count; i++) {
        const int64_t row = result->rows[i];
        work->rows[i] = (item){labels ? labels[row] : 0,
                               work->whole->codes ? work->places[work->whole->codes[row]] - 1 : 0,
                               random_bits(&work->stream), row};
    }
    qsort(work->rows, (size_t)result->count, sizeof *work->rows, by_key);
    work->groups = 0;
    for (int64_t i = 0; i < result->count; i++) {
        if (i == 0 || !labels || work->rows[i].key != work->rows[i - 1].key) {
            work->starts[work->groups++] = i;
        }
    }
    work->starts[work->groups] = result->count;
}

/* Keeps evenly spaced rows of each class under each label, and at least `fewest` of a rare one. */
static mercer_status sample(mercer_context *context, pool *scratch, dealer *work,
                            const int64_t *labels, int64_t fewest, int64_t wanted) {
    split *result = work->result;
    const int64_t count = result->count;
    const item *sorted = work->rows;
    bool *kept = NULL;
    ALLOCATE(context, scratch, kept, work->whole->data->rows);
    sort_rows(work, labels);
    for (int64_t i = 0; i < count; i++) {
        kept[sorted[i].index] = i * wanted % count < wanted || i < fewest ||
                                sorted[i].code != sorted[i - fewest].code ||
                                sorted[i].key != sorted[i - fewest].key;
    }
    result->count = 0;
    for (int64_t i = 0; i < count; i++) {
        result->rows[result->count] = result->rows[i];
        result->count += kept[result->rows[i]];
    }
    return MERCER_OK;
}

static void assign(const dealer *work, int64_t group, int64_t fold) {
    for (int64_t i = work->starts[group]; i < work->starts[group + 1]; i++) {
        work->result->fold_of[work->rows[i].index] = fold;
    }
}

/* Rows so far by fold and class, by fold, and in all by class. */
typedef struct tally {
    int64_t classes;
    double *held, *sizes, *totals;
} tally;

/* The fold where the group adds least to the sum of squared class shares, or else the smallest. */
static int64_t emptiest_fold(const dealer *work, const tally *sums, int64_t group) {
    int64_t best = 0;
    double least = 0;
    for (int64_t fold = 0; fold < work->result->folds; fold++) {
        double cost = 0;
        for (int64_t i = work->starts[group]; i < work->starts[group + 1]; i++) {
            const int64_t c = work->rows[i].code;
            cost += sums->held[fold * sums->classes + c] / (sums->totals[c] * sums->totals[c]);
        }
        if (fold == 0 || cost < least || (cost == least && sums->sizes[fold] < sums->sizes[best])) {
            best = fold;
            least = cost;
        }
    }
    return best;
}

/* Deals the groups, largest first. With one row in each, this deals every class in turn. */
static mercer_status deal(mercer_context *context, pool *scratch, dealer *work) {
    tally sums = {.classes = MAX(work->whole->base.classes.count, 1)};
    item *order = NULL;
    ALLOCATE(context, scratch, sums.held, checked_product(work->result->folds, sums.classes));
    ALLOCATE(context, scratch, sums.sizes, work->result->folds);
    ALLOCATE(context, scratch, sums.totals, sums.classes);
    ALLOCATE_RAW(context, scratch, order, work->groups);
    for (int64_t i = 0; i < work->result->count; i++) {
        sums.totals[work->rows[i].code]++;
    }
    for (int64_t g = 0; g < work->groups; g++) {
        order[g] = (item){work->starts[g] - work->starts[g + 1], work->rows[work->starts[g]].code,
                          random_bits(&work->stream), g};
    }
    qsort(order, (size_t)work->groups, sizeof *order, by_key);
    for (const item *next = order; next < order + work->groups; next++) {
        const int64_t fold = emptiest_fold(work, &sums, next->index);
        assign(work, next->index, fold);
        for (int64_t i = work->starts[next->index]; i < work->starts[next->index + 1]; i++) {
            sums.held[fold * sums.classes + work->rows[i].code]++;
            sums.sizes[fold]++;
        }
        TRY(context_poll(context));
    }
    return MERCER_OK;
}

static mercer_status dealer_open(mercer_context *context, pool *scratch, const fit_job *whole,
                                 split *result, dealer *work) {
    const int32_t *codes = whole->codes;
    *work = (dealer){.whole = whole, .result = result, .stream = {context->options.seed}};
    ALLOCATE_RAW(context, scratch, work->rows, result->count);
    ALLOCATE_RAW(context, scratch, work->starts, result->count + 1);
    ALLOCATE(context, scratch, work->places, work->whole->base.classes.count);
    for (int64_t i = 0, found = 0; codes && i < work->result->count; i++) {
        int64_t *place = &work->places[codes[work->result->rows[i]]];
        *place = *place ? *place : ++found;
    }
    return MERCER_OK;
}

static mercer_status limit_rows(mercer_context *context, pool *scratch, dealer *work,
                                const int64_t *labels, int64_t most_rows) {
    const int64_t count = work->result->count;
    if (count > most_rows) {
        TRY(sample(context, scratch, work, labels, USUAL_FOLDS, most_rows));
        context_note(context,
                     "the search uses a sample of %lld of the %lld rows; name kernels ({kernels}) "
                     "to compare them on every row",
                     (long long)work->result->count, (long long)count);
    }
    return MERCER_OK;
}

static mercer_status make_folds(mercer_context *context, pool *scratch, dealer *work,
                                const mercer_compare_options *options, int64_t most_rows) {
    split *result = work->result;
    if (options->roles) {
        return split_by_roles(context, options->roles, options->folds, result);
    }
    if (options->times) {
        TRY(split_forwards(context, options->times, options->folds ? options->folds : USUAL_FOLDS,
                           result));
        return limit_rows(context, scratch, work, result->fold_of, most_rows);
    }
    const int64_t *labels = options->fold_labels ? options->fold_labels : options->groups;
    const bool as_labelled = options->fold_labels || options->folds == MERCER_LEAVE_ONE_OUT;
    TRY(as_labelled ? MERCER_OK : limit_rows(context, scratch, work, NULL, most_rows));
    sort_rows(work, labels);
    result->folds = as_labelled      ? work->groups
                    : options->folds ? options->folds
                                     : MIN(USUAL_FOLDS, work->groups);
    if (work->groups < MAX(result->folds, 2)) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%lld folds need as many %s, but the data has only %lld",
                    (long long)MAX(result->folds, 2),
                    options->fold_labels ? "different fold labels"
                    : labels             ? "groups"
                                         : "rows",
                    (long long)work->groups);
    }
    for (int64_t g = 0; as_labelled && g < work->groups; g++) {
        assign(work, g, g);
    }
    result->drawn = !as_labelled;
    return as_labelled ? MERCER_OK : deal(context, scratch, work);
}

static mercer_status warn_of_rare_classes(mercer_context *context, pool *scratch,
                                          const fit_job *whole, const split *result) {
    const class_set *classes = &whole->base.classes;
    struct {
        int64_t rows, first_fold;
        bool spread;
    } *seen = NULL;
    ALLOCATE(context, scratch, seen, classes->count);
    for (int64_t i = 0; whole->codes && i < result->count; i++) {
        const int64_t row = result->rows[i];
        const int64_t c = whole->codes[row];
        const int64_t fold = result->fold_of ? result->fold_of[row] : row;
        seen[c].first_fold = seen[c].rows++ ? seen[c].first_fold : fold;
        seen[c].spread |= fold != seen[c].first_fold;
    }
    for (int64_t c = 0; c < classes->count; c++) {
        if (seen[c].rows > 0 && !seen[c].spread) {
            context_warn(context, MERCER_WARNING_DATA,
                         "class '%s' (%lld row%s) lies in a single fold, so it is never learned "
                         "when it is scored",
                         classes->names[c], (long long)seen[c].rows, seen[c].rows == 1 ? "" : "s");
        } else if (seen[c].rows > 0 && seen[c].rows < result->folds) {
            context_warn(context, MERCER_WARNING_DATA,
                         "class '%s' has only %lld rows, so some of the %lld folds lack it",
                         classes->names[c], (long long)seen[c].rows, (long long)result->folds);
        }
    }
    return MERCER_OK;
}

static mercer_status check_request(mercer_context *context, const mercer_compare_options *options,
                                   const metric_kind *metric) {
    const int ordered = !!options->times + !!options->roles;
    const int ways = !!options->test + !!options->fold_labels + ordered +
                     (options->groups || (options->folds && !ordered));
    if (metric->of_model && ways > 0) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the %s is that of a fit on all rows, so it takes no {folds}, {groups}, "
                    "{fold_labels}, {times} or {test}",
                    metric->name);
    }
    if (ordered && options->folds < !!options->roles) {
        return FAIL(context, MERCER_ERROR_OPTION, "%s need a number of folds ({folds})",
                    options->roles ? "given splits" : "folds in time");
    }
    if ((options->folds == 1 && !options->roles) || options->folds < MERCER_LEAVE_ONE_OUT) {
        return FAIL(context, MERCER_ERROR_OPTION, "there must be at least 2 folds, not %lld",
                    (long long)options->folds);
    }
    if (ways > 1) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "choose one way to hold rows out: drawn folds ({folds}, {groups}), given folds "
                    "({fold_labels}), folds in time ({times}) or test data ({test})");
    }
    return MERCER_OK;
}

static mercer_status use_test(mercer_context *context, pool *owner, pool *scratch,
                              const fit_job *whole, const mercer_data *test, split *result) {
    matrix points;
    TRY(space_place(context, scratch, whole->kernel_space, test, &points));
    TRY(find_usable(context, owner, test, &result->scored_rows, &result->scored_count));
    result->kind = SPLIT_TEST;
    result->scored_data = test;
    if (result->scored_count == 0 || test->target_count != whole->data->target_count ||
        (!whole->codes && !test->targets)) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "the test data needs targets like those of the training data");
    }
    for (int64_t i = 0; whole->codes && i < result->scored_count; i++) {
        if (class_of_row(&whole->base.classes, test, result->scored_rows[i]) < 0) {
            context_warn(context, MERCER_WARNING_DATA,
                         "test row %lld is the first of a class that training lacks; such rows "
                         "count as errors",
                         (long long)result->scored_rows[i] + 1);
            break;
        }
    }
    return MERCER_OK;
}

mercer_status split_make(mercer_context *context, pool *owner, const fit_job *whole,
                         const mercer_compare_options *options, const metric_kind *metric,
                         int64_t most_rows, split *result) {
    SCRATCH(scratch);
    *result = (split){.folds = 1, .scored_data = whole->data};
    TRY(check_request(context, options, metric));
    TRY(find_usable(context, owner, whole->data, &result->rows, &result->count));
    if (options->test) {
        return use_test(context, owner, scratch, whole, options->test, result);
    }
    if (!metric->of_model && !options->times && !options->roles && !options->fold_labels) {
        note_date_order(context, result);
    }
    if (metric->of_model) {
        result->kind = SPLIT_NONE;
    } else if (options->folds == MERCER_LEAVE_ONE_OUT && !options->groups && result->count > 1) {
        result->kind = SPLIT_LEAVE_ONE_OUT;
    } else {
        dealer work;
        TRY(dealer_open(context, scratch, whole, result, &work));
        ALLOCATE(context, owner, result->fold_of, whole->data->rows);
        TRY(make_folds(context, scratch, &work, options, most_rows));
    }
    result->scored_rows = result->rows;
    result->scored_count = result->count;
    return result->roles ? MERCER_OK : warn_of_rare_classes(context, scratch, whole, result);
}

mercer_status split_deal_again(mercer_context *context, pool *owner, const fit_job *whole,
                               const int64_t *groups, int64_t round, split *folds) {
    SCRATCH(scratch);
    dealer work;
    ALLOCATE(context, owner, folds->fold_of, whole->data->rows);
    TRY(dealer_open(context, scratch, whole, folds, &work));
    work.stream.state = random_bits(&work.stream) + (uint64_t)round;
    sort_rows(&work, groups);
    return deal(context, scratch, &work);
}

mercer_status split_thin(mercer_context *context, pool *owner, const fit_job *whole, int64_t wanted,
                         split *folds) {
    SCRATCH(scratch);
    dealer work;
    REQUIRE_MEMORY(folds->rows =
                       pool_copy(context, owner, folds->rows, folds->count, sizeof *folds->rows));
    TRY(dealer_open(context, scratch, whole, folds, &work));
    TRY(sample(context, scratch, &work, folds->fold_of, 1, wanted));
    folds->scored_rows = folds->rows;
    folds->scored_count = folds->count;
    return MERCER_OK;
}
