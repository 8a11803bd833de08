/* mercer-mpi: the fit and compare commands, with MPI behind the library's all-reduce. */
#include "commands/commands.h"
#include "common/interrupt.h"
#include "common/process.h"
#include "common/report.h"
#include "common/text.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>

/* MPI counts in an int, and may take a buffer as large as the values. */
enum { VALUES_AT_ONCE = 1 << 20 };

static bool all_reduce(void *user, double *values, int64_t count) {
    (void)user;
    for (int64_t first = 0; first < count; first += VALUES_AT_ONCE) {
        const int length = (int)(count - first < VALUES_AT_ONCE ? count - first : VALUES_AT_ONCE);
        if (MPI_Allreduce(MPI_IN_PLACE, values + first, length, MPI_DOUBLE, MPI_SUM,
                          MPI_COMM_WORLD) != MPI_SUCCESS) {
            return false;
        }
    }
    return true;
}

static void leave(int status) {
    if (status != EXIT_DONE) {
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    /* No rank leaves before rank 0 has written, since a status other than 0 ends the job. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* By default, the ranks on one machine divide the processors that they have between them. */
static void divide_machine(void) {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &process.neighbours);
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    (void)sched_getaffinity(0, sizeof allowed, &allowed);
    MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, machine);
    MPI_Comm_free(&machine);
    const int each = CPU_COUNT(&allowed) / process.neighbours;
    if (!getenv("OMP_NUM_THREADS")) {
        process.most_threads = each > 1 ? each : 1;
    }
}

static void check_arguments(int argc, char **argv) {
    static const char *const known[] = {"fit", "compare", "--version"};
    if (argc < 2 || text_find(argv[1], known, COUNT_OF(known)) < 0) {
        fail_usage("mercer-mpi runs fit and compare, as in 'mpirun -n 4 mercer-mpi fit DATA -o "
                   "MODEL'; use mercer for the other commands");
    }
    for (int i = 2; i < argc && process.rank_count > 1; i++) {
        if (text_equal(argv[i], "-")) {
            fail_usage("only one rank could read standard input; name a file that all can read");
        }
    }
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    interrupt_install();
    MPI_Comm_rank(MPI_COMM_WORLD, &process.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &process.rank_count);
    process.all_reduce = all_reduce;
    process.leave = leave;
    if (provided < MPI_THREAD_FUNNELED) {
        fail("this MPI was built without support for threads; use another");
    }
    divide_machine();
    if (process.rank > 0 && !freopen("/dev/null", "w", stdout)) {
        fail("cannot open /dev/null");
    }
    check_arguments(argc, argv);
    const int status = run_command_line(argc, argv);
    leave(EXIT_DONE);
    return process.rank == 0 ? status : EXIT_DONE;
}
