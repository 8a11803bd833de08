/* Plain C, one number a vector. It defines what each operation means, and the answer.
 *
 * Every such header also gives + - * / on vectors, and expects SINGLE to be 1 or 0. */
#include <math.h>

#define ISA_NAME "plain"
#define HAS_EXP2

#if SINGLE
typedef float real;
#else
typedef double real;
#endif
typedef real vector;

/* Vectors across a dense register tile, and across a one-row tile. */
enum { LANES = 1, DENSE_VECTORS = 2, ROW_VECTORS = 8 };

static inline vector load(const real *from) {
    return *from;
}

static inline vector load_bytes(const uint8_t *from) {
    return *from;
}

static inline void store(real *to, vector value) {
    *to = value;
}

static inline vector splat(real value) {
    return value;
}

static inline vector multiply_add(vector a, vector b, vector c) {
    return a * b + c;
}

/* Both give b where a is NaN. */
static inline vector larger(vector a, vector b) {
    return a > b ? a : b;
}

static inline vector smaller(vector a, vector b) {
    return a < b ? a : b;
}

static inline vector magnitude(vector a) {
    return (real)fabs((double)a);
}

static inline vector root(vector a) {
    return (real)sqrt((double)a);
}

/* Good to 8 bits at least. */
static inline vector rough_reciprocal(vector a) {
    return 1 / a;
}

static inline vector if_greater(vector a, vector b, vector then, vector otherwise) {
    return a > b ? then : otherwise;
}

/* Other headers give nearest_integer(a), and times_power_of_two(a, n) for a normal result. */
static inline void powers_of_two(int64_t count, vector *exponents) {
    for (int64_t v = 0; v < count; v++) {
        exponents[v] = (real)exp2((double)exponents[v]);
    }
}

static inline real largest_lane(vector a) {
    return a;
}

static inline real sum_of_lanes(vector a) {
    return a;
}

static inline void add_to_doubles(double *sums, vector a) {
    *sums += a;
}
