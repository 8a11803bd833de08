#include "kernel/unknowns.h"

#include "kernel/map.h"

static bool is_learned(const number_table *table, int64_t at) {
    return table->learns_whole || (table->learns && table->learns[at]);
}

static bool learns_any(const number_table *table) {
    int64_t at = 0;
    while (at < table->rows * table->columns && !is_learned(table, at)) {
        at++;
    }
    return at < table->rows * table->columns;
}

static bool learns_period(const kernel_term *term) {
    return term->curve->embed && (term->learns & 1);
}

bool term_learns_points(const kernel_term *term) {
    const column_view *view = term->view;
    return term_reads_points(term) && !term->map &&
           (learns_period(term) ||
            (view && (learns_any(&view->scale) || learns_any(&view->matrix))));
}

bool term_needs_zeros(const kernel_term *term) {
    return term_learns_points(term) && (term->curve->embed || (term->view && term->view->mixing));
}

/* ---- Starting values ------------------------------------------------------------------------- */

static bool needs_start(const number_table *table) {
    return table->learns_whole && isnan(table->start);
}

/* A rare feature's own deviation would blow it up, so categories take 1, and the columns of sparse
 * data share theirs. */
static double deviation_of(const encoder *learned, const kernel_spread *spread, double pooled,
                           int64_t column, int64_t feature) {
    const bool category =
        learned->described && learned->described[column].kind == MERCER_COLUMN_CATEGORY;
    const double variance = category                                 ? 1
                            : learned->sparse && !learned->described ? pooled
                                                                     : spread->variances[feature];
    return variance > DBL_MIN && variance < DBL_MAX ? sqrt(variance) : 1;
}

static void start_table(const encoder *learned, const kernel_spread *spread, kernel_term *term) {
    const column_view *view = term->view;
    for (int slot = 0; slot < MOST_PARAMETERS; slot++) {
        term->values[slot] = isnan(term->values[slot]) ? 1 : term->values[slot];
    }
    double pooled = 0;
    for (int64_t f = 0; f < spread->columns; f++) {
        pooled += view->places[f] < 0 ? 0 : spread->variances[f] / (double)view->place_count;
    }
    const double total = (term_rate(term) > 0 ? term_rate(term) : 1) * (double)view->column_count;
    const bool linear = term->curve->measure > MEASURES_SQUARES;
    const bool scales = needs_start(&view->scale);
    double *values = (double *)(scales ? view->scale.values : view->matrix.values);
    for (int64_t f = 0; f < spread->columns; f++) {
        const int64_t place = view->places[f];
        if (place >= 0) {
            const int64_t column = view->columns[view->owners[place]];
            /* Beside others that vary, a constant column says nothing, unless as an intercept. */
            const bool idle = pooled > 0 && spread->variances[f] == 0 &&
                              (spread->means[f] == 0 || (term->traits & TRAIT_SHIFT_INVARIANT));
            values[scales ? view->owners[place] : place * (view->place_count + 1)] =
                idle ? 0
                     : 1 / (linear ? total : sqrt(total)) /
                           deviation_of(learned, spread, pooled, column, f);
        }
    }
}

/* A kernel that does not suit scaling reads the inputs in their own units, so it starts from 1. */
void unknowns_start(const encoder *learned, const kernel_spread *spread, kernel_function *kernel) {
    for (kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        if (term->view && (term->traits & TRAIT_SUITS_SCALING) &&
            (needs_start(&term->view->scale) || needs_start(&term->view->matrix))) {
            start_table(learned, spread, term);
        }
    }
}

/* ---- The list -------------------------------------------------------------------------------- */

/* Without `unknowns`, it only counts. */
typedef struct lister {
    kernel_unknown *unknowns;
    int64_t count;
} lister;

static void add(lister *list, kernel_unknown unknown) {
    if (list->unknowns) {
        list->unknowns[list->count] = unknown;
    }
    list->count++;
}

/* The first parameter is a multiple of its alternative to this power. */
static double alternative_power(const kernel_kind *kind) {
    return log2(kind->convert(2) / kind->convert(1));
}

static void add_parameter(lister *list, kernel_term *term, int slot) {
    const kernel_kind *kind = term->kind ? term->kind : term->curve;
    const bool alternative = slot == 0 && term->alternative != 0;
    const parameter *which = alternative ? &kind->alternative : &kind->parameters[slot];
    double *value = alternative ? &term->alternative : &term->values[slot];
    if (isnan(*value)) { /* an alternative with no start follows the width that the data gave */
        *value = pow(term->values[0] / kind->convert(1), 1 / alternative_power(kind));
    }
    add(list, (kernel_unknown){term, UNKNOWN_PARAMETER, slot, value, which->least, which->most,
                               .unit = *value > 0 ? 0 : fmax(-*value, 1),
                               .analytic = !term->map && (which->width || kind->partials ||
                                                          (slot == 0 && kind->embed))});
}

/* An entry of a matrix may change its sign, and moves in units of its column's largest. */
static void add_table(lister *list, kernel_term *term, unknown_role role, const number_table *table,
                      bool mixes) {
    const bool signs = term->traits & TRAIT_SIGNED;
    for (int64_t at = 0; at < table->rows * table->columns; at++) {
        double *value = (double *)table->values + at;
        double largest = 0;
        for (int64_t row = 0; list->unknowns && row < table->rows; row++) {
            largest =
                fmax(largest, fabs(table->values[row * table->columns + at % table->columns]));
        }
        if (is_learned(table, at)) {
            add(list, (kernel_unknown){term, role, at, value, signs ? -DBL_MAX : 0, DBL_MAX,
                                       .unit = !mixes && *value > 0 ? 0
                                               : largest > 0        ? largest
                                                                    : 1,
                                       .analytic = !term->map});
        }
    }
}

static void add_terms(lister *list, const kernel_function *kernel) {
    for (kernel_term *term = kernel->terms; term <= last_term(kernel); term++) {
        for (int slot = 0; slot < MOST_PARAMETERS; slot++) {
            if (term->learns >> slot & 1) {
                add_parameter(list, term, slot);
            }
        }
        if (term->view) {
            add_table(list, term, UNKNOWN_SCALE, &term->view->scale, false);
            add_table(list, term, UNKNOWN_MATRIX, &term->view->matrix, true);
        }
        for (int i = 0; term->map && i < term->map->transform_count; i++) {
            const map_transform *step = &term->map->transforms[i];
            add_table(list, term, UNKNOWN_TRANSFORM, &step->table, step->kind == TRANSFORM_MATRIX);
        }
    }
}

mercer_status unknowns_list(mercer_context *context, pool *owner, const kernel_function *kernel,
                            kernel_unknown **unknowns, int64_t *count) {
    lister list = {0};
    add_terms(&list, kernel);
    *count = list.count;
    ALLOCATE_RAW(context, owner, *unknowns, *count);
    add_terms(&(lister){*unknowns, 0}, kernel);
    return MERCER_OK;
}

void unknown_set(const kernel_unknown *unknown, double value) {
    kernel_term *term = unknown->term;
    *unknown->value = value;
    if (unknown->value == &term->alternative) {
        term->values[0] = term->kind->convert(value);
    }
}

/* ---- Derivatives, back through the lifting --------------------------------------------------- */

/* Those of one term, summed over the points. */
typedef struct pullback {
    const kernel_term *term;
    double *seen; /* by feature that the term sees, for one point */
    double *scale, *matrix;
    double period;
} pullback;

static mercer_status pull_to_seen(mercer_context *context, const kernel_function *kernel,
                                  const lifted_gradient *known, view_reader *reader, int64_t row,
                                  pullback *sums) {
    const kernel_term *term = sums->term;
    const matrix *lifted = known->lifted;
    const int64_t *block = kernel->starts + term->block;
    const int64_t first = matrix_seek(lifted, row, block[0]);
    if (!term->curve->embed) {
        for (int64_t at = first, end = matrix_seek(lifted, row, block[1]); at < end; at++) {
            sums->seen[lifted->offsets ? lifted->indices[at] - block[0] : at - first] =
                known->entries[at];
        }
        return MERCER_OK;
    }
    TRY(view_read(context, reader, term, row));
    for (const view_entry *entry = reader->entries; entry < reader->entries + reader->count;
         entry++) {
        const double *by_pair = known->entries + first + 2 * entry->place;
        double slopes[2];
        term->curve->embed_slopes(term, entry->value, slopes);
        sums->seen[entry->place] = by_pair[0] * slopes[0] + by_pair[1] * slopes[1];
        sums->period -= sums->seen[entry->place] * entry->value / term->values[0];
    }
    return MERCER_OK;
}

static void pull_to_view(const matrix *points, int64_t row, const pullback *sums) {
    const column_view *view = sums->term->view;
    const int64_t first = matrix_start(points, row);
    for (int64_t at = first; at < matrix_end(points, row); at++) {
        const int64_t place = view->places[points->offsets ? points->indices[at] : at - first];
        const double input = matrix_value(points, at);
        if (place < 0 || input == 0) {
            continue;
        }
        double by_scaled = view->mixing ? 0 : sums->seen[place];
        for (int64_t i = 0; view->mixing && i < view->outputs; i++) {
            by_scaled += sums->seen[i] * view->mixing[place * view->outputs + i];
            sums->matrix[i * view->place_count + place] +=
                sums->seen[i] * input * view->factors[place];
        }
        sums->scale[view->owners[place]] += by_scaled * input;
    }
}

static mercer_status pull_back(mercer_context *context, pool *owner, const kernel_function *kernel,
                               const lifted_gradient *known, const kernel_term *term,
                               pullback *sums) {
    const column_view *view = term->view;
    *sums = (pullback){.term = term};
    ALLOCATE(context, owner, sums->seen, term->inputs);
    ALLOCATE(context, owner, sums->scale, view ? view->column_count : 0);
    ALLOCATE(context, owner, sums->matrix, view ? view->matrix.rows * view->matrix.columns : 0);
    if (!term_learns_points(term)) {
        return MERCER_OK;
    }
    view_reader reader;
    TRY(view_open(context, owner, term, 1, known->points, &reader));
    for (int64_t row = 0; row < known->points->rows; row++) {
        TRY(pull_to_seen(context, kernel, known, &reader, row, sums));
        if (view) {
            pull_to_view(known->points, row, sums);
        }
    }
    return MERCER_OK;
}

static double by_parameter(const kernel_unknown *unknown, double derivative) {
    const kernel_term *term = unknown->term;
    if (unknown->value != &term->alternative) {
        return derivative;
    }
    return derivative * alternative_power(term->kind) * term->values[0] / term->alternative;
}

mercer_status unknowns_gradient(mercer_context *context, const kernel_function *kernel,
                                const kernel_unknown *unknowns, int64_t count,
                                const lifted_gradient *known, double *gradient) {
    RECYCLED_SCRATCH(context, scratch);
    for (int64_t i = 0; i < count;) {
        const kernel_term *term = unknowns[i].term;
        const double *own = known->parameters[term - kernel->terms];
        pullback sums;
        TRY(pull_back(context, scratch, kernel, known, term, &sums));
        for (; i < count && unknowns[i].term == term; i++) {
            const kernel_unknown *unknown = &unknowns[i];
            const int64_t at = unknown->index;
            gradient[i] = !unknown->analytic               ? NAN
                          : unknown->role == UNKNOWN_SCALE ? sums.scale[at]
                          : unknown->role == UNKNOWN_MATRIX
                              ? sums.matrix[at]
                              : by_parameter(unknown, own[at] + (at == 0 ? sums.period : 0));
        }
    }
    return MERCER_OK;
}
