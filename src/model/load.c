/* Reads a model file. Its tensors are used where they lie, once everything has been checked. */
#include "base/number.h"
#include "model/format.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

typedef struct reader {
    mercer_context *context;
    pool *owner;
    const char *source; /* for messages */
    json_t *header, *metadata;
    bytes body;
} reader;

static mercer_status damaged(const reader *from, const char *what, const char *name) {
    return FAIL(from->context, MERCER_ERROR_INPUT,
                "%s is a damaged model: %s%s; %s, or fit it again", from->source, what, name,
                from->metadata ? "upgrade mercer if a newer one wrote it" : "copy it again");
}

/* A spec or kernel that is refused is the file's fault, not the caller's. */
static mercer_status blame_file(const reader *from, mercer_status status) {
    const bool refused = status == MERCER_ERROR_OPTION || status == MERCER_ERROR_INPUT;
    return refused ? damaged(from, from->context->error, "") : status;
}

static const char *text_of(const reader *from, const char *key) {
    return json_string_value(json_object_get(from->metadata, key));
}

static mercer_status read_field(const reader *from, const field *f, stored_model *stored) {
    static const char *const flags[] = {"false", "true"};
    void *at = (char *)stored + f->offset;
    const char *text = text_of(from, f->name);
    const char *end = "";
    const double value = text ? number_scan(text, &end) : NAN;
    const int choice = f->type == FIELD_FLAG ? find_name(flags, COUNT_OF(flags), text)
                                             : find_name(f->choices, f->choice_count, text);
    const outcome *result = &stored->model.result;
    const bool may_be_unknown =
        at == &result->rank || at == &result->rows || at == &result->iterations;
    const double least = may_be_unknown ? -1 : 0;
    if (f->type == FIELD_REAL && !*end) {
        *(double *)at = value;
    } else if (f->type == FIELD_COUNT && !*end && value >= least && value < 0x1p53) {
        *(int64_t *)at = (int64_t)value;
    } else if (f->type == FIELD_FLAG && choice >= 0) {
        *(bool *)at = choice;
    } else if (f->type == FIELD_CHOICE && choice >= 0) {
        *(int *)at = choice;
    } else if (f->type == FIELD_LOSS && loss_find(text)) {
        *(const loss_function **)at = loss_find(text);
    } else {
        return damaged(from, "it has no valid ", f->name);
    }
    return MERCER_OK;
}

static mercer_status read_texts(const reader *from, const json_t *list, bool allow_null,
                                const char *const **texts, int64_t *count) {
    const char **copies = NULL;
    *count = (int64_t)json_array_size(list);
    ALLOCATE(from->context, from->owner, copies, *count);
    *texts = copies;
    for (int64_t i = 0; i < *count; i++) {
        const char *text = json_string_value(json_array_get(list, (size_t)i));
        if (text) {
            REQUIRE_MEMORY(copies[i] = pool_text(from->context, from->owner, text));
        } else if (!allow_null) {
            return damaged(from, "a class, category or spelling is not text", "");
        }
    }
    return MERCER_OK;
}

static mercer_status read_columns(const reader *from, const json_t *list, encoder *learned) {
    if ((int64_t)json_array_size(list) != learned->columns) {
        return damaged(from, "it has no valid ", "columns");
    }
    mercer_column *columns = NULL;
    ALLOCATE(from->context, from->owner, columns, learned->columns);
    learned->described = columns;
    for (int64_t j = 0; j < learned->columns; j++) {
        const json_t *entry = json_array_get(list, (size_t)j);
        const char *name = json_string_value(json_object_get(entry, "name"));
        const int kind = find_name(COLUMN_KINDS, COUNT_OF(COLUMN_KINDS),
                                   json_string_value(json_object_get(entry, "kind")));
        if (kind < 0) {
            return damaged(from, "a column has no valid kind", "");
        }
        columns[j] = (mercer_column){.size = sizeof *columns, .kind = kind};
        if (name) {
            REQUIRE_MEMORY(columns[j].name = pool_text(from->context, from->owner, name));
        }
        if (kind == MERCER_COLUMN_CATEGORY) {
            TRY(read_texts(from, json_object_get(entry, "categories"), false,
                           &columns[j].categories, &columns[j].category_count));
        }
    }
    return MERCER_OK;
}

/* Parses a list that is stored as JSON text. The header keeps it, and so frees it. */
static const json_t *list_of(const reader *from, const char *key) {
    json_t *list = json_loads(text_of(from, key), 0, NULL);
    return json_object_set_new(from->metadata, key, list) == 0 ? list : NULL;
}

static mercer_status read_missing(const reader *from, encoder *learned) {
    TRY(read_texts(from, list_of(from, "missing"), false, &learned->missing,
                   &learned->missing_count));
    if (learned->missing_count == 0 || !learned->described) {
        return damaged(from, "it has no valid ", "spellings of a missing cell");
    }
    return numbers_among(from->context, from->owner, learned->missing, learned->missing_count,
                         &learned->missing_numbers, &learned->missing_number_count);
}

static mercer_status read_metadata(const reader *from, stored_model *stored) {
    mercer_model *model = &stored->model;
    stored->version = (int)fmax(number_scan(text_of(from, "format_version"), NULL), 1);
    for (int i = 0; i < FORMAT_FIELD_COUNT; i++) {
        if (format_has_field(stored, &FORMAT_FIELDS[i])) {
            TRY(read_field(from, &FORMAT_FIELDS[i], stored));
        }
    }
    TRY(read_texts(from, list_of(from, "classes"), false, &model->classes.names,
                   &model->classes.count));
    TRY(read_texts(from, list_of(from, "targets"), true, &model->target_names,
                   &model->target_count));
    TRY(classes_parse(from->context, from->owner, &model->classes));
    if (text_of(from, "positive")) {
        REQUIRE_MEMORY(model->positive =
                           pool_text(from->context, from->owner, text_of(from, "positive")));
    }
    if (text_of(from, "columns")) {
        TRY(read_columns(from, list_of(from, "columns"), &model->columns));
    }
    TRY(text_of(from, "missing") ? read_missing(from, &model->columns) : MERCER_OK);
    if (!text_of(from, "kernel") || model->target_count == 0 ||
        model->classes.count > MOST_CLASSES ||
        MAX(model->columns.columns, model->columns.features) > MOST_COLUMNS) {
        return damaged(from, "its kernel, targets or sizes are not valid", "");
    }
    model->coefficients.functions = model_function_count(model);
    /* Parsing starts the kernel afresh, so the count of its drawn numbers is put back. */
    const int64_t drawn = model->kernel.drawn_count;
    TRY(blame_file(
        from, kernel_parse(from->context, from->owner, text_of(from, "kernel"), &model->kernel)));
    model->kernel.drawn_count = drawn;
    return MERCER_OK;
}

static mercer_status read_tensor(const reader *from, const tensor *wanted) {
    json_t *entry = json_object_get(from->header, wanted->name);
    if (!entry && !wanted->required) {
        return MERCER_OK;
    }
    const char *dtype = "";
    json_int_t first = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{s:s,s:[II!]}", "dtype", &dtype, "data_offsets", &first, &end) != 0 ||
        strcmp(dtype, wanted->dtype) != 0 || first < 0 || end < first ||
        (size_t)end > from->body.size || (size_t)first % wanted->element != 0 ||
        end - first != checked_product(tensor_elements(wanted), (int64_t)wanted->element)) {
        return damaged(from, "it has no valid tensor ", wanted->name);
    }
    const void *values = (const char *)from->body.start + first;
    memcpy((void *)wanted->pointer, &values, sizeof values);
    return MERCER_OK;
}

static mercer_status read_model(const reader *from, stored_model *stored) {
    mercer_model *model = &stored->model;
    TRY(read_metadata(from, stored));
    tensor tensors[MOST_TENSORS];
    for (int i = 0, count = format_tensors(stored, tensors); i < count; i++) {
        TRY(read_tensor(from, &tensors[i]));
    }
    const bool precomputed = kernel_is_precomputed(&model->kernel);
    model->support.columns = precomputed ? 0 : model->columns.features;
    TRY(blame_file(from,
                   kernel_bind(from->context, from->owner, NULL, &model->columns, &model->kernel)));
    TRY(blame_file(from,
                   kernel_restore(from->context, from->owner, model->columns.features,
                                  model->kernel.drawn, model->kernel.drawn_count, &model->kernel)));
    const char *fault = format_find_fault(stored);
    return fault ? damaged(from, fault, "") : MERCER_OK;
}

static mercer_status open_header(reader *from, bytes file) {
    const char *start = file.start;
    uint64_t length = 0;
    if (file.size < CHECKSUM_OFFSET + CHECKSUM_DIGITS ||
        memcmp(start + sizeof length, FORMAT_OPENING, sizeof FORMAT_OPENING - 1) != 0) {
        const bool libsvm = file.size > 8 && memcmp(start, "svm_type", 8) == 0;
        return FAIL(from->context, MERCER_ERROR_INPUT, "%s is not a mercer model%s", from->source,
                    libsvm ? " but LIBSVM's, which the command `mercer convert` translates"
                           : ", or its start is damaged");
    }
    char digits[CHECKSUM_DIGITS + 1];
    format_checksum(&file, 1, digits);
    memcpy(&length, start, sizeof length);
    if (memcmp(digits, start + CHECKSUM_OFFSET, CHECKSUM_DIGITS) != 0 || length % 8 != 0 ||
        length > file.size - sizeof length) {
        return damaged(from, "its checksum does not match, so it was cut short or changed", "");
    }
    from->header = json_loadb(start + sizeof length, length, 0, NULL);
    from->metadata = json_object_get(from->header, "__metadata__");
    from->body = (bytes){start + sizeof length + length, file.size - sizeof length - length};
    const char *version = text_of(from, "format_version");
    if (version && number_scan(version, NULL) > FORMAT_VERSION) {
        return FAIL(from->context, MERCER_ERROR_INPUT,
                    "%s has model format %s, and this mercer reads up to %d; upgrade mercer",
                    from->source, version, FORMAT_VERSION);
    }
    return version ? MERCER_OK : damaged(from, "its header cannot be read", "");
}

/* Takes over `memory`, which holds the file. */
static mercer_status adopt_file(mercer_context *context, pool *memory, const char *source,
                                bytes file, mercer_model **model) {
    reader from = {.context = context, .owner = memory, .source = source};
    stored_model stored = {0};
    mercer_status status = open_header(&from, file);
    status = status == MERCER_OK ? read_model(&from, &stored) : status;
    json_decref(from.header);
    TRY(status);
    mercer_model *made = pool_copy(context, memory, &stored.model, 1, sizeof *made);
    REQUIRE_MEMORY(made);
    TRY(model_prepare(context, memory, made));
    pool_adopt(&made->memory, memory);
    *model = made;
    return MERCER_OK;
}

mercer_status mercer_model_load(mercer_context *context, const char *path, mercer_model **model) {
    context_begin(context);
    *model = NULL;
    pool memory = {0};
    bytes file;
    mercer_status status = file_read(context, &memory, path, &file);
    status = status == MERCER_OK ? adopt_file(context, &memory, path, file, model) : status;
    pool_release(&memory);
    return status;
}

mercer_status mercer_model_load_bytes(mercer_context *context, const void *buffer, size_t size,
                                      mercer_model **model) {
    context_begin(context);
    *model = NULL;
    pool memory = {0};
    const bytes file = {pool_copy(context, &memory, buffer, (int64_t)size, 1), size};
    REQUIRE_MEMORY(file.start);
    const mercer_status status = adopt_file(context, &memory, "the buffer", file, model);
    pool_release(&memory);
    return status;
}
