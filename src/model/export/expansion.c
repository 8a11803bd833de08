/* In the file, blocks, steps and terms are numbered from 1, and step n makes the vector x<n>. */
#include "model/export/expansion.h"

#include "kernel/steps.h"

#include <stdio.h>
#include <string.h>

/* The number of a block's last step, which is that of an earlier block if it has none. */
static int last_step(const export_plan *plan, int block) {
    int count = 0;
    for (int b = 0; b <= block; b++) {
        count += plan->blocks[b].step_count;
    }
    return count;
}

static source_number vector_name(int step) {
    source_number name;
    (void)snprintf(name.text, sizeof name.text, "x%.0d", step);
    return name;
}

static source_number block_vector(const export_plan *plan, int block) {
    return vector_name(plan->blocks[block].step_count ? last_step(plan, block) : 0);
}

static void write_step(source_writer *out, const export_step *step, int n) {
    source_print(out, "/* Step %d: %s. */\n", n, step->purpose);
    if (step->picks) {
        source_array(out, "picks", n, OF_INT32, step->picks, step->outputs);
    }
    if (step->values) {
        source_array(out, "values", n, OF_DOUBLES, step->values,
                     step->outputs * (step->kind == STEP_MATRIX ? step->inputs : 1));
    }
    if (step->parents) {
        source_array(out, "parents", n, OF_INT32, step->parents, step->outputs);
        source_array(out, "drops", n, OF_DOUBLES, step->drops, step->outputs);
    }
    source_print(out, "%s", step->values ? "\n" : "");
    if (step->formula) {
        source_function(out, "formula", n, step->formula, (const char *[]){"x", "offset", NULL});
    }
    source_section(
        out, "step",
        VARIABLES({"n", source_integer(n).text}, {"inputs", source_integer(step->inputs).text},
                  {"outputs", source_integer(step->outputs).text},
                  FLAG("pick", step->kind == STEP_PICK), FLAG("matrix", step->kind == STEP_MATRIX),
                  FLAG("formula", step->formula), FLAG("offsets", step->values),
                  FLAG("polynomials", step->kind == STEP_POLYNOMIALS)));
}

static bool is_sparse(const export_plan *plan, const export_term *term) {
    return plan->blocks[term->block].vectors.offsets;
}

/* Writes what a term's measure needs, unless an earlier term has. */
static void write_measure(source_writer *out, const export_plan *plan, const export_term *term) {
    bool has_part = false;
    bool has_sum = false;
    for (const export_term *earlier = plan->terms; earlier < term; earlier++) {
        has_part |= earlier->measure == term->measure;
        has_sum |=
            earlier->measure == term->measure && is_sparse(plan, earlier) == is_sparse(plan, term);
    }
    if (!has_part) {
        source_number name;
        (void)snprintf(name.text, sizeof name.text, "%s_part", term->measure);
        source_function(out, name.text, -1, term->summand, (const char *[]){"x", "z", NULL});
    }
    if (!has_sum) {
        source_section(out, is_sparse(plan, term) ? "sparse measure" : "dense measure",
                       VARIABLES({"name", term->measure}));
    }
}

static void write_table(source_writer *out, const char *name, int n, const export_table *table) {
    const int64_t entries = table->offsets ? table->offsets[table->rows] : 0;
    if (table->offsets) {
        source_array(out, "starts", n, OF_INT64, table->offsets, table->rows + 1);
        source_array(out, "indices", n, OF_INT32, table->indices, entries);
    }
    source_array(out, name, n, OF_DOUBLES, table->values,
                 table->offsets ? entries : table->rows * table->columns);
}

static void write_vectors(source_writer *out, const export_block *block, int n) {
    source_print(out, "/* The stored vectors of %lld numbers, one after another%s. */\n",
                 (long long)block->vectors.columns,
                 block->vectors.offsets ? ", without their zeros" : "");
    write_table(out, "vectors", n, &block->vectors);
    if (block->norms) {
        source_array(out, "norms", n, OF_DOUBLES, block->norms, block->vectors.rows);
    }
    source_print(out, "\n");
}

/* What a block computes once for a row. */
static void write_block_start(source_writer *out, const export_plan *plan, int b) {
    const export_block *block = &plan->blocks[b];
    for (int i = 0, n = last_step(plan, b - 1) + 1; i < block->step_count; i++, n++) {
        source_print(out, "    double x%d[%lld];\n    $_step%d(%s, x%d);\n", n,
                     (long long)block->steps[i].outputs, n, vector_name(i ? n - 1 : 0).text, n);
    }
    if (block->norms) {
        const source_number x = block_vector(plan, b);
        source_print(out,
                     "    double xx%d = 0;\n    for (int j = 0; j < %lld; j++) {\n"
                     "        xx%d += %s[j] * %s[j];\n    }\n",
                     b + 1, (long long)block->vectors.columns, b + 1, x.text, x.text);
    }
}

/* Fills measures<n>, for the term of that number, from a batch of the vectors. */
static void write_measures(source_writer *out, const export_plan *plan, const export_term *term,
                           int n) {
    const int b = term->block + 1;
    const long long width = plan->blocks[term->block].vectors.columns;
    const source_number x = block_vector(plan, term->block);
    source_print(out, "        for (int b = 0, i = first; b < count; b++, i++) {\n");
    if (is_sparse(plan, term)) {
        source_print(out,
                     "            measures%d[b] = $_sparse_%s(%s, alone%d,\n"
                     "                $_starts%d + i, $_indices%d, $_vectors%d);\n",
                     n, term->measure, x.text, n, b, b, b);
    } else {
        source_print(out, "            measures%d[b] = $_%s(%s, $_vectors%d + i * %lld, %lld);\n",
                     n, term->measure, x.text, b, width, width);
    }
    source_print(out, "        }\n");
}

/* Writes k<n> for the term of that number, at place b of the batch. */
static void write_value(source_writer *out, const export_term *term, int n) {
    source_print(out, "            const double k%d = $_term%d(", n, n);
    if (term->measure) {
        source_print(out, "measures%d[b]", n);
    }
    if (formula_uses(term->formula, "zz")) {
        source_print(out, ", xx%d, $_norms%d[b < count ? first + b : 0]", term->block + 1,
                     term->block + 1);
    }
    source_print(out, ");\n");
}

/* Runs the postfix program on a stack of term numbers. */
static void write_kernel(source_writer *out, const export_plan *plan) {
    int stack[2 * KERNEL_MOST_TERMS] = {0};
    int depth = 0;
    for (int n = 1; n <= plan->term_count; n++) {
        const export_term *term = &plan->terms[n - 1];
        if (term->operation && depth >= 2) {
            depth -= 2;
            source_print(out, "            const double k%d = k%d %c k%d;\n", n, stack[depth],
                         term->operation, stack[depth + 1]);
        } else {
            write_value(out, term, n);
        }
        stack[depth++] = n;
    }
}

static void write_evaluate(source_writer *out, const export_plan *plan) {
    source_section(out, "evaluate",
                   VARIABLES({"batch", source_integer(SOURCE_BATCH).text},
                             FLAG("constant", !plan->blocks->steps)));
    for (int b = 0; b < plan->block_count; b++) {
        write_block_start(out, plan, b);
    }
    for (int n = 1; n <= plan->term_count; n++) {
        const export_term *term = &plan->terms[n - 1];
        if (term->measure) {
            source_print(out, "    double measures%d[BATCH] = {0};\n", n);
        }
        if (term->measure && is_sparse(plan, term)) {
            source_print(out, "    const double alone%d = $_%s_alone(%s, %lld);\n", n,
                         term->measure, block_vector(plan, term->block).text,
                         (long long)plan->blocks[term->block].vectors.columns);
        }
    }
    source_section(out, "batches", NULL);
    for (int n = 1; n <= plan->term_count; n++) {
        if (plan->terms[n - 1].measure) {
            write_measures(out, plan, &plan->terms[n - 1], n);
        }
    }
    source_print(out, "        double k[BATCH];\n        for (int b = 0; b < BATCH; b++) {\n");
    write_kernel(out, plan);
    source_section(out, "sum",
                   VARIABLES({"last", source_integer(plan->term_count).text},
                             FLAG("sparse", plan->coefficients.offsets)));
}

void source_expansion(source_writer *out, const export_plan *plan) {
    bool decays = false;
    for (int i = 0; i < plan->term_count; i++) {
        decays |= plan->terms[i].formula && formula_uses(plan->terms[i].formula, "decay");
    }
    if (decays) {
        source_section(out, "decay", NULL);
    }
    for (int n = 1; n <= plan->term_count; n++) {
        const export_term *term = &plan->terms[n - 1];
        if (term->measure) {
            write_measure(out, plan, term);
        }
        if (term->formula) {
            source_print(out, "/* Term %d: %s. */\n", n, term->name);
            source_function(out, "term", n, term->formula,
                            (const char *[]){"measure", "xx", "zz", NULL});
        }
    }
    for (int b = 0, n = 1; b < plan->block_count; b++) {
        for (int i = 0; i < plan->blocks[b].step_count; i++) {
            write_step(out, &plan->blocks[b].steps[i], n++);
        }
        if (plan->blocks[b].steps) {
            write_vectors(out, &plan->blocks[b], b + 1);
        }
    }
    source_print(out, "/* Each vector's coefficient in each function%s. */\n",
                 plan->coefficients.offsets ? " that uses it" : "");
    write_table(out, "coefficients", -1, &plan->coefficients);
    source_array(out, "intercepts", -1, OF_DOUBLES, plan->summary.intercepts,
                 plan->summary.function_count);
    source_print(out, "\n");
    write_evaluate(out, plan);
}
