/* The algebra of specs, by recursive descent:
 *
 *     sum     = product {"+" product}
 *     product = operand {"*" operand}
 *     operand = number | (call | "(" sum ")") {"|" call}
 */
#include "kernel/call.h"

enum { LONGEST_PROGRAM = 2 * KERNEL_MOST_TERMS - 1 };

typedef struct parser {
    scanner input;
    kernel_term terms[LONGEST_PROGRAM];
    int count, operands, height, depth, nesting;
} parser;

static mercer_status parse_sum(parser *state);

static mercer_status push_operand(parser *state, const char *start, const kernel_term *term) {
    if (++state->operands > KERNEL_MOST_TERMS) {
        return REFUSE(&state->input, start, "past the limit on terms, %d kernels and factors",
                      KERNEL_MOST_TERMS);
    }
    state->terms[state->count++] = *term;
    if (state->count > 1 &&
        (term->kind == KERNEL_PRECOMPUTED || state->terms[0].kind == KERNEL_PRECOMPUTED)) {
        return REFUSE(&state->input, start,
                      "precomputed stands alone; combine the kernel values beforehand");
    }
    state->height++;
    state->depth = MAX(state->depth, state->height);
    return MERCER_OK;
}

static void push_operator(parser *state, kernel_kind kind) {
    state->terms[state->count++] = (kernel_term){.kind = kind};
    state->height--;
}

static mercer_status parse_factor(parser *state) {
    const char *start = state->input.at;
    kernel_term term = {.kind = KERNEL_FACTOR};
    TRY(scan_number(&state->input, &term.value));
    if (term.value <= 0) {
        return REFUSE(&state->input, start, "a factor must be positive");
    }
    return push_operand(state, start, &term);
}

static mercer_status make_map(const scanner *input, kernel_term *term) {
    term->kind = KERNEL_MAP;
    if (!term->map) {
        ALLOCATE(input->context, input->owner, term->map, 1);
    }
    return MERCER_OK;
}

static mercer_status parse_named(parser *state) {
    const char *start = state->input.at;
    kernel_term term;
    TRY(parse_kernel_call(&state->input, &term));
    if (term.kind == KERNEL_MAP) {
        TRY(make_map(&state->input, &term));
    }
    return push_operand(state, start, &term);
}

static mercer_status parse_brackets(parser *state) {
    scanner *input = &state->input;
    if (++state->nesting > KERNEL_MOST_NESTING) {
        return REFUSE(input, input->at, "past the limit on nesting, %d brackets",
                      KERNEL_MOST_NESTING);
    }
    scan_move(input, input->at + 1);
    TRY(parse_sum(state));
    state->nesting--;
    return scan_symbol(input, ')') ? MERCER_OK : UNEXPECTED(input, "'+', '*', '|' or ')'");
}

/* A transform belongs to the last term, which after a bracketed sum or product is the operator. */
static mercer_status parse_transform(parser *state) {
    scanner *input = &state->input;
    kernel_term *term = &state->terms[state->count - 1];
    if (term_basis(term) == BASIS_NONE) {
        return REFUSE(input, input->at,
                      "%s has no finite feature map to transform; transforms apply to constant, "
                      "linear, poly (with coef0 >= 0), monomials, legendre, fourier, rff and relu",
                      term->form ? term->form->name : "a number, sum or product");
    }
    TRY(make_map(input, term));
    if (term->map->transform_count == KERNEL_MOST_TRANSFORMS) {
        return REFUSE(input, input->at, "past the limit on transforms, %d on one map",
                      KERNEL_MOST_TRANSFORMS);
    }
    return parse_transform_call(input, &term->map->transforms[term->map->transform_count++]);
}

static mercer_status parse_operand(parser *state, bool *has_kernel) {
    if (scan_sees_number(&state->input)) {
        TRY(parse_factor(state));
    } else {
        *has_kernel = true;
        TRY(*state->input.at == '(' ? parse_brackets(state) : parse_named(state));
    }
    while (scan_symbol(&state->input, '|')) {
        TRY(parse_transform(state));
    }
    return MERCER_OK;
}

static mercer_status parse_product(parser *state) {
    const char *start = state->input.at;
    bool has_kernel = false;
    TRY(parse_operand(state, &has_kernel));
    while (scan_symbol(&state->input, '*')) {
        TRY(parse_operand(state, &has_kernel));
        push_operator(state, KERNEL_PRODUCT);
    }
    if (!has_kernel) {
        return REFUSE(&state->input, start,
                      "a number must multiply a kernel, as in 2*rbf; to add one, use constant(c)");
    }
    return MERCER_OK;
}

static mercer_status parse_sum(parser *state) {
    TRY(parse_product(state));
    while (scan_symbol(&state->input, '+')) {
        TRY(parse_product(state));
        push_operator(state, KERNEL_SUM);
    }
    return MERCER_OK;
}

mercer_status kernel_parse(mercer_context *context, pool *owner, const char *spec,
                           kernel_function *result) {
    *result = (kernel_function){0};
    parser state = {0};
    TRY(scan_begin(context, owner, spec, &state.input));
    TRY(parse_sum(&state));
    if (*state.input.at) {
        return UNEXPECTED(&state.input, "'+', '*', '|' or the end of the spec");
    }
    REQUIRE_MEMORY(result->terms =
                       pool_copy(context, owner, state.terms, state.count, sizeof *state.terms));
    result->term_count = state.count;
    result->depth = state.depth;
    return MERCER_OK;
}

bool kernel_uses(const kernel_function *kernel, kernel_kind kind) {
    for (int i = 0; i < kernel->term_count; i++) {
        if (kernel->terms[i].kind == kind) {
            return true;
        }
    }
    return false;
}
