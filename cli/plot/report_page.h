/* The pictures of a report on labelled rows. */
#ifndef MERCER_CLI_REPORT_PAGE_H
#define MERCER_CLI_REPORT_PAGE_H

#include "plot/scene.h"

/* Fails unless the scene's data has the target. `positive` may be NULL. */
mercer_report *scene_judge(const scene *self, const char *positive);
mercer_report_summary report_summary_of(const mercer_report *report);

/* Each draws one panel of a picture that has begun. */
void draw_confusion(const plot *picture, const scene *self, const mercer_report *report);
void draw_predicted(const plot *picture, const scene *self, const mercer_report *report);

void draw_report_page(const scene *self, const mercer_report *report);

#endif
