/* The data are the kernel values. They are taken for definite, and model/definite.c warns where
 * they plainly are not. */
#include "kernel/kind.h"

const kernel_kind precomputed_kind = {
    .name = "precomputed",
    .traits = TRAIT_DEFINITE | TRAIT_SIGNED | TRAIT_FORMAT_1,
    .measure = MEASURES_GIVEN,
};
