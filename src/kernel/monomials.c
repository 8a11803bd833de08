#include "kernel/basis.h"

/* C(inputs + degree, degree), or INT64_MAX. */
int64_t monomials_count(const kernel_term *term) {
    int64_t count = 1;
    for (int i = 1; i <= (int)term->values[0]; i++) {
        /* count * (inputs + i) / i, in two parts so that only a result too large overflows. */
        const int64_t whole = checked_product(count / i, term->inputs + i);
        if (__builtin_add_overflow(whole, count % i * (term->inputs + i) / i, &count) ||
            count == INT64_MAX) {
            return INT64_MAX;
        }
    }
    return count;
}

/* In lexicographic order, the monomials of a degree are each input in turn, times those of the
 * degree before that hold no earlier input. Those are a tail of their degree. */
mercer_status monomials_list(mercer_context *context, pool *owner, basis_plan *plan) {
    const int64_t count = MIN(plan->count + 1, monomials_count(plan->term));
    monomial *list = NULL;
    ALLOCATE(context, owner, list, plan->count + 1);
    plan->table = list;
    list[0] = (monomial){.input = INT32_MAX};
    int32_t made = 1;
    for (int32_t tail = 0; made < count;) {
        const int32_t end = made;
        for (int32_t input = 0; input < plan->term->inputs && made < count; input++) {
            while (list[tail].input < input) {
                tail++;
            }
            for (int32_t parent = tail; parent < end && made < count; parent++) {
                const monomial *from = &list[parent];
                list[made++] = from->input == input
                                   ? (monomial){parent, input, from->power + 1, from->rest}
                                   : (monomial){parent, input, 1, parent};
            }
        }
        tail = end;
    }
    return MERCER_OK;
}

const double *monomials_evaluate(const basis_plan *plan, const double *point, double *values) {
    const monomial *list = plan->table;
    values[0] = 1;
    for (int64_t i = 1; i <= plan->count && list[i].power > 0; i++) {
        values[i] = point[list[i].input] * values[list[i].parent];
    }
    return values;
}

mercer_status monomials_steps(step_list *list, const basis_plan *plan) {
    const monomial *all = plan->table;
    export_step *step = NULL;
    TRY(steps_add(list, STEP_POLYNOMIALS, "monomials", plan->count, &step));
    for (int64_t i = 1; i < plan->count; i++) {
        step->picks[i] = all[i].input;
        step->parents[i] = all[i].parent;
        step->values[i] = 1;
    }
    return MERCER_OK;
}

const char *monomial_name(const feature_namer *job, int64_t index) {
    const monomial *list = job->plan.table;
    const char *name = index ? "" : "1";
    for (const monomial *own = list + index; name && own > list; own = list + own->rest) {
        name = pool_format(job->context, job->owner, own->power > 1 ? "%s%s%s^%d" : "%s%s%s", name,
                           own < list + index ? "*" : "", job->inputs[own->input], (int)own->power);
    }
    return name;
}
