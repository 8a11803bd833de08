/* Runs every vector routine of every instruction set here, in both precisions and on odd sizes.
 * Each result is compared with plain C's, and with a formula in float64 and libm.
 *
 * It needs only src/simd, so that it can be cross-compiled. To cover a new routine, write a
 * function that calls it and passes each result to `record`, and list that in CHECKS. */
#include "gradient_checks.h"
#include "linear_checks.h"
#include "point_checks.h"
#include "shapley_checks.h"
#include "tile_checks.h"

typedef struct check {
    const char *name;
    size_t routine; /* its place in the table */
    void (*run)(trial *t);
    int variants;
} check;

#define ROUTINE(name) #name, offsetof(tile_routines, name)
static const check CHECKS[] = {
    {ROUTINE(interleave), check_interleave, 8},
    {ROUTINE(add_lists), check_add_lists, 1},
    {ROUTINE(measure), check_dense_measure, 4},
    {ROUTINE(measure), check_sparse_measure, 3},
    {ROUTINE(measure), check_binary_measure, 1},
    {ROUTINE(measure), check_finished_dots, 1},
    {ROUTINE(shape), check_shape, COUNT(SHAPES)},
    {ROUTINE(shape_network), check_network, 6},
    {ROUTINE(combine), check_combine, 2},
    {ROUTINE(accumulate), check_accumulate, 9},
    {ROUTINE(accumulate_runs), check_accumulate_runs, 1},
    {ROUTINE(accumulate_across), check_accumulate_across, MOST_ACROSS},
    {ROUTINE(chain), check_chain, 1},
    {ROUTINE(differentiate), check_differentiate, 4},
    {ROUTINE(multiply_triangle), check_multiply_triangle, 1},
    {ROUTINE(eliminate), check_eliminate, 2},
    {ROUTINE(smo_step), check_smo_step, 2},
    {ROUTINE(smo_partner), check_smo_partner, 2},
    {ROUTINE(dot_rows), check_dot_rows, 2},
    {ROUTINE(add_rows), check_add_rows, 2},
    {ROUTINE(clip), check_clip, 2},
    {ROUTINE(share_game), check_share_game, MOST_PLAYERS},
};

/* Widths fall on both sides of each register tile's, and are cut to a panel's. The last size has
 * enough features to be summed in several stretches. */
static const size SIZES[] = {{1, 1, 1},   {5, 2, 2},   {7, 3, 37},   {13, 4, 5}, {6, 5, 17},
                             {47, 9, 13}, {11, 19, 3}, {48, 64, 67}, {7, 5, 300}};

static bool agrees(const check *c, const tile_routines *routines, size shape, int variant) {
    static trial trials[2];
    const int widest = PANEL_BYTES / real_size(routines->single);
    for (int i = 0; i < 2; i++) {
        trial *t = &trials[i];
        t->routines = i ? tile_routines_find("plain", routines->single) : routines;
        t->height = shape.height;
        t->width =
            shape.vectors * routines->lanes < widest ? shape.vectors * routines->lanes : widest;
        t->features = shape.features;
        t->variant = variant;
        t->random = (uint64_t)shape.height * 100 + variant;
        t->arrays_used = t->count = 0;
        c->run(t);
    }
    for (int at = 0; at < trials->count; at++) {
        const result r = trials[0].results[at];
        /* Plain C has one lane, and so fewer results where it interleaves. */
        const double plain = (at < trials[1].count ? trials[1].results[at] : r).found;
        if (!(fabs(r.found - r.expected) <= r.allowed && fabs(r.found - plain) <= 2 * r.allowed)) {
            printf("%s float%d %s, variant %d, %d by %d, result %d: %.17g, but plain C gives %.17g "
                   "and the formula %.17g, within %g\n",
                   routines->name, 8 * real_size(routines->single), c->name, variant, shape.height,
                   trials->width, at, r.found, plain, r.expected, r.allowed);
            return false;
        }
    }
    return trials->count > 0;
}

static int count_failures(const tile_routines *routines) {
    int failures = 0;
    for (const check *c = CHECKS; c < CHECKS + COUNT(CHECKS); c++) {
        for (int i = 0; i < c->variants * COUNT(SIZES); i++) {
            failures += !agrees(c, routines, SIZES[i % COUNT(SIZES)], i / COUNT(SIZES));
        }
    }
    printf("%s float%d: %d failures\n", routines->name, 8 * real_size(routines->single), failures);
    return failures;
}

static bool every_routine_is_checked(void) {
    size_t next = offsetof(tile_routines, interleave);
    for (int i = 0; i < COUNT(CHECKS); i++) {
        next += CHECKS[i].routine == next ? sizeof(void (*)(void)) : 0;
    }
    return next == sizeof(tile_routines);
}

int main(void) {
    static const char *const names[] = {"plain", "avx2", "avx512", "neon"};
#if defined(__aarch64__)
    const char *const required = "neon";
#else
    const char *const required = "plain";
#endif
    int failures = 0;
    for (int i = 0; i < 2 * COUNT(names); i++) {
        const char *name = names[i / 2];
        const tile_routines *routines = tile_routines_find(name, i % 2);
        if (routines && strcmp(routines->name, name) == 0 && routines->single == i % 2) {
            failures += count_failures(routines);
        } else {
            printf("%s float%d: not available\n", name, 8 * real_size(i % 2));
            failures += routines || strcmp(name, required) == 0;
        }
    }
    if (!every_routine_is_checked()) {
        printf("CHECKS must list every routine of the table, in its order\n");
        failures++;
    }
    return failures > 0;
}
