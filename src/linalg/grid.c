#include "linalg/grid.h"

#include "base/context.h"

/* Costs are in multiplications. A tile reads and repacks its parts of both factors, at this much
 * an entry, so each cut adds work. */
static const double READ_COST = 12;
/* A smaller tile is not worth handing over, and a larger one delays a request to stop. */
static const double SMALLEST_TILE = 4e5, LARGEST_TILE = 2e9;
/* The share of work that doubling the tiles may add: much for a second tile, and then less. */
static const double FIRST_WASTE = 0.3, SECOND_WASTE = 0.03, LATER_WASTE = 0.015;
/* Cuts fall at multiples of a cache line of floats. */
enum { STEP = 16, SHORTEST_SIDE = 2 * STEP, MOST_TILES = 256 };

static double cost_of(grid tiles, int64_t depth) {
    const double rows = (double)tiles.rows;
    const double columns = (double)tiles.columns;
    return (double)depth * (rows * columns + READ_COST * (rows * (double)tiles.across +
                                                          columns * (double)tiles.down));
}

grid grid_cut(int64_t rows, int64_t columns, int64_t depth, grid_cuts cuts) {
    for (grid now = {rows, columns, 1, 1};;) {
        const bool tall = cuts == CUT_ROWS || rows / now.down >= columns / now.across;
        grid next = now;
        next.down *= tall || cuts == CUT_BOTH_ALIKE ? 2 : 1;
        next.across *= !tall || cuts == CUT_BOTH_ALIKE ? 2 : 1;
        const int64_t tiles = now.down * now.across;
        const double cost = cost_of(now, depth);
        const double waste = tiles == 1 ? FIRST_WASTE : tiles == 2 ? SECOND_WASTE : LATER_WASTE;
        const bool pays = tiles < MOST_TILES && cost_of(next, depth) <= (1 + waste) * cost &&
                          cost >= SMALLEST_TILE * (double)(next.down * next.across);
        if ((tall ? rows / next.down : columns / next.across) < SHORTEST_SIDE ||
            !(pays || cost > LARGEST_TILE * (double)tiles)) {
            return now;
        }
        now = next;
    }
}

static int64_t start_of(int64_t length, int64_t parts, int64_t part) {
    return MIN((length * part / parts + STEP - 1) / STEP * STEP, length);
}

span grid_part(int64_t length, int64_t parts, int64_t part) {
    const int64_t first = start_of(length, parts, part);
    return (span){first, start_of(length, parts, part + 1) - first};
}
