#include "simd/tile.h"

#include <stdlib.h>
#include <strings.h>

static bool wanted(const char *name, const tile_routines *routines) {
    return !name || strcasecmp(name, routines->name) == 0;
}

const tile_routines *tile_routines_find(const char *name, bool single) {
#if defined(__x86_64__)
    if (wanted(name, &avx512_single) && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl")) {
        return single ? &avx512_single : &avx512_double;
    }
    if (wanted(name, &avx2_single) && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma")) {
        return single ? &avx2_single : &avx2_double;
    }
#elif defined(__aarch64__)
    if (wanted(name, &neon_single)) {
        return single ? &neon_single : &neon_double;
    }
#endif
    if (wanted(name, &plain_single)) {
        return single ? &plain_single : &plain_double;
    }
    return NULL;
}

const tile_routines *tile_routines_chosen(bool single) {
    const char *name = getenv("MERCER_ISA");
    return tile_routines_find(name && *name ? name : NULL, single);
}
