/* Small synthetic data sets. */
#include "commands/commands.h"
#include "common/memory.h"
#include "common/number_table.h"
#include "common/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 1000000000, MOST_INPUTS = 1000000 };

/* POSIX defines erand48's sequence, so a seed gives the same data everywhere. */
typedef struct recipe {
    unsigned short state[3];
    int64_t inputs;
    double noise;
} recipe;

static double uniform(recipe *how, double low, double high) {
    return low + (high - low) * erand48(how->state);
}

/* The Box-Muller transform. */
static double normal(recipe *how) {
    const double radius = sqrt(-2 * log(uniform(how, 1, 0)));
    return radius * cos(uniform(how, 0, 2 * M_PI));
}

/* Each writes a row's first inputs, and returns its target. Classes take turns. */

static double make_moons(recipe *how, int64_t row, double *x) {
    const double angle = uniform(how, 0, M_PI);
    x[0] = (row % 2 ? 1 - cos(angle) : cos(angle)) + how->noise * normal(how);
    x[1] = (row % 2 ? 0.5 - sin(angle) : sin(angle)) + how->noise * normal(how);
    return (double)(row % 2);
}

static double make_circles(recipe *how, int64_t row, double *x) {
    const double angle = uniform(how, 0, 2 * M_PI);
    const double radius = row % 2 ? 0.5 : 1;
    x[0] = radius * cos(angle) + how->noise * normal(how);
    x[1] = radius * sin(angle) + how->noise * normal(how);
    return (double)(row % 2);
}

static double make_xor(recipe *how, int64_t row, double *x) {
    const double first = uniform(how, -1, 1);
    const double second = copysign(uniform(how, 0, 1), row % 2 ? -first : first);
    x[0] = first + how->noise * normal(how);
    x[1] = second + how->noise * normal(how);
    return (double)(row % 2);
}

static double make_sine(recipe *how, int64_t row, double *x) {
    (void)row;
    x[0] = uniform(how, -1, 1);
    return sin(M_PI * x[0]) + how->noise * normal(how);
}

static double make_gaussian(recipe *how, int64_t row, double *x) {
    (void)row;
    double sum = 0;
    for (int64_t j = 0; j < how->inputs; j++) {
        sum += x[j];
    }
    return sum / sqrt((double)how->inputs) + how->noise * normal(how);
}

static const char *const kind_names[] = {"moons", "circles", "xor", "sine", "gaussian"};
static const struct kind {
    double (*make)(recipe *how, int64_t row, double *x);
    int own_inputs; /* the rest are standard normal */
    int usual_inputs;
} kinds[] = {{make_moons, 2, 2},
             {make_circles, 2, 2},
             {make_xor, 2, 2},
             {make_sine, 1, 1},
             {make_gaussian, 0, 10}};

static mercer_matrix make_table(const struct kind *kind, recipe *how, int64_t rows) {
    const int64_t columns = how->inputs + 1;
    double *values = allocate_matrix(rows, columns, sizeof *values);
    const char **names = allocate(columns, sizeof *names);
    for (int64_t j = 0; j < columns; j++) {
        names[j] = j < how->inputs ? text_format("x%" PRId64, j + 1) : "y";
    }
    for (int64_t row = 0; row < rows; row++) {
        double *x = values + row * columns;
        for (int64_t j = kind->own_inputs; j < how->inputs; j++) {
            x[j] = normal(how);
        }
        x[how->inputs] = kind->make(how, row, x);
    }
    return (mercer_matrix){.rows = rows, .columns = columns, .names = names, .values = values};
}

int command_make(int argc, const char **argv) {
    parser line = {
        .command = "make",
        .synopsis = "moons|circles|xor|sine|gaussian",
        .about = "Writes random data as CSV, with inputs x1, x2, ... and the target y.\n\n"
                 "  moons, circles, xor  two classes in a plane; the noise moves the points\n"
                 "  sine                 y = sin(pi x1) + noise, x1 uniform on (-1, 1)\n"
                 "  gaussian             y = (x1 + ... + xd) / sqrt(d) + noise, x ~ N(0, I)\n\n"
                 "  mercer make moons --rows 200 --noise 0.15 -o moons.csv",
        .fewest_arguments = 1,
        .most_arguments = 1};
    const char *rows = NULL;
    const char *inputs = NULL;
    const char *noise = NULL;
    const char *path = NULL;
    const option own[] = {
        {"rows", 0, "N", "how many rows (default 200)", .text = &rows},
        {"features", 0, "D", "inputs; those past a shape's own are N(0, 1) (gaussian: 10)",
         .text = &inputs},
        {"noise", 0, "SIGMA", "the noise's standard deviation (default 0.1)", .text = &noise},
        {"output", 'o', "FILE", "where the CSV goes (default: standard output)", .text = &path},
    };
    parser_add(&line, "Data options", own, COUNT_OF(own));
    session run = session_start(&line, argc, argv);

    const struct kind *kind =
        &kinds[option_choice("make", run.arguments.items[0], kind_names, COUNT_OF(kind_names))];
    /* Nearby states would start alike, so the seed is spread out first. */
    const uint64_t state = (run.seed + 1) * 0x9e3779b97f4a7c15U;
    recipe how = {{state >> 16, state >> 32, state >> 48},
                  option_integer("--features", inputs, kind->own_inputs ? kind->own_inputs : 1,
                                 MOST_INPUTS, kind->usual_inputs),
                  noise ? option_number("--noise", noise) : 0.1};
    if (how.noise < 0 || how.noise > 1e300) {
        fail_usage("--noise is a standard deviation, from 0 to 1e300, not %s", noise);
    }
    const int64_t count = option_integer("--rows", rows, 1, MOST_ROWS, 200);
    output_check(path, run.json ? OUTPUT_JSON : OUTPUT_CSV, (text_list){0});
    const mercer_matrix table = make_table(kind, &how, count);
    write_number_table(&run, path, &table);
    session_end(&run);
    return EXIT_DONE;
}
