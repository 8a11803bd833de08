/* The limits that Linux's control groups, of either version, put on a process. */
#ifndef MERCER_BASE_CONTROL_GROUPS_H
#define MERCER_BASE_CONTROL_GROUPS_H

/* Each is infinite where there is no limit. */
typedef struct group_limits {
    double processors, bytes;
} group_limits;

/* The tightest limits among the process's groups and all their ancestors. `membership` is a file
 * like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
group_limits control_group_limits(const char *membership, const char *mount);

#endif
