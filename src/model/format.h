/* What a model file holds, for both the writer and the reader. docs/model-file.md describes it. */
#ifndef MERCER_MODEL_FORMAT_H
#define MERCER_MODEL_FORMAT_H

#include "base/file.h"
#include "model/model.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

/* A file has the oldest version that can hold its model, so that older releases read what they can.
 */
enum { FORMAT_VERSION = 5, CHECKSUM_DIGITS = 8, MOST_TENSORS = 24 };

/* The header opens with this and then the checksum, which covers every other byte of the file. */
#define FORMAT_OPENING "{\"__metadata__\":{\"checksum\":\""
enum { CHECKSUM_OFFSET = sizeof(uint64_t) + sizeof FORMAT_OPENING - 1 };

/* The checksum of a file given in pieces, the first of which holds the checksum's place. */
void format_checksum(const bytes *pieces, int count, char digits[CHECKSUM_DIGITS + 1]);

/* A model with the sizes that its arrays imply, which a reader needs before it has the arrays. */
typedef struct stored_model {
    mercer_model model;
    int version;
    int64_t entries;   /* coefficients */
    int64_t nonzeros;  /* values of sparse support */
    int64_t dimension; /* of the feature weights, or 0 */
    int64_t knots;     /* of rank scaling */
} stored_model;

stored_model format_sizes(const mercer_model *model);

typedef enum field_type {
    FIELD_REAL,
    FIELD_COUNT,
    FIELD_FLAG,
    FIELD_CHOICE,
    FIELD_LOSS
} field_type;

/* One piece of metadata. A real that is NaN is left out. */
typedef struct field {
    const char *name;
    size_t offset; /* in stored_model */
    field_type type;
    int choice_count;
    const char *const *choices; /* the names of an int's or enum's values */
} field;

extern const field FORMAT_FIELDS[];
extern const int FORMAT_FIELD_COUNT;
extern const char *const COLUMN_KINDS[3];

/* Whether the file has this field, to judge by its version and the fields before it. */
bool format_has_field(const stored_model *stored, const field *f);

typedef struct tensor {
    const char *name;
    const char *dtype;
    size_t element;
    const void *pointer; /* the address of the model's pointer to the values */
    int64_t rows;
    int64_t columns; /* -1 for a vector */
    bool required;
} tensor;

/* Every tensor that this model could have, widest elements first so that all are aligned. */
int format_tensors(const stored_model *stored, tensor tensors[MOST_TENSORS]);

int64_t tensor_elements(const tensor *array);

/* Checks that a model from outside is consistent and finite, so that using it is safe. Its arrays
 * have the lengths that `stored` implies. Returns what is wrong, or NULL. */
const char *format_find_fault(const stored_model *stored);

#endif
