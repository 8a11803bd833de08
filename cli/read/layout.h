/* Which column of a table or array plays which part. */
#ifndef MERCER_CLI_LAYOUT_H
#define MERCER_CLI_LAYOUT_H

#include "read/dataset.h"
#include "read/dictionary.h"

typedef struct layout {
    const char *file;
    int64_t width;
    const char *const *names; /* NULL without a header */
    finder finder;
    const char **claims; /* for each column, the flag that took it, or NULL */

    int64_t *inputs, input_count;
    int64_t *targets, target_count;
    int64_t weights; /* or -1 */
    int64_t *aside;  /* one for each of the request's, or -1 */
} layout;

layout layout_plan(const data_request *request, const char *file, const char *const *names,
                   int64_t width);

/* For each column, whether the items of a list flag name it. */
bool *layout_select(const layout *plan, const char *flag, text_list items);

/* The names to store with a model. Without a header, they are NULL if the file has just the inputs
 * and then the targets. Otherwise they are positions, such as "2 of 7", so that the model can find
 * its columns in another such file. */
const char **layout_input_names(const layout *plan);
const char **layout_target_names(const layout *plan);

/* A copy of the header's names, if there is one. */
text_list layout_header(const layout *plan);

/* Reduces the plan to its first inputs, and names their columns. */
void layout_keep_inputs(layout *plan, int64_t count, mercer_column *columns);

typedef struct position {
    int64_t column, width;
} position;

const char *position_name(int64_t column, int64_t width);

/* Both are -1 for NULL, and for an ordinary name. */
position parse_position_name(const char *name);

/* Whether the inputs have names from a header. */
bool schema_is_named(const schema *like);

#endif
