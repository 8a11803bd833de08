#include "commands/commands.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/session.h"

#include <ctype.h>
#include <string.h>

/* The file's name up to its first dot, with _ for whatever C does not allow in a name. */
static const char *name_of_file(const char *path) {
    const char *start = basename(path);
    char *name = text_format("%.*s", (int)strcspn(start, "."), start);
    for (char *at = name; *at; at++) {
        *at = isalnum((unsigned char)*at) ? *at : '_';
    }
    if (!isalpha((unsigned char)*name)) {
        fail_usage("the name of a C function starts with a letter, unlike %s; give one with --name",
                   start);
    }
    return name;
}

static bool write_text(void *stream, const char *text, size_t size) {
    return fwrite(text, 1, size, stream) == size;
}

int command_export(int argc, const char **argv) {
    parser line = {
        .command = "export",
        .synopsis = "MODEL -o NAME.c",
        .about = "Writes a model as one C99 file that needs only libm. It defines NAME_predict,\n"
                 "NAME_category, NAME_column and NAME_class, which its first lines describe.\n"
                 "For ONNX, use mercer.onnx.export in Python.\n\n"
                 "  mercer export penguins.safetensors -o penguins.c",
        .fewest_arguments = 1,
        .most_arguments = 1};
    const char *path = NULL;
    const char *name = NULL;
    const option own[] = {
        {"output", 'o', "FILE", "the C file (default: standard output)", .text = &path},
        {"name", 0, "NAME", "how its functions' names start (default: the file's name, or model)",
         .text = &name},
    };
    parser_add(&line, "Output", own, COUNT_OF(own));
    session run = session_start(&line, argc, argv);
    if (run.json && is_standard_stream(path)) {
        fail_usage("--json and the C source cannot both go to standard output; give -o");
    }
    output_check(path, OUTPUT_C, run.arguments);
    name = name ? name : is_standard_stream(path) ? "model" : name_of_file(path);

    mercer_model *model = load_model(&run, run.arguments.items[0]);
    output file = output_open(path);
    const mercer_status status =
        mercer_model_export(run.context, model, name, write_text, file.stream);
    output_flush(&file);
    check(&run, status);
    output_close(&file);
    if (run.json) {
        write_json(stdout, json_pack("{s:s}", "name", name));
    }
    mercer_model_destroy(model);
    session_end(&run);
    return EXIT_DONE;
}
