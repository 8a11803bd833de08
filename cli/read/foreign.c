#include "read/foreign.h"

#include "common/text.h"

#include <string.h>
#include <strings.h>

#define WITH_PANDAS(reader)                                                                        \
    "convert it in Python with pandas." reader "(FILE).to_csv('data.csv', index=False)"

static const char MAT_ADVICE[] =
    "convert a matrix in MATLAB with writematrix(X, 'data.csv'), or in "
    "Python with numpy.save('data.npy', scipy.io.loadmat(FILE)['X'])";

static const struct {
    const char *signature, *name, *advice;
} FORMATS[] = {
    {"PK\3\4", "a spreadsheet, an .npz or another zip file", "save it as CSV, or unzip it"},
    {"\xD0\xCF\x11\xE0", "an Excel 97 workbook or another Office file", "save it as CSV"},
    {"PAR1", "a Parquet file", WITH_PANDAS("read_parquet")},
    {"ORC", "an ORC file", WITH_PANDAS("read_orc")},
    {"<stata_dta>", "a Stata file", WITH_PANDAS("read_stata")},
    {"\x80\4", "a Python pickle", WITH_PANDAS("read_pickle")},
    {"\x80\5", "a Python pickle", WITH_PANDAS("read_pickle")},
    {"Obj\1", "an Avro file",
     "convert it in Python with polars.read_avro(FILE).write_csv('data.csv')"},
    {"ARROW1", "a Feather (Arrow) file", WITH_PANDAS("read_feather")},
    {"FEA1", "a Feather file", WITH_PANDAS("read_feather")},
    {"\xFF\xFF\xFF\xFF", "an Arrow stream",
     "convert it in Python with pyarrow.ipc.open_stream(FILE).read_pandas().to_csv('data.csv', "
     "index=False)"},
    {"MATLAB 7.3", "a MATLAB .mat file, in HDF5",
     "convert a matrix in MATLAB with writematrix(X, "
     "'data.csv'), or in Python with numpy.save('data.npy', h5py.File(FILE)['X'][:].T)"},
    {"MATLAB ", "a MATLAB .mat file", MAT_ADVICE},
    {"\x89HDF\r\n", "an HDF5 file",
     "convert an array in Python with numpy.save('data.npy', h5py.File(FILE)['X'][:]), or a table "
     "with pandas.read_hdf(FILE).to_csv('data.csv', index=False)"},
    {"SQLite format 3", "an SQLite database",
     "convert a table with sqlite3 -header -csv FILE 'select * from TABLE'"},
};

static void refuse_foreign_text(const source *file) {
    static const char MARKET[] = "%%MatrixMarket";
    if (strncasecmp(file->bytes, MARKET, strlen(MARKET)) == 0) {
        fail("%s is a Matrix Market file; convert it in Python with numpy.save('data.npy', "
             "scipy.sparse.coo_array(scipy.io.mmread(FILE)).toarray())",
             file->name);
    }
    const bool by_lines =
        source_has_extension(file, ".jsonl") || source_has_extension(file, ".ndjson");
    if ((by_lines || source_has_extension(file, ".json")) && strspn(file->bytes, "[{") > 0) {
        fail("%s is JSON; convert its records in Python with "
             "pandas.read_json(FILE%s).to_csv('data.csv', index=False)",
             file->name, by_lines ? ", lines=True" : "");
    }
}

void refuse_foreign_format(const source *file) {
    /* A table's header may start with the same letters, but text has no NUL. */
    if (!memchr(file->bytes, '\0', (size_t)file->size)) {
        refuse_foreign_text(file);
        return;
    }
    for (int i = 0; i < COUNT_OF(FORMATS); i++) {
        if (strncmp(file->bytes, FORMATS[i].signature, strlen(FORMATS[i].signature)) == 0) {
            fail("%s is %s; %s", file->name, FORMATS[i].name, FORMATS[i].advice);
        }
    }
    /* Version 4 has no signature. Two NULs in a row tell it from text in UTF-16. */
    if (text_equal(strrchr(file->name, '.'), ".mat") &&
        memmem(file->bytes, (size_t)(file->size < 4 ? 0 : 4), "\0\0", 2)) {
        fail("%s is a MATLAB .mat file; %s", file->name, MAT_ADVICE);
    }
}
