/* Chooses what runs along the x axis of a sweep. */
#include "common/memory.h"
#include "plot/gnuplot.h"
#include "plot/risk_sweep.h"

#include <ctype.h>
#include <string.h>

/* Where the first number that differs between the kernels starts. */
static size_t find_change(const sweep *self) {
    const char *first = self->candidates->kernel;
    size_t shared = strlen(first);
    for (int64_t step = 1; step < self->steps; step++) {
        while (strncmp(first, sweep_at(self, 0, step)->kernel, shared) != 0) {
            shared--;
        }
    }
    while (shared > 0 && strchr("0123456789.e+-", first[shared - 1])) {
        shared--;
    }
    return shared;
}

/* Sets the axis to a number in the specs, if nothing else in them changes. */
static void find_parameter(sweep *self) {
    const char *first = self->candidates->kernel;
    const size_t start = find_change(self);
    double *x = allocate(self->steps, sizeof *x);
    const char *rest = scan_decimal(first + start, x);
    for (int64_t step = 0; step < self->steps; step++) {
        if (!rest ||
            !text_equal(rest, scan_decimal(sweep_at(self, 0, step)->kernel + start, &x[step]))) {
            return;
        }
    }
    size_t name = start - (start > 0 && first[start - 1] == '=');
    const size_t end = name;
    while (name > 0 && isalnum((unsigned char)first[name - 1])) {
        name--;
    }
    const char *symbol = name < end ? text_format("%.*s", (int)(end - name), first + name) : "p";
    self->label = text_format("%s in %.*s%s%s", symbol, (int)start, first, name < end ? "…" : "p",
                              plot_spec(rest));
    self->x = x;
}

static sweep along_side(sweep self, sweep_side side) {
    static const char *const labels[SIDES] = {"kernel", "rows, n", "λ"};
    const int64_t *lengths = self.lengths;
    self.along = side;
    self.label = labels[side];
    self.steps = lengths[side];
    self.series = lengths[SIDE_KERNEL] * lengths[SIDE_ROWS] * lengths[SIDE_LAMBDA] / self.steps;
    self.stride = 1;
    for (int inner = (int)side + 1; inner < SIDES; inner++) {
        self.stride *= lengths[inner];
    }
    if (side != SIDE_KERNEL) {
        self.x = allocate(self.steps, sizeof *self.x);
        for (int64_t step = 0; step < self.steps; step++) {
            const mercer_risk_candidate *one = sweep_at(&self, 0, step);
            self.x[step] = side == SIDE_ROWS ? (double)one->rows : one->lambda;
        }
    } else if (self.steps > 1) {
        find_parameter(&self);
    }
    return self;
}

/* The longest side wins, and at a tie the rows and then lambda. Kernels that no number tells apart
 * give way to the rows. */
sweep sweep_plan(const mercer_risk_options *options, const mercer_risk_candidate *candidates,
                 int64_t count) {
    const int64_t sizes = options->rows_count > 0 ? options->rows_count : 1;
    const int64_t lambdas = options->lambda_count > 0 ? options->lambda_count : 1;
    const sweep grid = {
        candidates, {count / sizes / lambdas, sizes, lambdas}, .averaged = options->rows_count > 0};
    const sweep by_kernel = along_side(grid, SIDE_KERNEL);
    const sweep by_number = along_side(grid, sizes >= lambdas ? SIDE_ROWS : SIDE_LAMBDA);
    const bool kernels_win = by_kernel.steps > by_number.steps && (by_kernel.x || sizes == 1);
    return kernels_win || by_number.steps == 1 ? by_kernel : by_number;
}
