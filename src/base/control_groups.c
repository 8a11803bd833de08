#include "base/control_groups.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One of the numbers on the first line of a group's file. A file that is absent, or says "max" or
 * -1, sets no limit. */
static double read_limit(const char *group, const char *name, int position) {
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", group, name);
    char line[128] = "";
    FILE *file = fopen(path, "re");
    if (!file) {
        return INFINITY;
    }
    char *cursor = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long value = 0;
    for (int i = 0; cursor && i <= position; i++) {
        value = strtoll(cursor, &cursor, 10);
    }
    return value > 0 ? (double)value : INFINITY;
}

/* Version 2's files, then version 1's. With no quota a ratio is infinite or NaN, and fmin passes
 * over both. */
static void apply_group(const char *group, group_limits *limits) {
    const double quota =
        fmin(read_limit(group, "cpu.max", 0) / read_limit(group, "cpu.max", 1),
             read_limit(group, "cpu.cfs_quota_us", 0) / read_limit(group, "cpu.cfs_period_us", 0));
    const double bytes =
        fmin(read_limit(group, "memory.max", 0), read_limit(group, "memory.limit_in_bytes", 0));
    limits->processors = fmin(limits->processors, quota);
    limits->bytes = fmin(limits->bytes, bytes);
}

/* A container may see its own group as the root, and then the folders on the way are absent. */
static void apply_ancestors(const char *mount, const char *controllers, char *path,
                            group_limits *limits) {
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        char group[PATH_MAX];
        (void)snprintf(group, sizeof group, "%s/%s%s", mount, controllers, path);
        apply_group(group, limits);
    }
}

/* A line is "number:controllers:path". Version 1 mounts each hierarchy in a folder named for its
 * controllers, and version 2 has one hierarchy and names none. */
group_limits control_group_limits(const char *membership, const char *mount) {
    group_limits limits = {INFINITY, INFINITY};
    apply_group(mount, &limits);
    FILE *file = fopen(membership, "re");
    if (!file) {
        return limits;
    }
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest &&
            (!*controllers || strstr(controllers, "cpu") || strstr(controllers, "memory"))) {
            apply_ancestors(mount, controllers, strsep(&rest, "\n"), &limits);
        }
    }
    (void)fclose(file);
    return limits;
}
