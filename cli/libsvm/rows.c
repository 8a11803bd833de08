#include "libsvm/rows.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

void require(const mercer_context *context, mercer_status status) {
    if (status != MERCER_OK) {
        fail("%s", mercer_context_error(context));
    }
    progress_clear();
}

text_list split_words(char *line) {
    text_list words = {0};
    while (line) {
        const char *word = strsep(&line, " \t");
        if (*word) {
            APPEND(words.items, words.count, word);
        }
    }
    return words;
}

libsvm_rows rows_read(const char *path, bool placeholders, bool may_be_empty) {
    source file = source_open_any(path);
    source_decode(&file, NULL);
    source_fill(&file, WHOLE_FILE);
    const libsvm_rows rows = read_libsvm_rows(&file, 1, placeholders);
    source_drop(&file, file.size);
    if (rows.count == 0) {
        (may_be_empty ? warning : fail)("%s has no data rows", file.name);
    }
    progress_clear();
    return rows;
}

libsvm_rows rows_allocate(int64_t count, int64_t leading, int64_t entries) {
    return (libsvm_rows){.count = count,
                         .offsets = allocate(count + 1, sizeof(int64_t)),
                         .indices = allocate(entries, sizeof(int64_t)),
                         .values = allocate(entries, sizeof(double)),
                         .leading = allocate_matrix(count, leading, sizeof(double))};
}

void rows_release(const libsvm_rows *rows) {
    release(rows->offsets);
    release(rows->indices);
    release(rows->values);
    release(rows->leading);
}

mercer_data *rows_wrap(mercer_context *context, const libsvm_rows *rows) {
    mercer_data *data = NULL;
    require(context,
            mercer_data_sparse(context, rows->count, rows->columns, MERCER_FLOAT64, rows->values,
                               MERCER_INT64, rows->offsets, rows->indices, &data));
    require(context, mercer_data_set_first_index(context, data, rows->first_index));
    return data;
}

int64_t row_serial(const libsvm_rows *rows, int64_t row) {
    const int64_t at = rows->offsets[row];
    if (at == rows->offsets[row + 1] || rows->indices[at] + rows->first_index != 0) {
        return 0;
    }
    const double serial = rows->values[at];
    return serial >= 1 && serial < INT32_MAX && serial == floor(serial) ? (int64_t)serial : 0;
}

svm_score rows_score(const libsvm_rows *rows, const double *predictions) {
    if (rows->count == 0) { /* LIBSVM prints 0 / 0, which is -nan on x86 */
        return (svm_score){.accuracy = -NAN, .squared_error = -NAN, .squared_correlation = -NAN};
    }
    const double *labels = rows->leading;
    const double count = (double)rows->count;
    svm_score score = {0};
    double label_mean = 0;
    double prediction_mean = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        score.correct += predictions[i] == labels[i];
        score.squared_error += (predictions[i] - labels[i]) * (predictions[i] - labels[i]) / count;
        label_mean += (labels[i] - label_mean) / (double)(i + 1);
        prediction_mean += (predictions[i] - prediction_mean) / (double)(i + 1);
    }
    double products = 0;
    double label_squares = 0;
    double prediction_squares = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        const double label = labels[i] - label_mean;
        const double prediction = predictions[i] - prediction_mean;
        products += label * prediction;
        label_squares += label * label;
        prediction_squares += prediction * prediction;
    }
    score.accuracy = 100 * (double)score.correct / count;
    score.squared_correlation = fabs(products / label_squares * products / prediction_squares);
    return score;
}
