/* Multiplies a vector by a stored symmetric matrix. Part of routines.h.
 *
 * Reading the matrix takes most of the time, so each entry serves both its row and its column. */

SPECIALISED void triangle_rows(int64_t height, const real *rows, int64_t stride, int64_t first,
                               const real *x, real *y) {
    vector own[4];
    vector dots[4];
    UNROLLED for (int64_t r = 0; r < height; r++) {
        own[r] = splat(x[first + r]);
        dots[r] = splat(0);
    }
    int64_t column = 0;
    for (; column + LANES <= first; column += LANES) {
        const vector across = load(x + column);
        vector sum = load(y + column);
        UNROLLED for (int64_t r = 0; r < height; r++) {
            const vector entries = load(rows + r * stride + column);
            dots[r] = multiply_add(entries, across, dots[r]);
            sum = multiply_add(entries, own[r], sum);
        }
        store(y + column, sum);
    }
    UNROLLED for (int64_t r = 0; r < height; r++) {
        const real *row = rows + r * stride;
        const int64_t i = first + r;
        real dot = sum_of_lanes(dots[r]) + row[i] * x[i];
        for (int64_t j = column; j < i; j++) {
            dot += row[j] * x[j];
            y[j] += row[j] * x[i];
        }
        y[i] += dot;
    }
}

static void multiply_triangle(const void *triangle, int64_t stride, int64_t first, int64_t end,
                              const void *x, void *y) {
    const real *rows = triangle;
    for (; first + 4 <= end; first += 4) {
        triangle_rows(4, rows + first * stride, stride, first, x, y);
    }
    for (; first < end; first++) {
        triangle_rows(1, rows + first * stride, stride, first, x, y);
    }
}
