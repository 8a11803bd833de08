/* Writes a model as safetensors: the header's length, a JSON header, then the tensors' bytes. */
#include "base/number.h"
#include "model/format.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

/* Jansson's setters take a NULL value as a failure, so one check at the end covers them all. */
typedef struct draft {
    mercer_context *context;
    pool *scratch;
    bool failed;
} draft;

static void set(draft *work, json_t *object, const char *key, json_t *value) {
    work->failed |= json_object_set_new(object, key, value) != 0;
}

static json_t *text_list(draft *work, const char *const *texts, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        work->failed |= json_array_append_new(list, texts[i] ? json_string(texts[i]) : json_null());
    }
    return list;
}

/* The compact text of a value, after `before` bytes and with `after` to spare. Consumes the value.
 */
static char *dump(draft *work, json_t *value, size_t before, size_t after, size_t *length) {
    *length = json_dumpb(value, NULL, 0, JSON_COMPACT);
    char *text = pool_zeros(work->context, work->scratch, (int64_t)(before + *length + after), 1);
    work->failed |=
        !text || *length == 0 || json_dumpb(value, text + before, *length, JSON_COMPACT) != *length;
    json_decref(value);
    return work->failed ? NULL : text;
}

/* Metadata holds only strings, so a list goes in as its JSON text. */
static json_t *as_string(draft *work, json_t *value) {
    size_t length = 0;
    return json_string(dump(work, value, 0, 1, &length));
}

static json_t *column_list(draft *work, const encoder *learned) {
    json_t *list = json_array();
    for (int64_t j = 0; j < learned->columns; j++) {
        const mercer_column *column = &learned->described[j];
        json_t *entry = json_object();
        set(work, entry, "name", column->name ? json_string(column->name) : json_null());
        set(work, entry, "kind", json_string(COLUMN_KINDS[column->kind]));
        if (column->kind == MERCER_COLUMN_CATEGORY) {
            set(work, entry, "categories",
                text_list(work, column->categories, column->category_count));
        }
        work->failed |= json_array_append_new(list, entry);
    }
    return list;
}

static void set_field(draft *work, json_t *metadata, const field *f, const stored_model *stored) {
    const void *at = (const char *)stored + f->offset;
    if (f->type == FIELD_CHOICE) {
        set(work, metadata, f->name, json_string(f->choices[*(const int *)at]));
    } else if (f->type == FIELD_LOSS) {
        set(work, metadata, f->name, json_string(stored->model.chosen.loss->name));
    } else if (f->type == FIELD_FLAG) {
        set(work, metadata, f->name, json_string(*(const bool *)at ? "true" : "false"));
    } else {
        const double value =
            f->type == FIELD_REAL ? *(const double *)at : (double)*(const int64_t *)at;
        if (!isnan(value)) {
            set(work, metadata, f->name, json_string(number_format(value).text));
        }
    }
}

static json_t *make_metadata(draft *work, const stored_model *stored) {
    const mercer_model *model = &stored->model;
    json_t *metadata = json_object();
    set(work, metadata, "checksum", json_string("00000000"));
    set(work, metadata, "format", json_string("mercer"));
    set(work, metadata, "format_version", json_string(number_format(stored->version).text));
    set(work, metadata, "kernel", json_string(model->kernel.spec));
    for (int i = 0; i < FORMAT_FIELD_COUNT; i++) {
        if (format_has_field(stored, &FORMAT_FIELDS[i])) {
            set_field(work, metadata, &FORMAT_FIELDS[i], stored);
        }
    }
    set(work, metadata, "classes",
        as_string(work, text_list(work, model->classes.names, model->classes.count)));
    if (model->positive) {
        set(work, metadata, "positive", json_string(model->positive));
    }
    set(work, metadata, "targets",
        as_string(work, text_list(work, model->target_names, model->target_count)));
    if (model->columns.described) {
        set(work, metadata, "columns", as_string(work, column_list(work, &model->columns)));
    }
    if (model->columns.missing_count > 0) {
        set(work, metadata, "missing",
            as_string(work, text_list(work, model->columns.missing, model->columns.missing_count)));
    }
    return metadata;
}

/* Lists the tensors that the model has, and returns how many pieces that makes. */
static int add_tensors(draft *work, const stored_model *stored, json_t *header, bytes *pieces) {
    tensor tensors[MOST_TENSORS];
    int used = 0;
    json_int_t offset = 0;
    for (int i = 0, count = format_tensors(stored, tensors); i < count; i++) {
        const tensor *t = &tensors[i];
        bytes piece = {NULL, (size_t)tensor_elements(t) * t->element};
        memcpy(&piece.start, t->pointer, sizeof piece.start);
        if (piece.start) {
            json_t *shape = t->columns < 0
                                ? json_pack("[I]", (json_int_t)t->rows)
                                : json_pack("[II]", (json_int_t)t->rows, (json_int_t)t->columns);
            set(work, header, t->name,
                json_pack("{s:s,s:o,s:[II]}", "dtype", t->dtype, "shape", shape, "data_offsets",
                          offset, offset + (json_int_t)piece.size));
            offset += (json_int_t)piece.size;
            pieces[used++] = piece;
        }
    }
    return used;
}

/* The file's pieces: its header, then its tensors. */
static mercer_status lay_out(draft *work, const mercer_model *model, bytes *pieces, int *count) {
    const stored_model stored = format_sizes(model);
    json_t *header = json_object();
    set(work, header, "__metadata__", make_metadata(work, &stored));
    *count = 1 + add_tensors(work, &stored, header, pieces + 1);
    size_t length = 0;
    char *text = dump(work, header, sizeof(uint64_t), 8, &length);
    if (!text && work->context->error[0]) {
        return MERCER_ERROR_MEMORY;
    }
    if (!text) {
        return FAIL(
            work->context, MERCER_ERROR_INPUT,
            "cannot write the model's header: its labels, names and categories must be UTF-8");
    }
    const uint64_t padded = (uint64_t)round_up((int64_t)length, 8);
    memcpy(text, &padded, sizeof padded);
    memset(text + sizeof padded + length, ' ', padded - length);
    pieces[0] = (bytes){text, sizeof padded + padded};
    char digits[CHECKSUM_DIGITS + 1];
    format_checksum(pieces, *count, digits);
    memcpy(text + CHECKSUM_OFFSET, digits, CHECKSUM_DIGITS);
    return MERCER_OK;
}

mercer_status mercer_model_save(mercer_context *context, const mercer_model *model,
                                const char *path) {
    context_begin(context);
    SCRATCH(scratch);
    bytes pieces[1 + MOST_TENSORS];
    int count = 0;
    mercer_status status = lay_out(&(draft){context, scratch, false}, model, pieces, &count);
    status = status == MERCER_OK ? file_replace(context, path, pieces, count) : status;
    return status;
}

static mercer_status join(mercer_context *context, const bytes *pieces, int count, char *buffer,
                          size_t room, size_t *size) {
    for (int i = 0; i < count; i++) {
        *size += pieces[i].size;
    }
    if (buffer && room < *size) {
        return FAIL(context, MERCER_ERROR_OPTION,
                    "the model takes %zu bytes, but there are only %zu", *size, room);
    }
    for (int i = 0; buffer && i < count; i++) {
        buffer = mempcpy(buffer, pieces[i].start, pieces[i].size);
    }
    return MERCER_OK;
}

mercer_status mercer_model_save_bytes(mercer_context *context, const mercer_model *model,
                                      void *buffer, size_t room, size_t *size) {
    context_begin(context);
    *size = 0;
    SCRATCH(scratch);
    bytes pieces[1 + MOST_TENSORS];
    int count = 0;
    mercer_status status = lay_out(&(draft){context, scratch, false}, model, pieces, &count);
    status = status == MERCER_OK ? join(context, pieces, count, buffer, room, size) : status;
    return status;
}
