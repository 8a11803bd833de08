/* The quotas of control groups, of either version and at any depth. */
#include "base/control_groups.h"
#include "kernel_fixture.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Makes the folders on the way. */
static void write_file(const char *path, const char *text) {
    for (const char *end = path; (end = strchr(end, '/')); end++) {
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(end - path), path);
        (void)mkdir(folder, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void expect_limits(const char *mount, double processors, double bytes) {
    const group_limits found = control_group_limits("membership", mount);
    if (found.processors != processors || found.bytes != bytes) {
        fail_msg("%g processors and %g bytes, not %g and %g", found.processors, found.bytes,
                 processors, bytes);
    }
}

static void test_the_tightest_ancestor_counts(void **state) {
    (void)state;
    write_file("membership", "0::/slurm/job:7/step\n");
    write_file("two/slurm/job:7/step/cpu.max", "max 100000\n");
    write_file("two/slurm/job:7/step/memory.max", "max\n");
    write_file("two/slurm/other/memory.max", "4096\n");
    expect_limits("two", INFINITY, INFINITY);
    write_file("two/slurm/job:7/cpu.max", "250000 100000\n");
    write_file("two/slurm/cpu.max", "400000 100000\n");
    write_file("two/slurm/memory.max", "5368709120\n");
    expect_limits("two", 2.5, 5368709120);
    write_file("two/slurm/job:7/step/memory.max", "104857600\n");
    expect_limits("two", 2.5, 104857600);
}

static void test_each_hierarchy_of_version_1_has_its_own_path(void **state) {
    (void)state;
    write_file("membership", "5:pids:/a\n4:memory:/user/session\n3:cpu,cpuacct:/batch\n0::/\n");
    write_file("one/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("one/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_file("one/memory/batch/memory.limit_in_bytes", "4096\n");
    expect_limits("one", INFINITY, INFINITY);
    write_file("one/cpu,cpuacct/batch/cpu.cfs_period_us", "100000\n");
    write_file("one/cpu,cpuacct/batch/cpu.cfs_quota_us", "50000\n");
    write_file("one/memory/user/memory.limit_in_bytes", "1048576\n");
    expect_limits("one", 0.5, 1048576);
}

static void test_a_container_sees_its_group_as_the_root(void **state) {
    (void)state;
    write_file("inside/cpu.max", "100000 100000\n");
    write_file("inside/memory.max", "8192\n");
    write_file("membership", "0::/docker/0123abcd\n");
    expect_limits("inside", 1, 8192);
    assert_int_equal(unlink("membership"), 0);
    expect_limits("inside", 1, 8192);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_tightest_ancestor_counts),
        cmocka_unit_test(test_each_hierarchy_of_version_1_has_its_own_path),
        cmocka_unit_test(test_a_container_sees_its_group_as_the_root),
    };
    char folder[] = "/tmp/mercer-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        return EXIT_FAILURE;
    }
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures + (nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0);
}
