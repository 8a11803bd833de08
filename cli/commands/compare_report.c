#include "commands/compare_report.h"

#include "common/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SHOWN_ROWS = 10 };

static void print_cell(int width, int digits, double value) {
    if (isnan(value)) {
        print(stdout, "  %*s", width, "-");
    } else {
        print(stdout, "  %*.*g", width, digits, value);
    }
}

static const char *describe_split(const mercer_compare_summary *summary) {
    if (summary->folds == 0) {
        return text_format("of the fit to %" PRId64 " rows", summary->rows);
    }
    if (summary->folds == 1) {
        return text_format("on the test data, fitted to %" PRId64 " rows", summary->rows);
    }
    return summary->folds == MERCER_LEAVE_ONE_OUT
               ? text_format("leaving out each of %" PRId64 " rows", summary->rows)
               : text_format("over %" PRId64 " folds of %" PRId64 " rows", summary->folds,
                             summary->rows);
}

typedef struct columns {
    int label, score; /* widths */
    bool diagnostics;
    const char **labels; /* by candidate, shortened */
} columns;

static void print_row(const ranking *result, int64_t index, const columns *shape) {
    const mercer_compare_candidate *row = &result->candidates[index];
    print(stdout, "%4s %c %-*s", row->failure ? "" : text_format("%" PRId64, row->rank + 1),
          row->near_best ? '*' : ' ', shape->label, shape->labels[index]);
    print_cell(9, 4, ranking_strength(result, index));
    print_cell(shape->score, 5, row->score);
    print_cell(8, 2, row->standard_error);
    if (shape->diagnostics) {
        print_cell(7, 4, row->degrees_of_freedom);
        print_cell(10, 3, row->noise_gain);
    }
    print(stdout, "%s\n",
          row->failure     ? text_format("  failed: %s", text_escape(row->failure))
          : row->converged ? ""
                           : "  not converged");
}

void ranking_print(const ranking *result, bool all) {
    const mercer_compare_summary *summary = &result->summary;
    const char *strength = result->by_lambda ? "lambda" : "C";
    columns shape = {.label = 6, .score = (int)fmax(10, (double)strlen(summary->metric))};
    shape.labels = text_shorten(result->labels, summary->candidate_count);
    int64_t *order = allocate(summary->candidate_count, sizeof *order);
    for (int64_t i = 0; i < summary->candidate_count; i++) {
        order[result->candidates[i].rank] = i;
    }
    const int64_t shown =
        all || summary->candidate_count < SHOWN_ROWS ? summary->candidate_count : SHOWN_ROWS;
    for (int64_t rank = 0; rank < shown; rank++) {
        const int64_t i = order[rank];
        shape.label = (int)fmax(shape.label, (double)strlen(shape.labels[i]));
        shape.diagnostics |= !isnan(result->candidates[i].degrees_of_freedom);
    }
    print(stdout, "rank   %-*s  %9s  %*s  %8s%s\n", shape.label, "kernel", strength, shape.score,
          summary->metric, "stderr", shape.diagnostics ? "      dof  noise gain" : "");
    for (int64_t rank = 0; rank < shown; rank++) {
        print_row(result, order[rank], &shape);
    }
    if (shown < summary->candidate_count) {
        print(stdout, "       and %" PRId64 " more, which --all shows\n",
              summary->candidate_count - shown);
    }
    const mercer_compare_candidate *best = &result->candidates[summary->best];
    const double value = ranking_strength(result, summary->best);
    print(stdout, "\n* cannot be told from the best, by %s\n",
          summary->folds == 0 ? "a Bayes factor of 20" : "a paired t test at the 5% level");
    print(stdout, "best: %s%s, %s loss: %s %.5g %s%s\n", result->labels[summary->best],
          best->options->learn_C ? ", C learned"
          : isnan(value)         ? ""
                                 : text_format(", %s = %g", strength, value),
          best->options->loss, summary->metric, best->score, describe_split(summary),
          best->converged ? "" : " (not converged)");
    curves_print(result, order, shown);
}

static json_t *candidate_to_json(const mercer_compare_candidate *row, int64_t folds) {
    const mercer_fit_options *options = row->options;
    const struct {
        const char *key;
        double value;
    } numbers[] = {{"lambda", row->lambda},
                   {"C", row->C},
                   {"epsilon", options->epsilon},
                   {"nu", options->nu},
                   {"delta", options->delta},
                   {"quantile", options->quantile},
                   {"score", row->score},
                   {"stderr", row->standard_error},
                   {"degrees_of_freedom", row->degrees_of_freedom},
                   {"noise_gain", row->noise_gain}};
    json_t *object = json_object();
    put_json(object, "kernel", to_json_text(options->kernel));
    put_json(object, "loss", to_json_text(options->loss));
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        put_json(object, numbers[i].key, to_json_number(numbers[i].value));
    }
    put_json(object, "centers", to_json_count(options->centers ? options->centers : -1));
    put_json(object, "fold_scores",
             row->fold_scores ? to_json_numbers(row->fold_scores, folds) : json_null());
    put_json(object, "rank", to_json_count(row->rank + 1));
    put_json(object, "near_best", json_boolean(row->near_best));
    put_json(object, "converged", json_boolean(row->converged));
    put_json(object, "failure", to_json_text(row->failure));
    return object;
}

json_t *ranking_to_json(const ranking *result) {
    const mercer_compare_summary *summary = &result->summary;
    json_t *candidates = json_array();
    for (int64_t i = 0; i < summary->candidate_count; i++) {
        json_t *candidate = candidate_to_json(&result->candidates[i], summary->folds);
        curves_put_json(result, i, candidate);
        if (json_array_append_new(candidates, candidate) != 0) {
            fail("out of memory");
        }
    }
    const bool each_row = summary->folds == MERCER_LEAVE_ONE_OUT;
    json_t *object = json_object();
    put_json(object, "task",
             to_json_text(summary->task == MERCER_TASK_CLASSIFY ? "classify" : "regress"));
    put_json(object, "metric", to_json_text(summary->metric));
    put_json(object, "rows", to_json_count(summary->rows));
    put_json(object, "folds", to_json_count(each_row ? summary->rows : summary->folds));
    put_json(object, "best", to_json_count(summary->best));
    put_json(object, "candidates", candidates);
    return object;
}
