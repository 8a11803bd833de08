#include "base/team.h"

#include <omp.h>

mercer_status team_run(mercer_context *context, mercer_status (*function)(void *), void *argument) {
    if (context->idle || context->options.threads == 1) {
        return function(argument);
    }
    mercer_status status = MERCER_OK;
    atomic_int idle = context->options.threads - 1;
    context->idle = &idle;
#pragma omp parallel num_threads(context->options.threads)
    if (omp_get_thread_num() == 0) {
        status = function(argument);
    }
    context->idle = NULL;
    return status;
}

int team_available(const mercer_context *context) {
    return context->idle ? 1 + atomic_load(context->idle) : context->options.threads;
}

void team_share(const mercer_context *context, int members, void (*function)(void *, int),
                void *argument) {
    if (members == 1) { /* even a region of one thread would allocate */
        function(argument, 0);
    } else if (context->idle) {
#pragma omp taskgroup
        {
            for (int member = 1; member < members; member++) {
#pragma omp task firstprivate(function, argument, member)
                function(argument, member);
            }
            function(argument, 0);
        }
    } else {
#pragma omp parallel for num_threads(members)
        for (int member = 0; member < members; member++) {
            function(argument, member);
        }
    }
}
