/* What the ending of an output's name promises about its format. */
#ifndef MERCER_CLI_ENDINGS_H
#define MERCER_CLI_ENDINGS_H

typedef enum output_format {
    OUTPUT_CSV, /* with tabs for commas under the ending .tsv */
    OUTPUT_JSON,
    OUTPUT_MODEL,
    OUTPUT_LIBSVM_MODEL,
    OUTPUT_LIBSVM_TEXT, /* predictions or ranges, which scripts name as they would any table */
    OUTPUT_PICTURE,
    OUTPUT_C
} output_format;

/* Ends with a usage error if the ending is well known as that of another format. */
void check_ending(const char *path, output_format format);

#endif
