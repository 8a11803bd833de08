/* A step from one vector of numbers to another, as data from which an exported model is written.
 * The Python package reads these declarations too, so they use no macro and no other header.
 *
 * A formula is some lines `name = expression`, and then a line with its value. An expression must
 * read the same in C and in Python. It has numbers, names, + - * /, and calls of atan2 (in the
 * first quadrant), cos, decay (exp(-x), for x >= 0), exp, fabs, fmod, log1p, pow, sin, sqrt, tanh
 * and choose(a < b, then, else), where the comparison may also be > or ==. NAN is a name. */
#ifndef MERCER_KERNEL_STEP_H
#define MERCER_KERNEL_STEP_H

#include <stdint.h>

typedef enum step_kind {
    STEP_PICK,    /* out[i] = values[i] in[picks[i]] */
    STEP_MATRIX,  /* out[i] = sum over j of values[i * inputs + j] in[j] */
    STEP_FORMULA, /* out[i] = the formula at x = in[i] and, if there are values, offset = values[i]
                   */
    /* out[0] = 1. Then, with p = parents[i], which is of the degree before,
     * out[i] = values[i] in[picks[i]] out[p] - drops[i] out[parents[p]] */
    STEP_POLYNOMIALS
} step_kind;

typedef struct export_step {
    step_kind kind;
    const char *purpose; /* for a comment */
    int64_t inputs, outputs;
    const char *formula;
    double *values, *drops;
    int32_t *picks, *parents;
} export_step;

#endif
