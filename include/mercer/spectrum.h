/* Part of mercer.h, which is the header to include.
 *
 * ---- Spectra: the eigenvalues of a kernel on some rows, and kernel PCA -------------------------
 *
 * They are those of K / n, with no scaling of the inputs. A row of weight 3 counts as three. */
#ifndef MERCER_SPECTRUM_H
#define MERCER_SPECTRUM_H

typedef struct mercer_spectrum mercer_spectrum;

typedef struct mercer_spectrum_options {
    size_t size;
    const char *kernel; /* NULL: "rbf". Missing widths follow the data */
    int64_t top;        /* how many eigenvalues to find, from the largest; 0: one for each row */
    int64_t components; /* how many principal components to keep; no more than `top` */
    bool center;        /* whether to take the mean from the features, and from the targets */
    bool drop_zero_components; /* keep only those of positive eigenvalue */
    bool components_only;      /* saves time under `top`, by leaving R and the alignment NaN */
} mercer_spectrum_options;

/* Sets the defaults. `size` is `sizeof *options`. */
MERCER_API void mercer_spectrum_options_init(mercer_spectrum_options *options, size_t size);

/* `data` needs no target. If it has one, rows without it are left out, and a label that is text
 * counts as 1 for its class and -1 for each other. `options` may be NULL.
 *
 * Unless `projection` is NULL, it receives a regression whose targets are the components: a row's
 * coordinates along the principal axes in the kernel's own space. Those of an eigenvalue that is
 * not positive are 0, as is its one target if no component was kept.
 *
 * All eigenvalues cost O(n^3) time and 24 n^2 bytes. The top few cost some passes over the kernel
 * values, and O(n) memory. */
MERCER_API mercer_status mercer_spectrum_create(mercer_context *context, const mercer_data *data,
                                                const mercer_spectrum_options *options,
                                                mercer_spectrum **spectrum,
                                                mercer_model **projection);
MERCER_API void mercer_spectrum_destroy(mercer_spectrum *spectrum);

/* Pointers last as long as the spectrum. A number that does not apply is NaN. */
typedef struct mercer_spectrum_summary {
    size_t size;
    const char *kernel;        /* the spec, with every parameter resolved */
    int64_t rows;              /* that took part */
    int64_t count;             /* of the eigenvalues, and of each list beside them */
    const double *eigenvalues; /* falling; 0 where they are lost in rounding */
    double trace;              /* the sum of them all, found or not */
    /* The effective ranks of Bartlett, Long, Lugosi and Tsigler (2020). Of the eigenvalues from
     * index k on, r[k] is the sum over the first, and R[k] the squared sum over the sum of squares.
     */
    const double *r, *R;
    double alignment; /* y'Ky / (|K|_F y'y) */
    /* NULL without a target, or the share of y'y along the eigenvectors up to each. */
    const double *target_power;
    int64_t components;
    /* `rows` numbers for each component: a unit vector whose largest entry is positive, or zeros
     * where the eigenvalue is not positive. */
    const double *eigenvectors;
    bool converged;
} mercer_spectrum_summary;

MERCER_API void mercer_spectrum_describe(const mercer_spectrum *spectrum,
                                         mercer_spectrum_summary *summary);

#endif
