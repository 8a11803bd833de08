#include "read/layout.h"

#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *position_name(int64_t column, int64_t width) {
    return text_format("%" PRId64 " of %" PRId64, column + 1, width);
}

position parse_position_name(const char *name) {
    char *end = NULL;
    const int64_t number = name && is_digit(*name) ? strtoll(name, &end, 10) : 0;
    const int64_t width =
        number > 0 && strncmp(end, " of ", 4) == 0 ? strtoll(end + 4, &end, 10) : 0;
    return number > 0 && width >= number && !*end ? (position){number - 1, width}
                                                  : (position){-1, -1};
}

bool schema_is_named(const schema *like) {
    bool named = false;
    for (int64_t j = 0; like->columns && j < like->column_count; j++) {
        if (!like->columns[j].name) {
            return false;
        }
        named = named || parse_position_name(like->columns[j].name).column < 0;
    }
    return named;
}

static int64_t find_name(const layout *plan, const char *name) {
    const int64_t column = name ? finder_find(&plan->finder, name) : NOT_FOUND;
    if (column == FOUND_TWICE) {
        fail("%s has several columns named '%s'; rename them", plan->file, name);
    }
    return column;
}

static int64_t find_column(const layout *plan, const char *text) {
    const int64_t named = find_name(plan, text);
    if (named >= 0 || text[strspn(text, "0123456789")] != '\0') {
        return named;
    }
    const int64_t number = strtoll(text, NULL, 10);
    return number >= 1 && number <= plan->width ? number - 1 : NOT_FOUND;
}

static int64_t require_column(const layout *plan, const char *flag, const char *text) {
    const int64_t column = find_column(plan, text);
    if (column < 0 && plan->names) {
        fail("%s: %s has no column '%s'; it has %s", flag, plan->file, text,
             text_join(plan->names, plan->width));
    }
    if (column < 0) {
        fail("%s: %s has no column '%s'; it has no header, so use a number from 1 to %" PRId64,
             flag, plan->file, text, plan->width);
    }
    return column;
}

/* A name with a comma in it stays whole. */
static text_list split_columns(const layout *plan, const char *const *text) {
    return *text && find_name(plan, *text) >= 0 ? (text_list){(const char **)text, 1}
                                                : text_split(*text);
}

static bool *select_columns(const layout *plan, const char *flag, text_list items, bool required) {
    bool *chosen = allocate(plan->width, sizeof *chosen);
    for (int64_t i = 0; i < items.count; i++) {
        const text_list columns = split_columns(plan, &items.items[i]);
        for (int64_t k = 0; k < columns.count; k++) {
            if (required || find_column(plan, columns.items[k]) >= 0) {
                chosen[require_column(plan, flag, columns.items[k])] = true;
            }
        }
    }
    return chosen;
}

bool *layout_select(const layout *plan, const char *flag, text_list items) {
    return select_columns(plan, flag, items, true);
}

static int64_t claim(layout *plan, const char *flag, const char *text) {
    if (!text) {
        return -1;
    }
    const int64_t column = require_column(plan, flag, text);
    if (plan->claims[column]) {
        fail_usage("column '%s' is named by both %s and %s", text, plan->claims[column], flag);
    }
    plan->claims[column] = flag;
    return column;
}

static void claim_flagged(layout *plan, const data_request *request) {
    const data_flags *flags = request->flags;
    /* A second file need not have the columns that were left out of the first. */
    const bool *ignored = select_columns(plan, "--ignore", flags->ignore, !request->like);
    for (int64_t j = 0; j < plan->width; j++) {
        plan->claims[j] = ignored[j] ? "--ignore" : NULL;
    }
    const text_list targets = split_columns(plan, &flags->target);
    for (int64_t t = 0; t < targets.count; t++) {
        APPEND(plan->targets, plan->target_count, claim(plan, "--target", targets.items[t]));
    }
    plan->weights = claim(plan, "--weights", flags->weights);
    plan->aside = allocate(request->aside_count, sizeof *plan->aside);
    for (int i = 0; i < request->aside_count; i++) {
        const aside_column *aside = &request->aside[i];
        plan->aside[i] = aside->column && aside->kind >= ASIDE_TIMES
                             ? require_column(plan, aside->flag, aside->column)
                             : claim(plan, aside->flag, aside->column);
    }
}

static void take_unclaimed(layout *plan) {
    for (int64_t j = 0; j < plan->width; j++) {
        if (!plan->claims[j]) {
            APPEND(plan->inputs, plan->input_count, j);
        }
    }
}

static void move_last_to_targets(layout *plan, int64_t count) {
    plan->input_count -= count;
    for (int64_t t = 0; t < count; t++) {
        APPEND(plan->targets, plan->target_count, plan->inputs[plan->input_count + t]);
    }
}

static void match_names(layout *plan, const data_request *request, bool seek_targets) {
    const schema *like = request->like;
    text_list missing = {0};
    for (int64_t j = 0; j < like->column_count; j++) {
        const int64_t column = find_name(plan, like->columns[j].name);
        if (column < 0 || plan->claims[column]) {
            APPEND(missing.items, missing.count, like->columns[j].name);
        } else {
            plan->claims[column] = "the model";
        }
        APPEND(plan->inputs, plan->input_count, column);
    }
    if (missing.count > 0) {
        fail("%s lacks the input column%s %s; it has %s%s", plan->file,
             missing.count > 1 ? "s" : "", text_join(missing.items, missing.count),
             text_join(plan->names, plan->width),
             missing.count == like->column_count ? "; if that row is data, give --no-header" : "");
    }
    for (int64_t t = 0; seek_targets && t < like->target_count; t++) {
        const int64_t column = find_name(plan, like->target_names[t]);
        if (column < 0 || plan->claims[column]) {
            plan->target_count = 0;
            return;
        }
        APPEND(plan->targets, plan->target_count, column);
    }
}

/* Takes the targets from where the training file had them, if this file is as wide. */
static void claim_remembered_targets(layout *plan, const schema *like) {
    for (int64_t t = 0; t < like->target_count; t++) {
        const position place = parse_position_name(like->target_names[t]);
        if (place.width != plan->width || plan->claims[place.column]) {
            plan->target_count = 0;
            return;
        }
        APPEND(plan->targets, plan->target_count, place.column);
        plan->claims[place.column] = "the model";
    }
}

/* Takes the inputs from where the training file had them, if this file is the same but perhaps for
 * the targets. */
static bool take_remembered_inputs(layout *plan, const schema *like) {
    for (int64_t j = 0; like->columns && j < like->column_count; j++) {
        const position place = parse_position_name(like->columns[j].name);
        const bool without_targets = place.width - like->target_count == plan->width;
        int64_t column = place.column;
        for (int64_t t = 0; without_targets && t < like->target_count; t++) {
            column -= parse_position_name(like->target_names[t]).column < place.column;
        }
        if ((place.width != plan->width && !without_targets) || column < 0 ||
            column >= plan->width || plan->claims[column]) {
            plan->input_count = 0;
            return false;
        }
        APPEND(plan->inputs, plan->input_count, column);
    }
    return plan->input_count > 0;
}

/* Where columns go by position, one that is set aside is no input unless the inputs need it. It may
 * not take the place of a target that could be last. */
static void claim_spare_asides(layout *plan, const data_request *request, int64_t sought_targets) {
    int64_t spare = -request->like->column_count;
    int64_t last = 0;
    for (int64_t j = 0; j < plan->width; j++) {
        spare += !plan->claims[j];
        last = plan->claims[j] ? last : j;
    }
    for (int i = 0; i < request->aside_count && spare > 0; i++) {
        const aside_column *aside = &request->aside[i];
        if (plan->aside[i] < 0 || plan->claims[plan->aside[i]]) {
            continue;
        }
        if (spare == sought_targets && plan->aside[i] <= last - spare) {
            fail("%s: column %s of %s may be an input, with the target last, or it may not; "
                 "name the target with --target, or that column with --ignore",
                 plan->file, aside->column, aside->flag);
        }
        plan->claims[plan->aside[i]] = aside->flag;
        spare--;
    }
}

static void match_positions(layout *plan, const data_request *request, bool seek_targets) {
    const schema *like = request->like;
    if (seek_targets) {
        claim_remembered_targets(plan, like);
    }
    if (take_remembered_inputs(plan, like)) {
        return;
    }
    claim_spare_asides(plan, request,
                       seek_targets && plan->target_count == 0 ? like->target_count : 0);
    take_unclaimed(plan);
    if (seek_targets && plan->target_count == 0 &&
        plan->input_count == like->column_count + like->target_count) {
        move_last_to_targets(plan, like->target_count);
    }
    if (plan->input_count != like->column_count) {
        fail("%s has %" PRId64 " columns to use, but %" PRId64 " inputs are needed, in their "
             "training order, and then perhaps the target; see --ignore and --target",
             plan->file, plan->input_count, like->column_count);
    }
    if (schema_is_named(like)) {
        note("%s has no header, so its columns are taken in their training order%s", plan->file,
             seek_targets && plan->target_count > 0 ? ", with the target last" : "");
    }
}

/* The last column that no flag names. */
static void take_default_target(layout *plan, const data_request *request) {
    int64_t *last = plan->inputs + plan->input_count - 1;
    for (int i = 0; i < request->aside_count && last > plan->inputs; i++) {
        if (plan->aside[i] == *last) {
            *last = last[-1];
            last[-1] = plan->aside[i];
        }
    }
    move_last_to_targets(plan, 1);
}

layout layout_plan(const data_request *request, const char *file, const char *const *names,
                   int64_t width) {
    layout plan = {.file = file,
                   .width = width,
                   .names = names,
                   .finder = finder_make(names, names ? width : 0, fold_name),
                   .claims = allocate(width, sizeof *plan.claims)};
    claim_flagged(&plan, request);
    const bool seek_targets = plan.target_count == 0 && !request->flags->labels;
    if (request->like) {
        (names && schema_is_named(request->like) ? match_names : match_positions)(&plan, request,
                                                                                  seek_targets);
        return plan;
    }
    take_unclaimed(&plan);
    if (request->needs_target && seek_targets && plan.input_count > 0) {
        take_default_target(&plan, request);
    }
    if (plan.input_count == 0) {
        fail("%s has %" PRId64 " column%s, which leaves no input; check --separator, --target and "
             "--ignore, or give --labels for a .npy file",
             file, width, width == 1 ? "" : "s");
    }
    return plan;
}

static bool is_plain(const layout *plan) {
    bool plain = plan->input_count + plan->target_count == plan->width;
    for (int64_t t = 0; t < plan->target_count; t++) {
        plain = plain && plan->targets[t] == plan->input_count + t;
    }
    return plain;
}

static const char **names_of(const layout *plan, const int64_t *columns, int64_t count) {
    const char **names = allocate(count, sizeof *names);
    for (int64_t j = 0; j < count && (plan->names || !is_plain(plan)); j++) {
        names[j] = plan->names ? plan->names[columns[j]] : position_name(columns[j], plan->width);
        find_name(plan, names[j]); /* a model could not tell twins apart */
    }
    return names;
}

const char **layout_input_names(const layout *plan) {
    return names_of(plan, plan->inputs, plan->input_count);
}

text_list layout_header(const layout *plan) {
    text_list copy = {0};
    for (int64_t j = 0; plan->names && j < plan->width; j++) {
        APPEND(copy.items, copy.count, plan->names[j]);
    }
    text_pack(copy.items, copy.count);
    return copy;
}

const char **layout_target_names(const layout *plan) {
    return names_of(plan, plan->targets, plan->target_count);
}

void layout_keep_inputs(layout *plan, int64_t count, mercer_column *columns) {
    if (count == 0) {
        fail("%s: every input column was left out; name one in --keep", plan->file);
    }
    plan->input_count = count;
    const char **names = layout_input_names(plan);
    for (int64_t j = 0; j < count; j++) {
        columns[j].name = names[j];
    }
}
