#include "common/session.h"

#include "common/interrupt.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/process.h"
#include "common/spelling.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_THREADS = 1024 };

static double deadline = INFINITY; /* on seconds_now() */

static void log_message(void *user, mercer_log_level level, const char *message) {
    (void)user;
    (level == MERCER_LOG_WARNING ? warning : note)("%s", message);
}

static bool show_progress(void *user, const char *stage, double fraction) {
    (void)user;
    progress_show(stage, fraction);
    return seconds_now() < deadline;
}

void session_cancel_after(double seconds) {
    deadline = isnan(seconds) ? INFINITY : seconds_now() + seconds;
}

/* 512M, 2G, 2GB, 1.5GiB: all in powers of 1024. */
static int64_t parse_bytes(const char *text) {
    static const char units[] = "KMGT";
    static const char *const endings[] = {"", "B", "b", "iB"};
    double bytes = 0;
    const char *end = scan_decimal(text, &bytes);
    const char *unit = end && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end++;
    }
    if (text_find(end, endings, COUNT_OF(endings)) < 0 || bytes < 1 || bytes > 0x1p62) {
        fail_usage("--memory takes a size such as 500M or 2G, not '%s'", text);
    }
    return (int64_t)bytes;
}

/* Replaces the defaults that a context has chosen with this rank's share of them. */
static void take_share_of_machine(const mercer_context *whole, mercer_context_options *options) {
    if (options->memory == 0) {
        options->memory = mercer_context_memory(whole) / process.neighbours;
    }
    if (options->threads == 0) {
        const int threads = mercer_context_threads(whole);
        options->threads = process.most_threads > 0 && process.most_threads < threads
                               ? process.most_threads
                               : threads;
    }
}

static session session_open(mercer_context_options chosen) {
    chosen.log = log_message;
    chosen.progress = show_progress;
    chosen.allocate = allocate_for_library;
    chosen.release = release_for_library;
    chosen.rank = process.rank;
    chosen.rank_count = process.rank_count;
    chosen.all_reduce = process.all_reduce;
    session run = {.seed = chosen.seed};
    if (mercer_context_create(&chosen, &run.context) != MERCER_OK) {
        fail("cannot start: out of memory, or MERCER_ISA names no instruction set of this machine");
    }
    if (process.neighbours > 1 && (chosen.memory == 0 || chosen.threads == 0)) {
        take_share_of_machine(run.context, &chosen);
        mercer_context_destroy(run.context);
        return session_open(chosen);
    }
    memory_set_budget(mercer_context_memory(run.context));
    return run;
}

session session_start(parser *line, int argc, const char **argv) {
    const char *threads = NULL;
    const char *memory = NULL;
    const char *seed = NULL;
    bool json = false;
    bool quiet = false;
    const option options[] = {
        {"json", 0, NULL, "print the result as one JSON object", .flag = &json},
        {"threads", 0, "N", "threads (default: every processor allowed)", .text = &threads},
        {"memory", 0, "SIZE", "memory budget, such as 2G (default: 80% of what is allowed)",
         .text = &memory},
        {"seed", 0, "N", "seed for folds and other sampling (default 0)", .text = &seed},
        {"quiet", 'q', NULL, "no notes or progress; warnings stay", .flag = &quiet},
    };
    parser_add(line, "Common options", options, COUNT_OF(options));
    const text_list arguments = parser_run(line, argc, argv);
    report_set_quiet(quiet);

    mercer_context_options chosen;
    mercer_context_options_init(&chosen, sizeof chosen);
    chosen.threads = (int)option_integer("--threads", threads, 1, MOST_THREADS, 0);
    chosen.memory = memory ? parse_bytes(memory) : 0;
    chosen.seed = (uint64_t)option_integer("--seed", seed, 0, INT64_MAX, 0);
    chosen.spell_option = spell_flag;
    session run = session_open(chosen);
    run.arguments = arguments;
    run.json = json;
    return run;
}

session session_start_libsvm(void) {
    mercer_context_options chosen;
    mercer_context_options_init(&chosen, sizeof chosen);
    chosen.spell_option = spell_libsvm_flag;
    return session_open(chosen);
}

void session_end(session *run) {
    progress_clear();
    mercer_context_destroy(run->context);
}

void check(const session *run, mercer_status status) {
    if (status == MERCER_ERROR_MEMORY) {
        memory_explain_refusal();
    }
    if (status != MERCER_OK) {
        (status == MERCER_ERROR_OPTION ? fail_usage : fail)("%s",
                                                            mercer_context_error(run->context));
    }
    progress_clear();
}

mercer_model *load_model(const session *run, const char *path) {
    mercer_model *model = NULL;
    check(run,
          mercer_model_load(run->context, is_standard_stream(path) ? "/dev/stdin" : path, &model));
    return model;
}

void check_model_path(const session *run, const char *path) {
    if (is_standard_stream(path)) {
        fail_usage("name the model file with -o, such as -o model.safetensors");
    }
    if (process.rank > 0) {
        return;
    }
    output_check(path, OUTPUT_MODEL, run->arguments);
    struct stat earlier;
    if (stat(path, &earlier) == 0 && !S_ISREG(earlier.st_mode)) {
        fail("cannot write %s: a model needs a regular file", path);
    }
}

void save_model(const session *run, const mercer_model *model, const char *path) {
    if (process.rank > 0) {
        return;
    }
    interrupt_hold(); /* the library has a temporary file of its own */
    const mercer_status status = mercer_model_save(run->context, model, path);
    interrupt_resume();
    check(run, status);
}
