/* The operations of plain.h on AVX-512. */
#include <immintrin.h>

#define ISA_NAME "avx512"

#if SINGLE
typedef float real;
#define WIDE(operation) _mm512_##operation##_ps
#define COMPARE _mm512_cmp_ps_mask
#else
typedef double real;
#define WIDE(operation) _mm512_##operation##_pd
#define COMPARE _mm512_cmp_pd_mask
#endif

typedef real vector __attribute__((vector_size(64)));

enum { LANES = sizeof(vector) / sizeof(real), DENSE_VECTORS = 4, ROW_VECTORS = 4 };

#define load WIDE(loadu)
#define store WIDE(storeu)
#define splat WIDE(set1)
#define multiply_add WIDE(fmadd)
#define larger WIDE(max)
#define smaller WIDE(min)
#define magnitude WIDE(abs)
#define root WIDE(sqrt)
#define rough_reciprocal WIDE(rcp14)
#define times_power_of_two WIDE(scalef)
#define largest_lane WIDE(reduce_max)
#define sum_of_lanes WIDE(reduce_add)

static inline vector load_bytes(const uint8_t *from) {
#if SINGLE
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from)));
#else
    return _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
#endif
}

static inline vector if_greater(vector a, vector b, vector then, vector otherwise) {
    return WIDE(mask_blend)(COMPARE(a, b, _CMP_GT_OQ), otherwise, then);
}

static inline vector nearest_integer(vector a) {
    return WIDE(roundscale)(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

static inline void add_to_doubles(double *sums, vector a) {
#if SINGLE
    _mm512_storeu_pd(sums, _mm512_loadu_pd(sums) + _mm512_cvtps_pd(_mm512_castps512_ps256(a)));
    _mm512_storeu_pd(sums + 8,
                     _mm512_loadu_pd(sums + 8) + _mm512_cvtps_pd(_mm512_extractf32x8_ps(a, 1)));
#else
    store(sums, load(sums) + a);
#endif
}
