/* What every back end of the Gram operator must do, against the kernel's formula. Threads stand in
 * for ranks. */
#include "base/random.h"
#include "base/ranks.h"
#include "gram/gram.h"
#include "kernel_fixture.h"

/* Enough points for symmetric products to be mirrored, and shared among ranks. */
enum { POINTS = 700, COLUMNS = 3, SOME = 41, FUNCTIONS = 2, MOST_RANKS = 3 };
enum { MANY_FUNCTIONS = 7 }; /* which tiles take side by side */

typedef struct backend_case {
    const char *name;
    int ranks;
    bool stored, square, partitioned, single;
} backend_case;

static const backend_case CASES[] = {
    {"tiles", .ranks = 1},
    {"tiles in float32", 1, .single = true},
    {"stored", 1, .stored = true},
    {"stored square", 1, .stored = true, .square = true},
    {"stored square in float32", 1, .stored = true, .square = true, .single = true},
    {"ranks", .ranks = MOST_RANKS},
    {"ranks in float32", MOST_RANKS, .single = true},
    {"stored on ranks", MOST_RANKS, .stored = true},
    {"partition", MOST_RANKS, .partitioned = true},
};

typedef struct process {
    const backend_case *subject;
    int rank;
    mercer_status status;
    const char *fault;   /* the first call that gave a wrong answer */
    int64_t largest_sum; /* in values */
    double *values;      /* within a reduction */
    int callbacks;
} process;

static process processes[MOST_RANKS];
static pthread_barrier_t barrier;
static double cells[POINTS][COLUMNS], coefficients[MANY_FUNCTIONS * POINTS];
static const matrix MATRIX = {POINTS, COLUMNS, .values = (const double *)cells};

static bool all_reduce(void *user, double *values, int64_t count) {
    process *self = user;
    self->values = values;
    self->largest_sum = MAX(self->largest_sum, count);
    pthread_barrier_wait(&barrier);
    for (int64_t i = 0; self->rank == 0 && i < count; i++) {
        const double sum = processes[0].values[i] + processes[1].values[i] + processes[2].values[i];
        processes[0].values[i] = processes[1].values[i] = processes[2].values[i] = sum;
    }
    pthread_barrier_wait(&barrier);
    return true;
}

static double formula(int64_t a, int64_t b) {
    double square = 0;
    for (int j = 0; j < COLUMNS; j++) {
        square += pow(cells[a][j] - cells[b][j], 2);
    }
    return 2 * exp(-square / 4);
}

static void compare(process *self, const char *call, double found, double wanted) {
    const bool close = fabs(found - wanted) <= (self->subject->single ? 1e-4 : 1e-11);
    self->fault = self->fault || close ? self->fault : call;
}

/* Each sum began as 1. Function f uses every `skip`-th source. */
static void compare_sums(process *self, const char *call, const selection *queries,
                         int64_t functions, int64_t skip, double *sums) {
    for (int64_t at = 0; at < queries->count * functions; at++) {
        double wanted = 1;
        for (int64_t source = 0; source < POINTS; source += skip) {
            wanted += coefficients[(at % functions * POINTS + source) / skip] *
                      formula(source, selected_row(queries, at / functions));
        }
        compare(self, call, sums[at], wanted);
        sums[at] = 1;
    }
}

static mercer_status check_values(process *self, mercer_context *own, const gram_operator *gram,
                                  const gram_queries *some) {
    SCRATCH(scratch);
    const selection all = select_all(&MATRIX);
    dense block;
    dense triangle;
    double diagonal[POINTS];
    TRY(dense_allocate(own, scratch, POINTS, SOME + 1, gram_describe(gram).single, &block));
    TRY(gram_block(own, gram, &all, some, block.values, block.stride));
    TRY(gram_triangle(own, scratch, gram, &some->chosen, &triangle));
    TRY(gram_diagonal(own, gram, &all, diagonal));
    for (int64_t i = 0; i < POINTS; i++) {
        compare(self, "diagonal", diagonal[i], 2);
        for (int64_t j = 0; j < SOME; j++) {
            compare(self, "block", dense_get(block, i, j), formula(i, some->chosen.rows[j]));
            if (j <= i && i < SOME) {
                compare(self, "triangle", dense_get(triangle, i, j),
                        formula(some->chosen.rows[i], some->chosen.rows[j]));
            }
        }
    }
    return MERCER_OK;
}

static mercer_status count_callback(void *argument) {
    ((process *)argument)->callbacks++;
    return MERCER_OK;
}

static mercer_status check_products(process *self, mercer_context *own, const gram_operator *gram,
                                    const gram_queries *some) {
    SCRATCH(scratch);
    const gram_queries every = {.chosen = select_all(&MATRIX)};
    const selection *all = &every.chosen;
    double sums[MANY_FUNCTIONS * POINTS];
    int64_t even[POINTS];
    for (int at = 0; at < COUNT_OF(sums); at++) {
        sums[at] = 1;
        even[at % POINTS] = 2 * at % POINTS;
    }
    TRY(gram_apply(own, gram, all, FUNCTIONS, coefficients, some, sums));
    compare_sums(self, "apply", &some->chosen, FUNCTIONS, 1, sums);
    TRY(gram_apply_symmetric(own, gram, all, FUNCTIONS, coefficients, sums));
    compare_sums(self, "symmetric apply", all, FUNCTIONS, 1, sums);
    TRY(gram_apply_symmetric(own, gram, all, MANY_FUNCTIONS, coefficients, sums));
    compare_sums(self, "symmetric apply of many", all, MANY_FUNCTIONS, 1, sums);
    self->callbacks = 0;
    TRY(gram_apply_beside(own, gram, all, coefficients, &every, sums,
                          (gram_callback){count_callback, self}));
    compare_sums(self, "apply beside", all, 1, 1, sums);
    compare(self, "the callback", self->callbacks, 1);
    const gram_coefficients sparse = {FUNCTIONS, coefficients, (int64_t[]){0, POINTS / 2, POINTS},
                                      even};
    for (int copy = 0; copy < 2; copy++) {
        const gram_expansion *expansion = NULL;
        TRY(gram_expand(own, scratch, gram, all, &sparse, copy, &expansion));
        TRY(gram_evaluate(own, gram, expansion, some, sums));
        compare_sums(self, "evaluate", &some->chosen, FUNCTIONS, 2, sums);
    }
    return MERCER_OK;
}

static mercer_status check_sums(process *self, mercer_context *own, const gram_operator *gram) {
    const bool partitioned = self->subject->partitioned;
    double sum = self->rank + 1;
    self->callbacks = 0;
    TRY(gram_reduce(own, gram,
                    &(gram_reduction){{count_callback, self}, coefficients, 3, &sum, 1}));
    compare(self, "the work of a reduction", self->callbacks, 1);
    compare(self, "reduce", sum, partitioned ? 1 + 2 + 3 : self->rank + 1);
    compare(self, "total", gram_total(gram, 1), partitioned ? MOST_RANKS : 1);
    compare(self, "mean", gram_mean(gram, self->rank, self->rank + 1),
            partitioned ? 8.0 / 6 : self->rank);
    compare(self, "an exact mean", gram_mean(gram, 0.1, self->rank + 0.7) == 0.1, 1);
    compare(self, "part", gram_describe(gram).part, partitioned ? self->rank : 0);
    return MERCER_OK;
}

/* With the weights c c', for c the first coefficients. The kernel's terms are 2, rbf and *. */
static mercer_status check_gradient(process *self, mercer_context *own, const gram_operator *gram,
                                    const selection *some) {
    SCRATCH(scratch);
    double weights[SOME * SOME];
    double by_factor = 0;
    double by_gamma = 0;
    double by_cell[POINTS][COLUMNS] = {0};
    for (int at = 0; at < SOME * SOME; at++) {
        const int64_t a = some->rows[at / SOME];
        const int64_t b = some->rows[at % SOME];
        weights[at] = coefficients[a] * coefficients[b];
        const double term = weights[at] * formula(a, b);
        by_factor += term / 2;
        for (int j = 0; j < COLUMNS; j++) {
            by_gamma -= term * pow(cells[a][j] - cells[b][j], 2);
            by_cell[a][j] -= term * (cells[a][j] - cells[b][j]);
        }
    }
    gram_gradient found;
    TRY(gram_differentiate(own, scratch, gram, some, dense_of(weights, SOME, SOME), &found));
    compare(self, "the gradient by a factor", found.parameters[0][0], by_factor);
    compare(self, "the gradient by a width", found.parameters[1][0], by_gamma);
    for (int at = 0; at < POINTS * COLUMNS; at++) {
        compare(self, "the gradient by the points", found.entries[at],
                by_cell[at / COLUMNS][at % COLUMNS]);
    }
    return MERCER_OK;
}

static mercer_status check(process *self, mercer_context *own) {
    SCRATCH(scratch);
    const backend_case *subject = self->subject;
    const selection all = select_all(&MATRIX);
    kernel_function kernel;
    const gram_operator *gram = NULL;
    TRY(ranks_begin(own));
    /* The scale is 1, so the points are their own lifted ones. */
    TRY(kernel_parse(own, scratch, "learn(2)*rbf(gamma=learn(0.25), scale=learn(1))", &kernel));
    TRY(kernel_bind(own, scratch, NULL, &(encoder){.columns = COLUMNS, .features = COLUMNS},
                    &kernel));
    kernel.learns = false;
    TRY(kernel_resolve(own, scratch, &(kernel_spread){.columns = COLUMNS}, &kernel));
    TRY(gram_open(own, scratch, &kernel, &all, &gram));
    TRY(subject->partitioned ? gram_partition(own, scratch, POINTS, &gram) : MERCER_OK);
    gram = gram_in_precision(gram, subject->single);
    TRY(subject->stored ? gram_store(own, scratch, &all, subject->square, &gram) : MERCER_OK);
    compare(self, "precision", gram_describe(gram).single, subject->single);
    compare(self, "cost", gram_describe(gram).cost == GRAM_LOOKUP_COST, subject->stored);
    int64_t rows[SOME];
    for (int i = 0; i < SOME; i++) {
        rows[i] = i * 331 % POINTS;
    }
    gram_queries some = {.chosen = {&MATRIX, rows, SOME, 0}};
    TRY(check_values(self, own, gram, &some));
    TRY(gram_bind(own, scratch, gram, &(selection){&MATRIX, rows, SOME, 0}, &some));
    TRY(check_values(self, own, gram, &some));
    TRY(check_products(self, own, gram, &some));
    TRY(subject->single ? MERCER_OK : check_gradient(self, own, gram, &some.chosen));
    return check_sums(self, own, gram);
}

static void *run_process(void *argument) {
    process *self = argument;
    const mercer_context_options options = {.size = sizeof options,
                                            .threads = 2,
                                            .user = self,
                                            .rank = self->rank,
                                            .rank_count = self->subject->ranks,
                                            .all_reduce = all_reduce};
    mercer_context *own = NULL;
    self->status = mercer_context_create(&options, &own);
    self->status = own ? ranks_end(own, check(self, own)) : self->status;
    mercer_context_destroy(own);
    return NULL;
}

static void test_conformance(void **state) {
    const backend_case *subject = *state;
    pthread_t threads[MOST_RANKS];
    for (int rank = 0; rank < subject->ranks; rank++) {
        processes[rank] = (process){subject, .rank = rank};
        assert_int_equal(pthread_create(&threads[rank], NULL, run_process, &processes[rank]), 0);
    }
    for (int rank = 0; rank < subject->ranks; rank++) {
        assert_int_equal(pthread_join(threads[rank], NULL), 0);
    }
    for (int rank = 0; rank < subject->ranks; rank++) {
        assert_int_equal(processes[rank].status, MERCER_OK);
        assert_string_equal(processes[rank].fault ? processes[rank].fault : "nothing", "nothing");
    }
    /* Ranks that each have every row must really share the products. */
    assert_int_equal(processes->largest_sum >= POINTS,
                     subject->ranks > 1 && !subject->stored && !subject->partitioned);
}

int main(void) {
    random_stream stream = {0};
    for (int at = 0; at < POINTS * COLUMNS; at++) {
        cells[at / COLUMNS][at % COLUMNS] = random_normal(&stream);
    }
    for (int at = 0; at < COUNT_OF(coefficients); at++) {
        coefficients[at] = random_normal(&stream);
    }
    pthread_barrier_init(&barrier, NULL, MOST_RANKS);
    struct CMUnitTest tests[COUNT_OF(CASES)];
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        tests[i] = (struct CMUnitTest){CASES[i].name, test_conformance,
                                       .initial_state = (void *)&CASES[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
