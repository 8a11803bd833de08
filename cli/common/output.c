#include "common/output.h"

#include "common/escape.h"
#include "common/interrupt.h"
#include "common/memory.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_standard_stream(const char *path) {
    return !path || text_equal(path, "-");
}

/* Between the cells of the output that is open. */
static char separator = ',';

static _Noreturn void fail_to_write(const char *path) {
    fail("cannot write %s: %s", path, strerror(errno));
}

static mode_t default_permissions(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* Opens a hidden file in the folder of `path`, or of its target if it is a link. */
static output open_temporary(const char *path, mode_t permissions) {
    char resolved[PATH_MAX];
    output file = {.path = realpath(path, resolved) ? text_format("%s", resolved) : path};
    const char *slash = strrchr(file.path, '/');
    const int folder_length = slash ? (int)(slash + 1 - file.path) : 0;
    char *temporary = text_format("%.*s.mercer-XXXXXX", folder_length, file.path);
    interrupt_hold();
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    interrupt_set_temporary(descriptor < 0 ? NULL : temporary);
    interrupt_resume();
    if (descriptor >= 0) {
        fchmod(descriptor, permissions); /* some file systems have none */
        file.stream = fdopen(descriptor, "w");
    }
    file.temporary = temporary;
    return file;
}

output output_open(const char *path) {
    progress_clear();
    const char *ending = path ? strrchr(path, '.') : NULL;
    separator = ending && strcasecmp(ending, ".tsv") == 0 ? '\t' : ',';
    if (is_standard_stream(path)) {
        return (output){.stream = stdout};
    }
    struct stat earlier;
    output file = {.path = path};
    if (stat(path, &earlier) != 0) {
        if (errno == ENOENT && *path) {
            file = open_temporary(path, default_permissions());
        }
    } else if (!S_ISREG(earlier.st_mode)) {
        file.stream = fopen(path, "we");
    } else if (access(path, W_OK) == 0) {
        file = open_temporary(path, earlier.st_mode & ACCESSPERMS);
    }
    if (!file.stream) {
        fail_to_write(path);
    }
    return file;
}

void output_flush(const output *file) {
    if (fflush(file->stream) != 0 || ferror(file->stream)) {
        fail_to_write(file->path ? file->path : "standard output");
    }
}

void output_close(output *file) {
    if (!file->path) {
        output_flush_standard();
        return;
    }
    separator = ',';
    output_flush(file);
    if (fclose(file->stream) != 0 ||
        (file->temporary && rename(file->temporary, file->path) != 0)) {
        fail_to_write(file->path);
    }
    interrupt_set_temporary(NULL);
}

void output_check(const char *path, output_format format, text_list inputs) {
    struct stat target;
    if (is_standard_stream(path)) {
        return;
    }
    const bool exists = stat(path, &target) == 0;
    if (exists && !S_ISREG(target.st_mode) && !S_ISDIR(target.st_mode)) {
        return; /* opening a pipe twice would end its reader */
    }
    for (int64_t i = 0; exists && i < inputs.count; i++) {
        const char *name = inputs.items[i];
        struct stat input;
        const int code =
            is_standard_stream(name) ? fstat(STDIN_FILENO, &input) : stat(name, &input);
        if (code == 0 && input.st_dev == target.st_dev && input.st_ino == target.st_ino) {
            fail_usage("the output %s would overwrite an input; choose another name", path);
        }
    }
    check_ending(path, format);
    const output trial = output_open(path);
    (void)fclose(trial.stream);
    separator = ',';
    if (trial.temporary) {
        unlink(trial.temporary);
    }
    interrupt_set_temporary(NULL);
}

void output_flush_standard(void) {
    output_flush(&(output){.stream = stdout});
}

void write_text_cell(FILE *stream, int64_t column, const char *text) {
    char *guarded = looks_like_formula(text) ? text_format("'%s", text) : NULL;
    text = guarded ? guarded : text;
    char *escaped =
        needs_escape(text, strlen(text)) && isatty(fileno(stream)) ? text_escape(text) : NULL;
    text = escaped ? escaped : text;
    const size_t length = strlen(text);
    if (column > 0) {
        (void)putc(separator, stream);
    }
    if (length == 0 || strpbrk(text, ",;\t\"\r\n") || text[0] == ' ' || text[length - 1] == ' ') {
        csv_fwrite(stream, text, length);
    } else {
        (void)fputs(text, stream);
    }
    release(guarded);
    release(escaped);
}

void write_number_cell(FILE *stream, int64_t column, double value) {
    if (column > 0) {
        (void)putc_unlocked(separator, stream);
    }
    (void)fputs_unlocked(format_decimal(value).text, stream);
}

void write_matrix(FILE *stream, const double *values, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows && !ferror(stream); i++) {
        for (int64_t j = 0; j < columns; j++) {
            write_number_cell(stream, j, values[i * columns + j]);
        }
        print(stream, "\n");
    }
}

json_t *to_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *to_json_count(int64_t count) {
    return count >= 0 ? json_integer(count) : json_null();
}

json_t *to_json_text(const char *text) {
    return text ? json_string(text) : json_null();
}

static void require_json(int status) {
    if (status != 0) {
        fail("cannot build the JSON: out of memory, or text that is not UTF-8");
    }
}

json_t *to_json_numbers(const double *values, int64_t count) {
    json_t *array = json_array();
    for (int64_t i = 0; i < count; i++) {
        require_json(json_array_append_new(array, to_json_number(values[i])));
    }
    return array;
}

json_t *to_json_texts(const char *const *texts, int64_t count) {
    json_t *array = json_array();
    for (int64_t i = 0; i < count; i++) {
        require_json(json_array_append_new(array, to_json_text(texts[i])));
    }
    return array;
}

void put_json(json_t *object, const char *key, json_t *value) {
    require_json(json_object_set_new(object, key, value));
}

/* Jansson leaves DEL and the C1 controls in strings as they are. Escaping them keeps the value. */
static int write_json_piece(const char *text, size_t length, void *stream) {
    char *escaped =
        needs_escape(text, length) ? allocate(LONGEST_ESCAPE * (int64_t)length + 1, 1) : NULL;
    length = escaped ? escape_controls(escaped, text, length) : length;
    const bool written = fwrite(escaped ? escaped : text, 1, length, stream) == length;
    release(escaped);
    return written ? 0 : -1;
}

void write_json(FILE *stream, json_t *value) {
    progress_clear();
    const int status = json_dump_callback(value, write_json_piece, stream, 0);
    require_json(ferror(stream) ? 0 : status); /* a write error is reported on closing */
    print(stream, "\n");
    json_decref(value);
}
