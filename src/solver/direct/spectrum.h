/* The eigenvectors of a ridge problem's weighted kernel matrix S K S, where S is the root of the
 * weights. With an intercept, they are those of its restriction to the vectors orthogonal to S 1.
 * One spectrum serves every penalty. */
#ifndef MERCER_SOLVER_DIRECT_SPECTRUM_H
#define MERCER_SOLVER_DIRECT_SPECTRUM_H

#include "solver/ridge.h"

typedef struct spectrum {
    const double *roots; /* S */
    /* A row for each direction. A design matrix with few columns leaves out those of value 0. */
    dense vectors;
    const double *values;
    /* From a design matrix Z: its right singular vectors, so that S Z = vectors' sqrt(values)
     * right. Otherwise `values` is NULL here. */
    dense right;
    int64_t dimension; /* of the space: the points, less one for an intercept */
    double largest;    /* about the top eigenvalue, before any restriction */
    /* Values no larger are rounding noise: max(n, p) roundoffs of the largest singular value, of Z
     * if there is one and otherwise of K. */
    double cutoff;
    bool out_of_time; /* if so, nothing else here is of use */
} spectrum;

/* The memory in which to decompose a design matrix. */
double spectrum_feature_bytes(int64_t rows, int64_t features);

/* Decomposes Z or K, as the problem says, within the memory budget. */
mercer_status spectrum_find(mercer_context *context, pool *owner, const ridge_problem *problem,
                            spectrum *result);

/* 1 / (value + penalty) for one direction, or 0 if that sum is lost in the noise. */
double spectrum_gain(const spectrum *found, int64_t direction, double penalty);

/* The directions that a penalty of 0 keeps, and their ratio of extreme singular values. */
int64_t spectrum_rank(const spectrum *found, double *condition);

#endif
