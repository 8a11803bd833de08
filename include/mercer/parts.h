/* Part of mercer.h, which is the header to include: models taken apart and put together. */
#ifndef MERCER_PARTS_H
#define MERCER_PARTS_H

/* ---- A model's parts. Pointers last as long as the model. ----------------------------------- */

/* The rows that a model stores, as its kernel sees them: after scaling, and with a 0/1 feature for
 * each category. Under the hinge losses they come class by class, and otherwise in the data's
 * order. A squared-loss regression stores every row, even if its coefficient is zero. */
typedef struct mercer_support {
    size_t size;
    int64_t count;
    const int64_t *rows; /* each one's training row */
    int64_t features;
    /* The model picks its own layout, whatever that of the data. Dense values come row after row.
     * `values` is NULL under a precomputed kernel. */
    const double *values;
    const int64_t *offsets; /* NULL if dense; otherwise as in mercer_data_sparse */
    const int32_t *indices;
    /* Very wide sparse data keeps only the columns that occur: each feature's column, or NULL. */
    const int64_t *feature_columns;
} mercer_support;

MERCER_API void mercer_model_support(const mercer_model *model, mercer_support *support);

/* f(x) = intercept + sum over i < count of coefficients[i] k(x, stored row support[i]). */
typedef struct mercer_function {
    size_t size;
    int64_t count;
    const int64_t *support; /* rising positions among the stored rows */
    const double *coefficients;
    double intercept;
    /* Platt scaling: the class that f favours has the chance 1 / (1 + exp(-(slope f + offset))),
     * before pairs are coupled. Both are NaN without it. */
    double slope, offset;
    /* How its fit ended. A number that is unknown or does not apply is NaN, and a count -1. */
    int64_t iterations;
    int64_t bounded;       /* coefficients at their bound */
    double dual_objective; /* as LIBSVM minimises it */
    double C, epsilon;     /* those in force, which nu-SVC and nu-SVR find for themselves */
} mercer_function;

/* Describes a function, in the summary's order. False past the last one. */
MERCER_API bool mercer_model_function(const mercer_model *model, int64_t index,
                                      mercer_function *function);

/* Describes them all, in an array of which only the first needs its `size` set. Each one's
 * `support` and `coefficients` continue those of the one before. */
MERCER_API void mercer_model_functions(const mercer_model *model, mercer_function *functions);

/* ---- Building a model that was fitted elsewhere --------------------------------------------- */

typedef struct mercer_parts {
    size_t size;
    const char *kernel; /* a spec that gives every width */
    const char *loss;   /* it decides the task and what the functions are, as in a fit */
    int64_t class_count;
    const char *const *classes; /* sorted: numbers by value, text by bytes */
    /* The support vectors, which must not be a table. Their columns and first index become the
     * model's. Under a precomputed kernel only the shape is read: a column a training row. */
    const mercer_data *support;
    /* Each one's training row, or NULL to count them from 0. If they do not rise, neither need
     * those from mercer_model_coefficients. */
    const int64_t *rows;
    int64_t function_count;
    /* An array. How each fit ended is not read, and slope and offset only with `calibrated`. */
    const mercer_function *functions;
    bool calibrated;
    bool ties_to_first_class, predict_by_score; /* see mercer_fit_options */
} mercer_parts;

/* Copies the parts into a model that does not scale its inputs. Its summary has NaN or -1 for all
 * that only a fit knows. Parts that disagree or are not finite are MERCER_ERROR_INPUT. */
MERCER_API mercer_status mercer_model_create(mercer_context *context, const mercer_parts *parts,
                                             mercer_model **model);

/* ---- Model files in memory ------------------------------------------------------------------ */

/* Sets `size` to the length of the model's file. Unless `buffer` is NULL, also writes the file
 * there, and fails if `room` is too little. */
MERCER_API mercer_status mercer_model_save_bytes(mercer_context *context, const mercer_model *model,
                                                 void *buffer, size_t room, size_t *size);

/* Like mercer_model_load. The bytes are copied, and need no alignment. */
MERCER_API mercer_status mercer_model_load_bytes(mercer_context *context, const void *buffer,
                                                 size_t size, mercer_model **model);

/* ---- A model as C source -------------------------------------------------------------------- */

/* Receives the next `size` bytes, which last until it returns. Returning false ends the call with
 * MERCER_CANCELLED. */
typedef bool (*mercer_text_receiver)(void *user, const char *text, size_t size);

/* Hands over one C99 file that needs only libm, and defines <name>_predict as its first lines say.
 * A model that cannot be exported, as under a precomputed kernel, is MERCER_ERROR_INPUT before any
 * text. */
MERCER_API mercer_status mercer_model_export(mercer_context *context, const mercer_model *model,
                                             const char *name, mercer_text_receiver receive,
                                             void *user);

#endif
