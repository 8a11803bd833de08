/* Shapley values of games whose worth is a product over the players. Part of routines.h. */

enum { GAME_VECTORS = 4, GAME_LANES = GAME_VECTORS * LANES };

/* Adds one node's part of each player's integral: the products of the factors before the player,
 * and after it. */
SPECIALISED void integrate_node(const tile_game *game, int64_t lane, int64_t node,
                                const real *changes, real *before, real *integrals) {
    const vector t = splat((real)game->nodes[node]);
    vector product[GAME_VECTORS];
    UNROLLED for (int64_t v = 0; v < GAME_VECTORS; v++) {
        product[v] = splat((real)game->weights[node]);
    }
    for (int64_t p = 0; p < game->players; p++) {
        const real *absent = (const real *)game->absent[p] + lane;
        UNROLLED for (int64_t v = 0, at = p * GAME_LANES; v < GAME_VECTORS; v++, at += LANES) {
            store(before + at, product[v]);
            product[v] = product[v] * multiply_add(t, load(changes + at), load(absent + v * LANES));
        }
    }
    UNROLLED for (int64_t v = 0; v < GAME_VECTORS; v++) {
        product[v] = load((const real *)game->stakes + lane + v * LANES);
    }
    for (int64_t p = game->players - 1; p >= 0; p--) {
        const real *absent = (const real *)game->absent[p] + lane;
        UNROLLED for (int64_t v = 0, at = p * GAME_LANES; v < GAME_VECTORS; v++, at += LANES) {
            store(integrals + at,
                  multiply_add(load(before + at), product[v], load(integrals + at)));
            product[v] = product[v] * multiply_add(t, load(changes + at), load(absent + v * LANES));
        }
    }
}

static void share_game(const tile_game *given, double *shares) {
    const tile_game game = *given;
    real *changes = game.room;
    real *before = changes + game.players * GAME_LANES;
    real *integrals = before + game.players * GAME_LANES;
    for (int64_t lane = 0; lane < PANEL_BYTES / (int64_t)sizeof(real); lane += GAME_LANES) {
        for (int64_t p = 0; p < game.players; p++) {
            const real *present = (const real *)game.present[p] + lane;
            const real *absent = (const real *)game.absent[p] + lane;
            UNROLLED for (int64_t at = 0; at < GAME_LANES; at += LANES) {
                store(changes + p * GAME_LANES + at, load(present + at) - load(absent + at));
                store(integrals + p * GAME_LANES + at, splat(0));
            }
        }
        for (int64_t node = 0; node < game.node_count; node++) {
            integrate_node(&game, lane, node, changes, before, integrals);
        }
        for (int64_t p = 0; p < game.players; p++) {
            vector sum = splat(0);
            UNROLLED for (int64_t at = p * GAME_LANES; at < (p + 1) * GAME_LANES; at += LANES) {
                sum = multiply_add(load(integrals + at), load(changes + at), sum);
            }
            shares[p] += sum_of_lanes(sum);
        }
    }
}
