/* The sizes and random numbers of maps. */
#include "kernel/basis.h"
#include "kernel/spec.h"

#include <stdio.h>

int64_t kernel_dimension(const kernel_function *kernel) {
    const kernel_term *last = last_term(kernel);
    return last->map                       ? last->columns
           : last->traits & TRAIT_FEATURES ? last->kind->dimension(last)
                                           : 0;
}

typedef struct count_text {
    char text[32];
} count_text;

/* With commas between thousands. printf would follow the host program's locale. */
static count_text group_digits(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%lld", (long long)count);
    count_text result = {""};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            result.text[at++] = ',';
        }
        result.text[at++] = digits[i];
    }
    return result;
}

static mercer_status admit_count(mercer_context *context, const char *name, int64_t count,
                                 const char *advice) {
    if (count <= KERNEL_MOST_FEATURES) {
        return MERCER_OK;
    }
    return FAIL(context, MERCER_ERROR_INPUT,
                "%s has %s%s features here, past the limit on explicit features, %s%s", name,
                count == INT64_MAX ? "more than " : "", group_digits(count).text,
                group_digits(KERNEL_MOST_FEATURES).text, advice ? advice : "");
}

mercer_status basis_admit(mercer_context *context, const kernel_term *term) {
    if (!(term->traits & TRAIT_FEATURES)) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "%s has no explicit features; use one feature map, or constant, linear or "
                    "poly (with coef0 >= 0)",
                    term->kind ? term->kind->name : "a sum or product of kernels");
    }
    return admit_count(context, term->kind->name, term->kind->dimension(term), term->kind->advice);
}

/* Takes the count of features before it, and leaves that after it. */
static mercer_status size_transform(mercer_context *context, map_transform *transform,
                                    int64_t *count) {
    const int64_t inputs = transform->inputs = *count;
    if (transform->kind == TRANSFORM_FIRST) {
        *count = (int64_t)transform->argument;
        if (*count > inputs) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "first(%lld) asks for more than the %lld features of its map",
                        (long long)*count, (long long)inputs);
        }
    } else if (transform->kind == TRANSFORM_MATRIX) {
        *count = transform->table.rows;
        if (transform->table.columns != inputs) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "matrix has %lld columns, but its map has %lld features; give one column "
                        "for each",
                        (long long)transform->table.columns, (long long)inputs);
        }
    } else if (transform->table.columns > 1 && transform->table.columns != inputs) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "scale has %lld numbers, but its map has %lld features; give one for each, or "
                    "one for all",
                    (long long)transform->table.columns, (long long)inputs);
    }
    return admit_count(context, TRANSFORM_FORMS[transform->kind]->name, *count, NULL);
}

static int64_t needed_before(const map_transform *step) {
    const bool mixes = step->kind == TRANSFORM_ROTATE || step->kind == TRANSFORM_MATRIX;
    return mixes ? step->inputs : step->needed;
}

mercer_status map_size(mercer_context *context, kernel_term *term) {
    if (term->kind->univariate && term->inputs != 1) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s takes one input, but has %lld; choose one numeric column, as in on=[1]",
                    term->kind->name, (long long)term->inputs);
    }
    TRY(basis_admit(context, term));
    term->columns = term->kind->dimension(term);
    if (term->columns == 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s has no features here: it needs an input, and a degree of at least 1",
                    term->kind->name);
    }
    map_transform *steps = term->map->transforms;
    const int count = term->map->transform_count;
    for (int i = 0; i < count; i++) {
        TRY(size_transform(context, &steps[i], &term->columns));
    }
    for (int i = count - 1; i >= 0; i--) {
        steps[i].needed = i + 1 < count ? needed_before(&steps[i + 1]) : term->columns;
    }
    return MERCER_OK;
}

mercer_status basis_prepare(mercer_context *context, pool *owner, const kernel_term *term,
                            basis_plan *plan) {
    const bool transformed = term->map && term->map->transform_count > 0;
    *plan = (basis_plan){term, .count = transformed ? needed_before(term->map->transforms)
                                                    : term->kind->dimension(term)};
    return term->kind->prepare ? term->kind->prepare(context, owner, plan) : MERCER_OK;
}

int64_t map_widest(const basis_plan *plan) {
    int64_t widest = plan->count;
    for (int i = 0; plan->term->map && i < plan->term->map->transform_count; i++) {
        widest = MAX(widest, plan->term->map->transforms[i].needed);
    }
    return widest;
}

/* The limits on inputs and features keep these counts, and their sums, far below overflow. */
int64_t map_attach(kernel_term *term, const double *drawn) {
    term->drawn = drawn;
    int64_t count = term->kind->draw ? (term->inputs + 1) * term->kind->dimension(term) : 0;
    for (int i = 0; i < term->map->transform_count; i++) {
        map_transform *step = &term->map->transforms[i];
        if (step->kind == TRANSFORM_ROTATE) {
            step->reflections = drawn ? drawn + count : NULL;
            count += step->inputs * (step->inputs + 1) / 2;
        }
    }
    return count;
}

/* The reflection that takes the first axis to a uniformly random direction x / |x|. Its vector is
 * x - |x| e1, scaled to a squared length of 2. */
static void draw_reflection(random_stream *stream, int64_t length, double *vector) {
    const double head = random_normal(stream);
    double tail = 0;
    for (int64_t i = 1; i < length; i++) {
        vector[i] = random_normal(stream);
        tail += vector[i] * vector[i];
    }
    const double norm = sqrt(head * head + tail);
    vector[0] = head > 0 ? -tail / (head + norm) : head - norm; /* the first form cannot cancel */
    const double squares = vector[0] * vector[0] + tail;
    const double factor = squares > 0 ? sqrt(2 / squares) : 0;
    for (int64_t i = 0; i < length; i++) {
        vector[i] *= factor;
    }
}

/* A Haar-distributed orthogonal matrix has a uniform first column, and is Haar again on what is
 * orthogonal to that. So it is a product of such reflections, each one shorter than the last. They
 * take O(p^2) to draw, where factoring a Gaussian matrix takes O(p^3). */
static mercer_status draw_rotation(mercer_context *context, const map_transform *rotation) {
    random_stream stream = seeded_stream(rotation->argument, "rotate");
    double *vectors = (double *)rotation->reflections;
    for (int64_t length = rotation->inputs; length > 0; length--) {
        TRY(context_poll(context));
        draw_reflection(&stream, length, vectors);
        vectors += length;
    }
    return MERCER_OK;
}

mercer_status map_draw(mercer_context *context, const kernel_term *term) {
    TRY(term->kind->draw ? term->kind->draw(context, term, (double *)term->drawn) : MERCER_OK);
    for (int i = 0; i < term->map->transform_count; i++) {
        const map_transform *step = &term->map->transforms[i];
        TRY(step->kind == TRANSFORM_ROTATE ? draw_rotation(context, step) : MERCER_OK);
    }
    return MERCER_OK;
}

mercer_status kernel_base(mercer_context *context, pool *owner, const kernel_function *kernel,
                          kernel_function *base) {
    TRY(basis_admit(context, last_term(kernel)));
    *base = *kernel;
    REQUIRE_MEMORY(base->terms = pool_copy(context, owner, kernel->terms, 1, sizeof *base->terms));
    base->terms->map = NULL;
    return kernel_print(context, owner, base);
}
