/* The operations of plain.h on 64-bit Arm. */
#include <arm_neon.h>

#define ISA_NAME "neon"

#if SINGLE
typedef float real;
typedef float32x4_t vector;
#define WIDE(operation) operation##_f32
#else
typedef double real;
typedef float64x2_t vector;
#define WIDE(operation) operation##_f64
#endif

enum { LANES = sizeof(vector) / sizeof(real), DENSE_VECTORS = 4, ROW_VECTORS = 8 };

#define load WIDE(vld1q)
#define store WIDE(vst1q)
#define splat WIDE(vdupq_n)
#define larger WIDE(vmaxnmq)
#define smaller WIDE(vminnmq)
#define magnitude WIDE(vabsq)
#define root WIDE(vsqrtq)
#define rough_reciprocal WIDE(vrecpeq)
#define nearest_integer WIDE(vrndnq)
#define largest_lane WIDE(vmaxvq)
#define sum_of_lanes WIDE(vaddvq)

static inline vector multiply_add(vector a, vector b, vector c) {
    return WIDE(vfmaq)(c, a, b);
}

static inline vector if_greater(vector a, vector b, vector then, vector otherwise) {
    return WIDE(vbslq)(WIDE(vcgtq)(a, b), then, otherwise);
}

#if SINGLE
static inline vector load_bytes(const uint8_t *from) {
    return vcvtq_f32_u32((uint32x4_t){from[0], from[1], from[2], from[3]});
}

static inline vector times_power_of_two(vector a, vector n) {
    const int32x4_t exponent = vshlq_n_s32(vcvtq_s32_f32(n), 23);
    return vreinterpretq_f32_s32(vaddq_s32(vreinterpretq_s32_f32(a), exponent));
}

static inline void add_to_doubles(double *sums, vector a) {
    vst1q_f64(sums, vld1q_f64(sums) + vcvt_f64_f32(vget_low_f32(a)));
    vst1q_f64(sums + 2, vld1q_f64(sums + 2) + vcvt_high_f64_f32(a));
}
#else
static inline vector load_bytes(const uint8_t *from) {
    return vcvtq_f64_u64((uint64x2_t){from[0], from[1]});
}

static inline vector times_power_of_two(vector a, vector n) {
    const int64x2_t exponent = vshlq_n_s64(vcvtq_s64_f64(n), 52);
    return vreinterpretq_f64_s64(vaddq_s64(vreinterpretq_s64_f64(a), exponent));
}

static inline void add_to_doubles(double *sums, vector a) {
    store(sums, load(sums) + a);
}
#endif
