/* Effective ranks, and how a target lies along the eigenvectors. */
#include "study/spectrum/study.h"

#include <math.h>

/* What is left of a total is known only if it exceeds this share of it. */
static const double LEAST_REST = 1e-10;

/* Over the eigenvalues that were not found: their sum, and that of their squares. */
typedef struct tail {
    double sum, squares;
} tail;

static mercer_status find_tail(spectrum_study *job, tail *rest) {
    const covariance *of = &job->matrix;
    const int64_t n = of->points.count;
    const double *values = job->found.values;
    const int64_t count = job->found.vectors.rows;
    const double trace = dot_product(job->diagonal, of->shares, n) -
                         (of->means ? dot_product(of->means, of->shares, n) : 0);
    double squares = NAN;
    TRY(job->options.components_only ? MERCER_OK : covariance_squares(job->context, of, &squares));
    *rest = (tail){trace - sum_of(values, count), squares - dot_product(values, values, count)};
    if (values[count - 1] == 0 && kernel_is_definite(&job->known.kernel)) {
        *rest = (tail){0, 0};
    }
    return MERCER_OK;
}

/* Sums from the small end, and returns the sums over all the eigenvalues. */
static tail find_ranks(const spectrum_study *job, tail sums, double *r, double *R) {
    const double *values = job->found.values;
    const int64_t found = job->found.vectors.rows;
    const bool exact = sums.sum == 0 && sums.squares == 0;
    const tail least = {exact ? 0 : LEAST_REST * job->matrix.size,
                        exact ? 0 : LEAST_REST * dot_product(values, values, found)};
    for (int64_t k = MAX(found, job->summary.count) - 1; k >= 0; k--) {
        const double value = k < found ? values[k] : 0;
        sums = (tail){sums.sum + value, sums.squares + value * value};
        if (k < job->summary.count) {
            const bool known = value > 0 && sums.sum > least.sum;
            r[k] = known ? sums.sum / value : NAN;
            R[k] = known && sums.squares > least.squares ? sums.sum * sums.sum / sums.squares : NAN;
        }
    }
    return sums;
}

/* A row for each target or class, times the roots. Two classes need only one. */
static mercer_status read_targets(const spectrum_study *job, dense *targets) {
    const mercer_data *data = job->data;
    const selection *points = &job->matrix.points;
    class_set classes = {0};
    TRY(data->targets ? MERCER_OK
                      : classes_find(job->context, job->scratch, data, points->rows, points->count,
                                     &classes));
    const int64_t count = data->targets        ? data->target_count
                          : classes.count == 2 ? 1
                                               : classes.count;
    TRY(dense_zeros(job->context, job->scratch, count, points->count, targets));
    double largest = 0;
    for (int64_t i = 0; i < points->count; i++) {
        const int64_t row = selected_row(points, i);
        const int64_t own = data->targets ? -1 : class_of_row(&classes, data, row);
        for (int64_t t = 0; t < count; t++) {
            const double y = data->targets ? data_target(data, row, t) : own == t ? 1 : -1;
            dense_set(*targets, t, i, y * job->matrix.roots[i]);
            largest = fmax(largest, fabs(y));
        }
    }
    /* Only shares matter, so this keeps the squares in range. */
    for (int64_t at = 0; largest > 0 && at < count * points->count; at++) {
        targets->values[at] /= largest;
    }
    covariance_centre(&job->matrix, *targets);
    return MERCER_OK;
}

/* y'Ay, over all the targets. */
static mercer_status find_overlap(spectrum_study *job, dense targets, dense along,
                                  double *overlap) {
    if (job->whole) {
        *overlap = 0;
        for (int64_t k = 0; k < along.rows; k++) {
            const double *row = along.values + k * along.stride;
            *overlap += job->found.values[k] * dot_product(row, row, along.columns);
        }
        return MERCER_OK;
    }
    dense images;
    TRY(dense_zeros(job->context, job->scratch, targets.rows, targets.columns, &images));
    TRY(covariance_multiply(job->context, &job->matrix, job->matrix.gram, targets, images));
    *overlap = dot_product(targets.values, images.values, targets.rows * targets.columns);
    return MERCER_OK;
}

/* The eigenvectors of 0 may be any basis of their space, so they share its power equally. */
static void accumulate_power(const spectrum_study *job, dense along, double total, double *power) {
    const mercer_spectrum_summary *summary = &job->summary;
    double zero_power = 1;
    double zeros = (double)summary->rows;
    for (int64_t k = 0; k < along.rows; k++) {
        const double *row = along.values + k * along.stride;
        zero_power -= job->found.values[k] ? dot_product(row, row, along.columns) / total : 0;
        zeros -= job->found.values[k] != 0;
    }
    double sum = 0;
    for (int64_t k = 0, next = 0; k < summary->count; k++) {
        if (summary->eigenvalues[k] == 0) {
            sum += fmax(zero_power, 0) / zeros;
        } else {
            while (job->found.values[next] == 0) {
                next++;
            }
            const double *row = along.values + next++ * along.stride;
            sum += dot_product(row, row, along.columns) / total;
        }
        power[k] = fmin(sum, 1);
    }
}

static mercer_status measure_target(spectrum_study *job, double squares) {
    static const double CONSTANT = 1e-28;
    dense targets;
    TRY(read_targets(job, &targets));
    const double total =
        dot_product(targets.values, targets.values, targets.rows * targets.columns);
    if (total <= CONSTANT) {
        return FAIL(job->context, MERCER_ERROR_INPUT,
                    "the target is %s in every row, so it has no direction; give another, or none",
                    job->options.center ? "the same" : "0");
    }
    dense along;
    double *power = NULL;
    double overlap = NAN;
    ALLOCATE(job->context, job->keep, power, job->summary.count);
    TRY(dense_zeros(job->context, job->scratch, job->found.vectors.rows, targets.rows, &along));
    TRY(linalg_multiply(job->context, 1, job->found.vectors, dense_transpose(targets), 0, along));
    TRY(squares > 0 ? find_overlap(job, targets, along, &overlap) : MERCER_OK);
    accumulate_power(job, along, total, power);
    job->summary.target_power = power;
    job->summary.alignment = overlap / (sqrt(squares) * total);
    return MERCER_OK;
}

/* The zeros that a decomposition left out go before any negative eigenvalues. */
static void list_eigenvalues(const spectrum_study *job, double *values) {
    const int64_t found = job->found.vectors.rows;
    const int64_t missing = job->whole ? job->summary.rows - found : 0;
    for (int64_t k = 0; k < found; k++) {
        const int64_t place = job->found.values[k] < 0 ? k + missing : k;
        if (place < job->summary.count) {
            values[place] = job->found.values[k];
        }
    }
}

mercer_status spectrum_measure(spectrum_study *job) {
    mercer_spectrum_summary *summary = &job->summary;
    const int64_t count = summary->count;
    double *lists = NULL;
    ALLOCATE(job->context, job->keep, lists, 3 * count);
    summary->eigenvalues = lists;
    summary->r = lists + count;
    summary->R = lists + 2 * count;
    list_eigenvalues(job, lists);
    tail rest = {0};
    TRY(job->whole ? MERCER_OK : find_tail(job, &rest));
    const tail all = find_ranks(job, rest, lists + count, lists + 2 * count);
    summary->trace = all.sum;
    summary->alignment = NAN;
    if (lists[count - 1] < 0 || all.sum < sum_of(lists, count) - LEAST_REST * job->matrix.size) {
        context_warn(job->context, MERCER_WARNING_MODEL,
                     "%s has negative eigenvalues on this data, so it has no feature space%s",
                     summary->kernel,
                     job->options.components_only ? "" : ", and its effective ranks mean little");
    }
    return job->data->targets || job->data->labels ? measure_target(job, all.squares) : MERCER_OK;
}
