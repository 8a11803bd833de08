/* The algebra of specs, by recursive descent:
 *
 *     sum     = product {"+" product}
 *     product = operand {"*" operand}
 *     operand = number | "learn" | (call | "(" sum ")") {"|" call}
 */
#include "kernel/spec.h"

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
    state->terms[state->count] = *term;
    state->terms[state->count++].span = 1;
    if (state->count > 1 && (term->curve->measure == MEASURES_GIVEN ||
                             state->terms[0].curve->measure == MEASURES_GIVEN)) {
        return REFUSE(&state->input, start,
                      "precomputed stands alone; combine the kernel values beforehand");
    }
    state->height++;
    state->depth = MAX(state->depth, state->height);
    return MERCER_OK;
}

static void push_operator(parser *state, term_role role) {
    const kernel_term *right = &state->terms[state->count - 1];
    state->terms[state->count++] =
        (kernel_term){role, .span = 1 + right->span + (right - right->span)->span};
    state->height--;
}

static mercer_status parse_factor(parser *state) {
    const char *start = state->input.at;
    kernel_term term = {TERM_OPERAND, .curve = &factor_kind, .traits = factor_kind.traits};
    term.learns = scan_sees_learn(&state->input);
    TRY((term.learns ? scan_learn : scan_number)(&state->input, term.values));
    term.values[0] = isnan(term.values[0]) ? 1 : term.values[0];
    if (term.values[0] <= 0) {
        return REFUSE(&state->input, start, "a factor must be positive");
    }
    return push_operand(state, start, &term);
}

static mercer_status make_map(const scanner *input, kernel_term *term) {
    term->curve = &linear_kind;
    term->traits &= TRAITS_OF_MAP | TRAIT_FORMAT_1;
    if (!term->map) {
        ALLOCATE(input->context, input->owner, term->map, 1);
    }
    return MERCER_OK;
}

static mercer_status parse_named(parser *state) {
    const char *start = state->input.at;
    kernel_term term;
    TRY(parse_kernel_call(&state->input, &term));
    TRY(term.kind->features && !term.kind->value ? make_map(&state->input, &term) : MERCER_OK);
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
    if (!(term->traits & TRAIT_FEATURES)) {
        return REFUSE(input, input->at,
                      "%s has no finite feature map to transform; transforms apply to feature "
                      "maps, and to constant, linear and poly (with coef0 >= 0)",
                      term->kind ? term->kind->name : "a number, sum or product");
    }
    TRY(make_map(input, term));
    if (term->map->transform_count == KERNEL_MOST_TRANSFORMS) {
        return REFUSE(input, input->at, "past the limit on transforms, %d on one map",
                      KERNEL_MOST_TRANSFORMS);
    }
    return parse_transform_call(input, &term->map->transforms[term->map->transform_count++]);
}

static mercer_status parse_operand(parser *state, bool *has_kernel) {
    if (scan_sees_number(&state->input) || scan_sees_learn(&state->input)) {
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
        push_operator(state, TERM_PRODUCT);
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
        push_operator(state, TERM_SUM);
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
    result->learns = state.input.learns;
    result->traits = state.count > 1 ? ~(unsigned)TRAIT_FEATURES : ~0U;
    for (const kernel_term *term = state.terms; term < state.terms + state.count; term++) {
        if (term->role == TERM_OPERAND) {
            result->traits &= term->traits;
            result->measures |= 1U << term->curve->measure;
            result->has_map |= term->map != NULL;
        }
    }
    return MERCER_OK;
}
