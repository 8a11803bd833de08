/* A check of the Shapley values of product games, against a sum over all coalitions. */
#ifndef MERCER_TESTS_SIMD_SHAPLEY_CHECKS_H
#define MERCER_TESTS_SIMD_SHAPLEY_CHECKS_H

#include "trial.h"

enum { MOST_PLAYERS = 4 };

static double worth_of(const trial *t, const tile_game *game, unsigned coalition) {
    double sum = 0;
    for (int lane = 0; lane < PANEL_BYTES / real_size(t->routines->single); lane++) {
        double worth = get(t, game->stakes, lane);
        for (int p = 0; p < game->players; p++) {
            worth *= get(t, (coalition >> p & 1 ? game->present : game->absent)[p], lane);
        }
        sum += worth;
    }
    return sum;
}

/* The variant gives the players, for up to four of whom Simpson's rule is exact. */
static void check_share_game(trial *t) {
    static const double nodes[] = {0, 0.5, 1};
    static const double weights[] = {1.0 / 6, 4.0 / 6, 1.0 / 6};
    static const double factorials[] = {1, 1, 2, 6, 24};
    const int players = t->variant + 1;
    const int lanes = PANEL_BYTES / real_size(t->routines->single);
    const char *factors = new_array(t, 2 * MOST_PLAYERS * lanes, 0, 1, 0);
    const void *sides[2 * MOST_PLAYERS];
    for (int64_t p = 0; p < COUNT(sides); p++) {
        sides[p] = factors + p * PANEL_BYTES;
    }
    const void *stakes = new_array(t, lanes, -1, 1, 0);
    const tile_game game = {
        sides,        sides + MOST_PLAYERS,       players, stakes, nodes, weights,
        COUNT(nodes), t->arrays[t->arrays_used++]};
    double shares[MOST_PLAYERS] = {2, 2, 2, 2};
    t->routines->share_game(&game, shares);
    for (int p = 0; p < players; p++) {
        double expected = 2;
        for (unsigned set = 0; set + 1 < 1U << players; set++) {
            const int before = __builtin_popcount(set);
            expected += factorials[before] * factorials[players - 1 - before] /
                        factorials[players] *
                        (worth_of(t, &game, set | 1U << p) - worth_of(t, &game, set));
        }
        record(t, shares[p], expected, lanes);
    }
}

#endif
