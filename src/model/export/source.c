/* Writes a model as one file of C: its columns and its decision here, and its kernel in
 * expansion.c. */
#include "base/pool.h"
#include "model/export/expansion.h"

#include <math.h>
#include <string.h>

/* The stated limits. A thread's stack has 8 MB under glibc. */
enum { LONGEST_NAME = 64, MOST_STACK_KB = 4096 };

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static mercer_status check_name(mercer_context *context, const char *name) {
    if (name && strspn(name, LETTERS) > 0 && !name[strspn(name, LETTERS "0123456789_")] &&
        strlen(name) <= LONGEST_NAME) {
        return MERCER_OK;
    }
    return FAIL(context, MERCER_ERROR_OPTION,
                "'%.80s' cannot start the name of a C function; give a name of up to %d ASCII "
                "letters, digits and underscores, with a letter first",
                name ? name : "", LONGEST_NAME);
}

static int64_t stack_kilobytes(const export_plan *plan) {
    const int64_t classes = plan->summary.class_count;
    const bool couples = plan->pairwise && plan->summary.probability;
    int64_t numbers = (plan->columns ? plan->features : 0) + plan->summary.function_count +
                      classes * (couples ? classes + 3 : 3) +
                      (int64_t)plan->term_count * SOURCE_BATCH;
    for (int b = 0; b < plan->block_count; b++) {
        for (int i = 0; i < plan->blocks[b].step_count; i++) {
            numbers += plan->blocks[b].steps[i].outputs;
        }
    }
    return numbers * (int64_t)sizeof(double) / 1024 + 1;
}

/* The categories, knots and levels of all the columns, one column after another. */
typedef struct column_lists {
    int64_t category_count, knot_count;
    const char **categories;
    double *knots, *levels;
    bool any_categories; /* a column of them may have none */
} column_lists;

static mercer_status join_lists(mercer_context *context, pool *owner, const export_plan *plan,
                                column_lists *lists) {
    const int64_t count = plan->columns ? plan->summary.columns : 0;
    int64_t knots = 0;
    for (int64_t j = 0; j < count; j++) {
        knots += plan->columns[j].knot_count;
    }
    ALLOCATE(context, owner, lists->categories, plan->summary.table ? plan->features : 0);
    ALLOCATE(context, owner, lists->knots, knots);
    ALLOCATE(context, owner, lists->levels, knots);
    for (int64_t j = 0; j < count; j++) {
        const export_column *column = &plan->columns[j];
        lists->any_categories |= column->described.kind == MERCER_COLUMN_CATEGORY;
        for (int64_t c = 0; c < column->described.category_count; c++) {
            lists->categories[lists->category_count++] = column->described.categories[c];
        }
        for (int64_t k = 0; k < column->knot_count; k++) {
            lists->knots[lists->knot_count] = column->knots[k];
            lists->levels[lists->knot_count++] = column->levels[k];
        }
    }
    return MERCER_OK;
}

static void write_columns(source_writer *out, const export_plan *plan, const column_lists *lists) {
    source_section(out, "columns", NULL);
    int64_t next[2] = {0}; /* knot, category */
    for (const export_column *column = plan->columns;
         column < plan->columns + plan->summary.columns; column++) {
        const bool category = column->described.kind == MERCER_COLUMN_CATEGORY;
        const int64_t count = category ? column->described.category_count : column->knot_count;
        source_print(out, "    {");
        source_string(out, column->described.name);
        source_print(out, ", '%c', %lld, %lld, %lld, %s, %s, %s},\n", "ncd"[column->described.kind],
                     (long long)column -> feature, (long long)next[category], (long long)count,
                     source_double(column->fill).text, source_double(column->shift).text,
                     source_double(column->divisor).text);
        next[category] += count;
    }
    source_print(out, "};\n");
    if (lists->any_categories) {
        source_array(out, "categories", -1, OF_STRINGS, lists->categories, lists->category_count);
        source_array(out, "missing", -1, OF_STRINGS, plan->missing, plan->missing_count);
    }
    if (plan->missing_number_count > 0) {
        source_array(out, "missing_numbers", -1, OF_DOUBLES, plan->missing_numbers,
                     plan->missing_number_count);
    }
    if (lists->knot_count > 0) {
        source_array(out, "knots", -1, OF_DOUBLES, lists->knots, lists->knot_count);
        source_array(out, "levels", -1, OF_DOUBLES, lists->levels, lists->knot_count);
    }
}

static void write_decision(source_writer *out, const export_plan *plan) {
    const mercer_summary *summary = &plan->summary;
    const bool thresholded = !isnan(summary->threshold);
    const bool by_probability = thresholded ? summary->probability : plan->most_probable;
    const bool by_votes = plan->pairwise && summary->ties_to_first_class;
    if (summary->class_count > 0) {
        source_array(out, "classes", -1, OF_STRINGS, summary->classes, summary->class_count);
    }
    if (summary->class_count > 0 && !thresholded) {
        source_print(out, "/* Each one's weight in training. At 0 it is never predicted. */\n");
        source_array(out, "class_totals", -1, OF_DOUBLES, plan->class_totals, summary->class_count);
    }
    if (plan->calibration) {
        source_print(out, "/* The slope and the offset of each function's sigmoid. */\n");
        source_array(out, "calibration", -1, OF_DOUBLES, plan->calibration,
                     2 * summary->function_count);
    }
    if (plan->link) {
        source_function(out, "link", -1, plan->link, (const char *[]){"x", NULL});
    }
    const source_number threshold = source_double(summary->threshold);
    source_section(
        out, "decide",
        VARIABLES(FLAG("encodes", plan->columns), FLAG("classifies", summary->class_count),
                  FLAG("novelty", summary->task == MERCER_TASK_NOVELTY), FLAG("link", plan->link),
                  FLAG("binary", summary->class_count == 2), FLAG("pairwise", plan->pairwise),
                  FLAG("probability", summary->probability), FLAG("calibrated", plan->calibration),
                  FLAG("by_probability", by_probability),
                  {"merits", by_probability ? "p"
                             : by_votes     ? "votes"
                                            : "own"},
                  {"threshold", thresholded ? threshold.text : NULL},
                  {"positive", source_integer(summary->positive).text},
                  {"boundary", source_double(-plan->slack).text}));
}

static mercer_status write_source(source_writer *out, const export_plan *plan) {
    static const char *const tasks[] = {[MERCER_TASK_CLASSIFY] = "classification",
                                        [MERCER_TASK_REGRESS] = "regression",
                                        [MERCER_TASK_NOVELTY] = "novelty detection"};
    const mercer_summary *summary = &plan->summary;
    const int64_t stack = stack_kilobytes(plan);
    if (stack > MOST_STACK_KB) {
        return FAIL(out->context, MERCER_ERROR_INPUT,
                    "the exported C would need %lld KB of stack, past the limit of %d; fit with "
                    "fewer features or classes, or export to ONNX",
                    (long long)stack, MOST_STACK_KB);
    }
    SCRATCH(scratch);
    column_lists lists = {0};
    TRY(join_lists(out->context, scratch, plan, &lists));
    source_section(out, "head",
                   VARIABLES({"version", MERCER_VERSION}, {"task", tasks[summary->task]},
                             {"loss", summary->loss}, {"stack", source_integer(stack).text},
                             {"columns", source_integer(summary->columns).text},
                             {"scores", source_integer(summary->score_count).text},
                             {"classes", source_integer(summary->class_count).text},
                             {"features", source_integer(plan->features).text},
                             {"functions", source_integer(summary->function_count).text},
                             {"vectors", source_integer(plan->coefficients.rows).text},
                             FLAG("table", summary->table),
                             FLAG("classifies", summary->class_count),
                             FLAG("novelty", summary->task == MERCER_TASK_NOVELTY),
                             FLAG("probability", summary->probability)));
    if (plan->columns) {
        write_columns(out, plan, &lists);
    }
    source_section(out, "encode",
                   VARIABLES(FLAG("encodes", plan->columns),
                             FLAG("categories", lists.any_categories),
                             FLAG("knots", lists.knot_count),
                             FLAG("missing_numbers", plan->missing_number_count)));
    write_decision(out, plan);
    source_expansion(out, plan);
    return source_finish(out);
}

mercer_status mercer_model_export(mercer_context *context, const mercer_model *model,
                                  const char *name, mercer_text_receiver receive, void *user) {
    context_begin(context);
    TRY(check_name(context, name));
    export_plan *plan = NULL;
    TRY(export_plan_create(context, model, &plan));
    source_writer out = {context, receive, user, .prefix = name};
    const mercer_status status = write_source(&out, plan);
    export_plan_destroy(plan);
    return status;
}
