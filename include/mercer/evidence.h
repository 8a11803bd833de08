/* Part of mercer.h, which is the header to include. */
#ifndef MERCER_EVIDENCE_H
#define MERCER_EVIDENCE_H

/* ---- Evidence and relevance ----------------------------------------------------------------- */

/* The log marginal likelihood of a model's training targets under its Gaussian process, at the most
 * likely amplitude, summed over targets. It needs an exact squared-loss regression with lambda
 * above 0, and costs a factorisation of O(support^3). */
MERCER_API mercer_status mercer_model_evidence(mercer_context *context, const mercer_model *model,
                                               double *evidence);

/* Writes how much the kernel stretches each input column, after the model's own scaling. Returns
 * false, and writes nothing, unless some term has a `scale` or a `matrix`. `scales` may be NULL, to
 * ask only that. */
MERCER_API bool mercer_model_relevance(const mercer_model *model, double *scales);

/* A Gaussian process with a mean of zero, whose covariance is the kernel as it stands: no amplitude
 * is fitted, and the data is not scaled. Its numbers are each `learn` in the order of the printed
 * spec, where `scale=learn` has one for each column, and last a noise variance for every row. */
typedef struct mercer_process {
    size_t size;
    const char *kernel;
    const double *noise; /* NULL, or a further variance for each row */
    int64_t count;
    double *numbers;
    /* Both or neither. With them, `numbers` climb to a maximum of the evidence within these bounds.
     * Equal bounds hold a number, and only then may the noise variance be 0. */
    const double *lower, *upper;
} mercer_process;

/* The log marginal likelihood of the data's targets, summed over them. `gradient` is NULL, or
 * receives its derivative by each number. Every row counts, in O(n^3) time and O(n^2) memory.
 * A covariance that is not positive definite is MERCER_ERROR_NUMERIC. */
MERCER_API mercer_status mercer_process_evidence(mercer_context *context, const mercer_data *data,
                                                 const mercer_process *process, double *evidence,
                                                 double *gradient);

#endif
