/* The recipe for a table. docs/learning.md gives the reason for each part. */
#include "fit/learning.h"

void auto_recipe(const fit_job *job, mercer_fit_options *options, recipe *result) {
    (void)job;
    options->scale = options->scale ? options->scale : (mercer_scale)knob("SCALE", 4);
    *result = (recipe){getenv("SPEC") ? getenv("SPEC") : "laplacian(scale=learn) + learn*matern(scale=learn)",
                       {(int64_t)knob("BATCH", 300), (int64_t)knob("STEPS", 128), knob("PRIOR", 1.5)}};
}
