/* Builds the table named TABLE from the routines, over the vector header included before it. */
#include <float.h>
#include <math.h>
#include <string.h>

/* Inlining with constant arguments gives each case its own loop, with its sums in registers. */
#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define SMALLEST_NORMAL (SINGLE ? FLT_MIN : DBL_MIN)

#include "simd/tile_dense.h"
#include "simd/tile_eliminate.h"
#include "simd/tile_gradient.h"
#include "simd/tile_linear.h"
#include "simd/tile_shape.h"
#include "simd/tile_shapley.h"
#include "simd/tile_smo.h"
#include "simd/tile_sparse.h"
#include "simd/tile_sum.h"
#include "simd/tile_triangle.h"

#include "simd/tile_network.h"

static void measure_tile(tile_measure measure, const tile_points *points, const tile *out) {
    (points->layout == LAYOUT_DENSE ? measure_dense : measure_sparse)(measure, points, out);
}

const tile_routines TABLE = {
    .name = ISA_NAME,
    .lanes = LANES,
    .single = SINGLE,
    .interleave = interleave,
    .add_lists = add_lists,
    .measure = measure_tile,
    .shape = shape_tile,
    .shape_network = shape_network,
    .combine = combine_tiles,
    .accumulate = accumulate_tile,
    .accumulate_runs = accumulate_runs,
    .accumulate_across = accumulate_across,
    .chain = chain,
    .differentiate = differentiate,
    .multiply_triangle = multiply_triangle,
    .eliminate = eliminate,
    .smo_step = smo_step,
    .smo_partner = smo_partner,
    .dot_rows = dot_rows,
    .add_rows = add_rows,
    .clip = clip,
    .share_game = share_game,
};
