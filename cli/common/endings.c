#include "common/endings.h"

#include "common/text.h"

#include <string.h>
#include <strings.h>

static const char *const FORMAT_NAMES[] = {
    [OUTPUT_CSV] = "CSV",
    [OUTPUT_JSON] = "JSON",
    [OUTPUT_MODEL] = "a mercer model (.safetensors)",
    [OUTPUT_LIBSVM_MODEL] = "a LIBSVM model",
    [OUTPUT_LIBSVM_TEXT] = "plain text",
    [OUTPUT_PICTURE] = "a picture",
    [OUTPUT_C] = "C source",
};

#define FOR(format) (1U << (format))

static const struct {
    const char *endings; /* separated by commas */
    unsigned formats;    /* a bit for each that may have them */
    const char *advice;
} KNOWN[] = {
    {"csv,tsv", FOR(OUTPUT_CSV) | FOR(OUTPUT_LIBSVM_TEXT), ""},
    {"safetensors", FOR(OUTPUT_MODEL), ""},
    {"svm", FOR(OUTPUT_MODEL) | FOR(OUTPUT_LIBSVM_MODEL) | FOR(OUTPUT_LIBSVM_TEXT), ""},
    {"libsvm,svmlight", FOR(OUTPUT_LIBSVM_MODEL) | FOR(OUTPUT_LIBSVM_TEXT),
     "; 'mercer convert' writes a model in LIBSVM's format"},
    {"png,svg,pdf", FOR(OUTPUT_PICTURE), "; 'mercer plot' and --plot draw pictures"},
    {"jpg,jpeg,gif,bmp,tif,tiff,webp,eps", 0, "; 'mercer plot' and --plot draw .png, .svg or .pdf"},
    {"c,h", FOR(OUTPUT_C), "; 'mercer export' writes a model as C"},
    {"onnx", 0, "; Python's mercer.onnx.export writes a model as ONNX"},
    {"json", FOR(OUTPUT_JSON), "; --json gives JSON"},
    {"gz,bz2,xz,zst,lz4,zip,7z,tar,tgz", 0, ", and compress the file afterwards"},
    {"pkl,pickle,joblib", 0, "; Python's mercer.load opens a model, which can then be pickled"},
    {"npy,npz,parquet,pq,feather,arrow,orc,avro,h5,hdf5,hdf,nc,mat,arff,xls,xlsx,ods,rds,rda,rdata,"
     "jsonl,ndjson,sav,dta,sqlite,xml,html,yaml,yml,pmml,pt,pth,pb,keras,tflite,mlmodel,gguf,cpp,"
     "py,js",
     0, ""},
};

void check_ending(const char *path, output_format format) {
    const char *ending = strrchr(path, '.');
    for (int i = 0; ending && i < COUNT_OF(KNOWN); i++) {
        const text_list names =
            text_split(KNOWN[i].formats & FOR(format) ? NULL : KNOWN[i].endings);
        for (int64_t k = 0; k < names.count; k++) {
            if (strcasecmp(ending + 1, names.items[k]) == 0) {
                fail_usage(
                    "%s would hold %s, which is not what %s stands for; give it another ending%s",
                    path, FORMAT_NAMES[format], ending, KNOWN[i].advice);
            }
        }
    }
}
