/* x.z / (x.x + z.z - x.z), and 1 for two zero rows. */
#include "kernel/kind.h"

static kernel_value value(const kernel_term *term, kernel_pair pair) {
    (void)term;
    const double either = pair.xx + pair.zz - pair.measure;
    return (kernel_value){either == 0 ? 1 : pair.measure / either,
                          (pair.xx + pair.zz) / (either * either)};
}

static void shape(const kernel_term *term, const kernel_tile *pairs) {
    apply_plain(pairs, term, value);
}

static kernel_rounding rounding(const kernel_term *term, kernel_extent extent) {
    (void)term;
    return (kernel_rounding){1, 4 * extent.growth};
}

static kernel_partials partials(const kernel_term *term, kernel_pair pair) {
    (void)term;
    const double either = pair.xx + pair.zz - pair.measure;
    return (kernel_partials){.by_norm = either == 0 ? 0 : -pair.measure / (either * either)};
}

const kernel_kind tanimoto_kind = {
    .name = "tanimoto",
    .traits = TRAIT_DEFINITE | TRAIT_SIGNED | TRAIT_SINGLE | TRAIT_SMOOTH | TRAIT_FORMAT_1,
    .measure = MEASURES_DOT,
    .value = value,
    .shape = shape,
    .partials = partials,
    .rounding = rounding,
    .formula = "either = xx + zz - measure\n"
               "choose(either == 0, 1, measure / either)",
};
