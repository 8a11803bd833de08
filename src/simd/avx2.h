/* The operations of plain.h on AVX2 with FMA. */
#include <immintrin.h>

#define ISA_NAME "avx2"

#if SINGLE
typedef float real;
#define WIDE(operation) _mm256_##operation##_ps
#else
typedef double real;
#define WIDE(operation) _mm256_##operation##_pd
#endif

typedef real vector __attribute__((vector_size(32)));

enum { LANES = sizeof(vector) / sizeof(real), DENSE_VECTORS = 2, ROW_VECTORS = 8 };

#define load WIDE(loadu)
#define store WIDE(storeu)
#define splat WIDE(set1)
#define multiply_add WIDE(fmadd)
#define larger WIDE(max)
#define smaller WIDE(min)
#define root WIDE(sqrt)

static inline vector magnitude(vector a) {
    return WIDE(andnot)(splat((real)-0.0), a);
}

static inline vector if_greater(vector a, vector b, vector then, vector otherwise) {
    return WIDE(blendv)(otherwise, then, WIDE(cmp)(a, b, _CMP_GT_OQ));
}

static inline vector nearest_integer(vector a) {
    return WIDE(round)(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

#if SINGLE
#define rough_reciprocal _mm256_rcp_ps

static inline vector load_bytes(const uint8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

static inline vector times_power_of_two(vector a, vector n) {
    const __m256i exponent = _mm256_slli_epi32(_mm256_cvtps_epi32(n), 23);
    return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(a), exponent));
}

static inline real largest_lane(vector a) {
    a = larger(a, _mm256_permute2f128_ps(a, a, 1));
    a = larger(a, _mm256_permute_ps(a, 0x4e));
    return larger(a, _mm256_permute_ps(a, 0xb1))[0];
}

static inline real sum_of_lanes(vector a) {
    a += _mm256_permute2f128_ps(a, a, 1);
    a += _mm256_permute_ps(a, 0x4e);
    return a[0] + a[1];
}

static inline void add_to_doubles(double *sums, vector a) {
    _mm256_storeu_pd(sums, _mm256_loadu_pd(sums) + _mm256_cvtps_pd(_mm256_castps256_ps128(a)));
    _mm256_storeu_pd(sums + 4,
                     _mm256_loadu_pd(sums + 4) + _mm256_cvtps_pd(_mm256_extractf128_ps(a, 1)));
}
#else
static inline vector load_bytes(const uint8_t *from) {
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(from)));
}

static inline vector rough_reciprocal(vector a) {
    return splat(1) / a;
}

/* Adding 1.5 * 2^52 leaves the integer n in the low bits. */
static inline vector times_power_of_two(vector a, vector n) {
    const __m256i exponent = _mm256_slli_epi64(_mm256_castpd_si256(n + splat(0x1.8p52)), 52);
    return _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(a), exponent));
}

static inline real largest_lane(vector a) {
    a = larger(a, _mm256_permute2f128_pd(a, a, 1));
    return larger(a, _mm256_permute_pd(a, 5))[0];
}

static inline real sum_of_lanes(vector a) {
    a += _mm256_permute2f128_pd(a, a, 1);
    return a[0] + a[1];
}

static inline void add_to_doubles(double *sums, vector a) {
    store(sums, load(sums) + a);
}
#endif
