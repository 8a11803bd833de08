/* exp(-gamma sum (x - z)^2 / (x + z)), for counts and other values that are not negative. */
#include "kernel/kind.h"

const kernel_kind chi2_kind = {
    .name = "chi2",
    .parameters = {{"gamma", NAN, WIDTH(WIDTH_RATE)}},
    .traits = TRAIT_DEFINITE | TRAIT_SINGLE | TRAIT_SMOOTH | TRAIT_FORMAT_1,
    .measure = MEASURES_CHI2,
    .exponential = true,
    .value = decay_value,
    .shape = decay_shape,
    .slopes = decay_slopes,
    .formula = DECAY_FORMULA,
};
