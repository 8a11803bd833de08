#include "plot/span.h"

span span_with(span range, const double *values, int64_t count, int64_t stride) {
    for (int64_t i = 0; i < count; i++) {
        const double value = values[i * stride];
        if (isfinite(value)) {
            range = (span){fmin(range.low, value), fmax(range.high, value)};
        }
    }
    return range;
}

span span_widen(span range, double share) {
    if (range.low > range.high) {
        return (span){-1, 1};
    }
    const double size = fmax(fabs(range.low), fabs(range.high));
    const double length = range.high - range.low;
    const double margin = length > 1e-12 * size ? share * length : fmax(1, size / 10);
    return (span){range.low - margin, range.high + margin};
}

double span_step(span range, int64_t step, int64_t count) {
    return range.low + (range.high - range.low) * (double)step / (double)(count - 1);
}

void plot_axis(const plot *picture, const char *axis, const char *label, span range) {
    plot_line(picture, "set %slabel %s", axis, plot_text(label));
    plot_line(picture, "set %srange [%.17e:%.17e]", axis, range.low, range.high);
    if (*axis == 'c') {
        plot_colour_bar(picture);
    }
    /* Tics must differ even where the values have a large offset, such as a time stamp's. */
    const double offset = fmax(fabs(range.low), fabs(range.high)) / (range.high - range.low);
    plot_line(picture, "set format %s '%%.%dg'", axis, (int)fmax(6, log10(offset) + 4));
}
