/* exp(-gamma |x - z|_1). */
#include "kernel/kind.h"

const kernel_kind laplacian_kind = {
    .name = "laplacian",
    .parameters = {{"gamma", NAN, WIDTH(WIDTH_RATE)}},
    .traits = TRAITS_OF_DISTANCE | TRAIT_SMOOTH | TRAIT_FORMAT_1,
    .measure = MEASURES_MAGNITUDES,
    .exponential = true,
    .value = decay_value,
    .shape = decay_shape,
    .slopes = decay_slopes,
    .formula = DECAY_FORMULA,
};
