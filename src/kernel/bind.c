/* Lines up each term's view with the columns of the data. */
#include "kernel/spec.h"
#include "kernel/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct binder {
    mercer_context *context;
    pool *owner;
    encoder *learned;
    const mercer_data *data; /* or NULL */
} binder;

static int64_t column_width(const mercer_column *described, int64_t column) {
    const bool category = described && described[column].kind == MERCER_COLUMN_CATEGORY;
    return category ? described[column].category_count : 1;
}

static int fold(char letter) {
    return letter == ' ' ? '_' : lower_case(letter);
}

/* The only column whose name differs just in letter case, or in spaces for underscores; or -1. */
static int64_t find_similar(const encoder *learned, const char *name) {
    int64_t found = -1;
    int64_t count = 0;
    for (int64_t column = 0; learned->described && column < learned->columns; column++) {
        const char *own = learned->described[column].name;
        size_t i = 0;
        while (own && own[i] && fold(own[i]) == fold(name[i])) {
            i++;
        }
        if (own && !own[i] && !name[i]) {
            found = column;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

/* A column with no name goes by the one that encoder_feature_names gives it. Returns -1 if there is
 * none. Names tend to come in the data's order, so the search starts after the last. */
static int64_t find_name(const encoder *learned, const char *name, int64_t last) {
    for (int64_t i = 1; learned->described && i <= learned->columns; i++) {
        const int64_t column = (last + i) % learned->columns;
        if (learned->described[column].name && strcmp(learned->described[column].name, name) == 0) {
            return column;
        }
    }
    enum { MOST_DIGITS = 18 };
    const size_t digits = name[0] == 'x' ? strspn(name + 1, "0123456789") : 0;
    int64_t number = 0;
    for (size_t i = 1; i <= MIN(digits, MOST_DIGITS); i++) {
        number = 10 * number + (name[i] - '0');
    }
    const int64_t column = number - learned->first_index;
    const bool valid = digits > 0 && !name[1 + digits] && column >= 0 && column < learned->columns;
    return valid && !(learned->described && learned->described[column].name)
               ? column
               : find_similar(learned, name);
}

static mercer_status refuse_name(const binder *job, const kernel_term *term, const char *name) {
    enum { SHOWN = 8 };
    const encoder *learned = job->learned;
    char known[MESSAGE_SIZE / 2] = "";
    for (int64_t j = 0; j < MIN(learned->columns, SHOWN); j++) {
        const size_t used = strlen(known);
        const char *own = learned->described ? learned->described[j].name : NULL;
        (void)(own ? snprintf(known + used, sizeof known - used, "'%.40s', ", own)
                   : snprintf(known + used, sizeof known - used, "x%lld, ",
                              (long long)j + learned->first_index));
    }
    return FAIL(job->context, MERCER_ERROR_INPUT,
                "'on' in %s names '%.200s', which is not an input column; use %s%sor a number from "
                "1 to %lld",
                term->kind->name, name, known, learned->columns > SHOWN ? "..., " : "",
                (long long)learned->columns);
}

static int by_value(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static mercer_status refuse_repeats(const binder *job, const kernel_term *term) {
    SCRATCH(scratch);
    const int64_t count = term->view->on_count;
    int64_t *sorted = pool_copy(job->context, scratch, term->view->columns, count, sizeof *sorted);
    REQUIRE_MEMORY(sorted);
    qsort(sorted, (size_t)count, sizeof *sorted, by_value);
    for (int64_t i = 1; i < count; i++) {
        if (sorted[i] == sorted[i - 1]) {
            return FAIL(job->context, MERCER_ERROR_INPUT,
                        "'on' in %s lists column %lld twice; list each once", term->kind->name,
                        (long long)sorted[i] + 1);
        }
    }
    return MERCER_OK;
}

static mercer_status refuse_matrix(const binder *job, const kernel_term *term, int64_t features) {
    return FAIL(job->context, MERCER_ERROR_INPUT,
                "the matrix of %s has %lld columns, but %s %lld features; give one column for each "
                "number, and one for each category",
                term->kind->name, (long long)term->view->matrix.columns,
                term->view->on ? "the columns in 'on' have" : "the data has", (long long)features);
}

static int64_t count_features(const column_view *view, const mercer_column *described) {
    int64_t count = 0;
    for (int64_t i = 0; i < view->column_count; i++) {
        count += column_width(described, view->columns[i]);
    }
    return count;
}

/* Gives a table that one `learn` stands for its numbers: a row, or a diagonal matrix. */
static mercer_status fill_unknown(const binder *job, number_table *table, int64_t rows,
                                  int64_t columns) {
    if (!table->learns_whole || table->values) {
        return MERCER_OK;
    }
    if (checked_product(rows, columns) > KERNEL_MOST_UNKNOWNS) {
        return FAIL(job->context, MERCER_ERROR_INPUT,
                    "learning %lld by %lld numbers is past the limit of %d; choose columns with "
                    "on=[...], or learn %s",
                    (long long)rows, (long long)columns, KERNEL_MOST_UNKNOWNS,
                    rows > 1 ? "a scale" : "a width");
    }
    double *values = NULL;
    ALLOCATE(job->context, job->owner, values, rows * columns);
    for (int64_t j = 0; j < columns; j++) {
        values[j % rows * columns + j] = isnan(table->start) ? 1 : table->start;
    }
    table->values = values;
    table->rows = rows;
    table->columns = columns;
    return MERCER_OK;
}

static mercer_status choose_columns(const binder *job, const kernel_term *term) {
    const encoder *learned = job->learned;
    column_view *view = term->view;
    const int64_t count = view->column_count = view->on ? view->on_count : learned->columns;
    TRY(fill_unknown(job, &view->scale, 1, count));
    if (view->scale.values && view->scale.columns != count) {
        return FAIL(
            job->context, MERCER_ERROR_INPUT,
            "the scale of %s has %lld numbers, but %s %lld columns; give one for each column, "
            "even if it holds categories",
            term->kind->name, (long long)view->scale.columns,
            view->on ? "'on' lists" : "the data has", (long long)count);
    }
    if (view->matrix.values && !learned->described && view->matrix.columns != count) {
        return refuse_matrix(job, term, count);
    }
    int64_t *columns = NULL;
    ALLOCATE_RAW(job->context, job->owner, columns, count);
    view->columns = columns;
    for (int64_t i = 0; i < count; i++) {
        const column_choice choice = view->on ? view->on[i] : (column_choice){NULL, i + 1};
        columns[i] = choice.name ? find_name(learned, choice.name, i ? columns[i - 1] : -1)
                                 : choice.number - 1;
        if (columns[i] < 0) {
            return refuse_name(job, term, choice.name);
        }
        if (columns[i] >= learned->columns) {
            return FAIL(
                job->context, MERCER_ERROR_INPUT,
                "'on' in %s asks for column %lld, but the data has %lld input columns; they "
                "count from 1, without the target",
                term->kind->name, (long long)choice.number, (long long)learned->columns);
        }
    }
    return refuse_repeats(job, term);
}

/* The feature of a column of very wide data, or -1 if it was not kept. */
static int64_t find_kept(const encoder *learned, int64_t column) {
    const int64_t *found =
        bsearch(&column, learned->kept, (size_t)learned->features, sizeof column, by_value);
    return found ? found - learned->kept : -1;
}

static double column_factor(const column_view *view, int64_t position) {
    return view->scale.values ? view->scale.values[position] : 1;
}

/* Very wide data drops the columns that are empty in training. A later row may fill one that the
 * view sees, so those are kept after all. */
static mercer_status keep_columns(const binder *job, const column_view *view) {
    encoder *learned = job->learned;
    const encoder before = *learned;
    int64_t *kept = NULL;
    ALLOCATE_RAW(job->context, job->owner, kept, before.features + view->column_count);
    memcpy(kept, before.kept, (size_t)before.features * sizeof *kept);
    for (int64_t i = 0; i < view->column_count; i++) {
        kept[learned->features] = view->columns[i];
        learned->features +=
            column_factor(view, i) != 0 && find_kept(&before, view->columns[i]) < 0;
    }
    qsort(kept, (size_t)learned->features, sizeof *kept, by_value);
    learned->kept = kept;
    learned->sparse |= learned->features > 2 * before.features;
    if (before.shifts) {
        double *scaling = NULL;
        ALLOCATE_RAW(job->context, job->owner, scaling, 2 * learned->features);
        learned->shifts = scaling;
        learned->divisors = scaling + learned->features;
        for (int64_t j = 0; j < learned->features; j++) {
            const int64_t was = find_kept(&before, kept[j]);
            scaling[j] = was < 0 ? 0 : before.shifts[was];
            scaling[learned->features + j] = was < 0 ? 1 : before.divisors[was];
        }
    }
    if (before.knots.offsets) {
        int64_t *offsets = NULL;
        ALLOCATE(job->context, job->owner, offsets, learned->features + 1);
        learned->knots.offsets = offsets;
        for (int64_t j = 0; j < learned->features; j++) {
            const int64_t was = find_kept(&before, kept[j]);
            offsets[j + 1] = was < 0 ? offsets[j] : before.knots.offsets[was + 1];
        }
    }
    return MERCER_OK;
}

/* The training rows, such as a fold's, may lack some of the data's categories. A matrix that was
 * written for them all loses those columns. */
static mercer_status narrow_matrix(const binder *job, column_view *view, int64_t features) {
    const number_table whole = view->matrix;
    double *values = NULL;
    ALLOCATE_RAW(job->context, job->owner, values, whole.rows * features);
    bool *learns = NULL;
    ALLOCATE_RAW(job->context, job->owner, learns, whole.rows * features);
    view->matrix = (number_table){values, whole.rows, features, .learns = learns};
    for (int64_t i = 0, first = 0; i < view->column_count; i++) {
        const int64_t column = view->columns[i];
        const mercer_column *all = &job->data->described[column];
        const char *const *learned = job->learned->described[column].categories;
        for (int64_t c = 0; c < column_width(job->learned->described, column);
             c++, values++, learns++) {
            int64_t from = first;
            for (int64_t k = 0; all->kind == MERCER_COLUMN_CATEGORY && k < all->category_count;
                 k++) {
                from += strcmp(all->categories[k], learned[c]) < 0;
            }
            for (int64_t row = 0; row < whole.rows; row++) {
                values[row * features] = whole.values[row * whole.columns + from];
                learns[row * features] = whole.learns[row * whole.columns + from];
            }
        }
        first += column_width(job->data->described, column);
    }
    return MERCER_OK;
}

static mercer_status bind_matrix(const binder *job, const kernel_term *term, int64_t features) {
    column_view *view = term->view;
    if (view->matrix.columns != features) {
        if (!job->data || view->matrix.columns != count_features(view, job->data->described)) {
            return refuse_matrix(job, term, features);
        }
        TRY(narrow_matrix(job, view, features));
    }
    const int64_t rows = view->outputs = view->matrix.rows;
    double *mixing = NULL;
    ALLOCATE_RAW(job->context, job->owner, mixing, rows * features);
    view->mixing = mixing;
    for (int64_t at = 0; at < rows * features; at++) {
        mixing[at] = view->matrix.values[at % rows * features + at / rows];
    }
    return MERCER_OK;
}

/* `firsts` has each column's first feature, for a table. A column whose scale is 0 takes no place,
 * unless a matrix counts on it. */
static mercer_status place_features(const binder *job, const kernel_term *term,
                                    const int64_t *firsts) {
    const encoder *learned = job->learned;
    column_view *view = term->view;
    const int64_t features = count_features(view, learned->described);
    int32_t *places = NULL;
    double *factors = NULL;
    int64_t *owners = NULL;
    TRY(fill_unknown(job, &view->matrix, features, features));
    ALLOCATE_RAW(job->context, job->owner, owners, features);
    ALLOCATE_RAW(job->context, job->owner, places, learned->features);
    ALLOCATE_RAW(job->context, job->owner, factors, features);
    memset(places, -1, (size_t)learned->features * sizeof *places);
    view->places = places;
    view->factors = factors;
    view->owners = owners;
    int32_t place = 0;
    for (int64_t i = 0; i < view->column_count; i++) {
        const int64_t column = view->columns[i];
        const int64_t first = firsts          ? firsts[column]
                              : learned->kept ? find_kept(learned, column)
                                              : column;
        const double factor = column_factor(view, i);
        const bool counts = factor != 0 || view->matrix.values;
        for (int64_t c = 0; counts && c < column_width(learned->described, column); c++, place++) {
            factors[place] = factor;
            owners[place] = i;
            /* A damaged model file may have too few features, and is refused for that later. */
            if (factor != 0 && first >= 0 && first + c < learned->features) {
                places[first + c] = place;
            }
        }
    }
    view->outputs = view->place_count = place;
    if (place == 0) {
        return FAIL(
            job->context, MERCER_ERROR_INPUT,
            "%s is left with no feature; give some column that has values a scale other than 0",
            term->kind->name);
    }
    return view->matrix.values ? bind_matrix(job, term, features) : MERCER_OK;
}

mercer_status kernel_bind(mercer_context *context, pool *owner, const mercer_data *data,
                          encoder *learned, kernel_function *parsed) {
    const binder job = {context, owner, learned, data};
    bool any = false;
    for (const kernel_term *term = parsed->terms; term <= last_term(parsed); term++) {
        if (term->view) {
            any = true;
            TRY(choose_columns(&job, term));
            TRY(data && learned->kept ? keep_columns(&job, term->view) : MERCER_OK);
        }
    }
    SCRATCH(scratch);
    int64_t *firsts = NULL;
    if (any && learned->described) {
        ALLOCATE(context, scratch, firsts, learned->columns + 1);
        for (int64_t j = 0; j < learned->columns; j++) {
            firsts[j + 1] = firsts[j] + column_width(learned->described, j);
        }
    }
    for (const kernel_term *term = parsed->terms; term <= last_term(parsed); term++) {
        TRY(term->view ? place_features(&job, term, firsts) : MERCER_OK);
    }
    return MERCER_OK;
}
