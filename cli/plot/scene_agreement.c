/* A model of many inputs: how its predictions agree with the data's targets. */
#include "common/memory.h"
#include "plot/report_page.h"

/* With no target to agree with, a one-class model shows each row's score. */
static void draw_scores(const scene *self, answers found) {
    const int64_t rows = self->data->rows;
    double *table = allocate_matrix(rows, 3, sizeof *table);
    for (int64_t row = 0; row < rows; row++) {
        table[3 * row] = (double)row + 1;
        table[3 * row + 1] = found.scores[row];
        table[3 * row + 2] = found.values[row];
    }
    plot picture = scene_begin(self, 800, 500);
    plot_data(&picture, "rows", table, rows, 3);
    plot_axis(&picture, "x", "row", (span){0, (double)rows + 1});
    plot_axis(&picture, "y", "score",
              span_widen(span_with((span){0, 0}, found.scores, rows, 1), 0.05));
    plot_line(&picture,
              "plot 0 with lines linecolor 'gray' linewidth 1 notitle, "
              "$rows using 1:($3 > 0 ? $2 : NaN) linetype 1 pointsize 0.6 title 'inlier', "
              "$rows using 1:($3 < 0 ? $2 : NaN) linetype 2 pointtype 9 title 'outlier'");
    plot_finish(&picture);
}

void draw_agreement(const scene *self) {
    if (self->summary.task == MERCER_TASK_NOVELTY) {
        draw_scores(self, scene_predict(self, self->data->data, self->data->rows));
        return;
    }
    mercer_report *report = scene_judge(self, NULL);
    const bool classifies = self->summary.class_count > 0;
    plot picture = scene_begin(self, classifies ? 720 : 640, 620);
    (classifies ? draw_confusion : draw_predicted)(&picture, self, report);
    mercer_report_destroy(report);
    plot_finish(&picture);
}
