#include "kernel/map.h"

#include "base/random.h"
#include "kernel/print.h"

#include <math.h>
#include <stdio.h>

/* C(inputs + degree, degree), the number of monomials up to a degree, or INT64_MAX. */
static int64_t count_monomials(int64_t inputs, int degree) {
    int64_t count = 1;
    for (int i = 1; i <= degree; i++) {
        /* count * (inputs + i) / i, in two parts so that only a result too large overflows. */
        const int64_t whole = checked_product(count / i, inputs + i);
        if (__builtin_add_overflow(whole, count % i * (inputs + i) / i, &count) ||
            count == INT64_MAX) {
            return INT64_MAX;
        }
    }
    return count;
}

int64_t basis_dimension(const kernel_term *term, int64_t inputs) {
    switch (term_basis(term)) {
    case BASIS_CONSTANT:
        return 1;
    case BASIS_LINEAR:
        return inputs;
    case BASIS_POLY:
        return count_monomials(inputs, term->degree);
    case BASIS_MONOMIALS: {
        const int64_t count = count_monomials(inputs, term->degree);
        return count - (term->bias == 0 && count < INT64_MAX);
    }
    case BASIS_LEGENDRE:
        return term->degree + 1;
    case BASIS_FOURIER:
        return 2 * (int64_t)term->order + 1;
    case BASIS_RFF:
    case BASIS_RELU:
        return (int64_t)term->features;
    default:
        return 0;
    }
}

int64_t kernel_dimension(const kernel_function *kernel) {
    const kernel_term *last = last_term(kernel);
    return last->kind == KERNEL_MAP ? last->columns : basis_dimension(last, kernel->inputs);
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
                group_digits(KERNEL_MOST_FEATURES).text, advice);
}

mercer_status basis_admit(mercer_context *context, const kernel_term *term, int64_t inputs) {
    const basis_kind basis = term_basis(term);
    if (basis == BASIS_NONE) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "%s has no explicit features; use one feature map, or constant, linear or "
                    "poly (with coef0 >= 0)",
                    term->form ? term->form->name : "a sum or product of kernels");
    }
    return admit_count(context, term->form->name, basis_dimension(term, inputs),
                       basis == BASIS_MONOMIALS || basis == BASIS_POLY
                           ? "; the kernel poly, without transforms, fits the same polynomials "
                             "without listing them"
                           : "");
}

static mercer_status size_transform(mercer_context *context, map_transform *transform,
                                    int64_t inputs) {
    transform->inputs = inputs;
    transform->outputs = inputs;
    if (transform->kind == TRANSFORM_FIRST) {
        transform->outputs = (int64_t)transform->argument;
        if (transform->outputs > inputs) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "first(%lld) asks for more than the %lld features of its map",
                        (long long)transform->outputs, (long long)inputs);
        }
    } else if (transform->kind == TRANSFORM_MATRIX) {
        transform->outputs = transform->rows;
        if (transform->columns != inputs) {
            return FAIL(context, MERCER_ERROR_INPUT,
                        "matrix has %lld columns, but its map has %lld features; give one column "
                        "for each",
                        (long long)transform->columns, (long long)inputs);
        }
    } else if (transform->columns > 1 && transform->columns != inputs) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "scale has %lld numbers, but its map has %lld features; give one for each, or "
                    "one for all",
                    (long long)transform->columns, (long long)inputs);
    }
    return admit_count(context, TRANSFORM_FORMS[transform->kind].name, transform->outputs, "");
}

mercer_status map_size(mercer_context *context, kernel_term *term, int64_t inputs) {
    const basis_kind basis = term_basis(term);
    if ((basis == BASIS_LEGENDRE || basis == BASIS_FOURIER) && inputs != 1) {
        return FAIL(context, MERCER_ERROR_INPUT, "%s takes one input, but the data has %lld",
                    term->form->name, (long long)inputs);
    }
    TRY(basis_admit(context, term, inputs));
    term->columns = basis_dimension(term, inputs);
    if (term->columns == 0) {
        return FAIL(context, MERCER_ERROR_INPUT,
                    "%s has no features here: it needs an input, and a degree of at least 1",
                    term->form->name);
    }
    for (int i = 0; i < term->map->transform_count; i++) {
        TRY(size_transform(context, &term->map->transforms[i], term->columns));
        term->columns = term->map->transforms[i].outputs;
    }
    return MERCER_OK;
}

/* The limits on inputs and features keep these counts, and their sums, far below overflow. */
static int64_t count_weights(const kernel_term *term, int64_t inputs) {
    return (inputs + 1) * (int64_t)term->features;
}

static int64_t count_reflections(const map_transform *transform) {
    const int64_t size = transform->kind == TRANSFORM_ROTATE ? transform->inputs : 0;
    return size * (size + 1) / 2;
}

int64_t map_attach(const kernel_term *term, int64_t inputs, const double *drawn) {
    term->map->weights = drawn;
    int64_t count = count_weights(term, inputs);
    for (int i = 0; i < term->map->transform_count; i++) {
        map_transform *transform = &term->map->transforms[i];
        if (drawn && transform->kind == TRANSFORM_ROTATE) {
            transform->values = drawn + count;
        }
        count += count_reflections(transform);
    }
    return count;
}

/* Scrambles the seed with its use, so that a map, a rotation and generated data that all have seed
 * 0 are still independent. */
static random_stream start_stream(double seed, const char *use) {
    random_stream stream = {(uint64_t)seed};
    for (; *use; use++) {
        stream.state = random_bits(&stream) ^ (unsigned char)*use;
    }
    return stream;
}

/* Feature by feature, so that a wider map with the same seed extends a narrower one. The spectrum
 * of exp(-gamma r^2) is N(0, 2 gamma I). */
static mercer_status draw_weights(mercer_context *context, const kernel_term *term, int64_t inputs,
                                  double *weights) {
    const bool fourier = term_basis(term) == BASIS_RFF;
    const double deviation = fourier ? M_SQRT2 * sqrt(term->gamma) : 1 / sqrt((double)inputs);
    const int64_t features = (int64_t)term->features;
    random_stream stream = start_stream(term->seed, term->form->name);
    for (int64_t feature = 0; feature < features; feature++) {
        TRY(context_poll(context));
        for (int64_t j = 0; j < inputs; j++) {
            weights[j * features + feature] = deviation * random_normal(&stream);
        }
        weights[inputs * features + feature] =
            fourier ? 2 * M_PI * random_uniform(&stream) : random_normal(&stream);
    }
    return MERCER_OK;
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
static mercer_status draw_rotation(mercer_context *context, const map_transform *rotation,
                                   double *vectors) {
    random_stream stream = start_stream(rotation->argument, "rotate");
    for (int64_t length = rotation->inputs; length > 0; length--) {
        TRY(context_poll(context));
        draw_reflection(&stream, length, vectors);
        vectors += length;
    }
    return MERCER_OK;
}

mercer_status map_draw(mercer_context *context, const kernel_term *term, int64_t inputs,
                       double *drawn) {
    TRY(draw_weights(context, term, inputs, drawn));
    drawn += count_weights(term, inputs);
    for (int i = 0; i < term->map->transform_count; i++) {
        const map_transform *transform = &term->map->transforms[i];
        if (transform->kind == TRANSFORM_ROTATE) {
            TRY(draw_rotation(context, transform, drawn));
            drawn += count_reflections(transform);
        }
    }
    return MERCER_OK;
}

mercer_status kernel_base(mercer_context *context, pool *owner, const kernel_function *kernel,
                          kernel_function *base) {
    const int64_t inputs = kernel->inputs;
    kernel_term term = *last_term(kernel);
    TRY(basis_admit(context, &term, inputs));
    const double *weights = term.map ? term.map->weights : NULL;
    term.kind = term.form->kind;
    term.columns = inputs;
    term.map = NULL;
    if (term.kind == KERNEL_MAP) {
        ALLOCATE(context, owner, term.map, 1);
        term.map->weights = weights;
        term.columns = basis_dimension(&term, inputs);
    }
    *base = (kernel_function){.term_count = 1,
                              .depth = 1,
                              .inputs = inputs,
                              .lifted = term.columns,
                              .drawn = weights,
                              .drawn_count = count_weights(&term, inputs)};
    REQUIRE_MEMORY(base->terms = pool_copy(context, owner, &term, 1, sizeof term));
    return kernel_print(context, owner, base);
}
