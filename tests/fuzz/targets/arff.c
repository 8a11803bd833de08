/* ARFF: read whole to fit, and in batches to predict. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    run_on_bytes(input, size,
                 "mercer\tcompare\t-\t--kernel\tlinear\t-C\t1\t--loss\tsquared\t--folds\t2\t"
                 "--missing=-,-200");
    run_on_bytes(input, size,
                 "mercer\tpredict\t" SAMPLE_MODEL("table") "\t-\t--json\t--format\tarff");
    return 0;
}
